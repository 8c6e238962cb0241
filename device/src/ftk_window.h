/* Internal: the predictor's work for each sample. A model's source includes this last, so that every size is a
 * constant, and a model with no inputs or states has no code for them. It defines first:
 *
 *     CHANNELS, INPUTS, DEPTH, CONTEXT, STEPS, STATES, WIDTH and BITS, as in ftk_model
 *     pass(window, rows), from DEPTH rows of words, oldest first, to STEPS rows. They may overlap, unless the
 *         model has inputs: then `rows` follows the window, and its inputs are in place.
 *     to_words(sample, words) and to_sample(words, sample), for one row's channels */
#ifndef FTK_WINDOW_H
#define FTK_WINDOW_H

#include "ftk_fixed.h"
#include "ftk_predictor.h"

#define WINDOW_WORDS ((size_t)DEPTH * WIDTH)
#define PASS_WORDS ((size_t)STEPS * WIDTH)

/* The memory's last row keeps the first row of the latest forecast, which spares the next push a pass. */
static inline int32_t *first_row(const ftk_predictor *predictor)
{
    return predictor->memory + FTK_PREDICTOR_MEMORY((size_t)WIDTH, (size_t)DEPTH, STEPS) - WIDTH;
}

/* The furthest that a pass's rows may start. */
static inline int32_t *last_start(const ftk_predictor *predictor)
{
    return first_row(predictor) - PASS_WORDS;
}

/* `to` may overlap `from` from below. */
static inline void copy_words(int32_t *to, const int32_t *from, size_t count)
{
#ifndef __AVR__
    for (; count >= 4; count -= 4, to += 4, from += 4) {
        int32_t a = from[0], b = from[1], c = from[2], d = from[3];
        to[0] = a, to[1] = b, to[2] = c, to[3] = d;
        FTK_OPAQUE(to); /* or the loop becomes a call of memmove */
    }
#endif
    for (; count; count--) {
        *to++ = *from++;
        FTK_OPAQUE(to);
    }
}

static inline void rewind_window(ftk_predictor *predictor)
{
    predictor->next = predictor->end = predictor->history + WINDOW_WORDS;
}

/* Move the history to the start of the memory, and after it the rows of forecast that the window holds.
 * Returns their end. A quarter of a window is then free, so this costs at most four rows' copying a step. */
static int32_t *make_room(ftk_predictor *predictor)
{
    int32_t *history = predictor->history, *forecast = history + WINDOW_WORDS;
    int32_t *window = predictor->end - WINDOW_WORDS, *kept = window > forecast ? window : forecast;
    size_t count = (size_t)(predictor->end - kept);

    if (history != predictor->memory)
        copy_words(predictor->history = predictor->memory, history, WINDOW_WORDS);
    copy_words(predictor->memory + WINDOW_WORDS, kept, count);
    return predictor->memory + WINDOW_WORDS + count;
}

/* Write a sample's words to a row of the memory. Missing inputs repeat the row before. */
static inline ftk_status place(const int32_t *sample, int32_t *words)
{
    if (INPUTS)
        copy_words(words, words - WIDTH, CHANNELS);
    return sample ? to_words(sample, words) : (ftk_status)FTK_OK;
}

/* Append a pass's rows to the forecast. `sample` gives the inputs, or is NULL. */
static inline void extend(ftk_predictor *predictor, const int32_t *sample)
{
    int32_t *words = predictor->end;
    const int32_t *window = words - WINDOW_WORDS;

    if (words > last_start(predictor)) {
        if (PASS_WORDS >= WINDOW_WORDS && !INPUTS)
            words -= PASS_WORDS; /* a pass reads its whole window before it writes */
        else
            window = (words = make_room(predictor)) - WINDOW_WORDS;
    }
    if (INPUTS)
        place(sample, words);
    predictor->next = words;
    predictor->end = words + PASS_WORDS;
    pass(window, words);
    if (window == predictor->history) {
        copy_words(first_row(predictor), words, WIDTH);
        predictor->has_first = 1;
    }
}

static void step(ftk_predictor *predictor, const int32_t *inputs, int32_t *row)
{
    const int32_t *words;

    if (INPUTS && inputs) { /* `row` is free to hold them as a sample */
        uint32_t mask = INPUTS;
        for (int c = 0; c < CHANNELS; c++, mask >>= 1)
            row[c] = mask & 1 ? *inputs++ : FTK_NO_SAMPLE;
    }
    if (STEPS == 1 || predictor->next == predictor->end)
        extend(predictor, inputs ? row : NULL);
    words = predictor->next;
    predictor->next += WIDTH;
    to_sample(words, row);
}

/* Whether the first row was forecast with the inputs that the row `words` holds. */
static inline int first_applies(const ftk_predictor *predictor, const int32_t *words)
{
    const int32_t *first = first_row(predictor);
    if (!predictor->has_first)
        return 0;
    for (uint32_t mask = INPUTS; mask; mask >>= 1, words++, first++)
        if (mask & 1 && *words != *first)
            return 0;
    return 1;
}

FTK_APART void forecast_first(ftk_predictor *predictor, const int32_t *sample)
{
    rewind_window(predictor);
    extend(predictor, sample);
}

static void expect(ftk_predictor *predictor, const int32_t *sample, int32_t *row)
{
    int32_t *words = predictor->history + WINDOW_WORDS;

    if (INPUTS)
        place(sample, words);
    if (!first_applies(predictor, words))
        forecast_first(predictor, sample);
    rewind_window(predictor);
    to_sample(first_row(predictor), row);
}

/* Complete the row `words`, which holds `sample`, from its forecast: missing values, states and errors. */
static inline void complete(ftk_predictor *predictor, const int32_t *sample, int32_t *words)
{
    const int32_t *first = first_row(predictor), limit = FTK_WORD_BOUND(BITS);
    int32_t *error = words + CHANNELS + STATES;
    uint32_t mask = INPUTS;

    if (!first_applies(predictor, words)) {
        forecast_first(predictor, sample);
        to_words(sample, words);
    }
    copy_words(words + CHANNELS, first + CHANNELS, STATES);
    for (int c = 0; c < CHANNELS; c++, mask >>= 1) {
        if (mask & 1)
            continue;
        if (sample[c] == FTK_NO_SAMPLE)
            words[c] = first[c];
        if (STATES)
            *error++ = ftk_limit(ftk_subtract(words[c], first[c]), limit);
    }
}

static ftk_status push(ftk_predictor *predictor, const int32_t *sample)
{
    int32_t *words = predictor->history + WINDOW_WORDS;
    ftk_status status;

    if (!predictor->seen)
        ftk_fill(words - WIDTH, words + WIDTH, 0);
    status = place(sample, words);
    if (!predictor->seen) /* the first sample fills the window */
        for (int32_t *word = words; word != predictor->history; word--)
            word[-1] = word[WIDTH - 1];
    else if (STATES || status & FTK_MISSING)
        complete(predictor, sample, words);

    predictor->history += WIDTH;
    if (words == last_start(predictor)) {
        copy_words(predictor->memory, predictor->history, WINDOW_WORDS);
        predictor->history = predictor->memory;
    }
    rewind_window(predictor);
    predictor->has_first = 0;
    if (predictor->seen < CONTEXT && ++predictor->seen < CONTEXT)
        status |= FTK_WARMING;
    return status;
}

#endif
