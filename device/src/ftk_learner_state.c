#include "ftk_learner_state.h"

#include "ftk_outliers.h"
#include "ftk_trust.h"

/* Mean errors span 2^n samples: many for a steady verdict, and few where they may have to change. */
#define STEADY_RATE 7
#define CHANGE_RATE 5 /* after an outlier, and over the few samples that a sleeping learner sees */
#define QUICK_RATE 4  /* while warming up, and for a model that is far off, to notice its recovery */

#define FIRST_ERROR FTK_BIT(20) /* a quarter of the half-range */
#define GAP_HOLD 4 /* samples passed over for each missing row, up to a window. More would learn less */

FTK_SHARED void ftk_learner_place(ftk_learner_state *state, int32_t *memory)
{
    const ftk_learner *learner = state->learner;
    int count = FTK_CHANNELS(learner), depth = 1 + (FTK_LAGS(learner) - 1) * FTK_DELAY(learner);
    state->count = count;
    state->depth = depth;
    state->base = memory;
    state->forecast = memory += count;
    state->ahead = memory += count;
    state->buffers.inputs = memory += count * depth;
    state->buffers.outputs = memory += count * FTK_LAGS(learner);
    state->buffers.normalised = memory += count;
    state->surges = (ftk_surge *)(memory + count);
    state->progress = (ftk_progress *)(state->surges + count);
    state->channels = (ftk_channel *)(state->progress + 1);
    state->other_view = memory = (int32_t *)(state->channels + count);
    state->window = memory += count;
    state->buffers.state = memory + count * depth;
}

FTK_OUTLINE void start_channel(ftk_channel *channel)
{
    ftk_channel_fit(channel);
    channel->error = channel->model_error = FIRST_ERROR;
}

static void forget_scale(const ftk_learner_state *state)
{
    state->progress->strays = 0;
    ftk_fill((int32_t *)state->surges, (int32_t *)state->progress, 0);
    if (ftk_corrects(state))
        ftk_trust_wake(state->progress);
}

static void restart(const ftk_learner_state *state)
{
    state->progress->age = 0;
    forget_scale(state);
    for (int c = 0; c < FTK_COUNT(state); c++)
        start_channel(state->channels + c);
    state->learner->method->start(state->learner, state->buffers.state);
}

FTK_SHARED void ftk_learner_reset(ftk_learner_state *state)
{
    ftk_fill(state->base, state->buffers.state, 0);
    for (int c = 0; c < FTK_COUNT(state); c++)
        state->channels[c].whole.low = 1;
    restart(state);
    state->current = 0;
}

FTK_SHARED void ftk_learner_confine(ftk_learner_state *state)
{
    int32_t *word = ftk_confine((int32_t *)state->surges, (int32_t *)state->progress, 0, 2 * FTK_WORD_LIMIT);
    ftk_confine(word, (int32_t *)state->channels, 0, 2 * FTK_EPOCH - 1);
    state->progress->expects_glitch &= 1;
    for (int c = 0; c < FTK_COUNT(state); c++)
        ftk_channel_confine(state->channels + c);
    state->learner->method->confine(state->learner, state->buffers.state);
    state->current = 0;
}

static int is_input(const ftk_learner_state *state, int c)
{
    return FTK_WITH_INPUTS && state->inputs && state->inputs >> c & 1;
}

/* Write the method's inputs: each channel's words, from a `window` and from what is known of the next row. */
FTK_APART void gather(const ftk_learner_state *state, const int32_t *window, const int32_t *base)
{
    int count = FTK_COUNT(state), lags = FTK_LAGS(state->learner), stride = count * FTK_DELAY(state->learner);
    int32_t *word = state->buffers.inputs;
    for (; lags; lags--, window += stride) {
        for (int c = 0; c < count; c++) {
            int known = lags == 1 && (ftk_corrects(state) || is_input(state, c));
            *word++ = ftk_channel_word(state->channels + c, known ? base[c] : window[c]) * 64;
        }
    }
}

