/* For device/foretick/tiny.py: a predictor or a learner, bare. The first micro:bit's heap has no room for the
 * forecaster around them, with its fall-back and intervals. WITH_ALARM puts a detector beside a predictor. */
#include "ftk_outliers.h"
#include "pieces.h"

#ifndef WITH_ALARM
#define WITH_ALARM 0
#endif

/* The words that each channel adds to the memory: its detector, and its place in a row of forecasts. */
#define ALARM_WORDS (WITH_ALARM ? FTK_DETECTOR_WORDS + 1 : 0)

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

static ftk_detector *detectors(const ftk_model *model, state *own)
{
    return (ftk_detector *)(own->memory + predictor_words(model));
}

static void start(const ftk_model *model, state *own)
{
    ftk_predictor_init(&own->predictor, model, own->memory);
    for (int c = 0; WITH_ALARM && c < model->channels; c++) {
        const int32_t *limits = model->calibration ? model->calibration + c * FTK_CALIBRATION_WORDS : NULL;
        ftk_detector_reset(detectors(model, own) + c, limits);
    }
}

/* It gives the status and the score of a compact ftk_forecaster. */
static uint32_t watch(const ftk_model *model, state *own, const int32_t *sample)
{
    ftk_detector *detector = detectors(model, own);
    int32_t *expected = (int32_t *)(detector + model->channels);
    int warming = own->predictor.seen < model->context;
    uint32_t highest = 0;
    ftk_predictor_expect(&own->predictor, sample, expected);
    for (int c = 0; c < model->channels; c++) {
        if (model->inputs >> c & 1)
            continue;
        int32_t forecast = warming ? FTK_NO_SAMPLE : expected[c];
        uint32_t score = ftk_detector_push(detector + c, sample[c], forecast, model->context);
        highest = score > highest ? score : highest;
    }
    uint32_t status = ftk_predictor_push(&own->predictor, sample);
    return status | (highest >= FTK_ALARM_SCORE ? FTK_ANOMALY : 0) | highest << 8;
}

static uint32_t serve(const header *runtime, state *own, uint32_t call, int32_t *row)
{
    if (call == PUSH)
        return WITH_ALARM ? watch(runtime->model, own, row) : ftk_predictor_push(&own->predictor, row);
    if (call == NEXT)
        ftk_predictor_next(&own->predictor, row);
    else if (call == REWIND)
        ftk_predictor_rewind(&own->predictor);
    else
        start(runtime->model, own);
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
        uint32_t alarm_words = WITH_ALARM && runtime->model ? runtime->model->channels * ALARM_WORDS : 0;
        return (uint32_t)sizeof(state) + 4 * (predictor_words(runtime->model) + alarm_words + runtime->words);
    }
    if (call == START)
        runtime->state = buffer;
    return serve(runtime, runtime->state, call, buffer);
}
