#include "ftk_trust.h"

#include "ftk_outliers.h"

#define AWAKE_SAMPLES 512 /* how long a learner may take to help. Each false start costs that many */
/* Between those that it learns from. Fewer find a small drift sooner, at more cost. */
#define SLEEP_SAMPLES 46
#define RECENT_RATE 4     /* a surge is a mean over 2^n samples: a few bad ones raise it, and one does not */
#define CEILING_RATE 11   /* the ceiling sinks to that mean over 2^n samples */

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

FTK_SHARED void ftk_trust_advance(ftk_progress *progress)
{
    if (progress->countdown) {
        progress->countdown--;
    } else {
        progress->asleep = 1;
        progress->countdown = SLEEP_SAMPLES;
    }
}
