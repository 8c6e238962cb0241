#include "ftk_fallback.h"

#define PEAK_RATE 10 /* the peak fades over 2^n samples, so that one glitch does not hide failures for ever */
#define LEAD_RATE 4  /* a forecast that has recovered is used again within about 2^n samples */
#define LONGEST 0xFFFF
#define COARSEST_SCALE 20

/* The scale keeps `last_error` between these, which leaves an error 12 bits below the mean and 7 above. */
#define LOW_MEAN FTK_BIT(19)
#define HIGH_MEAN FTK_BIT(22)

FTK_SHARED void ftk_fallback_reset(ftk_fallback *fallback)
{
    ftk_fill((int32_t *)fallback, (int32_t *)(fallback + 1), 0);
    fallback->last = FTK_NO_SAMPLE;
}

FTK_SHARED void ftk_fallback_confine(ftk_fallback *fallback)
{
    int32_t *word = (int32_t *)fallback + 1;
    word = ftk_confine(word, word + 1, 0, INT32_MAX);
    word = ftk_confine(word, word + 2, 0, FTK_BIT(29));
    word = ftk_confine(word, word + 1, -FTK_BIT(29), FTK_BIT(29));
    word = ftk_confine(word, word + 1, 0, COARSEST_SCALE);
    ftk_confine(word, word + 2, 0, LONGEST);
}

static inline int32_t distance(int32_t a, int32_t b)
{
    uint32_t size = a < b ? (uint32_t)b - (uint32_t)a : (uint32_t)a - (uint32_t)b;
    return size > INT32_MAX ? INT32_MAX : (int32_t)size;
}

static inline int32_t smaller(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

FTK_SHARED int32_t ftk_fallback_error(const ftk_fallback *fallback, int32_t sample, int32_t forecast)
{
    return smaller(distance(sample, forecast) >> (int)fallback->scale, FTK_LARGEST_ERROR);
}

/* Take both errors, over 2^scale, into the means. */
static inline void follow(ftk_fallback *fallback, int32_t error, int32_t change)
{
    int32_t mean = fallback->error, last_mean = fallback->last_error, lead = fallback->lead;
    /* So that a glitch is soon forgotten, an error counts for at most 16 times the larger mean. */
    int32_t most = ftk_shift(mean > last_mean ? mean : last_mean, FTK_MEAN_RATE - 4);
    if (!most || most > FTK_LARGEST_ERROR)
        most = FTK_LARGEST_ERROR;
    error = smaller(error, most);
    change = smaller(change, most);
    mean += error + ftk_shift(-mean, FTK_MEAN_RATE);
    last_mean += change + ftk_shift(-last_mean, FTK_MEAN_RATE);
    lead += ftk_shift((change - error) * FTK_BIT(FTK_MEAN_RATE) - lead, LEAD_RATE);
    if (lead > 0) /* however bad the forecast was, it has been the better lately */
        mean = smaller(mean, 2 * lead > last_mean ? last_mean : 2 * last_mean);
    if (last_mean >= HIGH_MEAN && fallback->scale < COARSEST_SCALE) {
        fallback->scale++;
        mean >>= 1, last_mean >>= 1, lead >>= 1;
    } else if (last_mean < LOW_MEAN && fallback->scale && mean < FTK_BIT(28)) {
        fallback->scale--;
        mean *= 2, last_mean *= 2, lead = 0;
    }
    fallback->error = mean;
    fallback->last_error = last_mean;
    fallback->lead = lead;
}

FTK_SHARED void ftk_fallback_push(ftk_fallback *fallback, int32_t sample, int32_t forecast, int32_t normal,
                                  ftk_judging judging)
{
    if (sample == FTK_NO_SAMPLE) {
        if (fallback->missing < LONGEST)
            fallback->missing++;
        return;
    }
    int32_t change = fallback->last == FTK_NO_SAMPLE ? 0 : distance(sample, fallback->last);
    int32_t error = distance(sample, forecast), peak = fallback->peak, excess = 0;
    peak -= ftk_shift(peak, PEAK_RATE);
    fallback->peak = peak = change > peak ? change : peak;
    fallback->last = sample;
    fallback->missing = 0;
    if (judging == FTK_JUDGE_ALL)
        follow(fallback, error >> (int)fallback->scale, change >> (int)fallback->scale);

    int32_t mean = fallback->error, last_mean = fallback->last_error;
    if (error - peak > peak >> 1 && error >> 1 > normal && judging != FTK_JUDGE_NOTHING) {
        /* One error that is half as large again as the last value's worst is enough. */
        excess = ftk_fallback_error(fallback, sample, forecast) * FTK_BIT(FTK_MEAN_RATE) + 1;
    } else if (mean - last_mean > ftk_shift(last_mean, 4) + FTK_BIT(FTK_MEAN_RATE - 1)) {
        /* Otherwise the mean must pass the last value's by 1/16 and half a count, and pass what is normal. */
        if (ftk_shift(mean, FTK_MEAN_RATE - 1) > normal >> (int)fallback->scale)
            excess = mean;
    }
    /* In k steps the last value errs by at most k times as much as in one, and the forecast by no less. */
    fallback->held = excess ? ftk_within(excess / (last_mean + 1), 1, LONGEST) : 0;
}
