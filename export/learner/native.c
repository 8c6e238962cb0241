/* The forecaster as export/learner/native.py calls it. */
#include "ftk_checkpoint.h"

typedef struct {
    ftk_forecaster forecaster; /* first, so that the runtime's own calls take a `native` too */
    ftk_predictor predictor;
    ftk_learner learner;
    int32_t memory[]; /* the predictor's, and then the forecaster's */
} native;

static size_t predictor_words(const ftk_model *model)
{
    return model ? FTK_PREDICTOR_MEMORY((size_t)model->width, (size_t)model->depth, model->steps) : 0;
}

size_t native_bytes(const ftk_model *model, size_t words)
{
    return sizeof(native) + 4 * (predictor_words(model) + words);
}

/* `sizes` are the learner's channels, lags, delay and centres. */
void native_init(native *self, const ftk_model *model, const ftk_method *method, const uint8_t *sizes,
                 uint32_t inputs)
{
    self->learner = (ftk_learner){method, sizes[0], sizes[1], sizes[2], sizes[3], inputs};
    if (model)
        ftk_predictor_init(&self->predictor, model, self->memory);
    ftk_forecaster_init(&self->forecaster, model ? &self->predictor : NULL, method ? &self->learner : NULL,
                        self->memory + predictor_words(model));
}

/* Push `rows` samples, with a report of three numbers for each, and forecast after the first and after each
 * `every` more. `inputs` has those of `rows + horizon` samples. `widths` may be NULL. */
void native_run(ftk_forecaster *forecaster, const int32_t *samples, const int32_t *inputs, size_t rows,
                size_t horizon, size_t every, int32_t *reports, int32_t *forecasts, int32_t *widths)
{
    size_t channels = forecaster->channels, input_count = channels - forecaster->output_count;
    for (size_t row = 0; row < rows; row++) {
        *reports++ = ftk_forecaster_push(forecaster, samples + row * channels);
        *reports++ = forecaster->anomaly;
        *reports++ = forecaster->blame;
        for (size_t step = 1; row % every == 0 && step <= horizon; step++, forecasts += channels) {
            ftk_forecaster_step(forecaster, inputs + (row + step) * input_count, forecasts);
            for (size_t c = 0; widths && c < channels; c++)
                *widths++ = ftk_forecaster_interval(forecaster, (uint16_t)step, (uint8_t)c);
        }
    }
}