/* The sample to which the method's output is added. */
static int32_t origin(const ftk_learner_state *state, int c, const int32_t *window, const int32_t *base)
{
    if (ftk_corrects(state))
        return base[c];
    return state->learner->method->incremental ? window[c] : state->channels[c].middle;
}

FTK_SHARED void ftk_learner_forecast(ftk_learner_state *state, const int32_t *window, const int32_t *base,
                                     int32_t *forecast)
{
    gather(state, window, base);
    state->learner->method->predict(state->learner, &state->buffers);
    for (int c = 0; c < FTK_COUNT(state); c++) {
        int32_t from = origin(state, c, window, base), change = state->buffers.outputs[c];
        forecast[c] = is_input(state, c) ? base[c] : ftk_channel_moved(state->channels + c, from, change);
    }
    state->current = 0;
}

FTK_SHARED void ftk_learner_first(ftk_learner_state *state, const int32_t *base)
{
    for (int c = 0; c < FTK_COUNT(state); c++) {
        if (state->base[c] != base[c])
            state->current = 0;
        state->base[c] = base[c];
    }
    if (!state->current)
        ftk_learner_forecast(state, state->window, base, state->forecast);
    state->current = 1;
}

FTK_SHARED int32_t ftk_learner_error(const ftk_learner_state *state, int c, int32_t reading)
{
    const ftk_channel *channel = state->channels + c;
    if (reading == FTK_NO_SAMPLE || is_input(state, c))
        return 0;
    return ftk_channel_word(channel, reading) - ftk_channel_word(channel, state->forecast[c]);
}

/* Make room at the front of a window, and put `row` there. */
static void extend(const ftk_learner_state *state, int32_t *window, const int32_t *row)
{
    int c = FTK_COUNT(state), at = c * (FTK_DEPTH(state) - 1);
    int32_t *later = window + c;
    while (at--)
        later[at] = window[at];
    do
        window[c - 1] = row[c - 1];
    while (--c);
}

FTK_SHARED void ftk_learner_correct(ftk_learner_state *state, int32_t *window, int32_t *row)
{
    int32_t *forecast = state->buffers.normalised; /* which is free until a sample is taken */
    ftk_learner_forecast(state, window, row, forecast);
    for (int c = 0; c < FTK_COUNT(state); c++)
        if (ftk_trusted(state, c))
            row[c] = forecast[c];
    extend(state, window, row);
}

/* Fit the scale to the range, and carry over the method and its errors. `ahead` holds the newest sample. */
static void rescale(const ftk_learner_state *state, const int32_t *base)
{
    forget_scale(state);
    for (int c = 0; c < FTK_COUNT(state); c++) {
        ftk_channel *channel = state->channels + c;
        int growth = ftk_channel_fit(channel);
        channel->error = ftk_times_power(channel->error, -growth);
        channel->model_error = ftk_times_power(channel->model_error, -growth);
        ftk_channel_confine(channel);
        int32_t from = ftk_channel_word(channel, origin(state, c, state->window, base));
        int32_t change = ftk_channel_word(channel, state->ahead[c]) - from;
        state->buffers.outputs[c] = is_input(state, c) ? 0 : change;
        state->buffers.normalised[c] = growth;
    }
    gather(state, state->window, base);
    state->learner->method->rescale(state->learner, &state->buffers);
}

/* Move a mean error 2^-rate of the way to `size`. Both are at most 2^25. */
FTK_OUTLINE void follow(const ftk_channel *channel, int32_t *mean, int32_t size, uint8_t rate)
{
    int32_t most = FTK_OUTLIER * *mean;
    ftk_approach(mean, size < most ? size : most, rate);
    ftk_raise(mean, ftk_channel_resolution(channel));
}

/* What the channels of one sample have in common, and what they come to. */
typedef struct {
    const ftk_learner_state *state;
    const int32_t *base;
    int32_t largest; /* word */
    uint8_t idle;    /* the learner has not forecast it */
    uint8_t rate;    /* of the mean errors, or 0 to leave them */
    uint8_t frozen;
    uint8_t measured; /* a channel that is forecast had a reading */
    uint8_t first;    /* a channel had its first reading */
    ftk_status status;
} sample_notes;

