/* Relocating LMS (Saranli and Baykal): an RBF network whose weights, centres and widths all follow the
 * gradient of the squared error, and whose idle centres jump to the newest input. No product needs 32 bits. */
#include "ftk_centers.h"

/* Step sizes, as 2^-n. */
#define WEIGHT_STEP 2
#define BIAS_STEP 5
#define CENTER_STEP 2
#define WIDTH_STEP 3

#define MU 128
#define NU 512
#define WEIGHT_BITS 23 /* weights are Q20 */

typedef struct {
    int32_t *counters, *positions, *sharpness;
    int32_t *weights; /* a row of channels for the bias, then one for each centre */
    int32_t *radii2;
    int centers, axes, channels;
} network;

static inline network unpack(const ftk_learner *learner, int32_t *state)
{
    network net;
    net.centers = learner->centers;
    net.channels = learner->channels;
    net.axes = net.channels * learner->lags;
    net.counters = state;
    net.positions = net.counters + 1 + net.centers;
    net.sharpness = net.positions + net.centers * net.axes;
    net.weights = net.sharpness + net.centers;
    net.radii2 = net.weights + (1 + net.centers) * net.channels;
    return net;
}

static size_t lasting(const ftk_learner *learner)
{
    size_t channels = learner->channels;
    return 1 + channels + learner->centers * (channels * (learner->lags + 1u) + 2);
}

/* The start is blind: every centre waits in a corner, narrow and about to be relocated. */
static void start(const ftk_learner *learner, int32_t *state)
{
    network net = unpack(learner, state);
    state = ftk_fill(state, net.positions, FTK_CERTAIN / 2 - 1);
    state = ftk_fill(state, net.sharpness, -FTK_BIT(FTK_POSITION_BITS));
    state = ftk_fill(state, net.weights, FTK_SHARPEST);
    ftk_fill(state, net.radii2, 0);
}

static void confine(const ftk_learner *learner, int32_t *state)
{
    network net = unpack(learner, state);
    state = ftk_confine(state, net.positions, 0, FTK_CERTAIN);
    state = ftk_confine(state, net.sharpness, -FTK_BIT(FTK_POSITION_BITS), FTK_BIT(FTK_POSITION_BITS) - 1);
    state = ftk_confine(state, net.weights, FTK_BLUNTEST, FTK_SHARPEST);
    ftk_confine(state, net.radii2, -FTK_BIT(WEIGHT_BITS), FTK_BIT(WEIGHT_BITS) - 1);
}

static void predict(const ftk_learner *learner, const ftk_lesson *lesson)
{
    network net = unpack(learner, lesson->state);
    const int32_t *inputs = lesson->inputs, *position = net.positions, *weight = net.weights;
    int32_t *outputs = lesson->outputs;
    for (int c = 0; c < net.channels; c++)
        outputs[c] = weight[c]; /* Q20, and under 2^23 a term */
    for (int i = 0; i < net.centers; i++, position += net.axes) {
        int32_t radius2 = 0, sharpness = net.sharpness[i];
        for (int k = 0; k < net.axes && radius2 < FTK_SUPPORT; k++) {
            int32_t knots = ftk_knots(ftk_offset(inputs[k], position[k]), sharpness);
            radius2 += knots * knots;
        }
        net.radii2[i] = radius2;
        weight += net.channels;
        if (radius2 < FTK_SUPPORT) {
            int32_t basis = ftk_basis(radius2);
            for (int c = 0; c < net.channels; c++)
                outputs[c] += (weight[c] >> 8) * basis >> 7;
        }
    }
    for (int c = 0; c < net.channels; c++)
        outputs[c] = ftk_saturate(outputs[c], 23) * 4;
}

static void relocate(const network *net, int chosen, const int32_t *inputs)
{
    int32_t *weight = net->weights + (1 + chosen) * net->channels;
    net->sharpness[chosen] = ftk_relocate(net->positions, net->centers, net->axes, chosen, inputs);
    ftk_fill(weight, weight + net->channels, 0);
}

static void learn(const ftk_learner *learner, const ftk_lesson *lesson)
{
    network net = unpack(learner, lesson->state);
    const int32_t *inputs = lesson->inputs;
    int32_t *errors = lesson->outputs, *position = net.positions, *weight = net.weights;
    for (int c = 0; c < net.channels; c++) {
        errors[c] = ftk_saturate(ftk_round(errors[c], 8), 15); /* Q14 */
        weight[c] = ftk_saturate(weight[c] + errors[c] * FTK_BIT(6 - BIAS_STEP), WEIGHT_BITS);
    }
    for (int i = 0; i < net.centers; i++, position += net.axes) {
        int32_t radius2 = net.radii2[i], sharpness = net.sharpness[i], pull = 0, basis, swell;
        weight += net.channels;
        if (radius2 >= FTK_SUPPORT)
            continue;
        basis = ftk_basis(radius2);
        for (int c = 0; c < net.channels; c++) {
            pull += errors[c] * (weight[c] >> 10) >> 9;
            weight[c] = ftk_saturate(weight[c] + ftk_round(errors[c] * basis, 9 + WEIGHT_STEP), WEIGHT_BITS);
        }
        /* Q15 error * weight * slope / knot length: times `knots` it is a coordinate's gradient, and times the
         * squared radius the knot length's. */
        pull = ftk_saturate(pull, 13) * ftk_slope(radius2) >> 9;
        pull = ftk_saturate(ftk_round(pull * (sharpness >> 10), 10), 13);
        for (int k = 0; k < net.axes; k++) {
            int32_t knots = ftk_knots(ftk_offset(inputs[k], position[k]), sharpness);
            position[k] = ftk_saturate(position[k] + ftk_round(pull * knots, 7 + CENTER_STEP), FTK_POSITION_BITS);
        }
        swell = ftk_saturate((pull * (radius2 >> 12) >> 12) * (sharpness >> 10) >> 10, 15);
        sharpness -= swell * (sharpness >> 10) >> (5 + WIDTH_STEP);
        net.sharpness[i] = ftk_within(sharpness, FTK_BLUNTEST, FTK_SHARPEST);
    }
    int chosen = ftk_choose_idle(net.counters, net.radii2, net.centers, MU, NU, 256);
    if (chosen >= 0)
        relocate(&net, chosen, inputs);
}

FTK_SHARED const ftk_method ftk_rlms = {start, predict, learn, lasting, confine, 1, 0};
