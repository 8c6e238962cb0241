#include "ftk_rls.h"

/* Ceilings on S, for the linear features and the others, and the memory of each as 2^(n - 1) samples. */
#define LINEAR_CEILING (FTK_BIT(30) - 1)
#define OTHER_CEILING FTK_BIT(29)
#define LINEAR_MEMORY 11
#define OTHER_MEMORY 10
#define FLOOR FTK_BIT(12)

#define U_SHRINK_LIMIT FTK_BIT(27) /* an entry of U at 128 */
#define U_RESET_LIMIT FTK_BIT(30)  /* and at 1,024, half way to wrapping */
#define PROBE FTK_BIT(17)   /* the feature that a regularising measurement takes */
#define LARGEST_FIT (FTK_BIT(25) - 1)
#define LEAD_RATE 7         /* leads are means over 2^n samples */

/* A basis whose S f is below this, in Q21, holds under 1/1,024 of a unit of leverage. The update leaves it
 * out, which spares most of the columns of U and loses next to nothing. */
#define SLIGHT FTK_BIT(16)

/* value + change * 2^shift, modulo 2^32. Saturating would take longer, and `regularise` mends what wraps. */
static inline int32_t plus(int32_t value, int32_t change, int shift)
{
    return (int32_t)((uint32_t)value + ((uint32_t)change << shift));
}

/* Likewise, for a change of ftk_scaled(value, factor). */
FTK_INLINE int32_t plus_scaled(int32_t sum, int32_t value, int factor, int shift)
{
#if defined(__ARM_FEATURE_DSP) && defined(__GNUC__) && !defined(FTK_PORTABLE)
    if (__builtin_constant_p(shift) && !shift) {
        __asm__("smlawb %0, %1, %2, %3" : "=r"(sum) : "r"(value), "r"(factor), "r"(sum));
        return sum;
    }
#endif
    return plus(sum, ftk_scaled(value, factor), shift);
}

/* From one output's weights to the next's. */
static inline int stride_of(const ftk_rls *rls)
{
    return FTK_FEATURES(rls) + FTK_LINEAR(rls);
}

FTK_OUTLINE int32_t *row_of(const ftk_rls *rls, int i)
{
    return rls->factor + i * (2 * FTK_FEATURES(rls) - 1 - i) / 2;
}

FTK_SHARED void ftk_rls_reset_covariance(const ftk_rls *rls)
{
    ftk_fill(rls->leads, rls->features, 0);
    ftk_fill(rls->deviations, rls->deviations + FTK_LINEAR(rls), LINEAR_CEILING);
    ftk_fill(rls->deviations + FTK_LINEAR(rls), rls->factor, OTHER_CEILING);
}

FTK_SHARED void ftk_rls_start(const ftk_rls *rls)
{
    ftk_fill(rls->weights, rls->leads, 0);
    ftk_rls_reset_covariance(rls);
}

FTK_SHARED void ftk_rls_confine(const ftk_rls *rls)
{
    ftk_confine(rls->leads, rls->turn, -FTK_BIT(26), FTK_BIT(26));
    ftk_confine(rls->turn, rls->deviations, 0, FTK_FEATURES(rls) - 1);
    ftk_confine(rls->deviations, rls->factor, FLOOR, LINEAR_CEILING);
}

FTK_SHARED void ftk_rls_forget(const ftk_rls *rls, int feature)
{
    for (int i = 0; i < feature; i++)
        row_of(rls, i)[feature - 1 - i] = 0;
    ftk_fill(row_of(rls, feature), row_of(rls, feature + 1), 0);
    for (int c = 0; c < FTK_RLS_OUTPUTS(rls); c++)
        rls->weights[c * stride_of(rls) + feature] = 0;
    rls->deviations[feature] = OTHER_CEILING;
}

