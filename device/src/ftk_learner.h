/* The settings of a learner, and the memory that a forecaster needs. */
#ifndef FTK_LEARNER_H
#define FTK_LEARNER_H

#include "ftk_detector.h"
#include "ftk_intervals.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ftk_method ftk_method;

/* Saranli and Baykal's relocating LMS: small and quick. */
extern const ftk_method ftk_rlms;

/* Relocating centres and a linear path, weighted by recursive least squares: far more accurate. */
extern const ftk_method ftk_adaptive;

/* A learner reads `lags` samples of each channel, `delay` apart. What is known of the row being forecast
 * takes the place of the oldest: an input's value, or a model's forecast. Each size is at least 1, and
 * channels * lags + centers is at most FTK_MOST_FEATURES. */
typedef struct {
    const ftk_method *method;
    uint8_t channels, lags, delay, centers;
    uint32_t inputs; /* bit c is set if channel c is an input. With a model, its own mask applies */
} ftk_learner;

#define FTK_MOST_FEATURES 127

/* The number of int32_t that ftk_forecaster_init needs for a learner with no model. */
#define FTK_RLMS_MEMORY(channels, lags, delay, centers) \
    (FTK_CHANNELS_MEMORY(channels, channels) + FTK_RLMS_WORDS(channels, lags, delay, centers))
#define FTK_ADAPTIVE_MEMORY(channels, lags, delay, centers) \
    (FTK_CHANNELS_MEMORY(channels, channels) + FTK_ADAPTIVE_WORDS(channels, lags, delay, centers))

/* In general it needs the sum of these three parts. An exported header has that sum.
 *
 * 1. Always. `outputs` counts the channels that are not inputs. */
#define FTK_CHANNELS_MEMORY(channels, outputs) \
    (FTK_SCRATCH_ROWS * (channels) +            \
     (outputs) * (FTK_FALLBACK_WORDS + FTK_DETECTOR_WORDS + FTK_INTERVALS_WORDS))

/* 2. With a model. `window` counts the samples in the learner's window, over all channels, or is 0. */
#define FTK_TRIAL_MEMORY(outputs, width, depth, steps, window) \
    (FTK_TRIALS ? FTK_TRIAL_WORDS(outputs, width, depth, steps, window) : 0)
#define FTK_TRIAL_WORDS(outputs, width, depth, steps, window) \
    (10 + 53 * (outputs) + (window) +                           \
     (width) * ((steps) > 1 ? FTK_TRIAL_ROWS(steps) : ((window) ? 2 : 1) * (FTK_TRIAL_ROWS(depth) + 1)))

/* 3. With a learner. */
#define FTK_RLMS_WORDS(channels, lags, delay, centers) \
    (FTK_WINDOW_WORDS(channels, lags, delay) + 1 + (channels) + (centers) * ((channels) * ((lags) + 1) + 3))
#define FTK_ADAPTIVE_WORDS(channels, lags, delay, centers)                                               \
    (FTK_WINDOW_WORDS(channels, lags, delay) + 1 + (centers) * (2 * FTK_AXES((channels) * (lags)) + 3) + \
     FTK_RLS_WORDS(1 + (channels) * (lags) + (centers), 1 + (channels) * (lags), channels))

/* Internal. */
#define FTK_TRIALS (FTK_WITH_MODEL && !FTK_COMPACT) /* without them, no later step is corrected */
#define FTK_SCRATCH_ROWS (FTK_COMPACT ? 2 : 4)
#define FTK_FALLBACK_WORDS 10
#define FTK_TRIAL_ROWS(rows) ((rows) < 32 ? (rows) : 32)
#define FTK_WINDOW_WORDS(channels, lags, delay) (10 + (channels) * (17 + (lags) + 2 * ((lags) - 1) * (delay)))
#define FTK_RLS_WORDS(count, linear, channels) \
    (1 + (count) * ((count) + 7) / 2 + ((count) + (linear) + 2) * (channels))
#define FTK_MOST_AXES 8 /* the inputs that adaptive's centres span */
#define FTK_AXES(inputs) ((inputs) < FTK_MOST_AXES ? (inputs) : FTK_MOST_AXES)

/* To save flash, define as 0 each of these that no forecaster in the program has. */
#ifndef FTK_WITH_MODEL
#define FTK_WITH_MODEL 1
#endif
#ifndef FTK_WITH_LEARNER
#define FTK_WITH_LEARNER 1
#endif
#ifndef FTK_WITH_LEARNER_ALONE
#define FTK_WITH_LEARNER_ALONE FTK_WITH_LEARNER
#endif
#ifndef FTK_WITH_INPUTS
#define FTK_WITH_INPUTS 1
#endif

/* Internal. Foretick's own firmware has only one forecaster. On an AVR it defines FTK_ONLY_CHANNELS, _OUTPUTS,
 * _LAGS, _DELAY and _CENTERS, and these constants take the place of the sizes that are stored. */
#ifdef FTK_ONLY_CHANNELS
#define FTK_SIZE(stored, only) ((void)(stored), (only))
#else
#define FTK_SIZE(stored, only) (stored)
#endif
#define FTK_CHANNELS(owner) ((uint8_t)FTK_SIZE((owner)->channels, FTK_ONLY_CHANNELS))
#define FTK_OUTPUTS(forecaster) ((uint8_t)FTK_SIZE((forecaster)->output_count, FTK_ONLY_OUTPUTS))
#define FTK_LAGS(learner) ((uint8_t)FTK_SIZE((learner)->lags, FTK_ONLY_LAGS))
#define FTK_DELAY(learner) ((uint8_t)FTK_SIZE((learner)->delay, FTK_ONLY_DELAY))
#define FTK_CENTERS(learner) ((uint8_t)FTK_SIZE((learner)->centers, FTK_ONLY_CENTERS))

#ifdef __cplusplus
}
#endif
#endif
