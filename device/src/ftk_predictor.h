/* The trained predictor: push samples, forecast steps.
 *
 * A sample is one int32_t per channel, in the fixed-point units that the model's header states. */
#ifndef FTK_PREDICTOR_H
#define FTK_PREDICTOR_H

#include "ftk.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ftk_predictor ftk_predictor;

/* Export writes one of these, as a constant. A row of the window holds `width` words: the channels, then any
 * states, and with states the latest forecast error of each channel that is not an input. */
typedef struct {
    /* The calls of those names below, compiled for this model's sizes. */
    ftk_status (*push)(ftk_predictor *, const int32_t *sample);
    void (*step)(ftk_predictor *, const int32_t *inputs, int32_t *row);
    void (*expect)(ftk_predictor *, const int32_t *sample, int32_t *row);
    /* One row's channels. A sample is clipped to the model's range, and a missing value leaves its word as it
     * is. The status tells of both. */
    ftk_status (*to_words)(const int32_t *sample, int32_t *words);
    const int32_t *interval;    /* in FTK_ROM: `horizon` rows of half-widths, or NULL */
    const int32_t *calibration; /* in FTK_ROM: the detector's, or NULL */
    uint32_t id;                /* a checksum of everything that decides a forecast */
    uint32_t inputs, targets;   /* bit c is set if channel c has that role */
    uint32_t relative;          /* or if the window holds its samples, to be read against the newest */
    uint16_t depth;
    uint16_t context; /* samples until the window is full and the states have settled */
    uint16_t steps, horizon, states, width;
    uint8_t channels, input_count, bits;
} ftk_model;

/* The largest magnitude of a word. */
#define FTK_WORD_BOUND(bits) ((bits) == 16 ? INT32_C(32767) : INT32_C(32767) << 16)

/* The number of int32_t that ftk_predictor_init needs. A model's header gives it as NAME_MEMORY. */
#define FTK_PREDICTOR_MEMORY(width, depth, steps) ((width) * (2 * (depth) + (depth) / 4 + (steps) + 1))

/* Samples, and the forecast after them, are appended to the memory, so a window is always in one piece. At
 * the end of the memory, what is still needed moves back to its start. */
struct ftk_predictor {
    const ftk_model *model;
    int32_t *memory;
    int32_t *history;    /* the newest `depth` samples */
    int32_t *next, *end; /* the rows of the latest pass that are still to be handed out */
    size_t size;         /* words in a window */
    uint16_t seen;       /* samples so far, up to `context` */
    uint8_t has_first;   /* the memory ends with the first row of a forecast from this history */
};

/* `memory` must last as long as the predictor. */
void ftk_predictor_init(ftk_predictor *predictor, const ftk_model *model, int32_t *memory);

/* Add the newest sample. The first one fills the whole window. Where a channel holds FTK_NO_SAMPLE, an input
 * repeats its last value, and any other takes its forecast. */
ftk_status ftk_predictor_push(ftk_predictor *predictor, const int32_t *sample);

/* Write the next `horizon` samples to `forecast`, one row of channels a step. Inputs keep their last values. */
ftk_status ftk_predictor_forecast(ftk_predictor *predictor, uint16_t horizon, int32_t *forecast);

/* The same, if the inputs follow a plan: for each step, one sample of each input channel. */
ftk_status ftk_predictor_plan(ftk_predictor *predictor, uint16_t horizon, const int32_t *inputs,
                              int32_t *forecast);

/* The same, a step at a time and with no buffer: rewind, then call next or step once for each. Push rewinds.
 * `inputs` may be NULL. */
void ftk_predictor_rewind(ftk_predictor *predictor);
void ftk_predictor_step(ftk_predictor *predictor, const int32_t *inputs, int32_t *row);

static inline void ftk_predictor_next(ftk_predictor *predictor, int32_t *row)
{
    ftk_predictor_step(predictor, NULL, row);
}

/* The forecast of the `sample` that is about to be pushed, given its own inputs. It rewinds. It takes no pass
 * if the latest forecast began with those inputs. */
void ftk_predictor_expect(ftk_predictor *predictor, const int32_t *sample, int32_t *row);

/* Call this after writing to `history`, as a checkpoint does. It makes any words safe to compute with. */
void ftk_predictor_confine(ftk_predictor *predictor);

/* The same for `count` words of whole rows that lie elsewhere. */
void ftk_predictor_confine_rows(const ftk_model *model, int32_t *words, size_t count);

/* Swap the history's newest `count` words, which are whole rows, with `words`, and rewind. A forecast can so be
 * carried on from rows of its own. */
void ftk_predictor_exchange(ftk_predictor *predictor, int32_t *words, size_t count);

/* Copy the window's row for the step that was last given: `width` words. */
void ftk_predictor_given(const ftk_predictor *predictor, int32_t *words);

/* Feed back `row` in place of the one that ftk_predictor_next last gave. */
void ftk_predictor_amend(ftk_predictor *predictor, const int32_t *row);

/* Half the width of the 90% interval around the forecast for `step` (from 1), or FTK_NO_SAMPLE where the
 * model has none. */
int32_t ftk_interval(const ftk_model *model, uint16_t step, uint8_t channel);

#ifdef __cplusplus
}
#endif
#endif
