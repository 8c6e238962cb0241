/* Relocating LMS (Saranli and Baykal): an RBF network whose weights, centres and widths all follow the
 * gradient of the squared error, and whose idle centres jump to the newest input. All products fit 31 bits. */
#include "ftk_centers.h"

/* Step sizes, as 2^-n. */
#define WEIGHT_STEP 2
#define BIAS_STEP 5
#define CENTER_STEP 2
#define WIDTH_STEP 3

/* The paper's mu and nu, out of FTK_CERTAIN. A centre may go after 256 misses in a row. */
#define MU 128
#define NU 512

#define WEIGHT_BITS 23 /* weights are Q20 */

/* The default shape is one channel and four lags, and loops that short would take a quarter of the time. So
 * unless the build is for size, the compiler makes a second copy of the hot code for that shape. */
#if (__GNUC__ >= 8 || __clang_major__ >= 12) && !defined(__OPTIMIZE_SIZE__) && !defined(__AVR__)
#define SPECIALISED static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 4")
#define USUAL_SHAPE(learner) ((learner)->channels == 1 && (learner)->lags == 4)
#else
#define SPECIALISED static
#define UNROLLED
#define USUAL_SHAPE(learner) 0
#endif

typedef struct {
    int32_t *counters, *positions, *sharpness;
    int32_t *weights; /* a row of channels for the bias, then one for each centre */
    int32_t *radii2;
    int centers, axes, channels;
} network;

static inline network unpack(const ftk_learner *learner, int32_t *state, int channels, int lags)
{
    network net;
    net.centers = learner->centers;
    net.channels = channels;
    net.axes = channels * lags;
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
    network net = unpack(learner, state, learner->channels, learner->lags);
    state = ftk_fill(state, net.positions, FTK_CERTAIN / 2 - 1);
    state = ftk_fill(state, net.sharpness, -FTK_BIT(FTK_POSITION_BITS));
    state = ftk_fill(state, net.weights, FTK_SHARPEST);
    ftk_fill(state, net.radii2, 0);
}

static void confine(const ftk_learner *learner, int32_t *state)
{
    network net = unpack(learner, state, learner->channels, learner->lags);
    state = ftk_confine(state, net.positions, 0, FTK_CERTAIN);
    state = ftk_confine(state, net.sharpness, -FTK_BIT(FTK_POSITION_BITS), FTK_BIT(FTK_POSITION_BITS) - 1);
    state = ftk_confine(state, net.weights, FTK_BLUNTEST, FTK_SHARPEST);
    ftk_confine(state, net.radii2, -FTK_BIT(WEIGHT_BITS), FTK_BIT(WEIGHT_BITS) - 1);
}

SPECIALISED int32_t squared_radius(const int32_t *inputs, const int32_t *position, int axes,
                                   int32_t sharpness)
{
    int32_t radius2 = 0;
    UNROLLED
    for (int k = 0; k < axes; k++) {
        int32_t knots = ftk_knots(ftk_offset(inputs[k], position[k]), sharpness);
        radius2 += knots * knots;
        if (axes > 31 && radius2 >= FTK_SUPPORT) /* any 31 terms fit */
            break;
    }
    return radius2;
}

SPECIALISED void predict_for(const ftk_learner *learner, const ftk_lesson *lesson, int channels, int lags)
{
    network net = unpack(learner, lesson->state, channels, lags);
    const int32_t *inputs = lesson->inputs, *position = net.positions, *sharpness = net.sharpness;
    const int32_t *weight = net.weights;
    int32_t *FTK_RESTRICT outputs = lesson->outputs, *FTK_RESTRICT radii2 = net.radii2;
    for (int c = 0; c < channels; c++)
        outputs[c] = *weight++; /* Q20, and under 2^23 a term */
    for (; sharpness != net.weights; position += net.axes, weight += channels) {
        int32_t radius2 = *radii2++ = squared_radius(inputs, position, net.axes, *sharpness++);
        if (radius2 < FTK_SUPPORT) {
            int32_t basis = ftk_basis(radius2);
            for (int c = 0; c < channels; c++)
                outputs[c] += (weight[c] >> 8) * basis >> 7;
        }
    }
    for (int c = 0; c < channels; c++)
        outputs[c] = ftk_saturate(outputs[c], 23) * 4;
}

