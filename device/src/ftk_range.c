#include "ftk_range.h"

#define FINEST_SHIFT (-18) /* a half-range of 16 counts */
#define COARSEST_SHIFT 9

/* A tighter limit on words at first finds the scale while there is nothing to lose. */
#define WARMUP_LIMIT (3 * FTK_BIT(21))
#define CLIPPED (FTK_WORD_LIMIT - FTK_BIT(18))
#define STRAYS 8 /* that many close together are no glitch */

#define LEAST_ERROR_BITS 8 /* below this, an error may be the learner's own rounding */
#define LEARNED_ERROR FTK_BIT(17) /* noise that fills the range leaves a larger mean error */
/* Longer would bridge longer silences, but forecast a quiet signal coarsely. */
#define TIMEOUT_EPOCHS 16

FTK_OUTLINE uint32_t span(const ftk_range *range)
{
    return range->low < range->high ? (uint32_t)range->high - (uint32_t)range->low : 0;
}

FTK_OUTLINE int shift_for(const ftk_range *range)
{
    int shift = FINEST_SHIFT;
    for (uint32_t rest = span(range); rest >= FTK_BIT(23 + FINEST_SHIFT); rest >>= 1)
        shift++;
    return shift;
}

FTK_OUTLINE void begin_epoch(ftk_channel *channel)
{
    channel->recent.low = INT32_MAX;
    channel->recent.high = INT32_MIN;
}

FTK_SHARED int32_t ftk_channel_word(const ftk_channel *channel, int32_t sample)
{
    int8_t shift = (int8_t)channel->shift;
    if (shift > 0)
        return ftk_saturate(ftk_shift(sample, (uint8_t)shift) - ftk_shift(channel->middle, (uint8_t)shift), 24);
    int32_t high = ftk_shift(FTK_WORD_LIMIT - 1, (uint8_t)-shift);
    return ftk_saturate_at(ftk_subtract(sample, channel->middle), high) * FTK_BIT(-shift);
}

/* base + change * 2^shift, rounded and saturated. */
FTK_INLINE int32_t add_shifted(int32_t base, int32_t change, int8_t shift)
{
    if (shift <= 0) /* with one more bit, which rounds it */
        return ftk_add(base, (ftk_shift(2 * change, (uint8_t)-shift) + 1) >> 1);
    uint32_t low = (uint32_t)base + ((uint32_t)change << shift);
    int high = (int)ftk_shift(change, (uint8_t)(32 - shift)) - (base < 0) + (low < (uint32_t)base);
    if (high + ((int32_t)low < 0) == 0)
        return (int32_t)low;
    return high < 0 ? INT32_MIN : INT32_MAX;
}

/* `moved`, but no further from `base` than half the range beyond its end. */
static int32_t near_range(const ftk_range *range, int32_t base, int32_t moved)
{
    int32_t margin = (int32_t)(span(range) >> 1);
    if (moved < base) {
        int32_t edge = ftk_subtract(range->low, margin);
        return moved >= edge ? moved : base < edge ? base : edge;
    }
    int32_t edge = ftk_add(range->high, margin);
    return moved <= edge ? moved : base > edge ? base : edge;
}

FTK_SHARED int32_t ftk_channel_moved(const ftk_channel *channel, int32_t base, int32_t change)
{
    int32_t moved = add_shifted(base, change, (int8_t)channel->shift);
    if (moved < channel->whole.low || moved > channel->whole.high)
        moved = near_range(&channel->whole, base, moved);
    return moved == FTK_NO_SAMPLE ? moved + 1 : moved;
}

FTK_SHARED int ftk_channel_fit(ftk_channel *channel)
{
    const ftk_range *range = &channel->whole;
    int before = (int)channel->shift, shift = shift_for(range);
    channel->shift = shift;
    channel->middle = range->low > range->high ? 0 : range->low + (int32_t)(span(range) >> 1);
    begin_epoch(channel);
    return shift - before;
}