/* Leave the learner's `error` on channel c in the buffers. Returns whether it is an outlier. */
FTK_INLINE int note_error(const ftk_learner_state *state, int c, int32_t error)
{
    int32_t mean = state->channels[c].error;
    state->buffers.outputs[c] = ftk_limit(error, 2 * FTK_OUTLIER * mean);
    int32_t ratio = error * 16 / mean;
    state->buffers.normalised[c] = ftk_saturate(ratio, 7);
    return ftk_magnitude(ratio) >= 16 * FTK_OUTLIER;
}

/* The size of the model's error, given the reading's `word`. To correct a forecast, the range must hold it. */
FTK_INLINE int32_t model_error_of(sample_notes *notes, int c, int32_t word, uint8_t trusted)
{
    ftk_channel *channel = notes->state->channels + c;
    int32_t base_word = ftk_channel_word(channel, notes->base[c]), size = ftk_magnitude(base_word);
    uint8_t stray = size > FTK_STRAY_LIMIT;
    if (stray)
        ftk_raise(&notes->largest, size);
    if ((trusted || stray) && !notes->frozen)
        ftk_channel_cover(channel, notes->base[c]);
    return ftk_magnitude(word - base_word);
}

/* Leave a reading's errors in the buffers and the means. Returns whether it is an outlier. */
FTK_INLINE int assess(sample_notes *notes, int c, int32_t word)
{
    const ftk_learner_state *state = notes->state;
    ftk_channel *channel = state->channels + c;
    uint8_t trusted = (uint8_t)ftk_trusted(state, c), rate = notes->rate, outlier = 0;
    if (!notes->idle) {
        int32_t error = word - ftk_channel_word(channel, state->forecast[c]);
        outlier = (uint8_t)note_error(state, c, error);
        if (rate && outlier && ftk_corrects(state)) /* the signal may have drifted */
            rate = QUICK_RATE;
        if (rate)
            follow(channel, &channel->error, ftk_magnitude(error), rate);
    }
    if (ftk_corrects(state)) {
        int32_t size = model_error_of(notes, c, word, trusted);
        if (!trusted)
            outlier = size >= FTK_OUTLIER * channel->model_error;
        else if (channel->error * 3 < channel->model_error)
            rate = QUICK_RATE;
        if (notes->rate && !notes->idle)
            follow(channel, &channel->model_error, size, rate);
        if (notes->rate)
            ftk_trust_observe(state, c, size);
    }
    return outlier;
}

/* A channel's first reading fills its window. */
static void take_first(const ftk_learner_state *state, int c, int32_t reading)
{
    ftk_channel *channel = state->channels + c;
    int32_t *sample = state->window + c;
    for (int rows = FTK_DEPTH(state); rows; rows--, sample += FTK_COUNT(state))
        *sample = reading;
    channel->whole.low = channel->whole.high = reading;
    start_channel(channel);
}

/* Put a reading, or what is to replace it, in each view of the newest row. It has no errors so far. */
FTK_INLINE void place_reading(const sample_notes *notes, int c, int32_t reading)
{
    const ftk_learner_state *state = notes->state;
    if (reading == FTK_NO_SAMPLE)
        reading = (!notes->idle && ftk_trusted(state, c) ? state->forecast : notes->base)[c];
    state->ahead[c] = reading;
    if (!ftk_corrects(state))
        state->other_view[c] = reading;
    state->buffers.outputs[c] = state->buffers.normalised[c] = 0;
}

FTK_INLINE void take_reading(sample_notes *notes, int c, int32_t reading)
{
    const ftk_learner_state *state = notes->state;
    const ftk_progress *progress = state->progress;
    ftk_channel *channel = state->channels + c;
    int input = is_input(state, c);
    if (!input)
        notes->measured = 1;
    if (channel->whole.low > channel->whole.high) {
        take_first(state, c, reading);
        notes->first = 1;
        return;
    }
    int32_t word = ftk_channel_word(channel, reading);
    ftk_raise(&notes->largest, ftk_magnitude(word));
    if (!input && assess(notes, c, word) && progress->age >= FTK_WARMUP_SAMPLES && !progress->hold) {
        if (!ftk_corrects(state))
            ftk_outlier_mark(state, c);
        if (progress->strays <= FTK_STRAY_WEIGHT) /* a lone outlier says nothing about the range */
            return;
    }
    if (!notes->frozen)
        ftk_channel_cover(channel, reading);
}

