/* Internal: one channel's fall-back to its last value, for when the model and the learner are both unfit. */
#ifndef FTK_FALLBACK_H
#define FTK_FALLBACK_H

#include "ftk_detector.h"
#include "ftk_intervals.h"
#include "ftk_squares.h"

/* It lies in the forecaster's memory, so it holds only int32_t. */
typedef struct {
    int32_t last;    /* the newest reading, or FTK_NO_SAMPLE */
    int32_t peak;    /* the last value's worst error. It slowly fades */
    FTK_SHORT(misses);  /* rises with each error that is not normal, and falls with each that is */
    FTK_SHORT(missing); /* samples since the newest reading */
    FTK_SHORT(held);    /* for this many steps after that reading, the last value is the better forecast */
    FTK_SHORT(failed);  /* that reading was further from a forecast than the last value has ever been */
    ftk_squares errors;
} ftk_fallback;

/* All that a forecaster keeps for a channel that it forecasts. */
typedef struct {
    ftk_fallback fallback;
    ftk_detector detector;
    ftk_intervals intervals;
} ftk_output;

void ftk_fallback_reset(ftk_fallback *fallback);
void ftk_fallback_confine(ftk_fallback *fallback);

/* Score the first step's `forecast`, and what was `expected` before any correction. Both may be
 * FTK_NO_SAMPLE. Nine in ten errors are `normal` or less while the model is as it was in training. */
void ftk_fallback_push(ftk_fallback *fallback, int32_t sample, int32_t forecast, int32_t expected,
                       int32_t normal);

/* After a failure, no `forecast` is believed that moves, in `steps`, half as fast again as the signal has. */
int ftk_fallback_rejects(const ftk_fallback *fallback, unsigned steps, int32_t forecast);

#endif