FTK_SHARED int32_t ftk_channel_resolution(const ftk_channel *channel)
{
    int bits = -1 - (int)channel->shift;
    return FTK_BIT(bits > LEAST_ERROR_BITS ? bits : LEAST_ERROR_BITS);
}

FTK_SHARED void ftk_channel_confine(ftk_channel *channel)
{
    static const ftk_bounds fields[] FTK_ROM = {{FINEST_SHIFT, COARSEST_SHIFT, 1},
                                                {INT32_MIN, INT32_MAX, 4},
                                                {FTK_BIT(LEAST_ERROR_BITS), 2 * FTK_WORD_LIMIT, 2},
                                                {0, 0, 0}};
    ftk_confine_all(&channel->shift, fields);
}

/* Whether this epoch has so far taken under an eighth of the range. */
static int is_quiet(const ftk_channel *channel)
{
    return span(&channel->recent) < span(&channel->whole) >> 3;
}

/* Whether the signal has shrunk. A flat line has not: it is a pause, and what was learned may serve again
 * after it. */
FTK_INLINE int has_shrunk(const ftk_channel *channel)
{
    return span(&channel->recent) && is_quiet(channel) && shift_for(&channel->recent) < (int)channel->shift - 1;
}

/* `quiet` says that a channel has shrunk, and `learned` that one is well forecast. */
FTK_INLINE void choose_mode(ftk_progress *progress, uint8_t quiet, uint8_t learned)
{
    int mode = (int)progress->mode, timeout = (int)progress->timeout - 1;
    if (quiet && mode >= FTK_BURST) {
        mode = FTK_SILENCE;
    } else if (quiet || mode == FTK_SILENCE) {
        mode = quiet ? FTK_QUIET : FTK_BURST;
        timeout = TIMEOUT_EPOCHS;
    } else if (mode == FTK_BURST) { /* four loud epochs in a row are no burst */
        timeout -= TIMEOUT_EPOCHS / 4 - 1;
    } else if (learned) {
        timeout = 0;
    }
    progress->mode = timeout > 0 ? mode : FTK_STEADY;
    progress->timeout = timeout > 0 ? timeout : 0;
}

/* Returns whether a range has shrunk. */
static int end_epoch(ftk_progress *progress, ftk_channel *channel, int count)
{
    uint8_t bursty = progress->mode >= FTK_BURST, quiet = 0, learned = 0;
    for (; count; count--, channel++) {
        if (has_shrunk(channel)) {
            quiet = 1;
            if (!bursty)
                channel->whole = channel->recent;
        }
        if (channel->error < LEARNED_ERROR)
            learned = 1;
        begin_epoch(channel);
    }
    choose_mode(progress, quiet, learned);
    progress->age = FTK_EPOCH;
    return quiet && !bursty;
}

FTK_SHARED ftk_range_change ftk_range_advance(ftk_progress *progress, ftk_channel *channels, int count,
                                              int32_t largest)
{
    int warming = (int)progress->age < FTK_WARMUP_SAMPLES, strays = (int)progress->strays;
    if (largest > (warming ? WARMUP_LIMIT : FTK_STRAY_LIMIT)) {
        strays += FTK_STRAY_WEIGHT;
        if (warming || strays >= STRAYS * FTK_STRAY_WEIGHT) {
            int leapt = warming || largest >= CLIPPED;
            if (leapt && (progress->mode == FTK_QUIET || progress->mode == FTK_SILENCE)) {
                progress->mode = FTK_BURST;
                progress->timeout = TIMEOUT_EPOCHS;
            }
            return leapt ? FTK_RESTART : FTK_RESCALE;
        }
    } else if (strays) {
        strays--;
    }
    progress->strays = strays;
    if ((unsigned)++progress->age % FTK_EPOCH == 0 && end_epoch(progress, channels, count))
        return FTK_RESCALE;
    return FTK_KEEP_SCALE;
}

FTK_SHARED int ftk_range_silent(const ftk_progress *progress, const ftk_channel *channels, int count)
{
    if (progress->mode != FTK_SILENCE)
        return 0;
    for (; count; count--)
        if (!is_quiet(channels++))
            return 0;
    return 1;
}