FTK_APART ftk_status take(ftk_learner_state *state, const int32_t *sample, const int32_t *base,
                          ftk_learning learning)
{
    ftk_progress *progress = state->progress;
    uint8_t idle = (uint8_t)ftk_idle(state), frozen = learning == FTK_FROZEN;
    sample_notes notes = {state, base, 0, idle, STEADY_RATE, frozen, 0, 0, FTK_OK};
    if (!ftk_corrects(state) && progress->pending_outlier)
        ftk_outlier_settle(state, sample);
    if (FTK_WITH_MODEL && learning == FTK_WAIT) {
        progress->age = 0;
        progress->hold = 1;
    }
    if (progress->hold || (notes.frozen && !ftk_corrects(state)))
        notes.rate = 0;
    else if (progress->age < FTK_WARMUP_SAMPLES)
        notes.rate = QUICK_RATE;
    else if (ftk_corrects(state) ? progress->asleep : progress->pending_outlier)
        notes.rate = CHANGE_RATE;
    progress->pending_outlier = 0;
    for (int c = 0; c < FTK_COUNT(state); c++) {
        place_reading(&notes, c, sample[c]);
        if (sample[c] == FTK_NO_SAMPLE)
            notes.status = FTK_MISSING;
        else
            take_reading(&notes, c, sample[c]);
    }

    int hold = (int)progress->hold;
    if (!notes.measured)
        progress->hold = hold + GAP_HOLD < FTK_DEPTH(state) ? hold + GAP_HOLD : FTK_DEPTH(state);
    else if (hold)
        progress->hold = hold - 1;
    if (ftk_corrects(state) && learning != FTK_WAIT)
        ftk_trust_advance(progress);
    if (notes.measured && !notes.frozen && !notes.first) {
        ftk_range_change change = ftk_range_advance(progress, state->channels, FTK_COUNT(state), notes.largest);
        if (change == FTK_RESTART)
            restart(state);
        else if (change == FTK_RESCALE)
            rescale(state, base);
        else if (learning == FTK_LEARN && !hold && !notes.idle &&
                 !ftk_range_silent(progress, state->channels, FTK_COUNT(state)))
            state->learner->method->learn(state->learner, &state->buffers);
    }
    extend(state, state->window, state->ahead);
    state->current = 0;
    if (progress->seen < FTK_DEPTH(state) && ++progress->seen < FTK_DEPTH(state))
        notes.status |= FTK_WARMING;
    return notes.status;
}

/* A sleeping learner only adds most samples to its window. */
FTK_INLINE ftk_status take_or_skip(ftk_learner_state *state, const int32_t *sample, const int32_t *base,
                                   ftk_learning learning)
{
    int whole = ftk_skips(state);
    for (int c = 0; whole && c < FTK_COUNT(state); c++)
        whole = sample[c] != FTK_NO_SAMPLE;
    if (!whole)
        return take(state, sample, base, learning);
    state->progress->countdown--;
    extend(state, state->window, sample);
    state->current = 0;
    return FTK_OK;
}

FTK_SHARED ftk_status ftk_learner_push(ftk_learner_state *state, const int32_t *sample, const int32_t *base,
                                       ftk_learning learning)
{
    if (!ftk_corrects(state))
        return take(state, sample, base, learning);
    const ftk_learner *learner = state->learner;
    int slept = (int)state->progress->asleep;
    ftk_status status = take_or_skip(state, sample, base, learning);
    ftk_trust_test_signs(state, sample, base);
    /* Otherwise it would average the new signal with the old, for as long as its memory lasts. */
    if (slept && !state->progress->asleep && learning != FTK_FROZEN && learner->method->reset_covariance)
        learner->method->reset_covariance(learner, state->buffers.state);
    return status;
}
