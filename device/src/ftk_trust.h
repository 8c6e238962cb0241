/* Internal: whether a learner's correction of a model is used, and whether it is worth its time.
 *
 * A learner that does not help falls asleep. It then forecasts and learns only one sample in so many, and
 * wakes when those show a gain, when the model's errors surge, or when their correlation changes. */
#ifndef FTK_TRUST_H
#define FTK_TRUST_H

#include "ftk_learner_state.h"

/* Whether the learner is awake and warmed up, as it must be to correct anything. */
static inline int ftk_ready(const ftk_learner_state *state)
{
    return !state->progress->asleep && state->progress->age >= FTK_WARMUP_SAMPLES;
}

/* Whether it removes a fifth of the model's error. */
FTK_OUTLINE int ftk_helps(const ftk_channel *channel)
{
    return channel->error * 5 < channel->model_error * 4;
}

/* Whether its first step is to be used on channel c. */
static inline int ftk_trusted(const ftk_learner_state *state, int c)
{
    return !ftk_corrects(state) || (ftk_ready(state) && ftk_helps(state->channels + c));
}

enum { FTK_NO_GAIN, FTK_SMALL_GAIN, FTK_LARGE_GAIN, FTK_OVERWHELMING_GAIN };

/* A large gain halves the model's error, and may be worth feeding back. An overwhelming one leaves a
 * fifth. */
static inline uint8_t ftk_gain(const ftk_learner_state *state, int c)
{
    const ftk_channel *channel = state->channels + c;
    if (channel->error * 5 < channel->model_error)
        return FTK_OVERWHELMING_GAIN;
    return channel->error * 2 < channel->model_error ? FTK_LARGE_GAIN : FTK_SMALL_GAIN;
}

/* Whether the learner sleeps through the next sample. */
static inline int ftk_idle(const ftk_learner_state *state)
{
    return ftk_corrects(state) && state->progress->asleep && state->progress->countdown;
}

/* Whether it need not even look at it. Looking at one in four finds a surge almost as soon, at a quarter of
 * the cost. */
static inline int ftk_skips(const ftk_learner_state *state)
{
    return ftk_corrects(state) && state->progress->asleep && state->progress->countdown & 3;
}

void ftk_trust_wake(ftk_progress *progress);

/* Take the size of the model's error on channel c, in words. */
void ftk_trust_observe(const ftk_learner_state *state, int c, int32_t model_error);

/* Take the signs of the model's errors, at every sample. Its forecast was `base`. */
void ftk_trust_test_signs(const ftk_learner_state *state, const int32_t *sample, const int32_t *base);

/* Count a sample, after all its channels. */
void ftk_trust_advance(ftk_progress *progress);

#endif
