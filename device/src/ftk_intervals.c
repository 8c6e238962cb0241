#include "ftk_intervals.h"

#include "ftk_fixed.h"
#include "ftk_learner.h"

#define DOUBLE 512                /* the logarithm of 2. Two logarithms add up to 16 bits, an AVR's `int`. */
#define WIDEST (31 * DOUBLE - 1)  /* of the widest interval that 32 bits hold */
#define MOST_GROWTH (12 * DOUBLE) /* over one octave of steps */
#define USUAL_GROWTH (DOUBLE / 2) /* a random walk's, assumed until more is known */
#define MISS_WEIGHT 9             /* a miss undoes nine hits, so widths settle where 90% are hits */
#define GAIN 6                    /* what a hit takes off. More follows a change sooner, and jitters more. */
#define HASTE 4                   /* multiplies the gain where a width is known to be far off */
#define MISS_STREAK 8             /* a streak this long is no chance: the width jumps to half the error */
#define HIT_STREAK 64             /* nor is this, at one in 850: the width shrinks in haste */
#define OCTAVE_GAIN (2 * GAIN)    /* the gain of a later step, which is tried less often */
#define GAP_DECAY (DOUBLE / 4)    /* what a hit takes off the widening after a gap */
#define LONGEST WIDEST            /* counts of samples stop here, so that one bound confines all */

FTK_OUTLINE int between(int value, int low, int high)
{
    return value < low ? low : value > high ? high : value;
}

/* This and the next are linear between powers of two, and each undoes the other. 0 counts as 1. */
static int logarithm(uint32_t value)
{
    int zeros = 0;
    if (!value)
        return 0;
#if defined(__ARM_FEATURE_CLZ) && defined(__GNUC__)
    zeros = __builtin_clz(value);
    value <<= zeros;
#else
    for (; !(value >> 24); value <<= 8)
        zeros += 8;
    for (; !(value >> 31); value <<= 1)
        zeros++;
#endif
    return zeros ? (30 - zeros) * DOUBLE + (int)((uint16_t)(value >> 16) >> 6) : WIDEST;
}

static int32_t exponential(int32_t power)
{
    unsigned bounded = power < 0 ? 0 : power > WIDEST ? WIDEST : (unsigned)power;
    int32_t mantissa = (int32_t)((DOUBLE + bounded % DOUBLE) << 5) << 16;
    return ftk_shift(mantissa, (uint8_t)(30 - bounded / DOUBLE));
}

FTK_INLINE int log_error(int32_t sample, int32_t forecast)
{
    return logarithm((uint32_t)ftk_distance(sample, forecast));
}

/* The logarithm of the model's width, or -1 where it has none. */
static int trained(const ftk_model *model, unsigned step, uint8_t channel)
{
    int32_t width = FTK_WITH_MODEL && model ? ftk_interval(model, (uint16_t)step, channel) : FTK_NO_SAMPLE;
    return width < 0 ? -1 : logarithm((uint32_t)width);
}

#if FTK_COMPACT

static int growth_to(const ftk_intervals *intervals, int step)
{
    (void)intervals;
    return logarithm((unsigned)between(step, 1, LONGEST)) >> 1;
}

#else

/* The logarithm of the ratio of a step's width to the first step's. */
FTK_INLINE int growth_to(const ftk_intervals *intervals, int step)
{
    const ftk_octave *octave = intervals->octaves;
    int32_t sum = 0;
    int k = 0;
    for (; step > 2 << k; k++) {
        sum += octave->growth;
        octave += k < intervals->last;
    }
    return (int)ftk_limit(sum + (octave->growth * (step - (1 << k)) >> k), WIDEST);
}

static void copy_growth(ftk_intervals *intervals, const ftk_model *model, uint8_t channel)
{
    for (unsigned k = 0, start = 1; k < FTK_OCTAVES && start < model->horizon; k++, start *= 2) {
        unsigned end = model->horizon < 2 * start ? model->horizon : 2 * start;
        int32_t rise = trained(model, end, channel) - trained(model, start, channel);
        rise = rise * (int32_t)start / (int32_t)(end - start);
        intervals->octaves[k].growth = ftk_limit(rise, MOST_GROWTH);
        intervals->last = (int32_t)k;
    }
}

FTK_SHARED void ftk_intervals_keep(ftk_intervals *intervals, int k, unsigned step, int32_t forecast)
{
    for (; intervals->last < k; intervals->last++)
        intervals->octaves[intervals->last + 1].growth = intervals->octaves[intervals->last].growth;
    intervals->octaves[k].forecast = intervals->missing | intervals->widening ? FTK_NO_SAMPLE : forecast;
    intervals->octaves[k].wait = (int32_t)step + 1;
}

