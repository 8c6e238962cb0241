/* For device/foretick/tiny.py: a predictor or a learner, bare. The first micro:bit's heap has no room for the
 * forecaster around them, and so none for its fall-back, detector and intervals. */
#include "ftk_outliers.h"
#include "pieces.h"

typedef struct {
#if FTK_WITH_MODEL
    ftk_predictor predictor;
#else
    ftk_learner_state learner;
    int forecasting; /* `ahead` is in use */
#endif
    int32_t memory[];
} state;

#if FTK_WITH_MODEL

static uint32_t serve(const header *runtime, state *own, uint32_t call, int32_t *row)
{
    if (call == PUSH)
        return ftk_predictor_push(&own->predictor, row);
    if (call == NEXT)
        ftk_predictor_next(&own->predictor, row);
    else if (call == REWIND)
        ftk_predictor_rewind(&own->predictor);
    else
        ftk_predictor_init(&own->predictor, runtime->model, own->memory);
    return 0;
}

#else

/* In place of the detector's score, it gives the one by which the learner finds outliers. */
static uint32_t push(ftk_learner_state *learner, const int32_t *sample)
{
    uint32_t score = 0;
    ftk_learner_first(learner, learner->base);
    for (int c = 0; c < learner->count; c++) {
        uint32_t size = (uint32_t)ftk_magnitude(ftk_learner_error(learner, c, sample[c])) * FTK_USUAL_ERROR;
        size /= (uint32_t)learner->channels[c].error;
        score = size > score ? size : score;
    }
    uint32_t status = ftk_learner_push(learner, sample, learner->base, FTK_LEARN);
    return status | (learner->progress->pending_outlier ? FTK_ANOMALY : 0) | score << 8;
}

static uint32_t serve(const header *runtime, state *own, uint32_t call, int32_t *row)
{
    ftk_learner_state *learner = &own->learner;
    if (call == NEXT) {
        if (!own->forecasting)
            ftk_copy(learner->ahead, learner->window, learner->count * learner->depth);
        own->forecasting = 1;
        ftk_learner_correct(learner, learner->ahead, row);
        return 0;
    }
    own->forecasting = 0;
    if (call == START) {
        learner->learner = &runtime->learner;
        ftk_learner_place(learner, own->memory);
        ftk_learner_reset(learner);
    }
    return call == PUSH ? push(learner, row) : 0;
}

#endif

/* As ftk_entry, for PUSH, NEXT, REWIND, ATTACH and START. The state starts as zeros. */
uint32_t ftk_tiny_entry(header *runtime, uint32_t call, void *buffer)
{
    if (call == ATTACH) {
        attach(runtime, buffer);
        return (uint32_t)sizeof(state) + 4 * (predictor_words(runtime->model) + runtime->words);
    }
    if (call == START)
        runtime->state = buffer;
    return serve(runtime, runtime->state, call, buffer);
}
