#include "ftk_rls.h"

/* Ceilings on S, for the linear features and the others, and the memory of each as 2^(n - 1) samples. */
#define LINEAR_CEILING (FTK_BIT(30) - 1)
#define OTHER_CEILING FTK_BIT(29)
#define LINEAR_MEMORY 11
#define OTHER_MEMORY 10
#define FLOOR FTK_BIT(12)

#define SWOLLEN FTK_BIT(27) /* an entry of U at 128 */
#define PROBE FTK_BIT(17)   /* the feature that a regularising measurement takes */
#define LEAD_RATE 7         /* leads are means over 2^n samples */

#ifdef __ARM_ARCH_6M__
/* A Cortex-M0 has no long multiply, and the compiler's call for one multiplies all 64 bits. */
static inline int64_t product(int32_t a, int32_t b)
{
    uint32_t a_low = (uint16_t)a, b_low = (uint16_t)b;
    int32_t inner = (a >> 16) * (int32_t)b_low + (int32_t)(a_low * b_low >> 16);
    int32_t outer = (b >> 16) * (int32_t)a_low + (uint16_t)inner;
    int32_t high = (a >> 16) * (b >> 16) + (inner >> 16) + (outer >> 16);
    return (int64_t)((uint64_t)(uint32_t)high << 32 | (uint32_t)a * (uint32_t)b);
}
#else
static inline int64_t product(int32_t a, int32_t b)
{
    return (int64_t)a * b;
}
#endif

static inline int32_t high_word(int32_t a, int32_t b)
{
    return (int32_t)((product(a, b) + 0x80000000) >> 32);
}

/* A Q38 sum as Q23. Saturating the high word alone is enough to keep it in range, and much quicker. */
static inline int32_t gain_of(int64_t sum)
{
    return ftk_saturate((int32_t)(sum >> 32), 14) * FTK_BIT(17) + (int32_t)((uint32_t)sum >> 15);
}

static int32_t *row_of(const ftk_rls *rls, int i)
{
    return rls->factor + i * (2 * rls->count - 1 - i) / 2;
}

static int32_t magnitude(int32_t value)
{
    return value < 0 ? -value : value;
}

FTK_SHARED void ftk_rls_start(const ftk_rls *rls)
{
    ftk_fill(rls->weights, rls->features, 0);
    ftk_fill(rls->deviations, rls->deviations + rls->linear, LINEAR_CEILING);
    ftk_fill(rls->deviations + rls->linear, rls->factor, OTHER_CEILING);
}

FTK_SHARED void ftk_rls_confine(const ftk_rls *rls)
{
    ftk_confine(rls->leads, rls->turn, -FTK_BIT(26), FTK_BIT(26));
    ftk_confine(rls->turn, rls->deviations, 0, rls->count - 1);
    ftk_confine(rls->deviations, rls->factor, FLOOR, LINEAR_CEILING);
    ftk_confine(rls->factor, rls->features, -FTK_BIT(30), FTK_BIT(30) - 1);
}

FTK_SHARED void ftk_rls_forget(const ftk_rls *rls, int feature)
{
    for (int i = 0; i < feature; i++)
        row_of(rls, i)[feature - 1 - i] = 0;
    ftk_fill(row_of(rls, feature), row_of(rls, feature + 1), 0);
    for (int c = 0; c < rls->outputs; c++)
        rls->weights[c * (rls->count + rls->linear) + feature] = 0;
    rls->deviations[feature] = OTHER_CEILING;
}

static int32_t fit(const int32_t *weights, const int32_t *features, int count)
{
    int64_t sum = 0; /* at most 128 terms of 2^55 */
    while (count--)
        sum += product(*weights++, *features++);
    return ftk_saturate(ftk_narrow(sum >> 24), 25);
}

FTK_SHARED void ftk_rls_predict(const ftk_rls *rls, int32_t *outputs)
{
    const int32_t *weights = rls->weights;
    for (int c = 0; c < rls->outputs; c++, weights += rls->count + rls->linear) {
        int32_t full = fit(weights, rls->features, rls->count);
        int32_t linear = fit(weights + rls->count, rls->features, rls->linear);
        rls->gaps[c] = full - linear;
        outputs[c] = rls->leads[c] > 0 ? full : linear;
    }
}

/* Along features that are nearly dependent, U would grow until it saturates. Inspect one row. If it has
 * grown, spend this sample on a measurement of that feature alone, with no error: it shrinks the row, as a
 * ridge would, and moves no weight. */
static int regularise(const ftk_rls *rls)
{
    int i = (int)*rls->turn;
    const int32_t *entry = row_of(rls, i), *end = row_of(rls, i + 1);
    *rls->turn = i + 1 < rls->count ? i + 1 : 0;
    while (entry < end && magnitude(*entry) < SWOLLEN)
        entry++;
    if (entry == end)
        return 0;
    ftk_fill(rls->features, rls->steps, 0);
    rls->features[i] = PROBE;
    return 1;
}

