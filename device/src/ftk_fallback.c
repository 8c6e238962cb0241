#include "ftk_fallback.h"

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
    int32_t *word = (int32_t *)fallback + 1;
    word = ftk_confine(word, word + 1, 0, LARGEST_PEAK);
    ftk_confine(word, word + 4, 0, LONGEST);
    ftk_squares_confine(&fallback->errors);
}

/* For how many steps the sums favour the last value. In k steps it errs by at most k times as much as in one,
 * and a forecast errs by no less than in one. */
FTK_APART int compare(ftk_fallback *fallback, int32_t error, int32_t change)
{
    const int32_t *sums = fallback->errors.sums;
    int held = 0;
    int32_t size = (error > change ? error : change) >> (int)fallback->errors.scale;
    int far_apart = sums[FORECAST] >> 2 > sums[LAST_VALUE];
    /* By 11 times. */
    int calmer = size < 128 && (int)size * (int)size < sums[LAST_VALUE] >> (STEADY_RATE + 7);
    ftk_squares_fade(&fallback->errors, far_apart || calmer ? QUICK_RATE : STEADY_RATE);
    ftk_squares_add(&fallback->errors, FORECAST, error);
    ftk_squares_add(&fallback->errors, LAST_VALUE, change);
    if (fallback->misses < JUDGING)
        return 0;
    int32_t sum = sums[FORECAST] - (sums[FORECAST] >> 3);
    for (; sum > sums[LAST_VALUE] && held < MOST_COMPARED; sum >>= 2)
        held = held ? 2 * held : 1;
    return held;
}

FTK_SHARED void ftk_fallback_push(ftk_fallback *fallback, int32_t sample, int32_t forecast, int32_t expected,
                                  int32_t normal)
{
    if (sample == FTK_NO_SAMPLE) {
        if (fallback->missing < LONGEST)
            fallback->missing++;
        return;
    }
    int32_t change = fallback->last == FTK_NO_SAMPLE ? 0 : ftk_distance(sample, fallback->last);
    int32_t error = forecast == FTK_NO_SAMPLE ? 0 : ftk_distance(sample, forecast), peak = fallback->peak;
    /* So that a glitch is soon forgotten, no error counts for more than twice the peak. */
    int32_t most = peak && peak < LARGEST_PEAK / 2 ? 2 * peak : LARGEST_PEAK;
    int32_t counted = change < most ? change : most;
    int misses = (int)fallback->misses;
    peak -= peak >> PEAK_RATE;
    fallback->peak = peak = counted > peak ? counted : peak;
    fallback->last = sample;
    fallback->missing = 0;
    if (error > normal)
        misses = misses < MOST_MISSES ? misses + MISS_WEIGHT : misses;
    else if (misses)
        misses--;
    fallback->misses = misses;
    fallback->held = misses >= COMPARING ? compare(fallback, error < most ? error : most, counted) : 0;

    /* One error is enough, if it is twice what is normal and half as large again as the last value's
     * worst. */
    if (expected != forecast && ftk_distance(sample, expected) > error)
        error = ftk_distance(sample, expected);
    peak = change > peak ? change : peak;
    fallback->failed = error >> 1 > normal && error - peak > peak >> 1;
}

FTK_SHARED int ftk_fallback_rejects(const ftk_fallback *fallback, unsigned steps, int32_t forecast)
{
    int32_t fastest = fallback->peak + (fallback->peak >> 1);
    return fallback->failed && (uint32_t)ftk_distance(forecast, fallback->last) / steps > (uint32_t)fastest;
}
