#include "ftk_squares.h"

#define LARGEST_ERROR FTK_BIT(14) /* once scaled */
#define LARGEST_SUM FTK_BIT(29)   /* before a square is added */
#define SMALL_SUM FTK_BIT(24)     /* when all are below this, a finer scale has room */
#define COARSEST_SCALE 24

FTK_SHARED void ftk_squares_add(ftk_squares *squares, int which, int32_t error)
{
    int32_t *sums = squares->sums;
    error = ftk_shift(error, (uint8_t)squares->scale);
    while (error >= LARGEST_ERROR || sums[which] >= LARGEST_SUM) {
        for (int index = 0; index < FTK_SUMS; index++)
            sums[index] = ftk_shift(sums[index], 2);
        error >>= 1;
        if (squares->scale < COARSEST_SCALE)
            squares->scale++;
    }
    sums[which] += (int32_t)(int)error * (int)error;
}

FTK_SHARED void ftk_squares_fade(ftk_squares *squares, uint8_t rate)
{
    int32_t *sums = squares->sums, all = 0;
    for (int index = 0; index < FTK_SUMS; index++)
        all |= sums[index] += ftk_shift(-sums[index], rate);
    if (all < SMALL_SUM && squares->scale) {
        squares->scale--;
        for (int index = 0; index < FTK_SUMS; index++)
            sums[index] *= 4;
    }
}

FTK_SHARED void ftk_squares_confine(ftk_squares *squares)
{
    static const ftk_bounds fields[] FTK_ROM = {
        {0, LARGEST_SUM + LARGEST_ERROR * LARGEST_ERROR, FTK_SUMS}, {0, COARSEST_SCALE, 1}, {0, 0, 0}};
    ftk_confine_all(squares->sums, fields);
}
