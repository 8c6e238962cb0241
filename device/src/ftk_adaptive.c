/* The default learner: a bias, a linear path and an RBF network, whose weights recursive least squares finds
 * together. Each centre has a width for each axis. Centres and widths follow the gradient of the error,
 * measured against its usual size so that one step suits every signal. Idle centres relocate as in RLMS. */
#include "ftk_centers.h"
#include "ftk_rls.h"

/* A new centre's step sizes, as 2^-n. They fall as 1 / (1 + age / 2^SETTLING), to SLOWEST. */
#define CENTER_STEP 6
#define WIDTH_STEP 4
#define SETTLING 9
#define FASTEST FTK_BIT(20)
#define SLOWEST FTK_BIT(16)
#define LEAST_GRADIENT 8 /* a weaker one is not worth the time that a step takes */

/* As in RLMS, but slower: a centre that serves a rare event may wait 1,024 samples for it. */
#define MU 32
#define NU 256

typedef struct {
    int32_t *counters, *positions, *inverse_width, *rates, *radii2;
    ftk_rls rls; /* its features are the bias, the inputs and the bases */
    int centers, axes;
} network;

#define CENTERS(net) FTK_SIZE((net)->centers, FTK_ONLY_CENTERS)
#define AXES(net) FTK_SIZE((net)->axes, FTK_AXES(FTK_ONLY_CHANNELS * FTK_ONLY_LAGS))

static network unpack(const ftk_learner *learner, int32_t *state)
{
    network net;
    int inputs = FTK_CHANNELS(learner) * FTK_LAGS(learner);
    net.centers = FTK_CENTERS(learner);
    net.axes = FTK_AXES(inputs);
    net.counters = state;
    net.positions = net.counters + 1 + net.centers;
    net.inverse_width = net.positions + net.centers * net.axes;
    net.rates = net.inverse_width + net.centers * net.axes;
    ftk_rls_view(&net.rls, net.rates + net.centers, 1 + inputs + net.centers, 1 + inputs, FTK_CHANNELS(learner));
    net.radii2 = net.rls.gaps + FTK_CHANNELS(learner);
    return net;
}

static size_t lasting(const ftk_learner *learner)
{
    size_t inputs = (size_t)FTK_CHANNELS(learner) * FTK_LAGS(learner), centers = FTK_CENTERS(learner);
    return 1 + centers * (2 * FTK_AXES(inputs) + 2) +
           ftk_rls_lasting(1 + inputs + centers, 1 + inputs, FTK_CHANNELS(learner));
}

static void start_centers(const network *net)
{
    ftk_fill(net->counters, net->positions, FTK_CERTAIN / 2 - 1);
    ftk_fill(net->positions, net->inverse_width, -FTK_BIT(FTK_POSITION_BITS));
    ftk_fill(net->inverse_width, net->rates, FTK_MAX_INVERSE_WIDTH);
    ftk_fill(net->rates, net->rls.weights, FASTEST);
}

static void start(const ftk_learner *learner, int32_t *state)
{
    network net = unpack(learner, state);
    start_centers(&net);
    ftk_rls_start(&net.rls);
}

static void confine(const ftk_learner *learner, int32_t *state)
{
    network net = unpack(learner, state);
    state = ftk_confine(state, net.positions, 0, FTK_CERTAIN);
    state = ftk_confine(state, net.inverse_width, -FTK_BIT(FTK_POSITION_BITS), FTK_BIT(FTK_POSITION_BITS) - 1);
    state = ftk_confine(state, net.rates, FTK_MIN_INVERSE_WIDTH, FTK_MAX_INVERSE_WIDTH);
    ftk_confine(state, net.rls.weights, SLOWEST, FASTEST);
    ftk_rls_confine(&net.rls);
}

/* It stops soon after it has left the support. */
FTK_INLINE int32_t squared_radius(const int32_t *input, int axes, const int32_t *position,
                                  const int32_t *inverse_width)
{
    int32_t radius2 = 0;
    FTK_UNROLL(8)
    for (int k = 0; k < FTK_MOST_AXES; k++) {
        int offset = ftk_offset(input[k], position[k]);
        radius2 = ftk_farther(radius2, ftk_knots(offset, ftk_coarse_inverse(inverse_width[k])));
        if (k + 1 == axes || ((!FTK_FOR_SPEED || k % 2) && radius2 >= FTK_SUPPORT))
            break;
    }
    return radius2;
}

/* The bias and the inputs. Returns their end. */
static inline int32_t *write_linear_features(const network *net, const int32_t *inputs)
{
    int32_t *feature = net->rls.features;
    *feature++ = FTK_BIT(22);
    for (int k = 0; k < FTK_LINEAR(&net->rls) - 1; k++)
        *feature++ = ftk_shift(inputs[k], 6);
    return feature;
}

/* Write each centre's squared radius, and its basis to the features. */
FTK_INLINE void write_bases(const network *net, const int32_t *inputs, int axes, int32_t *feature)
{
    const int32_t *position = net->positions, *inverse_width = net->inverse_width, *end = net->rls.steps;
    int32_t *radii2 = net->radii2;
    do {
        int32_t radius2 = *radii2++ = squared_radius(inputs, axes, position, inverse_width);
        *feature++ = radius2 < FTK_SUPPORT ? (int32_t)ftk_basis(radius2) * 128 : 0;
        position += axes;
        inverse_width += axes;
    } while (feature != end);
}

