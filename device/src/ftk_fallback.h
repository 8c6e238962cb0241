/* Internal: one channel's fall-back to its last value, for when the model and the learner are both unfit. */
#ifndef FTK_FALLBACK_H
#define FTK_FALLBACK_H

#include "ftk_detector.h"
#include "ftk_fixed.h"
#include "ftk_intervals.h"

#define FTK_LARGEST_ERROR (FTK_BIT(22) - 1) /* once scaled */
#define FTK_MEAN_RATE 7                     /* mean errors span 2^n samples, and are kept times 2^n */

/* It lies in the forecaster's memory, so it holds only int32_t. */
typedef struct {
    int32_t last;       /* the newest reading, or FTK_NO_SAMPLE */
    int32_t peak;       /* the last value's worst error, in samples' units. It slowly fades */
    int32_t last_error; /* its mean absolute error, over 2^scale */
    int32_t error;      /* the forecast's, likewise */
    int32_t lead;       /* by how much the forecast has beaten it over the last few samples, likewise */
    int32_t scale;
    int32_t missing; /* samples since the newest reading */
    int32_t held;    /* for this many steps after that reading, the last value is certainly the better */
} ftk_fallback;

/* All that a forecaster keeps for a channel that it forecasts. */
typedef struct {
    ftk_fallback fallback;
    ftk_detector detector;
    ftk_intervals intervals;
} ftk_output;

typedef enum {
    FTK_JUDGE_NOTHING, /* the window is not yet full */
    FTK_JUDGE_FAILURE, /* likewise, but the signal is out of the model's range */
    FTK_JUDGE_ALL
} ftk_judging;

void ftk_fallback_reset(ftk_fallback *fallback);
void ftk_fallback_confine(ftk_fallback *fallback);

/* The size of an error, over 2^scale. */
int32_t ftk_fallback_error(const ftk_fallback *fallback, int32_t sample, int32_t forecast);

/* Score the first step's `forecast`. Errors that suit a 90% interval of half-width `normal` are no failure. */
void ftk_fallback_push(ftk_fallback *fallback, int32_t sample, int32_t forecast, int32_t normal,
                       ftk_judging judging);

#endif