/* Step a centre's position and width. `pull` is the Q15 error times its weight times the basis's slope. */
SPECIALISED void reshape(const int32_t *inputs, int32_t *FTK_RESTRICT position, int axes, int32_t *sharpness,
                         int32_t radius2, int32_t pull)
{
    int32_t sharp = *sharpness >> 10;
    /* Over the knot length, times the squared radius, it is the knot length's gradient... */
    pull = ftk_saturate(ftk_round(pull * sharp, 10), 13);
    int32_t swell = ftk_saturate((pull * (radius2 >> 12) >> 12) * sharp >> 10, 15);
    *sharpness = ftk_within(*sharpness - (swell * sharp >> (5 + WIDTH_STEP)), FTK_BLUNTEST, FTK_SHARPEST);
    /* ...and over the knot length again, times an offset, it is a coordinate's. */
    pull = ftk_saturate(pull * sharp >> 10, 15);
    UNROLLED
    for (int k = 0; k < axes; k++) {
        int32_t step = ftk_round(pull * ftk_offset(inputs[k], position[k]), 7 + CENTER_STEP);
        position[k] = ftk_saturate(position[k] + step, FTK_POSITION_BITS);
    }
}

SPECIALISED void descend(const ftk_learner *learner, const ftk_lesson *lesson, int channels, int lags)
{
    network net = unpack(learner, lesson->state, channels, lags);
    const int32_t *inputs = lesson->inputs, *radii2 = net.radii2;
    int32_t *FTK_RESTRICT errors = lesson->outputs, *position = net.positions, *sharpness = net.sharpness;
    int32_t *weight = net.weights;
    for (int c = 0; c < channels; c++, weight++) {
        errors[c] = ftk_saturate(ftk_round(errors[c], 8), 15); /* Q14 */
        *weight = ftk_saturate(*weight + errors[c] * FTK_BIT(6 - BIAS_STEP), WEIGHT_BITS);
    }
    for (; sharpness != net.weights; sharpness++, position += net.axes, weight += channels) {
        int32_t radius2 = *radii2++, pull = 0;
        if (radius2 < FTK_SUPPORT) {
            int32_t basis = ftk_basis(radius2), slope = ftk_slope(radius2);
            for (int c = 0; c < channels; c++) {
                int32_t step = ftk_round(errors[c] * basis, 9 + WEIGHT_STEP);
                pull += errors[c] * (weight[c] >> 10) >> 9;
                weight[c] = ftk_saturate(weight[c] + step, WEIGHT_BITS);
            }
            reshape(inputs, position, net.axes, sharpness, radius2, ftk_saturate(pull, 13) * slope >> 9);
        }
    }
}

static void predict(const ftk_learner *learner, const ftk_lesson *lesson)
{
    if (USUAL_SHAPE(learner))
        predict_for(learner, lesson, 1, 4);
    else
        predict_for(learner, lesson, learner->channels, learner->lags);
}

static void learn(const ftk_learner *learner, const ftk_lesson *lesson)
{
    network net = unpack(learner, lesson->state, learner->channels, learner->lags);
    if (USUAL_SHAPE(learner))
        descend(learner, lesson, 1, 4);
    else
        descend(learner, lesson, learner->channels, learner->lags);
    int chosen = ftk_choose_idle(net.counters, net.radii2, net.centers, MU, NU, 256);
    if (chosen >= 0) {
        int32_t *weight = net.weights + (1 + chosen) * net.channels;
        net.sharpness[chosen] = ftk_relocate(net.positions, net.centers, net.axes, chosen, lesson->inputs);
        ftk_fill(weight, weight + net.channels, 0);
    }
}

FTK_SHARED_TABLE const ftk_method ftk_rlms = {start, predict, learn, lasting, confine, 1, 0};
