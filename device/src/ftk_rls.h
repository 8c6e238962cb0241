/* Internal: recursive least squares in 32-bit fixed point, for several outputs of the same features.
 *
 * The covariance is kept as U S^2 U', with U unit upper triangular and S diagonal, and updated by Bierman's
 * method. Any U and S make a valid covariance, so no rounding or saturation can make it indefinite.
 * Forgetting raises S up to a ceiling, so a flat input cannot wind it up.
 *
 * Only the forecast takes whole products. The update multiplies by 16-bit numbers, which changes the size of
 * its steps a little, and not where they lead.
 *
 * The leading block of U and S is the covariance of the first `linear` features alone. So a second fit, to
 * those only, costs no more than its weights. Each output uses the fit that has lately done better. */
#ifndef FTK_RLS_H
#define FTK_RLS_H

#include "ftk_method.h"

/* A view of FTK_RLS_WORDS words, in this order. */
typedef struct {
    int32_t *weights;    /* Q24. For each output: `count` for the full fit, then `linear` for the other */
    int32_t *leads;      /* for each output, the linear fit's mean absolute error less the full fit's */
    int32_t *turn;       /* the row of U to inspect next */
    int32_t *deviations; /* S, Q24 */
    int32_t *factor;     /* U above its diagonal, row by row: Q20 */
    int32_t *features;   /* scratch from here on. Q22, within +-2^24: the caller writes these */
    int32_t *steps, *gains;
    int32_t *gaps; /* for each output, the full fit's forecast less the linear fit's */
    int count, linear, outputs;
} ftk_rls;

#define FTK_RLS_OUTPUTS(rls) FTK_SIZE((rls)->outputs, FTK_ONLY_CHANNELS)
#define FTK_LINEAR(rls) FTK_SIZE((rls)->linear, 1 + FTK_ONLY_CHANNELS * FTK_ONLY_LAGS)
#define FTK_FEATURES(rls) FTK_SIZE((rls)->count, 1 + FTK_ONLY_CHANNELS * FTK_ONLY_LAGS + FTK_ONLY_CENTERS)

static inline size_t ftk_rls_lasting(size_t count, size_t linear, size_t outputs)
{
    return (count + linear + 1) * outputs + 1 + count * (count + 1) / 2;
}

static inline void ftk_rls_view(ftk_rls *rls, int32_t *state, int count, int linear, int outputs)
{
    rls->count = count;
    rls->linear = linear;
    rls->outputs = outputs;
    rls->weights = state;
    rls->leads = state + (count + linear) * outputs;
    rls->turn = rls->leads + outputs;
    rls->deviations = rls->turn + 1;
    rls->factor = rls->deviations + count;
    rls->features = rls->factor + count * (count - 1) / 2;
    rls->steps = rls->features + count;
    rls->gains = rls->steps + count;
    rls->gaps = rls->gains + count;
}

void ftk_rls_start(const ftk_rls *rls);

/* Start again from the weights as they are, with no certainty about any. */
void ftk_rls_reset_covariance(const ftk_rls *rls);

/* Keep only the linear fit, for features and outputs whose words stand for 2^shifts[c] times as much as
 * before. The first feature is the bias, and the other linear ones take the channels in turn. The bias is set
 * so that the present features give `outputs`. A fit that is too large for that is forgotten. */
void ftk_rls_rescale(const ftk_rls *rls, const int32_t *shifts, const int32_t *outputs);

void ftk_rls_confine(const ftk_rls *rls);

/* Forget all about a feature that is not one of the linear ones. */
void ftk_rls_forget(const ftk_rls *rls, int feature);

/* Q22 words within +-2^25. */
void ftk_rls_predict(const ftk_rls *rls, int32_t *outputs);

/* `errors` are those of the last prediction: Q22, within +-2^25. They and the features are overwritten. */
void ftk_rls_learn(const ftk_rls *rls, int32_t *errors);

#endif
