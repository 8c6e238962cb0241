/* Runs one forecaster on commands from standard input, and answers on standard output. Both are int32_t.
 *
 * The first six words are the method (0 none, 1 rlms, 2 adaptive), channels, lags, delay, centres and inputs.
 * With -DWITH_MODEL, "model.h" gives the predictor. Every buffer is on the heap at its exact size, for the
 * sanitisers. */
#include <stdio.h>
#include <stdlib.h>

#include "ftk_checkpoint.h"
#ifdef WITH_MODEL
#include "model.h"
#endif

enum { STREAM, FREEZE, RESET, SAVE, RESTORE, RECEIVE, FORECAST, PLAN };

static int32_t get(void)
{
    int32_t word;
    if (fread(&word, sizeof word, 1, stdin) != 1)
        exit(0);
    return word;
}

static void put(int32_t word)
{
    fwrite(&word, sizeof word, 1, stdout);
}

static uint8_t *get_bytes(size_t *count)
{
    *count = (size_t)get();
    uint8_t *bytes = malloc(*count);
    for (size_t i = 0; i < *count; i++)
        bytes[i] = (uint8_t)get();
    return bytes;
}

static void forecast(ftk_forecaster *forecaster, size_t channels, size_t horizon)
{
    int32_t *rows = malloc(4 * channels * horizon);
    ftk_forecaster_forecast(forecaster, (uint16_t)horizon, rows);
    fwrite(rows, 4 * channels, horizon, stdout);
    free(rows);
}

static void plan(ftk_forecaster *forecaster, size_t channels, size_t horizon)
{
    size_t count = horizon * (channels - forecaster->output_count);
    int32_t *inputs = malloc(4 * count), *rows = malloc(4 * channels * horizon);
    for (size_t i = 0; i < count; i++)
        inputs[i] = get();
    ftk_forecaster_plan(forecaster, (uint16_t)horizon, inputs, rows);
    fwrite(rows, 4 * channels, horizon, stdout);
    free(inputs);
    free(rows);
}

static void stream(ftk_forecaster *forecaster, size_t channels)
{
    int32_t samples = get(), horizon = get(), *sample = malloc(4 * channels);
    while (samples--) {
        for (size_t c = 0; c < channels; c++)
            sample[c] = get();
        put(ftk_forecaster_push(forecaster, sample));
        put(forecaster->anomaly);
        forecast(forecaster, channels, (size_t)horizon);
    }
    free(sample);
}

static void save(const ftk_forecaster *forecaster)
{
    size_t size = ftk_checkpoint_size(forecaster), piece = (size_t)get();
    uint8_t *bytes = malloc(size);
    for (size_t offset = 0; offset < size; offset += piece)
        ftk_checkpoint_save(forecaster, offset, bytes + offset, piece);
    put((int32_t)size);
    fwrite(bytes, 1, size, stdout);
    free(bytes);
}

static void obey(ftk_forecaster *forecaster, size_t channels, int32_t command)
{
    if (command == STREAM) {
        stream(forecaster, channels);
    } else if (command == FORECAST) {
        forecast(forecaster, channels, (size_t)get());
    } else if (command == PLAN) {
        plan(forecaster, channels, (size_t)get());
    } else if (command == FREEZE) {
        ftk_forecaster_freeze(forecaster, get());
    } else if (command == RESET) {
        ftk_forecaster_reset(forecaster);
    } else if (command == SAVE) {
        save(forecaster);
    } else {
        size_t count, offset = command == RECEIVE ? (size_t)get() : 0;
        uint8_t *bytes = get_bytes(&count);
        put((int32_t)(command == RECEIVE ? ftk_checkpoint_receive(forecaster, offset, bytes, count)
                                         : ftk_checkpoint_restore(forecaster, bytes, count)));
        free(bytes);
    }
}

int main(void)
{
    static ftk_forecaster forecaster;
    ftk_predictor *predictor = NULL;
    int32_t method = get(), channels = get(), lags = get(), delay = get(), centers = get(), inputs = get();
    ftk_learner learner = {method == 1 ? &ftk_rlms : &ftk_adaptive, (uint8_t)channels, (uint8_t)lags,
                           (uint8_t)delay, (uint8_t)centers, (uint32_t)inputs};
    int32_t outputs = channels - __builtin_popcount((uint32_t)inputs), words = FTK_CHANNELS_MEMORY(channels, outputs);
    if (method)
        words += method == 1 ? FTK_RLMS_WORDS(channels, lags, delay, centers)
                             : FTK_ADAPTIVE_WORDS(channels, lags, delay, centers);
#ifdef WITH_MODEL
    int32_t window = method ? channels * (1 + (lags - 1) * delay) : 0;
    words += FTK_TRIAL_MEMORY(outputs, model_model.width, model_model.depth, model_model.steps, window);
    predictor = malloc(sizeof *predictor);
    ftk_predictor_init(predictor, &model_model, malloc(4 * MODEL_MEMORY));
#endif
    ftk_forecaster_init(&forecaster, predictor, method ? &learner : NULL, malloc(4 * (size_t)words));
    put(words);
    for (;; obey(&forecaster, (size_t)channels, get()))
        fflush(stdout);
}
