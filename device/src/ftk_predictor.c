#include "ftk_predictor.h"

#include "ftk_fixed.h"

/* `to` may overlap `from` from below. Returns the end of the copy. */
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

static int32_t word_limit(const ftk_model *model)
{
    return model->bits == 16 ? 32767 : INT32_C(32767) << 16;
}

FTK_SHARED void ftk_predictor_init(ftk_predictor *predictor, const ftk_model *model, int32_t *memory)
{
    predictor->model = model;
    predictor->memory = predictor->history = memory;
    predictor->first = memory + FTK_PREDICTOR_MEMORY((size_t)model->width, (size_t)model->depth, model->steps - 1u);
    predictor->last = predictor->first - (size_t)model->steps * model->width;
    predictor->size = (size_t)model->depth * model->width;
    predictor->seen = predictor->has_first = 0;
    ftk_fill(memory, memory + predictor->size, 0);
    ftk_predictor_rewind(predictor);
}

FTK_SHARED void ftk_predictor_confine_rows(const ftk_model *model, int32_t *words, size_t count)
{
    for (const int32_t *end = words + count; words != end;) {
        uint32_t relative = model->relative;
        for (size_t column = 0; column < model->width; column++, words++, relative >>= 1) {
            int32_t limit = relative & 1 ? INT32_MAX : word_limit(model);
            *words = ftk_within(*words, -limit, limit);
        }
    }
}

FTK_SHARED void ftk_predictor_confine(ftk_predictor *predictor)
{
    ftk_predictor_confine_rows(predictor->model, predictor->history, predictor->size);
    predictor->has_first = 0;
    ftk_predictor_rewind(predictor);
}

FTK_SHARED void ftk_predictor_exchange(ftk_predictor *predictor, int32_t *words, size_t count)
{
    int32_t *end = predictor->history + predictor->size;
    for (int32_t *own = end - count; own != end; own++, words++) {
        int32_t word = *own;
        *own = *words;
        *words = word;
    }
    predictor->has_first = 0;
    predictor->next = predictor->end = end;
}

FTK_SHARED void ftk_predictor_given(const ftk_predictor *predictor, int32_t *words)
{
    copy(words, predictor->next - predictor->model->width, predictor->next);
}

FTK_SHARED void ftk_predictor_rewind(ftk_predictor *predictor)
{
    predictor->next = predictor->end = predictor->history + predictor->size;
}

/* Move the history to the start of the memory, and after it the rows of forecast that the window holds.
 * Returns their end. A quarter of a window is then free, so this costs at most four rows' copying a step. */
static int32_t *make_room(ftk_predictor *predictor)
{
    int32_t *history = predictor->history, *forecast = history + predictor->size;
    int32_t *window = predictor->end - predictor->size;

    if (history != predictor->memory)
        copy(predictor->history = predictor->memory, history, forecast);
    return copy(predictor->memory + predictor->size, window > forecast ? window : forecast, predictor->end);
}

/* Write a sample's words to a row of the memory. Missing inputs repeat the row before. */
static ftk_status place(const ftk_model *model, const int32_t *sample, int32_t *words)
{
    if (model->input_count)
        copy(words, words - model->width, words - model->width + model->channels);
    return sample ? model->to_words(sample, words) : (ftk_status)FTK_OK;
}

/* Append a pass's rows to the forecast. `sample` gives the inputs, or is NULL. */
static void run_pass(ftk_predictor *predictor, const int32_t *sample)
{
    const ftk_model *model = predictor->model;
    size_t emitted = (size_t)model->steps * model->width;
    int32_t *words = predictor->end;
    const int32_t *window = words - predictor->size;

    if (words > predictor->last) {
        if (emitted >= predictor->size && !model->input_count)
            words -= emitted; /* a pass reads its whole window before it writes */
        else
            window = (words = make_room(predictor)) - predictor->size;
    }
    if (model->input_count)
        place(model, sample, words);
    predictor->next = words;
    predictor->end = words + emitted;
    model->pass(window, words);
    if (window == predictor->history) {
        copy(predictor->first, words, words + model->width);
        predictor->has_first = 1;
    }
}

/* Whether `first` was forecast with the inputs that the row `words` holds. */
static int first_applies(const ftk_predictor *predictor, const int32_t *words)
{
    const int32_t *first = predictor->first;
    if (!predictor->has_first)
        return 0;
    for (uint32_t inputs = predictor->model->inputs; inputs; inputs >>= 1, words++, first++)
        if (inputs & 1 && *words != *first)
            return 0;
    return 1;
}

