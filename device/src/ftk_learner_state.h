/* Internal: a learning method at work on a stream of samples. It keeps the window, and keeps changes of
 * range, outliers and gaps away from the method. */
#ifndef FTK_LEARNER_STATE_H
#define FTK_LEARNER_STATE_H

#include "ftk_range.h"

/* A model's error on one channel, in words. When it surges, a sleeping learner wakes. */
typedef struct {
    int32_t recent;  /* its mean over the last few samples */
    int32_t ceiling; /* the highest such mean at which the learner was of no help */
} ftk_surge;

/* The arrays lie in this order. Rows hold samples, and windows have the newest first. */
typedef struct {
    int32_t *base;     /* what is known of the next row: the model's forecast, or else only its inputs */
    int32_t *forecast; /* the learner's forecast of that row */
    int32_t *ahead;    /* the window as forecasts extend it */
    ftk_step_buffers buffers;
    ftk_surge *surges; /* checkpoints start here, and run on into the method's state */
    ftk_progress *progress;
    ftk_channel *channels;
    int32_t *other_view; /* of the window's newest row: see ftk_outliers.h. With a model, see ftk_trust.c */
    int32_t *window;
    const ftk_learner *learner;
    uint32_t inputs;
    int count, depth; /* of channels, and of the window's rows */
    uint8_t corrects; /* there is a model */
    uint8_t current;  /* `forecast` is that of `window` and `base`, and the method's scratch still shows it */
} ftk_learner_state;

#define FTK_COUNT(state) FTK_SIZE((state)->count, FTK_ONLY_CHANNELS)
#define FTK_DEPTH(state) FTK_SIZE((state)->depth, 1 + (FTK_ONLY_LAGS - 1) * FTK_ONLY_DELAY)

static inline int ftk_corrects(const ftk_learner_state *state)
{
    return FTK_WITH_MODEL && (!FTK_WITH_LEARNER_ALONE || state->corrects);
}

/* The caller has set `learner`, `inputs` and `corrects`. */
void ftk_learner_place(ftk_learner_state *state, int32_t *memory);
void ftk_learner_reset(ftk_learner_state *state);
void ftk_learner_confine(ftk_learner_state *state);

/* Forecast the row after any `window`. `forecast` may be `base`. */
void ftk_learner_forecast(ftk_learner_state *state, const int32_t *window, const int32_t *base,
                          int32_t *forecast);

/* The same for its own window, into its own `forecast`. It takes no time if that is current. */
void ftk_learner_first(ftk_learner_state *state, const int32_t *base);

/* That forecast's error on channel c, in words. It is 0 for an input, and for a missing reading. */
int32_t ftk_learner_error(const ftk_learner_state *state, int c, int32_t reading);

/* Take a later step: replace the trusted channels of `row` by their forecasts, and add it to `window`. */
void ftk_learner_correct(ftk_learner_state *state, int32_t *window, int32_t *row);

typedef enum {
    FTK_LEARN,
    FTK_TRACK,  /* follow the range and the errors, and leave the method as it is */
    FTK_FROZEN, /* nor follow the range */
    FTK_WAIT    /* the model's window is not yet full, so its errors say nothing: only find the range */
} ftk_learning;

/* Take the next sample. Unless the learner is idle, ftk_learner_first has forecast it from `base`. */
ftk_status ftk_learner_push(ftk_learner_state *state, const int32_t *sample, const int32_t *base,
                            ftk_learning learning);

#endif