static int32_t fit(const int32_t *weight, const int32_t *feature, int count)
{
    const int32_t *end = feature + count;
    int64_t sum = 0; /* at most 128 terms of 2^55 */
    FTK_UNROLL(4)
    do {
        int32_t value = *feature++, factor = *weight++;
        if (FTK_LONG_MULTIPLY || value)
            sum += ftk_product(factor, value);
    } while (feature != end);
    return ftk_saturate(ftk_saturate(ftk_high(sum), 18) * 256 + (int32_t)((uint32_t)sum >> 24), 25);
}

FTK_SHARED void ftk_rls_predict(const ftk_rls *rls, int32_t *outputs)
{
    const int32_t *weights = rls->weights;
    for (int c = 0; c < FTK_RLS_OUTPUTS(rls); c++, weights += stride_of(rls)) {
        int32_t full = fit(weights, rls->features, FTK_FEATURES(rls));
        int32_t linear = fit(weights + FTK_FEATURES(rls), rls->features, FTK_LINEAR(rls));
        rls->gaps[c] = full - linear;
        outputs[c] = rls->leads[c] > 0 ? full : linear;
    }
}

FTK_SHARED void ftk_rls_rescale(const ftk_rls *rls, const int32_t *shifts, const int32_t *outputs)
{
    int32_t *full = rls->weights;
    for (int c = 0; c < FTK_RLS_OUTPUTS(rls); c++, full += stride_of(rls)) {
        int32_t *linear = ftk_fill(full, full + FTK_FEATURES(rls), 0);
        linear[0] = 0;
        for (int j = 1, source = 0; j < FTK_LINEAR(rls); j++) {
            linear[j] = ftk_times_power(linear[j], (int)(shifts[source] - shifts[c]));
            source = source + 1 < FTK_RLS_OUTPUTS(rls) ? source + 1 : 0;
        }
        if (ftk_magnitude(fit(linear, rls->features, FTK_LINEAR(rls))) >= LARGEST_FIT)
            ftk_fill(linear, linear + FTK_LINEAR(rls), 0); /* it has saturated, so no bias would make up for it */
        linear[0] = 4 * (outputs[c] - fit(linear, rls->features, FTK_LINEAR(rls)));
        ftk_copy(full, linear, FTK_LINEAR(rls));
    }
    ftk_rls_reset_covariance(rls);
}

/* Along features that are nearly dependent, U would grow without end. Inspect one row. If it has
 * grown, spend this sample on a measurement of that feature alone, with no error: it shrinks the row, as a
 * ridge would, and moves no weight. If it is past such help, start again. */
static int regularise(const ftk_rls *rls)
{
    int i = (int)*rls->turn;
    int32_t sizes = 0;
    for (const int32_t *entry = row_of(rls, i), *end = entry + (FTK_FEATURES(rls) - 1 - i); entry != end; entry++)
        sizes |= *entry < 0 ? ~*entry : *entry;
    *rls->turn = i + 1 < FTK_FEATURES(rls) ? i + 1 : 0;
    if (sizes < U_SHRINK_LIMIT)
        return 0;
    if (sizes >= U_RESET_LIMIT)
        ftk_rls_start(rls);
    ftk_fill(rls->features, rls->steps, 0);
    rls->features[i] = PROBE;
    return 1;
}

/* Leave f = U' x in `steps`, as Q17. The rows of the bases that the sample missed add nothing. */
FTK_APART void decorrelate(const ftk_rls *rls)
{
    const int32_t *row = rls->factor, *feature = rls->features;
    int32_t *sums = rls->steps, *end = rls->gains;
    for (int32_t *sum = sums; sum != end; sum++)
        *sum = ftk_shift(*feature++, 9) * 16 + 8; /* the diagonal, and half of Q13's last place */
    for (feature = rls->features; ++sums != end; row += end - sums) {
        const int32_t *entry = row;
        int factor = (int)ftk_shift(*feature++, 9);
        FTK_OPAQUE(sums);
        if (factor) {
            FTK_UNROLL(4)
            for (int32_t *sum = sums; sum != end; sum++)
                *sum = plus_scaled(*sum, *entry++, factor, 0);
        }
    }
}