static void predict(const ftk_learner *learner, const ftk_step_buffers *buffers)
{
    network net = unpack(learner, buffers->state);
    int32_t *bases = write_linear_features(&net, buffers->inputs);
    if (FTK_FOR_SPEED && AXES(&net) == FTK_MOST_AXES) /* the usual number, as a constant */
        write_bases(&net, buffers->inputs, FTK_MOST_AXES, bases);
    else
        write_bases(&net, buffers->inputs, AXES(&net), bases);
    ftk_rls_predict(&net.rls, buffers->outputs);
}

static void rescale(const ftk_learner *learner, const ftk_step_buffers *buffers)
{
    network net = unpack(learner, buffers->state);
    start_centers(&net);
    write_linear_features(&net, buffers->inputs);
    ftk_rls_rescale(&net.rls, buffers->normalised, buffers->outputs);
}

static void reset_covariance(const ftk_learner *learner, int32_t *state)
{
    network net = unpack(learner, state);
    ftk_rls_reset_covariance(&net.rls);
}

/* Step a centre's coordinates and widths. `gradient` is Q10, under 24. */
FTK_APART void reshape(const int32_t *input, const int32_t *end, int32_t *position, int32_t *inverse_width,
                       int gradient)
{
    do {
        int32_t before = *inverse_width;
        int offset = ftk_offset(*input++, *position), inverse = ftk_coarse_inverse(before);
        int32_t moved = *position + ftk_round((int32_t)gradient * offset, 2 + CENTER_STEP);
        *position++ = ftk_saturate(moved, FTK_POSITION_BITS);
        int knots = (int)ftk_knots(offset, inverse), square = (int)ftk_shift((int32_t)knots * knots, 12);
        int widening = (int)ftk_round((int32_t)gradient * square, 8 + WIDTH_STEP); /* Q14, under 1 */
        *inverse_width++ = ftk_inverse_width_within(before - ftk_shift((int32_t)widening * inverse, 4));
        FTK_OPAQUE(input);
        FTK_OPAQUE(position);
        FTK_OPAQUE(inverse_width);
    } while (input != end);
}

/* Only a weight's sign counts: overlapping bases take large weights that cancel, so size says little. */
static void move(const network *net, int center, const ftk_step_buffers *buffers)
{
    const int32_t *weight = net->rls.weights + FTK_LINEAR(&net->rls) + center, *inputs = buffers->inputs;
    int32_t rate = net->rates[center], gradient = 0;
    int stride = FTK_FEATURES(&net->rls) + FTK_LINEAR(&net->rls);
    int coarse = (int)(rate >> 8), at = center * AXES(net), c = 0;
    do
        gradient += weight[c * stride] < 0 ? -buffers->normalised[c] : buffers->normalised[c];
    while (++c < FTK_RLS_OUTPUTS(&net->rls));
    if (!gradient) /* nothing to learn, so the centre stays as ready to move as it was */
        return;
    rate -= ftk_shift((int32_t)coarse * coarse, 4 + SETTLING);
    net->rates[center] = rate < SLOWEST ? SLOWEST : rate;
    gradient = ftk_round(ftk_saturate(gradient, 7) * ftk_slope(net->radii2[center]) * coarse, 15);
    if (gradient <= -LEAST_GRADIENT || gradient >= LEAST_GRADIENT)
        reshape(inputs, inputs + AXES(net), net->positions + at, net->inverse_width + at, (int)gradient);
}

static void relocate(const network *net, int chosen, const int32_t *inputs)
{
    int32_t *inverse_width = net->inverse_width + chosen * AXES(net);
    int32_t inverse = ftk_relocate(net->positions, CENTERS(net), AXES(net), chosen, inputs);
    /* How many lags matter is unknown, so centres differ in how many of the newest they start narrow on. */
    for (int k = 0; k < AXES(net); k++)
        inverse_width[k] = k < 3 + (chosen & 7) ? inverse : ftk_shift(inverse, 2);
    net->rates[chosen] = FASTEST;
    ftk_rls_forget(&net->rls, FTK_LINEAR(&net->rls) + chosen);
}

static void learn(const ftk_learner *learner, const ftk_step_buffers *buffers)
{
    network net = unpack(learner, buffers->state);
    int32_t nearest2 = FTK_BIT(25);
    for (int i = 0; i < CENTERS(&net); i++) {
        if (net.radii2[i] < FTK_SUPPORT) {
            ftk_lower(&nearest2, net.radii2[i]);
            move(&net, i, buffers);
        }
    }
    ftk_rls_learn(&net.rls, buffers->outputs);
    /* An idle centre would rather go where the others are far away. */
    int chosen = ftk_choose_idle(net.counters, net.radii2, CENTERS(&net), MU, NU, (int)ftk_shift(nearest2, 17));
    if (chosen >= 0)
        relocate(&net, chosen, buffers->inputs);
}

FTK_SHARED_TABLE const ftk_method ftk_adaptive = {
    start, predict, learn, rescale, reset_covariance, lasting, confine, 2, 1};
