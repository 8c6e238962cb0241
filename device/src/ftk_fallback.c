#include "ftk_fallback.h"

#include "ftk_learner.h"

#define PEAK_RATE 10 /* the peak fades over 2^n samples, so that it follows a signal that calms down */
#define LARGEST_PEAK FTK_BIT(29)

/* `misses` rises once a quarter of the errors are not normal. Lower levels act sooner, and more often by
 * chance. */
#define MISS_WEIGHT 3
#define COMPARING 12 /* from here errors are summed, which a model that does well is spared */
#define JUDGING 40   /* and from here the sums decide */
#define MOST_MISSES 64

/* The sums span 2^n samples: many as a rule, and few while they are far apart or the signal is far calmer
 * than they say, to notice a change. */
#define STEADY_RATE 8
#define QUICK_RATE 4
#define CALM_SHIFT 7 /* far calmer is a square of 2^-this of their mean: an error 11 times smaller */

#define MOST_COMPARED 64 /* steps that the sums can give to the last value */
#define LONGEST 0x7FFF

enum { FORECAST, LAST_VALUE };

FTK_SHARED void ftk_fallback_reset(ftk_fallback *fallback)
{
    ftk_fill((int32_t *)fallback, (int32_t *)(fallback + 1), 0);
    fallback->last = FTK_NO_SAMPLE;
}

FTK_SHARED void ftk_fallback_confine(ftk_fallback *fallback)
{
    static const ftk_bounds fields[] FTK_ROM = {{0, LARGEST_PEAK, 1}, {0, LONGEST, 4}, {0, 0, 0}};
    ftk_confine_all(&fallback->peak, fields);
    ftk_squares_confine(&fallback->errors);
}

/* Add both errors to their sums. */
FTK_APART void compare(ftk_squares *errors, int32_t error, int32_t change)
{
    int32_t size = ftk_shift(error > change ? error : change, (uint8_t)errors->scale);
    int far_apart = ftk_shift(errors->sums[FORECAST], 2) > errors->sums[LAST_VALUE];
    int32_t calm = ftk_shift(errors->sums[LAST_VALUE], STEADY_RATE + CALM_SHIFT);
    int calmer = size < 128 && (int)size * (int)size < calm;
    ftk_squares_fade(errors, far_apart || calmer ? QUICK_RATE : STEADY_RATE);
    ftk_squares_add(errors, FORECAST, error);
    ftk_squares_add(errors, LAST_VALUE, change);
}

/* For how many steps the sums favour the last value. In k steps it errs by at most k times as much as in one,
 * and a forecast errs by no less than in one. */
FTK_INLINE int steps_to_hold(const int32_t *sums)
{
    int held = 0;
    int32_t sum = sums[FORECAST] - ftk_shift(sums[FORECAST], 3);
    for (; sum > sums[LAST_VALUE] && held < MOST_COMPARED; sum = ftk_shift(sum, 2))
        held = held ? 2 * held : 1;
    return held;
}

/* Follow the size of the forecast's `error`, and of the last value's, which is the signal's `change`. */
FTK_INLINE void follow_errors(ftk_fallback *fallback, int32_t error, int32_t change)
{
    /* So that a glitch is soon forgotten, no error counts for more than twice the peak. */
    int32_t peak = fallback->peak, most = peak && peak < LARGEST_PEAK / 2 ? 2 * peak : LARGEST_PEAK;
    if (change > most)
        change = most;
    fallback->peak = peak - ftk_shift(peak, PEAK_RATE);
    ftk_raise(&fallback->peak, change);
    fallback->held = 0;
    if (fallback->misses < COMPARING)
        return;
    compare(&fallback->errors, error < most ? error : most, change);
    if (fallback->misses >= JUDGING)
        fallback->held = steps_to_hold(fallback->errors.sums);
}

/* The distance from a reading to a `forecast`, or 0 if there was none. */
FTK_OUTLINE int32_t error_of(int32_t reading, int32_t forecast)
{
    return forecast == FTK_NO_SAMPLE ? 0 : ftk_distance(reading, forecast);
}

FTK_SHARED void ftk_fallback_push(ftk_fallback *fallback, int32_t sample, int32_t forecast, int32_t expected,
                                  int32_t normal)
{
    if (sample == FTK_NO_SAMPLE) {
        if (fallback->missing < LONGEST)
            fallback->missing++;
        return;
    }
    int32_t error = error_of(sample, forecast);
    int32_t worse = FTK_WITH_MODEL && expected != forecast ? ftk_distance(sample, expected) : 0;
    int32_t change = error_of(sample, fallback->last);
    fallback->last = sample;
    fallback->missing = 0;
    if (error > normal) {
        if (fallback->misses < MOST_MISSES)
            fallback->misses += MISS_WEIGHT;
    } else if (fallback->misses) {
        fallback->misses--;
    }
    follow_errors(fallback, error, change);

    /* One error is enough, if it is twice what is normal and half as large again as the last value's worst. */
    if (worse > error)
        error = worse;
    int32_t peak = change > fallback->peak ? change : fallback->peak;
    fallback->failed = error >> 1 > normal && error - peak > peak >> 1;
}

FTK_SHARED int ftk_fallback_rejects(const ftk_fallback *fallback, unsigned steps, int32_t forecast)
{
    if (!fallback->failed)
        return 0;
    uint32_t speed = (uint32_t)ftk_distance(forecast, fallback->last) / steps;
    return speed > (uint32_t)(fallback->peak + (fallback->peak >> 1));
}
