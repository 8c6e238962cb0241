#include "ftk_intervals.h"

#include "ftk_fixed.h"

#define DOUBLE 1024                /* the logarithm of 2 */
#define WIDEST (31 * DOUBLE - 1)   /* of the widest interval that 32 bits hold */
#define MOST_GROWTH (12 * DOUBLE)  /* over one octave of steps */
#define USUAL_GROWTH (DOUBLE / 2)  /* a random walk's, assumed until more is known */
#define MISS_WEIGHT 9              /* a miss undoes nine hits, so widths settle where 90% are hits */
#define GAIN 12                    /* what a hit takes off. More follows a change sooner, and jitters more. */
#define HASTE 4                    /* multiplies the gain where a width is known to be far off */
#define MISS_STREAK 8              /* a streak this long is no chance: the width jumps towards the error */
#define HIT_STREAK 64              /* nor is this, at one in 850: the width shrinks in haste */
#define EARLY_TRIALS 32            /* an octave's first trials are made in haste */
#define GAP_DECAY (DOUBLE / 4)     /* what a hit takes off the widening after a gap */
#define LONGEST 16383              /* counts stop here, which is past every use of them */

/* Both are linear between powers of two, and each undoes the other. */
static int logarithm(int32_t value)
{
    int whole = 10;
    if (value < 1)
        return 0;
    for (; value >= 2 * DOUBLE; value >>= 1)
        whole++;
    for (; value < DOUBLE; value *= 2)
        whole--;
    return (whole - 1) * DOUBLE + (int)value;
}

static int32_t exponential(int32_t power)
{
    int bounded = (int)ftk_within(power, 0, WIDEST), whole = bounded >> 10;
    int32_t mantissa = DOUBLE + (bounded & (DOUBLE - 1));
    return whole < 10 ? mantissa >> (10 - whole) : mantissa << (whole - 10);
}

static int32_t distance(int32_t sample, int32_t forecast)
{
    uint32_t size = (uint32_t)sample - (uint32_t)forecast;
    if (sample < forecast)
        size = 0 - size;
    return size > INT32_MAX ? INT32_MAX : (int32_t)size;
}

static int32_t trained_width(const ftk_model *model, unsigned step, uint8_t channel)
{
    return model ? ftk_interval(model, (uint16_t)step, channel) : FTK_NO_SAMPLE;
}

#if FTK_COMPACT

static int32_t growth_to(const ftk_intervals *intervals, int32_t step)
{
    (void)intervals;
    return logarithm(step) >> 1;
}

#else

/* The logarithm of the ratio of a step's width to the first step's. */
static int32_t growth_to(const ftk_intervals *intervals, int32_t step)
{
    const ftk_octave *octave = intervals->octaves;
    int32_t sum = 0;
    int k = 0;
    for (; step > FTK_BIT(k + 1); k++) {
        sum += octave->growth;
        octave += k < intervals->last;
    }
    return sum + (octave->growth * (step - FTK_BIT(k)) >> k);
}

static void copy_growth(ftk_intervals *intervals, const ftk_model *model, uint8_t channel)
{
    for (unsigned k = 0, start = 1; k < FTK_OCTAVES && start < model->horizon; k++, start *= 2) {
        unsigned end = model->horizon < 2 * start ? model->horizon : 2 * start;
        int32_t rise = logarithm(trained_width(model, end, channel));
        rise -= logarithm(trained_width(model, start, channel));
        rise = rise * (int32_t)start / (int32_t)(end - start);
        intervals->octaves[k].growth = ftk_within(rise, -MOST_GROWTH, MOST_GROWTH);
        intervals->last = (int32_t)k;
    }
}

/* Score the kept forecasts that were for this sample. Each octave then rests for a sample, so that a season of
 * 2^k samples is not always tried at the same point. */
static void score_later_steps(ftk_intervals *intervals, int32_t sample)
{
    int32_t power = intervals->first;
    for (int k = 0, last = (int)intervals->last; k <= last; k++) {
        ftk_octave *octave = intervals->octaves + k;
        power += octave->growth;
        if (!octave->wait || --octave->wait != 1 || sample == FTK_NO_SAMPLE)
            continue;
        int gain = intervals->age >> k < 2 * EARLY_TRIALS ? HASTE * GAIN : GAIN;
        int32_t change = distance(sample, octave->forecast) > exponential(power) ? MISS_WEIGHT * gain : -gain;
        octave->growth = ftk_within(octave->growth + change, -MOST_GROWTH, MOST_GROWTH);
    }
    intervals->age += intervals->age < LONGEST;
}