/* Leave f = U' x in `steps` (Q22, within +-4) and S f in `gains` (Q20). Returns n such that the sample,
 * weighted by 4^-n, has a leverage x' P x of at most 16. That cap is what bounds the rest of the update. */
static int whiten(const ftk_rls *rls)
{
    const int32_t *features = rls->features;
    int64_t leverage = 0; /* Q24 */
    int count = rls->count, lightness = 0;
    for (int j = 0; j < count; j++) {
        const int32_t *entry = rls->factor + j - 1;
        int64_t sum = (int64_t)features[j] * FTK_BIT(20);
        int stride = count - 1;
        for (const int32_t *feature = features; feature != features + j; entry += --stride)
            sum += product(*entry, *feature++);
        rls->steps[j] = ftk_saturate(ftk_narrow(sum >> 20), 24);
        rls->gains[j] = (int32_t)(product(rls->steps[j], rls->deviations[j]) >> 26);
        leverage += product(rls->gains[j], rls->gains[j]) >> 16;
    }
    for (; leverage > FTK_BIT(28); leverage >>= 2)
        lightness++;
    return lightness;
}

/* Bierman's recursion for the innovation variance a, from 1 to at most 17. Leaves f / a in `steps` (Q29) and
 * S^2 f in `gains` (Q18, within +-256), updates S, and returns the last 1 / a in Q16. */
static int32_t shrink(const ftk_rls *rls, int lightness, int32_t *linear_inverse)
{
    int32_t variance = FTK_BIT(24), inverse = FTK_BIT(16);
    for (int j = 0; j < rls->count; j++) {
        int32_t deviation = rls->deviations[j], whitened = ftk_round(rls->gains[j], lightness);
        int32_t square = (int32_t)(product(whitened, whitened) >> 16);
        rls->steps[j] = (int32_t)(product(rls->steps[j], inverse) >> 9);
        rls->gains[j] = ftk_round(high_word(deviation, whitened * 64), lightness);
        variance += square;
        inverse = FTK_BIT(30) / (variance >> 10);
        if (j == rls->linear - 1)
            *linear_inverse = inverse;
        /* 1 - y / 2 stands in for the square root of 1 - y. It errs towards uncertainty. */
        deviation -= high_word(deviation, (int32_t)(product(square, inverse) >> 9));
        deviation += deviation >> (j < rls->linear ? LINEAR_MEMORY : OTHER_MEMORY);
        rls->deviations[j] = ftk_within(deviation, FLOOR, j < rls->linear ? LINEAR_CEILING : OTHER_CEILING);
    }
    return inverse;
}

/* Update a stretch of a row of U. `sum` is that row's entry of P x, in Q38, over the columns so far. */
static int64_t sweep(int32_t *entry, const int32_t *steps, const int32_t *gains, int count, int64_t sum)
{
    for (; count; count--, entry++) {
        int32_t before = *entry;
        *entry = ftk_saturate(before - high_word(*steps++, gain_of(sum)), 30);
        sum += product(before, *gains++);
    }
    return sum;
}

static void step_weights(const ftk_rls *rls, int32_t *weight, int64_t sum, const int32_t *errors)
{
    int32_t gain = gain_of(sum);
    for (int c = 0; c < rls->outputs; c++, weight += rls->count + rls->linear)
        *weight = ftk_narrow(*weight + ((product(gain, errors[c]) + FTK_BIT(20)) >> 21));
}

FTK_SHARED void ftk_rls_learn(const ftk_rls *rls, int32_t *errors)
{
    int count = rls->count, linear = rls->linear, probing = regularise(rls);
    int32_t *entry = rls->factor, *linear_errors = rls->gaps;
    int32_t linear_inverse = 0, inverse = shrink(rls, whiten(rls), &linear_inverse);
    for (int c = 0; c < rls->outputs; c++) {
        int32_t full = rls->leads[c] > 0 ? errors[c] : errors[c] - rls->gaps[c], other = full + rls->gaps[c];
        rls->leads[c] += (magnitude(other) - magnitude(full) - rls->leads[c]) >> LEAD_RATE;
        errors[c] = probing ? 0 : (int32_t)(product(full, inverse) >> 16);
        linear_errors[c] = probing ? 0 : (int32_t)(product(other, linear_inverse) >> 16);
    }
    for (int i = 0; i < count; i++) {
        int64_t sum = (int64_t)rls->gains[i] * FTK_BIT(20);
        int j = i + 1;
        if (i < linear) {
            sum = sweep(entry, rls->steps + j, rls->gains + j, linear - j, sum);
            step_weights(rls, rls->weights + count + i, sum, linear_errors);
            entry += linear - j;
            j = linear;
        }
        sum = sweep(entry, rls->steps + j, rls->gains + j, count - j, sum);
        step_weights(rls, rls->weights + i, sum, errors);
        entry += count - j;
    }
}
