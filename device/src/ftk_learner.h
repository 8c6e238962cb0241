/* The settings of a learner, and the memory that it needs. */
#ifndef FTK_LEARNER_H
#define FTK_LEARNER_H

#include "ftk.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ftk_method ftk_method;

/* Saranli and Baykal's relocating LMS: small and quick. */
extern const ftk_method ftk_rlms;

/* Relocating centres and a linear path, weighted by recursive least squares: far more accurate. */
extern const ftk_method ftk_adaptive;

/* A learner's inputs are `lags` samples, `delay` apart. With a model, the model's forecast takes the place
 * of the oldest. Every field is at least 1, and channels * lags + centers is at most FTK_MOST_FEATURES. */
typedef struct {
    const ftk_method *method;
    uint8_t channels, lags, delay, centers;
} ftk_learner;

#define FTK_MOST_FEATURES 127

/* The number of int32_t that ftk_forecaster_init needs for each method. */
#define FTK_RLMS_MEMORY(channels, lags, delay, centers) \
    (FTK_WINDOW_MEMORY(channels, lags, delay) + 1 + (channels) + (centers) * ((channels) * ((lags) + 1) + 3))
#define FTK_ADAPTIVE_MEMORY(channels, lags, delay, centers)                                               \
    (FTK_WINDOW_MEMORY(channels, lags, delay) + 1 + (centers) * (2 * FTK_AXES((channels) * (lags)) + 3) + \
     FTK_RLS_MEMORY(1 + (channels) * (lags) + (centers), 1 + (channels) * (lags), channels))

/* Their parts. */
#define FTK_WINDOW_MEMORY(channels, lags, delay) (6 + (channels) * (15 + (lags) + 2 * ((lags) - 1) * (delay)))
#define FTK_RLS_MEMORY(count, linear, channels) \
    (1 + (count) * ((count) + 7) / 2 + ((count) + (linear) + 2) * (channels))
#define FTK_AXES(inputs) ((inputs) < 8 ? (inputs) : 8) /* the inputs that adaptive's centres span */

#ifdef __cplusplus
}
#endif
#endif