FTK_SHARED void ftk_intervals_note(ftk_intervals *intervals, uint16_t step, int32_t forecast)
{
    int k = 0;
    while (k < FTK_OCTAVES && step != 2u << k)
        k++;
    if (k == FTK_OCTAVES || intervals->octaves[k].wait || intervals->missing || intervals->widening)
        return;
    for (; intervals->last < k; intervals->last++)
        intervals->octaves[intervals->last + 1].growth = intervals->octaves[intervals->last].growth;
    intervals->octaves[k].forecast = forecast;
    intervals->octaves[k].wait = step + 1;
}

#endif

FTK_SHARED void ftk_intervals_reset(ftk_intervals *intervals, const ftk_model *model, uint8_t channel)
{
    int32_t width = trained_width(model, 1, channel);
    ftk_fill(&intervals->first, &intervals->first + FTK_INTERVALS_WORDS, 0);
    intervals->first = width == FTK_NO_SAMPLE ? -1 : logarithm(width);
#if !FTK_COMPACT
    intervals->octaves->growth = USUAL_GROWTH;
    if (width != FTK_NO_SAMPLE)
        copy_growth(intervals, model, channel);
#endif
}

FTK_SHARED void ftk_intervals_confine(ftk_intervals *intervals)
{
    int32_t *word = ftk_confine(&intervals->first, &intervals->streak, -1, WIDEST);
    word = ftk_confine(word, &intervals->widening, -HIT_STREAK, MISS_STREAK);
    ftk_confine(word, word + (FTK_COMPACT ? 3 : 4), 0, UINT16_MAX);
#if !FTK_COMPACT
    intervals->last = ftk_within(intervals->last, 0, FTK_OCTAVES - 1);
    for (ftk_octave *octave = intervals->octaves; octave < intervals->octaves + FTK_OCTAVES; octave++) {
        octave->growth = ftk_within(octave->growth, -MOST_GROWTH, MOST_GROWTH);
        octave->wait = ftk_within(octave->wait, 0, FTK_BIT(FTK_OCTAVES) + 1);
    }
#endif
}

static void score_first_step(ftk_intervals *intervals, int32_t error, int missed)
{
    int32_t first = intervals->first, streak = intervals->streak;
    if (missed) {
        streak = ftk_within(streak + 1, 1, MISS_STREAK);
        first += MISS_WEIGHT * GAIN;
        if (streak == MISS_STREAK)
            first = ftk_within(logarithm(error) - DOUBLE, first, INT32_MAX);
    } else {
        streak = ftk_within(streak - 1, -HIT_STREAK, -1);
        first -= streak == -HIT_STREAK ? HASTE * GAIN : GAIN;
    }
    intervals->first = ftk_within(first, 0, WIDEST);
    intervals->streak = streak;
}

FTK_SHARED void ftk_intervals_push(ftk_intervals *intervals, int32_t sample, int32_t forecast, uint16_t context)
{
#if !FTK_COMPACT
    score_later_steps(intervals, sample);
#endif
    if (forecast == FTK_NO_SAMPLE)
        return;
    if (sample == FTK_NO_SAMPLE) {
        intervals->missing += intervals->missing < LONGEST;
        intervals->spoiled = context;
        return;
    }
    int32_t error = distance(sample, forecast), widening = intervals->widening;
    if (intervals->first < 0)
        intervals->first = logarithm(error);
    if (intervals->missing)
        widening = ftk_within(growth_to(intervals, 1 + intervals->missing), widening, WIDEST);
    int missed = error > exponential(intervals->first + widening);
    if (!widening)
        score_first_step(intervals, error, missed);
    if (intervals->spoiled) {
        /* While forecasts read the gap, a miss widens the interval at once to twice the error. */
        widening = missed ? logarithm(error) + DOUBLE - intervals->first : widening - GAP_DECAY;
        intervals->spoiled--;
    }
    intervals->widening = intervals->spoiled ? ftk_within(widening, 0, WIDEST) : 0;
    intervals->missing = 0;
}

FTK_SHARED int32_t ftk_intervals_width(const ftk_intervals *intervals, const ftk_model *model, uint8_t channel,
                                       uint16_t step)
{
    int32_t ahead = step + intervals->missing, power = intervals->first + intervals->widening;
    if (intervals->first < 0 || !step)
        return FTK_NO_SAMPLE;
    power += growth_to(intervals, ahead);
    if (FTK_COMPACT && trained_width(model, 1, channel) != FTK_NO_SAMPLE) {
        /* As far as the model's widths go, their growth takes the place of a random walk's. */
        unsigned known = ahead < model->horizon ? (unsigned)ahead : model->horizon;
        power += logarithm(trained_width(model, known, channel)) - logarithm(trained_width(model, 1, channel));
        power -= growth_to(intervals, (int32_t)known);
    }
    return exponential(power);
}
