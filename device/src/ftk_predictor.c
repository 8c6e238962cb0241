#include "ftk_predictor.h"

/* A sample inside the model's range, as a word. |sample - middle| <= 2^30 and gain < 2^31. */
static int32_t to_word(const ftk_scaling *scaling, int32_t sample)
{
    int64_t scaled = (int64_t)(sample - scaling->middle) * scaling->gain;
    /* 20 <= shift <= 46, so this rounds without a 64-bit shift by a variable amount. */
    int32_t high = (int32_t)(scaled >> 32);
    uint32_t low = (uint32_t)scaled;
    uint8_t shift = scaling->shift;
    if (shift > 32)
        return ((high >> (shift - 33)) + 1) >> 1;
    return (int32_t)(((uint32_t)high << (32 - shift)) + (low >> (shift - 1) >> 1) + (low >> (shift - 1) & 1u));
}

static int32_t clip(const ftk_scaling *scaling, int32_t sample)
{
    return sample < scaling->low ? scaling->low : sample > scaling->high ? scaling->high : sample;
}

/* `to` may overlap `from` from below. */
static int32_t *copy(int32_t *to, const int32_t *from, const int32_t *end)
{
    while (end - from >= 4) {
        int32_t a = from[0], b = from[1], c = from[2], d = from[3];
        to[0] = a, to[1] = b, to[2] = c, to[3] = d;
        to += 4, from += 4;
    }
    while (from != end)
        *to++ = *from++;
    return to;
}

FTK_SHARED void ftk_predictor_init(ftk_predictor *predictor, const ftk_model *model, int32_t *memory)
{
    size_t window = (size_t)model->depth * model->channels;
    predictor->model = model;
    predictor->history = memory;
    predictor->rows = memory + 2 * window;
    predictor->seen = 0;
    for (size_t i = 0; i < window; i++)
        memory[i] = 0;
    ftk_predictor_rewind(predictor);
}

FTK_SHARED ftk_status ftk_predictor_push(ftk_predictor *predictor, const int32_t *sample)
{
    const ftk_model *model = predictor->model;
    uint8_t channels = model->channels;
    int32_t *history = predictor->history;
    int32_t *newest = copy(history, history + channels, history + (size_t)model->depth * channels);
    ftk_status status = FTK_OK;

    for (uint8_t c = 0; c < channels; c++) {
        int32_t clipped = clip(&model->scaling[c], sample[c]);
        if (sample[c] == FTK_NO_SAMPLE) {
            status |= FTK_MISSING;
            continue;
        }
        if (clipped != sample[c])
            status |= FTK_SATURATED;
        newest[c] = to_word(&model->scaling[c], clipped);
    }
    if (predictor->seen < model->depth) {
        if (predictor->seen == 0)
            for (int32_t *word = newest; word-- != history;)
                *word = word[channels];
        if (++predictor->seen < model->depth)
            status |= FTK_WARMING;
    }
    predictor->window = NULL;
    return status;
}

FTK_SHARED void ftk_predictor_rewind(ftk_predictor *predictor)
{
    predictor->window = NULL;
}

/* Make the window the last `depth` rows of itself followed by the rows of the last pass. */
static void slide(ftk_predictor *predictor, size_t emitted)
{
    size_t window = (size_t)predictor->model->depth * predictor->model->channels;
    int32_t *rows = predictor->rows, *to = rows - window;
    const int32_t *old = predictor->window;

    if (emitted < window)
        copy(copy(to, old + emitted, old + window), rows, rows + emitted);
    else
        to += emitted; /* a pass reads its whole window before it writes */
    predictor->window = to;
}

FTK_SHARED void ftk_predictor_next(ftk_predictor *predictor, int32_t *row)
{
    const ftk_model *model = predictor->model;
    const ftk_scaling *scaling = model->scaling, *end = scaling + model->channels;
    const int32_t *word = predictor->rows;
    size_t emitted = (size_t)model->steps * model->channels;

    if (predictor->window && predictor->taken < emitted) {
        word += predictor->taken;
    } else {
        if (predictor->window)
            slide(predictor, emitted);
        else
            predictor->window = predictor->history;
        model->pass(predictor->window, predictor->rows);
        predictor->taken = 0;
    }
    predictor->taken = (uint16_t)(predictor->taken + model->channels);

    /* A word is scaled to 32 bits, and span <= 2^30 + 2^16, so the high word of the product has a bit to spare. */
    int32_t widen = model->bits == 16 ? INT32_C(65536) : 1;
    do {
        int64_t scaled = (int64_t)(*word++ * widen) * scaling->span;
        *row++ = scaling->middle + (int32_t)((scaled + (INT32_C(1) << 30)) >> 31);
    } while (++scaling != end);
}

FTK_SHARED void ftk_predictor_amend(ftk_predictor *predictor, const int32_t *row)
{
    const ftk_model *model = predictor->model;
    int32_t *words = predictor->rows + predictor->taken - model->channels;
    for (uint8_t c = 0; c < model->channels; c++)
        words[c] = to_word(&model->scaling[c], clip(&model->scaling[c], row[c]));
}

FTK_SHARED ftk_status ftk_predictor_forecast(ftk_predictor *predictor, uint16_t horizon, int32_t *forecast)
{
    predictor->window = NULL;
    for (; horizon; horizon--, forecast += predictor->model->channels)
        ftk_predictor_next(predictor, forecast);
    return predictor->seen < predictor->model->depth ? FTK_WARMING : FTK_OK;
}

FTK_SHARED int32_t ftk_interval(const ftk_model *model, uint16_t step, uint8_t channel)
{
    if (!model->interval || step < 1 || step > model->horizon || channel >= model->channels)
        return FTK_NO_SAMPLE;
    return ftk_rom32(&model->interval[(size_t)(step - 1) * model->channels + channel]);
}
