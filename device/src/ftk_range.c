#include "ftk_range.h"

#define FINEST_SHIFT (-18) /* a half-range of 16 counts */
#define COARSEST_SHIFT 9

/* A tighter limit on words at first finds the scale while there is nothing to lose. */
#define WARMUP_LIMIT (3 * FTK_BIT(21))
#define CLIPPED (FTK_WORD_LIMIT - FTK_BIT(18))
#define STRAYS 8 /* that many close together are no glitch */

#define LEARNED_ERROR FTK_BIT(17) /* noise that fills the range leaves a larger mean error */
/* Longer would bridge longer silences, but forecast a quiet signal coarsely. */
#define TIMEOUT_EPOCHS 16

static uint32_t span(int32_t low, int32_t high)
{
    return low < high ? (uint32_t)high - (uint32_t)low : 0;
}

static int shift_for(uint32_t span)
{
    int shift = FINEST_SHIFT;
    for (span >>= 23 + FINEST_SHIFT; span; span >>= 1)
        shift++;
    return shift;
}

/* base + change * 2^shift, saturated, for a shift of at least 1. */
static int32_t add_shifted(int32_t base, int32_t change, int shift)
{
    uint32_t low = (uint32_t)base + ((uint32_t)change << shift);
    int32_t high = (base >> 31) + (change >> (32 - shift)) + (low < (uint32_t)base);
    return high == (int32_t)low >> 31 ? (int32_t)low : (high >> 31) ^ INT32_MAX;
}

static void begin_epoch(ftk_channel *channel)
{
    channel->recent_low = INT32_MAX;
    channel->recent_high = INT32_MIN;
}

FTK_INLINE int32_t to_word(int32_t sample, int32_t middle, int shift)
{
    if (shift > 0)
        return ftk_saturate((sample >> shift) - (middle >> shift), 24);
    uint32_t limit = (uint32_t)FTK_WORD_LIMIT >> -shift, above = (uint32_t)sample - (uint32_t)middle;
    if (sample < middle)
        return 0 - above < limit ? (int32_t)(above << -shift) : -FTK_WORD_LIMIT;
    return (int32_t)((above < limit ? above : limit - 1) << -shift);
}

FTK_SHARED int32_t ftk_channel_word(const ftk_channel *channel, int32_t sample)
{
    return to_word(sample, channel->middle, (int)channel->shift);
}

FTK_SHARED void ftk_channel_words(const ftk_channel *channel, const int32_t *sample, int stride,
                                  int32_t *word, int spacing, int count)
{
    int32_t middle = channel->middle;
    for (int shift = (int)channel->shift; count; count--, sample += stride, word += spacing)
        *word = to_word(*sample, middle, shift) * 64;
}

FTK_SHARED int32_t ftk_channel_moved(const ftk_channel *channel, int32_t base, int32_t change)
{
    int shift = (int)channel->shift;
    int32_t moved = shift > 0 ? add_shifted(base, change, shift)
                              : ftk_add(base, (change + (FTK_BIT(-shift) >> 1)) >> -shift);
    if (moved < channel->low || moved > channel->high) {
        int32_t margin = (int32_t)(span(channel->low, channel->high) >> 1);
        int32_t low = ftk_add(channel->low, -margin), high = ftk_add(channel->high, margin);
        moved = ftk_within(moved, base < low ? base : low, base > high ? base : high);
    }
    return moved == FTK_NO_SAMPLE ? moved + 1 : moved;
}

FTK_SHARED int ftk_channel_fit(ftk_channel *channel)
{
    uint32_t range = span(channel->low, channel->high);
    int before = (int)channel->shift, shift = shift_for(range);
    channel->middle = channel->low > channel->high ? 0 : channel->low + (int32_t)(range >> 1);
    channel->shift = shift;
    begin_epoch(channel);
    return shift - before;
}

FTK_SHARED void ftk_channel_confine(ftk_channel *channel)
{
    channel->shift = ftk_within(channel->shift, FINEST_SHIFT, COARSEST_SHIFT);
    channel->error = ftk_within(channel->error, FTK_LEAST_ERROR, 2 * FTK_WORD_LIMIT);
    channel->model_error = ftk_within(channel->model_error, FTK_LEAST_ERROR, 2 * FTK_WORD_LIMIT);
}

/* Whether this epoch has so far taken under an eighth of the range. */
static int is_quiet(const ftk_channel *channel)
{
    return span(channel->recent_low, channel->recent_high) < span(channel->low, channel->high) >> 3;
}

static void set_mode(ftk_progress *progress, int mode, int timeout)
{
    progress->mode = timeout > 0 ? mode : FTK_STEADY;
    progress->timeout = timeout > 0 ? timeout : 0;
}

/* Returns whether a range has shrunk. */
static int end_epoch(ftk_progress *progress, ftk_channel *channel, int count)
{
    int mode = (int)progress->mode, timeout = (int)progress->timeout;
    int bursty = mode >= FTK_BURST, quiet = 0, learned = 0;
    for (; count; count--, channel++) {
        uint32_t recent = span(channel->recent_low, channel->recent_high);
        /* A flat line is a pause, and what was learned may serve again after it. */
        if (recent && is_quiet(channel) && shift_for(recent) < channel->shift - 1) {
            quiet = 1;
            if (!bursty) {
                channel->low = channel->recent_low;
                channel->high = channel->recent_high;
            }
        }
        learned |= channel->error < LEARNED_ERROR;
        begin_epoch(channel);
    }
    if (quiet && bursty)
        set_mode(progress, FTK_SILENCE, timeout - 1);
    else if (quiet)
        set_mode(progress, FTK_QUIET, TIMEOUT_EPOCHS);
    else if (mode == FTK_SILENCE)
        set_mode(progress, FTK_BURST, TIMEOUT_EPOCHS);
    else if (mode == FTK_BURST) /* four loud epochs in a row are no burst */
        set_mode(progress, FTK_BURST, timeout - TIMEOUT_EPOCHS / 4);
    else
        set_mode(progress, mode, learned ? 0 : timeout - 1);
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
            if (leapt && (progress->mode == FTK_QUIET || progress->mode == FTK_SILENCE))
                set_mode(progress, FTK_BURST, TIMEOUT_EPOCHS);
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
