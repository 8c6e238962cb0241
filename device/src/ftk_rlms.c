/* Relocating LMS (Saranli and Baykal): an RBF network whose weights, centres and widths all follow the
 * gradient of the squared error, and whose idle centres jump to the newest input. Products fit 31 bits. */
#include "ftk_centers.h"

/* Step sizes, as 2^-n. */
#define WEIGHT_STEP 2
#define BIAS_STEP 5
#define CENTER_STEP 2
#define WIDTH_STEP 3

/* The paper's mu and nu, out of FTK_CERTAIN. A centre may go after 256 misses in a row. */
#define MU 128
#define NU 512

#define STEEP (11 * FTK_BIT(22)) /* beyond this squared radius, a basis is under 1/100 and all but flat */
#define WEIGHT_BITS 23           /* weights are Q20 */

typedef struct {
    int32_t *counters, *positions, *inverse_width;
    int32_t *weights; /* a row of channels for the bias, then one for each centre */
    int32_t *radii2;
    int centers, axes, channels;
} network;

static inline network unpack(const ftk_learner *learner, int32_t *state)
{
    network net;
    net.centers = FTK_CENTERS(learner);
    net.channels = FTK_CHANNELS(learner);
    net.axes = FTK_CHANNELS(learner) * FTK_LAGS(learner);
    net.counters = state;
    net.positions = net.counters + 1 + net.centers;
    net.inverse_width = net.positions + net.centers * net.axes;
    net.weights = net.inverse_width + net.centers;
    net.radii2 = net.weights + (1 + net.centers) * net.channels;
    return net;
}

static size_t lasting(const ftk_learner *learner)
{
    size_t channels = FTK_CHANNELS(learner);
    return 1 + channels + FTK_CENTERS(learner) * (channels * (FTK_LAGS(learner) + 1u) + 2);
}

/* The start is blind: every centre waits in a corner, narrow and about to be relocated. */
static void start(const ftk_learner *learner, int32_t *state)
{
    network net = unpack(learner, state);
    state = ftk_fill(state, net.positions, FTK_CERTAIN / 2 - 1);
    state = ftk_fill(state, net.inverse_width, -FTK_BIT(FTK_POSITION_BITS));
    state = ftk_fill(state, net.weights, FTK_MAX_INVERSE_WIDTH);
    ftk_fill(state, net.radii2, 0);
}

/* Only the bias holds at any scale. */
static void rescale(const ftk_learner *learner, const ftk_step_buffers *buffers)
{
    int32_t *bias = unpack(learner, buffers->state).weights;
    start(learner, buffers->state);
    for (int c = 0; c < FTK_CHANNELS(learner); c++)
        bias[c] = ftk_saturate(buffers->outputs[c] >> 2, WEIGHT_BITS);
}

static void confine(const ftk_learner *learner, int32_t *state)
{
    network net = unpack(learner, state);
    state = ftk_confine(state, net.positions, 0, FTK_CERTAIN);
    state = ftk_confine(state, net.inverse_width, -FTK_BIT(FTK_POSITION_BITS), FTK_BIT(FTK_POSITION_BITS) - 1);
    state = ftk_confine(state, net.weights, FTK_MIN_INVERSE_WIDTH, FTK_MAX_INVERSE_WIDTH);
    ftk_confine(state, net.radii2, -FTK_BIT(WEIGHT_BITS), FTK_BIT(WEIGHT_BITS) - 1);
}

/* Write each centre's squared radius, up to `last`. */
FTK_APART void measure(const int32_t *inputs, const int32_t *end, const int32_t *positions,
                       const int32_t *inverse_width, int32_t *radii2, const int32_t *last)
{
    do {
        const int32_t *input = inputs, *position = positions;
        int32_t radius2 = 0;
        int inverse = ftk_coarse_inverse(*inverse_width++);
        do {
            radius2 = ftk_farther(radius2, ftk_knots(ftk_offset(*input++, *position++), inverse));
            FTK_OPAQUE(input);
            FTK_OPAQUE(position);
        } while (radius2 < FTK_SUPPORT && input != end);
        *radii2++ = radius2;
        positions += end - inputs;
    } while (radii2 != last);
}

