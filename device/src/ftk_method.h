/* Internal: what the forecaster asks of a learning method.
 *
 * A learner sees a signal as Q22 words, scaled so that it lay within +-1 when its range was last found. */
#ifndef FTK_METHOD_H
#define FTK_METHOD_H

#include "ftk_fixed.h"
#include "ftk_learner.h"

#define FTK_WORD_LIMIT FTK_BIT(24)

/* The arrays of one call. `inputs` has `lags` rows, newest first; the others have one. */
typedef struct {
    int32_t *state;
    int32_t *inputs;     /* words times 64, within +-2^30, whose upper halves are thus Q12 */
    int32_t *outputs;    /* predict writes words within +-2 FTK_WORD_LIMIT; learn reads their errors here */
    int32_t *normalised; /* the errors over their usual size: Q4, within +-128 */
} ftk_step_buffers;

struct ftk_method {
    void (*start)(const ftk_learner *, int32_t *state);
    void (*predict)(const ftk_learner *, const ftk_step_buffers *);
    void (*learn)(const ftk_learner *, const ftk_step_buffers *); /* follows predict, on the same inputs */
    /* A word of channel c has come to stand for 2^normalised[c] times as much. Keep what holds at any scale,
     * start the rest again, and set the bias so that `inputs` give `outputs`. */
    void (*rescale)(const ftk_learner *, const ftk_step_buffers *);
    /* The signal may have changed. Keep the weights, but learn as quickly as at the start. It may be NULL. */
    void (*reset_covariance)(const ftk_learner *, int32_t *state);
    /* The state's first `lasting` words go into checkpoints, and the rest is scratch. */
    size_t (*lasting)(const ftk_learner *);
    /* Force those words, whatever they hold, into the ranges that the arithmetic relies on. */
    void (*confine)(const ftk_learner *, int32_t *state);
    uint8_t code;        /* names the method in a checkpoint */
    uint8_t incremental; /* with no model, it forecasts the change from the last sample */
};

/* 1 for ftk_rlms, and 2 for ftk_adaptive. */
static inline uint8_t ftk_learner_code(const ftk_learner *learner)
{
    return learner->method->code;
}

#endif
