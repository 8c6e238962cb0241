/* Internal: range tracking. It turns a learner's samples into words, and says when they need a new scale. */
#ifndef FTK_RANGE_H
#define FTK_RANGE_H

#include "ftk_method.h"

#define FTK_WARMUP_SAMPLES 128 /* until errors mean anything. Fewer would trust a learner on luck */
#define FTK_EPOCH 1024         /* samples between looks at whether the signal has shrunk */
/* Words past this are out of range. There is then room to rescale before a trend is clipped. */
#define FTK_STRAY_LIMIT (3 * FTK_BIT(22))
#define FTK_STRAY_WEIGHT 16    /* what a sample out of range adds to `strays`, which each other lowers by 1 */

/* These three lie in the learner's memory, so they hold only int32_t. A range with low > high is empty. */
typedef struct {
    int32_t low, high;
} ftk_range;

typedef struct {
    int32_t middle, shift;      /* word = (sample - middle) / 2^shift */
    ftk_range whole;            /* of the samples since the signal last shrank */
    ftk_range recent;           /* of the samples in this epoch */
    int32_t error, model_error; /* mean absolute errors, in words, with the learner and without */
} ftk_channel;

/* Whether the signal comes in bursts. If so, its range is kept through the silences. */
enum {
    FTK_STEADY,
    FTK_QUIET,  /* it has gone quiet, and nothing yet shows that this is more than a silence */
    FTK_BURST,  /* it has come back from a silence */
    FTK_SILENCE /* it has gone quiet again */
};

typedef struct {
    FTK_SHORT(asleep); /* see ftk_trust.h */
    FTK_SHORT(countdown);
    FTK_SHORT(expects_glitch); /* the last outlier proved a glitch, so the next is taken for one at first */
    FTK_SHORT(timeout);        /* epochs until `mode` returns to FTK_STEADY */
    FTK_SHORT(seen);           /* samples, up to the window's depth. Version 1 checkpoints start here */
    FTK_SHORT(age);            /* samples since learning last started; it cycles within the second epoch */
    FTK_SHORT(strays);
    FTK_SHORT(hold);            /* samples to pass over, after a gap */
    FTK_SHORT(pending_outlier); /* the newest sample was an outlier: see ftk_outliers.h */
    FTK_SHORT(mode);
} ftk_progress;

/* Saturates at FTK_WORD_LIMIT, which is 4 to 8 times the half-range. */
int32_t ftk_channel_word(const ftk_channel *channel, int32_t sample);

/* The sample that is `change` words from `base`. It goes no further than `base`, or than half the range
 * beyond either end of the range, which bounds forecasts however long they are fed back. */
int32_t ftk_channel_moved(const ftk_channel *channel, int32_t base, int32_t change);

/* Widen the ranges to hold `sample`. */
FTK_OUTLINE void ftk_channel_cover(ftk_channel *channel, int32_t sample)
{
    if (channel->recent.low <= sample && sample <= channel->recent.high)
        return;
    ftk_lower(&channel->whole.low, sample);
    ftk_raise(&channel->whole.high, sample);
    ftk_lower(&channel->recent.low, sample);
    ftk_raise(&channel->recent.high, sample);
}

/* Fit `middle` and `shift` to the range, and begin an epoch. Returns by how much `shift` grew. */
int ftk_channel_fit(ftk_channel *channel);

/* Smaller errors than this count as equal. It is at least half a count of the signal. */
int32_t ftk_channel_resolution(const ftk_channel *channel);

void ftk_channel_confine(ftk_channel *channel);

typedef enum {
    FTK_KEEP_SCALE,
    FTK_RESCALE, /* the signal has crept out of its range, or shrunk within it */
    FTK_RESTART  /* it has leapt out, or too little has been learned to keep */
} ftk_range_change;

/* Count a sample whose largest word had this size. */
ftk_range_change ftk_range_advance(ftk_progress *progress, ftk_channel *channels, int count, int32_t largest);

/* A silence between bursts has nothing to teach, and learning it would wear away what the bursts taught. */
int ftk_range_silent(const ftk_progress *progress, const ftk_channel *channels, int count);

#endif