/* One channel's output, from the bias's weight and every `stride`th after it. */
static inline int32_t output(const int32_t *weight, int stride, const int32_t *radius2, const int32_t *last)
{
    int32_t sum = *weight; /* Q20, and under 2^23 a term */
    do {
        weight += stride;
        if (*radius2 < FTK_SUPPORT)
            sum += ftk_shift((int32_t)(int)(*weight >> 8) * ftk_basis(*radius2), 7);
    } while (++radius2 != last);
    return ftk_saturate(sum, 23) * 4;
}

static void predict(const ftk_learner *learner, const ftk_step_buffers *buffers)
{
    network net = unpack(learner, buffers->state);
    const int32_t *last = net.radii2 + net.centers;
    int c = net.channels;
    measure(buffers->inputs, buffers->inputs + net.axes, net.positions, net.inverse_width, net.radii2, last);
    do {
        c--;
        buffers->outputs[c] = output(net.weights + c, net.channels, net.radii2, last);
    } while (c);
}

/* Step a centre's weights. Returns the sum of the errors times the weights as they were: Q15. */
static inline int reweigh(int32_t *weights, const int32_t *errors, int c, int basis)
{
    int32_t gradient = 0;
    do {
        int error = (int)errors[--c];
        int32_t weight = weights[c], step = ftk_round((int32_t)error * basis, 9 + WEIGHT_STEP);
        gradient += ftk_shift((int32_t)error * (int)ftk_shift(weight, 10), 9);
        weights[c] = ftk_saturate(weight + step, WEIGHT_BITS);
    } while (c);
    return (int)ftk_saturate(gradient, 13);
}

/* Step a centre's position and width. `gradient` is reweigh's, times the basis's slope. */
static inline void reshape(const int32_t *input, const int32_t *end, int32_t *position, int32_t *inverse_width,
                           int32_t radius2, int gradient)
{
    int inverse = ftk_coarse_inverse(*inverse_width);
    /* Over the knot length, times the squared radius, it is the knot length's gradient... */
    gradient = (int)ftk_saturate(ftk_round((int32_t)gradient * inverse, 10), 13);
    int widening = (int)ftk_shift((int32_t)gradient * (int)ftk_shift(radius2, 12), 12);
    widening = (int)ftk_saturate(ftk_knots(widening, inverse), 15);
    int32_t fall = ftk_shift((int32_t)widening * inverse, 5 + WIDTH_STEP);
    *inverse_width = ftk_inverse_width_within(*inverse_width - fall);
    /* ...and over the knot length again, times an offset, it is a coordinate's. */
    gradient = (int)ftk_saturate(ftk_knots(gradient, inverse), 15);
    do {
        int32_t step = ftk_quick_round((int32_t)gradient * ftk_offset(*input++, *position), 7 + CENTER_STEP);
        *position = ftk_saturate(*position + step, FTK_POSITION_BITS);
        position++;
        FTK_OPAQUE(input);
        FTK_OPAQUE(position);
    } while (input != end);
}

static void learn(const ftk_learner *learner, const ftk_step_buffers *buffers)
{
    network net = unpack(learner, buffers->state);
    const int32_t *inputs = buffers->inputs;
    int32_t *errors = buffers->outputs;
    int c = net.channels, i = net.centers;
    do {
        c--;
        errors[c] = ftk_saturate(ftk_round(errors[c], 8), 15); /* Q14 */
        net.weights[c] = ftk_saturate(net.weights[c] + errors[c] * FTK_BIT(6 - BIAS_STEP), WEIGHT_BITS);
    } while (c);
    do {
        int32_t radius2 = net.radii2[--i];
        FTK_OPAQUE(i);
        if (radius2 >= FTK_SUPPORT)
            continue;
        int slope = ftk_slope(radius2);
        int gradient = reweigh(net.weights + (1 + i) * net.channels, errors, net.channels, ftk_basis(radius2));
        if (radius2 < STEEP)
            reshape(inputs, inputs + net.axes, net.positions + i * net.axes, net.inverse_width + i, radius2,
                    (int)ftk_shift((int32_t)gradient * slope, 9));
    } while (i);
    int chosen = ftk_choose_idle(net.counters, net.radii2, net.centers, MU, NU, 256);
    if (chosen >= 0) {
        int32_t *weight = net.weights + (1 + chosen) * net.channels;
        net.inverse_width[chosen] = ftk_relocate(net.positions, net.centers, net.axes, chosen, buffers->inputs);
        ftk_fill(weight, weight + net.channels, 0);
    }
}

FTK_SHARED_TABLE const ftk_method ftk_rlms = {start, predict, learn, rescale, NULL, lasting, confine, 1, 0};
