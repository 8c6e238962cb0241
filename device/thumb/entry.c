/* The forecaster as device/foretick/thumb.py calls it. */
#include "ftk_checkpoint.h"
#include "pieces.h"

typedef struct {
    ftk_forecaster forecaster;
    ftk_predictor predictor;
    int32_t memory[]; /* the predictor's, and then the forecaster's */
} state;

static uint32_t state_bytes(const header *runtime)
{
    const ftk_model *model = runtime->model;
    const ftk_learner *learner = &runtime->learner;
    uint32_t words = FTK_CHANNELS_MEMORY(learner->channels, learner->channels);
    if (FTK_WITH_MODEL && model) {
        uint32_t outputs = model->channels - model->input_count;
        uint32_t window = learner->channels * (1u + (learner->lags - 1u) * learner->delay);
        words = FTK_CHANNELS_MEMORY(model->channels, outputs) +
                FTK_TRIAL_MEMORY(outputs, model->width, model->depth, model->steps, window);
    }
    return (uint32_t)sizeof(state) + 4 * (predictor_words(model) + words + runtime->words);
}

static void start(header *runtime, state *own)
{
    if (FTK_WITH_MODEL && runtime->model)
        ftk_predictor_init(&own->predictor, runtime->model, own->memory);
    runtime->state = own;
    ftk_forecaster_init(&own->forecaster, runtime->model ? &own->predictor : NULL,
                        runtime->learner.method ? &runtime->learner : NULL,
                        own->memory + predictor_words(runtime->model));
}

/* `request` is the call in its low byte, and above that the buffer's size, or an interval's step and channel.
 * ATTACH and SIZE return bytes. The rest return a status or a restoration in bits 0-6, `frozen` in bit 7, the
 * anomaly score in bits 8-23 and the blame above. That is below 2^30, so MicroPython need not allocate it. */
uint32_t ftk_entry(header *runtime, uint32_t request, void *buffer)
{
    ftk_forecaster *forecaster = runtime->state;
    uint32_t call = request & 255, size = request >> 8, result = 0;

    switch (call) {
    case PUSH:
        result = ftk_forecaster_push(forecaster, buffer);
        break;
    case NEXT:
        ftk_forecaster_step(forecaster, NULL, buffer);
        break;
    case STEP: /* the inputs follow the row */
        ftk_forecaster_step(forecaster, (int32_t *)buffer + forecaster->channels, buffer);
        break;
    case REWIND:
        ftk_forecaster_rewind(forecaster);
        break;
    case INTERVAL:
        *(int32_t *)buffer = ftk_forecaster_interval(forecaster, (uint16_t)size, (uint8_t)(size >> 16));
        break;
    case ACCEPT:
        ftk_forecaster_accept(forecaster);
        break;
    case THAW:
    case FREEZE:
        ftk_forecaster_freeze(forecaster, call == FREEZE);
        break;
    case RESET:
        ftk_forecaster_reset(forecaster);
        break;
    case ATTACH:
        attach(runtime, buffer);
        return state_bytes(runtime);
    case START:
        start(runtime, buffer);
        break;
    case SIZE:
        return (uint32_t)ftk_checkpoint_size(forecaster);
    case SAVE:
        ftk_checkpoint_save(forecaster, 0, buffer, size);
        break;
    case RESTORE:
        result = ftk_checkpoint_restore(forecaster, buffer, size);
        break;
    }
    forecaster = runtime->state;
    result |= (uint32_t)forecaster->frozen << 7 | (uint32_t)forecaster->anomaly << 8;
    return result | (uint32_t)forecaster->blame << 24;
}