/* Forget a little. Then cut f to Q13, leave S f in `gains` (Q21), and return the sum of its squares (Q7). */
FTK_OUTLINE int32_t whiten(const ftk_rls *rls, int j, int end, uint8_t memory, int32_t ceiling)
{
    int32_t *deviation = rls->deviations + j, *step = rls->steps + j, *gain = rls->gains + j, leverage = 0;
    for (j = end - j; j; j--) {
        int32_t raised = *deviation + ftk_shift(*deviation, memory);
        int cut = (int)ftk_saturate(ftk_shift(*step, 4), 15);
        *deviation++ = raised = raised < ceiling ? raised : ceiling;
        *step++ = cut;
        int coarse = (int)ftk_shift(*gain++ = ftk_scaled(raised, cut), 14);
        leverage += ftk_shift((int32_t)coarse * coarse, 7);
    }
    return leverage;
}

/* Cut a multiplier to 16 bits, which is ample for the size of a step. Returns the shift that it needs. */
FTK_OUTLINE int shorten(int32_t *value)
{
    int shift = 0;
    for (; *value != (int16_t)*value; shift += 4)
        *value = ftk_shift(*value, 4);
    return shift;
}

/* Move column j of U by a Q17 `step` times P x over the columns so far, which `gains` holds as Q20. Add the
 * column's own share to that, for a Q16 `gain`. */
FTK_INLINE void sweep(const ftk_rls *rls, int j, int step, int step_shift, int gain, int gain_shift)
{
    int32_t *sum = rls->gains, *entry = rls->factor + j - 1;
    const int32_t *end = sum + j;
    for (size_t stride = (size_t)(FTK_FEATURES(rls) - 2) * sizeof *entry; sum != end; stride -= sizeof *entry) {
        int32_t before = *entry, so_far = *sum;
        *entry = plus(before, plus_scaled(1, so_far, step, step_shift) >> 1, 0);
        *sum++ = plus_scaled(so_far, before, gain, gain_shift);
        entry = (int32_t *)((char *)entry + stride);
        FTK_OPAQUE(stride);
    }
    *sum = plus(0, (int32_t)gain * 16, gain_shift);
}

/* A sample is weighted by 4^-weight_shift, so that its leverage x' P x is under 18. That bounds the update. */
typedef struct {
    int32_t variance; /* of the innovation, over the features so far: Q24, and 1 more than their leverage */
    int inverse;      /* Q14 */
    uint8_t weight_shift;
} innovation;

static inline void widen(innovation *so_far, int32_t square)
{
    int32_t variance = ftk_shift(so_far->variance += square, 10);
    if (square < FTK_BIT(21)) { /* a Newton step will do, and small cores divide slowly */
        int residual = (int)ftk_shift(FTK_BIT(28) - variance * so_far->inverse, 14);
        so_far->inverse += (int)ftk_shift((int32_t)residual * so_far->inverse, 14);
    } else {
        so_far->inverse = (int)((uint32_t)FTK_BIT(28) / (uint32_t)variance);
    }
}

/* Bierman's step for feature j. */
FTK_APART void absorb(const ftk_rls *rls, int j, innovation *so_far)
{
    uint8_t weight_shift = so_far->weight_shift;
    int whitened = (int)ftk_round(ftk_shift(rls->gains[j], weight_shift), 9); /* Q12 */
    int32_t deviation = rls->deviations[j], square = (int32_t)whitened * whitened;
    int32_t step = ftk_round(-((int32_t)(int)rls->steps[j] * so_far->inverse), 10);
    int32_t gain = ftk_round(ftk_shift(ftk_scaled(deviation, whitened), weight_shift), 4);
    widen(so_far, square);
    /* 1 - y / 2 stands in for the square root of 1 - y. It errs towards uncertainty. */
    deviation -= ftk_scaled(deviation, (int)ftk_round(ftk_scaled(square, so_far->inverse), 7));
    rls->deviations[j] = deviation < FLOOR ? FLOOR : deviation;
    int step_shift = shorten(&step), gain_shift = shorten(&gain);
    if (!FTK_FOR_SPEED || step_shift | gain_shift)
        sweep(rls, j, (int)step, step_shift, (int)gain, gain_shift);
    else /* as for nearly all the long columns */
        sweep(rls, j, (int)step, 0, (int)gain, 0);
}

