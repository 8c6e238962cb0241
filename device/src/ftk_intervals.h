/* Internal: one channel's 90% forecast intervals, adapted by quantile tracking (docs/design/detector.md).
 *
 * Widths are kept as base-2 logarithms in Q9: one for the first step, and its growth over each octave of steps.
 * With FTK_COMPACT only the first is adapted. Later ones grow as the model's do, or else as a random walk's. */
#ifndef FTK_INTERVALS_H
#define FTK_INTERVALS_H

#include "ftk_predictor.h"

#ifdef __cplusplus
extern "C" {
#endif

#define FTK_OCTAVES 8 /* from step 1 to 2, 2 to 4 ... 128 to 256 */
#define FTK_INTERVALS_WORDS (FTK_COMPACT ? 5 : 6 + 3 * FTK_OCTAVES)

typedef struct {
    int32_t growth;
    int32_t forecast; /* for the step at which the octave is tried, or FTK_NO_SAMPLE */
    int32_t wait;     /* samples until another may be kept. A forecaster counts its first channel's, for all */
} ftk_octave;

/* It holds only int32_t, so that it can lie in a forecaster's memory. */
typedef struct {
    int32_t first;       /* the first step's half-width, or -1 while there is none */
    int32_t streak;      /* misses in a row, or minus the hits in a row */
    FTK_SHORT(widening); /* added to every step's after a gap */
    FTK_SHORT(missing);  /* samples in the present gap */
    FTK_SHORT(spoiled);  /* samples until forecasts read no more of the last gap */
#if !FTK_COMPACT
    int32_t last; /* the last octave that the model or a forecast has reached. Later ones grow as it does. */
    ftk_octave octaves[FTK_OCTAVES];
#endif
} ftk_intervals;

/* Start from the model's intervals, if there is a model and it has them. */
void ftk_intervals_reset(ftk_intervals *intervals, const ftk_model *model, uint8_t channel);

/* Score a sample against the one-step forecast that was given for it. Either may be FTK_NO_SAMPLE. `context`
 * is the number of samples that a forecast reads. */
void ftk_intervals_push(ftk_intervals *intervals, int32_t sample, int32_t forecast, uint16_t context);

#if !FTK_COMPACT
/* Keep the forecast for a `step` of octave k, whose `wait` is 0, to be scored when its sample comes. */
void ftk_intervals_keep(ftk_intervals *intervals, int k, unsigned step, int32_t forecast);

/* Count a sample in octave k. Returns whether the kept forecast was for this one. The octave then rests for a
 * sample, so that a season of 2^k samples is not always tried at the same point. */
static inline int ftk_intervals_due(ftk_intervals *intervals, int k)
{
    return intervals->octaves[k].wait && --intervals->octaves[k].wait == 1;
}

/* Score the forecast that octave k kept for `step`. This comes before ftk_intervals_push. */
void ftk_intervals_score(ftk_intervals *intervals, int k, unsigned step, int32_t sample);
#endif

/* Half the width of the interval for `step`, from 1. FTK_NO_SAMPLE until there is one. */
int32_t ftk_intervals_width(const ftk_intervals *intervals, const ftk_model *model, uint8_t channel, uint16_t step);

/* Bring words that came from a checkpoint into the ranges that the arithmetic needs. */
void ftk_intervals_confine(ftk_intervals *intervals);

#ifdef __cplusplus
}
#endif
#endif
