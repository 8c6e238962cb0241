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

FTK_SHARED void ftk_trust_observe(const ftk_learner_state *state, int c, int32_t model_error)
{
    const ftk_channel *channel = state->channels + c;
    ftk_progress *progress = state->progress;
    ftk_surge *surge = state->surges + c;
    int32_t ceiling = surge->ceiling, recent = surge->recent;
    int32_t level = ceiling + ftk_channel_resolution(channel);
    if (progress->asleep && model_error > FTK_OUTLIER * level)
        model_error = FTK_OUTLIER * level;
    recent += (model_error - recent) >> RECENT_RATE;
    if (progress->asleep) {
        ceiling += (recent - ceiling) >> CEILING_RATE;
        if (recent > 2 * level || channel->error * 4 < channel->model_error * 3)
            ftk_trust_wake(progress);
    } else if (ftk_trusted(state, c)) {
        ceiling = 0;
        ftk_trust_wake(progress);
    } else if (recent > ceiling) {
        ceiling = recent;
    }
    surge->recent = recent;
    surge->ceiling = ceiling;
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