FTK_SHARED void ftk_predictor_expect(ftk_predictor *predictor, const int32_t *sample, int32_t *row)
{
    ftk_predictor_rewind(predictor);
    if (predictor->model->input_count)
        place(predictor->model, sample, predictor->end);
    if (!first_applies(predictor, predictor->end)) {
        run_pass(predictor, sample);
        ftk_predictor_rewind(predictor);
    }
    predictor->model->to_sample(predictor->first, row);
}

/* Complete the row `words`, which holds `sample`, from its forecast: missing values, states and errors. */
static void complete(ftk_predictor *predictor, const int32_t *sample, int32_t *words)
{
    const ftk_model *model = predictor->model;
    const int32_t *first = predictor->first;
    int32_t limit = word_limit(model), *error;
    uint32_t inputs = model->inputs;

    if (!first_applies(predictor, words)) {
        ftk_predictor_rewind(predictor);
        run_pass(predictor, sample);
        model->to_words(sample, words);
    }
    error = copy(words + model->channels, first + model->channels, first + model->channels + model->states);
    for (size_t c = 0; c < model->channels; c++, inputs >>= 1) {
        if (sample[c] == FTK_NO_SAMPLE)
            words[c] = first[c];
        if (model->states && !(inputs & 1))
            *error++ = ftk_within(ftk_add(words[c], -first[c]), -limit, limit);
    }
}

/* The first sample fills the window, and the row `words` after it. */
static ftk_status fill(ftk_predictor *predictor, const int32_t *sample, int32_t *words)
{
    size_t width = predictor->model->width;
    ftk_status status;

    ftk_fill(words, words + width, 0);
    status = predictor->model->to_words(sample, words);
    while (words-- != predictor->history)
        *words = words[width];
    return status;
}

FTK_SHARED ftk_status ftk_predictor_push(ftk_predictor *predictor, const int32_t *sample)
{
    const ftk_model *model = predictor->model;
    int32_t *words = predictor->history + predictor->size;
    ftk_status status;

    if (predictor->seen) {
        status = place(model, sample, words);
        if (status & FTK_MISSING || model->states)
            complete(predictor, sample, words);
    } else {
        status = fill(predictor, sample, words);
    }
    predictor->history += model->width;
    if (words == predictor->last) {
        copy(predictor->memory, predictor->history, words + model->width);
        predictor->history = predictor->memory;
    }
    predictor->next = predictor->end = predictor->history + predictor->size;
    predictor->has_first = 0;
    if (predictor->seen < model->context && ++predictor->seen < model->context)
        status |= FTK_WARMING;
    return status;
}

FTK_SHARED void ftk_predictor_step(ftk_predictor *predictor, const int32_t *inputs, int32_t *row)
{
    const ftk_model *model = predictor->model;
    const int32_t *words;

    if (inputs) { /* `row` is free to hold them as a sample */
        uint32_t mask = model->inputs;
        for (size_t c = 0; c < model->channels; c++, mask >>= 1)
            row[c] = mask & 1 ? *inputs++ : FTK_NO_SAMPLE;
    }
    if (predictor->next == predictor->end)
        run_pass(predictor, inputs ? row : NULL);
    words = predictor->next;
    predictor->next += model->width;
    model->to_sample(words, row);
}

FTK_SHARED void ftk_predictor_amend(ftk_predictor *predictor, const int32_t *row)
{
    predictor->model->to_words(row, predictor->next - predictor->model->width);
}

FTK_SHARED ftk_status ftk_predictor_plan(ftk_predictor *predictor, uint16_t horizon, const int32_t *inputs,
                                         int32_t *forecast)
{
    const ftk_model *model = predictor->model;
    ftk_predictor_rewind(predictor);
    for (; horizon; horizon--, forecast += model->channels) {
        ftk_predictor_step(predictor, inputs, forecast);
        if (inputs)
            inputs += model->input_count;
    }
    return predictor->seen < model->context ? FTK_WARMING : FTK_OK;
}

FTK_SHARED ftk_status ftk_predictor_forecast(ftk_predictor *predictor, uint16_t horizon, int32_t *forecast)
{
    return ftk_predictor_plan(predictor, horizon, NULL, forecast);
}

FTK_SHARED int32_t ftk_interval(const ftk_model *model, uint16_t step, uint8_t channel)
{
    if (!model->interval || step < 1 || step > model->horizon || channel >= model->channels)
        return FTK_NO_SAMPLE;
    return ftk_rom32(&model->interval[(size_t)(step - 1) * model->channels + channel]);
}