FTK_SHARED void ftk_intervals_score(ftk_intervals *intervals, int k, unsigned step, int32_t sample)
{
    ftk_octave *octave = intervals->octaves + k;
    if (sample == FTK_NO_SAMPLE || octave->forecast == FTK_NO_SAMPLE)
        return;
    int missed = log_error(sample, octave->forecast) > intervals->first + growth_to(intervals, (int)step);
    int change = missed ? MISS_WEIGHT * OCTAVE_GAIN : -OCTAVE_GAIN;
    octave->growth = ftk_limit(octave->growth + change, MOST_GROWTH);
    if (k < intervals->last) /* later steps keep their widths, which have trials of their own */
        octave[1].growth = ftk_limit(octave[1].growth - change, MOST_GROWTH);
}

#endif

FTK_SHARED void ftk_intervals_reset(ftk_intervals *intervals, const ftk_model *model, uint8_t channel)
{
    ftk_fill(&intervals->first, &intervals->first + FTK_INTERVALS_WORDS, 0);
    intervals->first = trained(model, 1, channel);
#if !FTK_COMPACT
    intervals->octaves->growth = USUAL_GROWTH;
    if (intervals->first >= 0)
        copy_growth(intervals, model, channel);
#endif
}

FTK_SHARED void ftk_intervals_confine(ftk_intervals *intervals)
{
    static const ftk_bounds fields[] FTK_ROM = {{-HIT_STREAK, WIDEST, 2}, {0, WIDEST, 3}, {0, 0, 0}};
    ftk_confine_all(&intervals->first, fields);
#if !FTK_COMPACT
    intervals->last = ftk_within(intervals->last, 0, FTK_OCTAVES - 1);
    for (ftk_octave *octave = intervals->octaves; octave < intervals->octaves + FTK_OCTAVES; octave++) {
        octave->growth = ftk_limit(octave->growth, MOST_GROWTH);
        octave->wait = ftk_within(octave->wait, 0, FTK_BIT(FTK_OCTAVES) + 1);
    }
#endif
}

/* `first` is the first step's width, and `error` the logarithm of its error. */
FTK_INLINE void score_first_step(ftk_intervals *intervals, int first, int error)
{
    int streak = (int)intervals->streak;
    if (error > first) {
        streak = between(streak + 1, 1, MISS_STREAK);
        first += MISS_WEIGHT * GAIN;
        if (streak == MISS_STREAK && first < error - DOUBLE)
            first = error - DOUBLE;
        first = first < WIDEST ? first : WIDEST;
    } else {
        streak = between(streak - 1, -HIT_STREAK, -1);
        first -= streak == -HIT_STREAK ? HASTE * GAIN : GAIN;
        first = first < 0 ? 0 : first;
    }
    intervals->streak = streak;
    intervals->first = first;
}

/* While forecasts read a gap, a miss widens the interval at once to twice the error. Returns the widening that
 * this sample had. */
static int follow_gap(ftk_intervals *intervals, int first, int error)
{
    int widening = (int)intervals->widening;
    if (intervals->missing)
        widening = between(growth_to(intervals, 1 + (int)intervals->missing), widening, WIDEST);
    int next = error > first + widening ? error + DOUBLE - first : widening - GAP_DECAY;
    if (intervals->spoiled)
        intervals->spoiled--;
    intervals->widening = intervals->spoiled ? between(next, 0, WIDEST) : 0;
    intervals->missing = 0;
    intervals->first = first;
    return widening;
}

FTK_SHARED void ftk_intervals_push(ftk_intervals *intervals, int32_t sample, int32_t forecast, uint16_t context)
{
    if (forecast == FTK_NO_SAMPLE)
        return;
    if (sample == FTK_NO_SAMPLE) {
        if (intervals->missing < LONGEST)
            intervals->missing++;
        intervals->spoiled = context < LONGEST ? (int)context : LONGEST;
        return;
    }
    int error = log_error(sample, forecast), first = (int)intervals->first;
    if (first < 0)
        first = error;
    int after_gap = (int)(intervals->widening | intervals->missing | intervals->spoiled);
    if (!after_gap || !follow_gap(intervals, first, error))
        score_first_step(intervals, first, error);
}

FTK_SHARED int32_t ftk_intervals_width(const ftk_intervals *intervals, const ftk_model *model, uint8_t channel,
                                       uint16_t step)
{
    if ((int)intervals->first < 0 || !step)
        return FTK_NO_SAMPLE;
    int ahead = between((step < LONGEST ? (int)step : LONGEST) + (int)intervals->missing, 1, LONGEST);
    int growth = growth_to(intervals, ahead), first = FTK_COMPACT ? trained(model, 1, channel) : -1;
    if (first >= 0) {
        /* As far as the model's widths go, their growth takes the place of a random walk's. */
        int known = (unsigned)ahead < model->horizon ? ahead : (int)model->horizon;
        growth += trained(model, (unsigned)known, channel) - first - growth_to(intervals, known);
    }
    return exponential((int32_t)((int)intervals->first + (int)intervals->widening) + growth);
}
