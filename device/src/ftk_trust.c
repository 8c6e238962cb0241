#include "ftk_trust.h"

#include "ftk_outliers.h"

#define AWAKE_SAMPLES 512 /* how long a learner may take to help. Each false start costs that many */
/* Between those that it learns from. Fewer find a small drift sooner, at more cost. */
#define SLEEP_SAMPLES 46
#define RECENT_RATE 4     /* a surge is a mean over 2^n samples: a few bad ones raise it, and one does not */
#define CEILING_RATE 11   /* the ceiling sinks to that mean over 2^n samples */

/* The correlation of the signs of successive errors. Its recent mean has a standard deviation of 0.09. */
#define AGREE 8192     /* a correlation of 1 */
#define SIGNS_RATE 6   /* the recent mean spans 2^n samples */
#define USUAL_RATE 7   /* the usual one follows that over 2^n samples, and eight times as many in sleep */
#define SHIFTED 3700   /* five deviations between them wake the learner. Fewer would more often be for nothing */

FTK_SHARED void ftk_trust_wake(ftk_progress *progress)
{
    progress->asleep = 0;
    progress->countdown = AWAKE_SAMPLES;
}

/* Whether a channel shows a sleeping learner reason to wake. */
FTK_INLINE int wakes(const ftk_channel *channel, ftk_surge *surge, int32_t model_error)
{
    int32_t level = ftk_channel_resolution(channel) + surge->ceiling, most = FTK_OUTLIER * level;
    ftk_approach(&surge->recent, model_error < most ? model_error : most, RECENT_RATE);
    ftk_approach(&surge->ceiling, surge->recent, CEILING_RATE);
    return surge->recent > 2 * level || channel->error * 4 < channel->model_error * 3;
}

FTK_SHARED void ftk_trust_observe(const ftk_learner_state *state, int c, int32_t model_error)
{
    ftk_surge *surge = state->surges + c;
    if (state->progress->asleep) {
        if (wakes(state->channels + c, surge, model_error))
            ftk_trust_wake(state->progress);
        return;
    }
    ftk_raise(&surge->ceiling, ftk_approach(&surge->recent, model_error, RECENT_RATE));
    if (ftk_ready(state) && ftk_helps(state->channels + c)) {
        surge->ceiling = 0;
        ftk_trust_wake(state->progress);
    }
}

/* Checkpoints have one word a channel to spare, that of `other_view`, so it holds all of the test's state: the
 * usual mean in bits 17-31, the recent one in bits 1-15, and the previous error's sign in bit 0. */
static inline int usual_of(int32_t word)
{
    return (int16_t)(word >> 16) >> 1;
}

static inline int recent_of(int32_t word)
{
    return (int16_t)word >> 1;
}

static inline int32_t with_sign(int32_t word, int above)
{
    int product = AGREE - 2 * AGREE * (((int)word ^ above) & 1), recent = recent_of(word);
    recent += (product - recent) >> SIGNS_RATE;
    return (word & ~INT32_C(0xFFFF)) | (uint16_t)(2 * recent + above);
}

/* Move each usual mean towards the recent one. Returns whether any two were far apart. */
FTK_APART int compare_means(int32_t *word, int count)
{
    int shifted = 0;
    for (; count; count--, word++) {
        int excess = recent_of(*word) - usual_of(*word);
        shifted |= excess > SHIFTED || excess < -SHIFTED;
        *word += (int32_t)(((excess >> (USUAL_RATE - 1)) + 1) >> 1) * FTK_BIT(17);
    }
    return shifted;
}

FTK_SHARED void ftk_trust_test_signs(const ftk_learner_state *state, const int32_t *sample, const int32_t *base)
{
    ftk_progress *progress = state->progress;
    int32_t *word = state->other_view;
    uint32_t inputs = FTK_WITH_INPUTS ? state->inputs : 0;
    for (int count = FTK_COUNT(state); count; count--, word++, sample++, base++, inputs >>= 1)
        if (!(inputs & 1) && *sample != FTK_NO_SAMPLE)
            *word = with_sign(*word, *sample > *base);
    if (progress->asleep && progress->countdown & 7)
        return;
    if (compare_means(state->other_view, FTK_COUNT(state)) && progress->asleep)
        ftk_trust_wake(progress);
}

FTK_SHARED void ftk_trust_advance(ftk_progress *progress)
{
    if (progress->countdown) {
        progress->countdown--;
    } else {
        progress->asleep = 1;
        progress->countdown = SLEEP_SAMPLES;
    }
}
