/* Internal: what a learner knows about one channel, namely its range and the usual size of its errors. */
#ifndef FTK_CHANNEL_H
#define FTK_CHANNEL_H

#include "ftk_method.h"

/* It lies in the learner's memory, so it holds only int32_t. A range with low > high is empty. */
typedef struct {
    int32_t middle, shift;           /* word = (sample - middle) / 2^shift */
    int32_t low, high;               /* of the samples since the signal last shrank */
    int32_t recent_low, recent_high; /* of the samples in this epoch */
    int32_t usual, usual_base;       /* mean absolute errors, in words, with the learner and without */
} ftk_channel;

/* Saturates at FTK_WORD_LIMIT, which is 4 to 8 times the half-range. */
static inline int32_t ftk_word(int32_t sample, int32_t middle, int32_t shift)
{
    if (shift > 0)
        return ftk_saturate((sample >> shift) - (middle >> shift), 24);
    sample = ftk_narrow((int64_t)sample - middle);
    return ftk_within(sample, -FTK_BIT(24 + shift), FTK_BIT(24 + shift) - 1) * FTK_BIT(-shift);
}

int32_t ftk_channel_word(const ftk_channel *channel, int32_t sample);

/* The sample that is `change` words from `base`. It goes no further than `base`, or than half the range
 * beyond either end of the range, which bounds forecasts however long they are fed back. */
int32_t ftk_channel_moved(const ftk_channel *channel, int32_t base, int32_t change);

/* Widen the ranges to hold `sample`. */
static inline void ftk_channel_cover(ftk_channel *channel, int32_t sample)
{
    if (sample < channel->low)
        channel->low = sample;
    if (sample > channel->high)
        channel->high = sample;
    if (sample < channel->recent_low)
        channel->recent_low = sample;
    if (sample > channel->recent_high)
        channel->recent_high = sample;
}

/* Fit `middle` and `shift` to the range, forget the errors, and begin an epoch. */
void ftk_channel_frame(ftk_channel *channel);

/* Begin the next epoch. If the last one took under an eighth of the range, adopt its range and return 1. */
int ftk_channel_review(ftk_channel *channel);

/* An error of this many times the usual one is an anomaly, and counts as no more in the mean. */
#define FTK_OUTLIER 8

/* `error` over its usual size, in Q4. Moves `*usual` 2^-rate of the way to it, unless `rate` is 0. */
int32_t ftk_channel_surprise(const ftk_channel *channel, int32_t *usual, int32_t error, int rate);

void ftk_channel_confine(ftk_channel *channel);

#endif