static void absorb_bases(const ftk_rls *rls, innovation *so_far)
{
    int32_t *gains = rls->gains, slight = SLIGHT << so_far->weight_shift;
    for (int j = FTK_LINEAR(rls), count = FTK_FEATURES(rls); j != count; j++) {
        if ((uint32_t)(gains[j] + slight) < 2 * (uint32_t)slight)
            gains[j] = 0;
        else
            absorb(rls, j, so_far);
    }
}

/* Add `gains` times a Q22 `error` to some weights. No change is more than 32. */
FTK_APART void step_weights(int32_t *weight, const int32_t *gain, const int32_t *end, int32_t error)
{
    int shift = shorten(&error), factor = (int)error;
    if (FTK_FOR_SPEED && !shift) { /* the usual case, in which no change can be too large */
        FTK_UNROLL(2)
        for (; gain != end; weight++)
            *weight = ftk_add(*weight, plus_scaled(2, *gain++, factor, 0) >> 2);
        return;
    }
    int32_t most = ftk_shift(INT32_MAX - 2, (uint8_t)shift);
    do {
        int32_t change = ftk_scaled(*gain++, factor);
        if ((uint32_t)change + (uint32_t)most > 2 * (uint32_t)most) {
            FTK_OPAQUE(change);
            change = change < 0 ? -most : most;
        }
        *weight = ftk_add(*weight, ftk_quick_shift(plus(2, change, shift), 2));
        weight++;
    } while (gain != end);
}

static void step_fit(const ftk_rls *rls, int32_t *weights, int count, const int32_t *errors, int inverse)
{
    for (int c = 0; c < FTK_RLS_OUTPUTS(rls); c++)
        step_weights(weights + c * stride_of(rls), rls->gains, rls->gains + count,
                     ftk_scaled(errors[c] * 4, inverse));
}

/* Find both fits' errors on output c, from that of the one that was used, and follow which is the better. */
static void compare_fits(const ftk_rls *rls, int c, int32_t *error)
{
    int32_t *lead = rls->leads + c, *linear_error = rls->gaps + c;
    if (*lead <= 0)
        *error -= *linear_error;
    *linear_error += *error;
    ftk_approach(lead, ftk_magnitude(*linear_error) - ftk_magnitude(*error), LEAD_RATE);
}

FTK_SHARED void ftk_rls_learn(const ftk_rls *rls, int32_t *errors)
{
    int probing = regularise(rls), count = FTK_FEATURES(rls), linear = FTK_LINEAR(rls);
    int32_t *linear_errors = rls->gaps, leverage;
    innovation so_far = {FTK_BIT(24), 1 << 14, 0};
    for (int c = 0; c < FTK_RLS_OUTPUTS(rls); c++) {
        compare_fits(rls, c, errors + c);
        if (probing)
            errors[c] = linear_errors[c] = 0;
    }
    decorrelate(rls);
    leverage = whiten(rls, 0, linear, LINEAR_MEMORY, LINEAR_CEILING);
    leverage += whiten(rls, linear, count, OTHER_MEMORY, OTHER_CEILING);
    for (; leverage > FTK_BIT(11); leverage = ftk_shift(leverage, 2))
        so_far.weight_shift++;
    for (int j = 0; j < linear; j++)
        absorb(rls, j, &so_far);
    step_fit(rls, rls->weights + count, linear, linear_errors, so_far.inverse);
    absorb_bases(rls, &so_far);
    step_fit(rls, rls->weights, count, errors, so_far.inverse);
}
