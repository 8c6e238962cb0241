/* Internal: sums of squared errors, by which forecasts of one channel are compared. They share a scale that
 * follows their size, so any errors fit 32 bits. */
#ifndef FTK_SQUARES_H
#define FTK_SQUARES_H

#include "ftk_fixed.h"

#define FTK_SUMS 3

typedef struct {
    int32_t sums[FTK_SUMS]; /* of (error / 2^scale)^2: under 2^30 */
    FTK_SHORT(scale);
} ftk_squares;

/* Add the square of `error`, which is not negative. */
void ftk_squares_add(ftk_squares *squares, int which, int32_t error);

/* Forget 2^-rate of each sum. */
void ftk_squares_fade(ftk_squares *squares, uint8_t rate);

void ftk_squares_confine(ftk_squares *squares);

#endif
