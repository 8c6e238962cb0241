#include "ftk_channel.h"

#define FINEST_SHIFT (-18) /* a half-range of 16 counts */
#define COARSEST_SHIFT 9
#define LEAST_ERROR FTK_BIT(8) /* below this, an error may be the learner's own rounding */

static uint32_t span(int32_t low, int32_t high)
{
    return low < high ? (uint32_t)high - (uint32_t)low : 0;
}

static int32_t shift_for(uint32_t span)
{
    int32_t shift = FINEST_SHIFT;
    for (span >>= 23 + FINEST_SHIFT; span; span >>= 1)
        shift++;
    return shift;
}

static void begin_epoch(ftk_channel *channel)
{
    channel->recent_low = INT32_MAX;
    channel->recent_high = INT32_MIN;
}

FTK_SHARED int32_t ftk_channel_word(const ftk_channel *channel, int32_t sample)
{
    return ftk_word(sample, channel->middle, channel->shift);
}

FTK_SHARED int32_t ftk_channel_moved(const ftk_channel *channel, int32_t base, int32_t change)
{
    int shift = (int)channel->shift;
    int64_t step = shift > 0 ? (int64_t)change * FTK_BIT(shift) : ftk_round(change, -shift);
    int32_t moved = ftk_narrow(base + step);
    if (moved < channel->low || moved > channel->high) {
        int32_t margin = (int32_t)(span(channel->low, channel->high) >> 1);
        int32_t low = ftk_narrow((int64_t)channel->low - margin);
        int32_t high = ftk_narrow((int64_t)channel->high + margin);
        moved = ftk_within(moved, base < low ? base : low, base > high ? base : high);
    }
    return moved == FTK_NO_SAMPLE ? moved + 1 : moved;
}

FTK_SHARED void ftk_channel_frame(ftk_channel *channel)
{
    uint32_t range = span(channel->low, channel->high);
    channel->middle = channel->low > channel->high ? 0 : channel->low + (int32_t)(range >> 1);
    channel->shift = shift_for(range);
    channel->usual = channel->usual_base = FTK_BIT(20);
    begin_epoch(channel);
}

FTK_SHARED int ftk_channel_review(ftk_channel *channel)
{
    uint32_t recent = span(channel->recent_low, channel->recent_high);
    /* A flat line is a pause, and what was learned may serve again after it. */
    int shrunk =
        recent && recent < span(channel->low, channel->high) >> 3 && shift_for(recent) < channel->shift - 1;
    if (shrunk) {
        channel->low = channel->recent_low;
        channel->high = channel->recent_high;
    }
    begin_epoch(channel);
    return shrunk;
}

FTK_SHARED int32_t ftk_channel_surprise(const ftk_channel *channel, int32_t *usual, int32_t error, int rate)
{
    /* |error| < 2^25, and so is *usual. A signal that moves by single counts is not full of surprises. */
    int32_t size = error < 0 ? -error : error, before = *usual, least = LEAST_ERROR;
    if (channel->shift < -9)
        least = FTK_BIT(-1 - channel->shift);
    if (rate) {
        int32_t counted = size < FTK_OUTLIER * before ? size : FTK_OUTLIER * before;
        int32_t after = before + ((counted - before) >> rate);
        *usual = after < least ? least : after;
    }
    size = size * 16 / before;
    return error < 0 ? -size : size;
}

FTK_SHARED void ftk_channel_confine(ftk_channel *channel)
{
    channel->shift = ftk_within(channel->shift, FINEST_SHIFT, COARSEST_SHIFT);
    channel->usual = ftk_within(channel->usual, LEAST_ERROR, 2 * FTK_WORD_LIMIT);
    channel->usual_base = ftk_within(channel->usual_base, LEAST_ERROR, 2 * FTK_WORD_LIMIT);
}
