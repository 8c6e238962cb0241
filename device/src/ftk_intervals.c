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

/* The logarithm of the ratio of a step's width to the first step's. */
static int32_t growth_to(const ftk_intervals *intervals, int32_t step)
{
    const ftk_octave *octave = intervals->octaves;
    int32_t sum = 0;
    int k = 0;
    for (; step > FTK_BIT(k + 1); k++) {
        sum += octave->growth;
        octave += k < FTK_OCTAVES - 1;
    }
    return sum + (octave->growth * (step - FTK_BIT(k)) >> k);
}

FTK_SHARED void ftk_intervals_reset(ftk_intervals *intervals, const ftk_model *model, uint8_t channel)
{
    int32_t width = model ? ftk_interval(model, 1, channel) : FTK_NO_SAMPLE;
    unsigned horizon = width == FTK_NO_SAMPLE ? 0 : model->horizon;
    ftk_fill(&intervals->first, &intervals->first + FTK_INTERVALS_WORDS, 0);
    intervals->first = horizon ? logarithm(width) : -1;
    for (unsigned k = 0, start = 1; k < FTK_OCTAVES; k++, start *= 2) {
        int32_t growth = USUAL_GROWTH;
        if (start < horizon) {
            unsigned end = horizon < 2 * start ? horizon : 2 * start;
            growth = logarithm(ftk_interval(model, (uint16_t)end, channel));
            growth -= logarithm(ftk_interval(model, (uint16_t)start, channel));
            growth = growth * (int32_t)start / (int32_t)(end - start);
        }
        intervals->octaves[k].growth = ftk_within(growth, -MOST_GROWTH, MOST_GROWTH);
    }
}

FTK_SHARED void ftk_intervals_confine(ftk_intervals *intervals)
{
    intervals->first = ftk_within(intervals->first, -1, WIDEST);
    ftk_confine(&intervals->widening, &intervals->streak, 0, WIDEST);
    ftk_confine(&intervals->streak, &intervals->age, -HIT_STREAK, MISS_STREAK);
    ftk_confine(&intervals->age, &intervals->spoiled, 0, LONGEST);
    intervals->spoiled = ftk_within(intervals->spoiled, 0, UINT16_MAX);
    for (ftk_octave *octave = intervals->octaves; octave < intervals->octaves + FTK_OCTAVES; octave++) {
        octave->growth = ftk_within(octave->growth, -MOST_GROWTH, MOST_GROWTH);
        octave->step = ftk_within(octave->step, 0, FTK_BIT(FTK_OCTAVES));
        octave->wait = ftk_within(octave->wait, 0, octave->step + 1);
    }
}

/* Score the kept forecasts that were for this sample. Each octave then rests for a sample, so that a horizon of
 * one season is not always tried at the same time of day. */
static void score_later_steps(ftk_intervals *intervals, int32_t sample)
{
    ftk_octave *octave = intervals->octaves;
    for (int k = 0; k < FTK_OCTAVES; k++, octave++) {
        if (!octave->wait || --octave->wait != 1 || sample == FTK_NO_SAMPLE)
            continue;
        int gain = intervals->age >> k < 2 * EARLY_TRIALS ? HASTE * GAIN : GAIN;
        int32_t width = exponential(intervals->first + growth_to(intervals, octave->step));
        int32_t change = distance(sample, octave->forecast) > width ? MISS_WEIGHT * gain : -gain;
        octave->growth = ftk_within(octave->growth + change, -MOST_GROWTH, MOST_GROWTH);
    }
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
    score_later_steps(intervals, sample);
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
    intervals->age += intervals->age < LONGEST;
}

FTK_SHARED void ftk_intervals_note(ftk_intervals *intervals, uint16_t step, int32_t forecast)
{
    ftk_octave *octave = intervals->octaves;
    if (step < 2 || step > FTK_BIT(FTK_OCTAVES) || intervals->missing | intervals->widening)
        return;
    for (unsigned rest = (step - 1u) >> 1; rest; rest >>= 1)
        octave++;
    /* An octave keeps its furthest step: what it took since the last sample may still be replaced. */
    if (!octave->wait || octave->wait > octave->step) {
        octave->step = step;
        octave->forecast = forecast;
        octave->wait = octave->step + 1;
    }
}

FTK_SHARED int32_t ftk_intervals_width(const ftk_intervals *intervals, uint16_t step)
{
    if (intervals->first < 0 || !step)
        return FTK_NO_SAMPLE;
    return exponential(intervals->first + intervals->widening + growth_to(intervals, step + intervals->missing));
}
