#include "ftk_predictor.h"

#include "ftk_fixed.h"

FTK_SHARED void ftk_predictor_init(ftk_predictor *predictor, const ftk_model *model, int32_t *memory)
{
    predictor->model = model;
    predictor->memory = predictor->history = memory;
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
            int32_t limit = relative & 1 ? INT32_MAX : FTK_WORD_BOUND(model->bits);
            *words = ftk_limit(*words, limit);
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
    for (const int32_t *word = predictor->next - predictor->model->width; word != predictor->next; word++)
        *words++ = *word;
}

FTK_SHARED void ftk_predictor_rewind(ftk_predictor *predictor)
{
    predictor->next = predictor->end = predictor->history + predictor->size;
}

FTK_SHARED ftk_status ftk_predictor_push(ftk_predictor *predictor, const int32_t *sample)
{
    return predictor->model->push(predictor, sample);
}

FTK_SHARED void ftk_predictor_step(ftk_predictor *predictor, const int32_t *inputs, int32_t *row)
{
    predictor->model->step(predictor, inputs, row);
}

FTK_SHARED void ftk_predictor_expect(ftk_predictor *predictor, const int32_t *sample, int32_t *row)
{
    predictor->model->expect(predictor, sample, row);
}

FTK_SHARED void ftk_predictor_amend(ftk_predictor *predictor, const int32_t *row)
{
    predictor->model->to_words(row, predictor->next - predictor->model->width);
}

FTK_SHARED ftk_status ftk_predictor_plan(ftk_predictor *predictor, uint16_t horizon, const int32_t *inputs,
                                         int32_t *forecast)
{
    const ftk_model *model = predictor->model;
    predictor->next = predictor->end = predictor->history + predictor->size;
    for (; horizon; horizon--, forecast += model->channels) {
        model->step(predictor, inputs, forecast);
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
