/* Runs a network with state over a record, and differentiates its errors by its weights.
 *
 * This is training's inner loop, for the host. simulation.py fills in the structures.
 *
 * The values of a pass are, in order: the constant 1, the inputs, the state, the errors, and one for each
 * node. The last nodes are the next state, whose first values are the forecasts. The derivatives of the state
 * by the weights, its sensitivities, are carried forward from pass to pass.
 */
#include <math.h>
#include <stdint.h>
#include <string.h>

enum { SUM, TANH, PRODUCT };
enum { BLOCK = 16 }; /* weights whose sensitivities are updated together, in registers */

typedef struct {
    int64_t kind;
    int64_t first, last; /* the range of a sum's weights, or the two values that a product multiplies */
} node;

typedef struct {
    int64_t inputs, order, targets, node_count;
    int64_t width; /* of a row of derivatives, in whole blocks */
    const node *nodes;
    const int64_t *sources; /* the value that each weight multiplies */
    const int64_t *columns; /* where each weight's derivative goes; the fixed ones share a spare column */
    const double *weights;
    const double *low, *high; /* the state is clipped to these */
} network;

typedef struct {
    int64_t start;  /* the row at which the filter starts afresh, or -1 to go on from the last run's origin */
    int64_t scored; /* the first row whose one-step error counts */
    int64_t origin; /* the last row that is measured */
    int64_t stop;   /* the last row that is forecast from there */
} run;

typedef struct {
    double *state;       /* [order], then the errors [targets], then 1 for each target that was measured */
    double *sensitivity; /* [order][width], or NULL if no derivatives are wanted */
    double *spare;       /* as large as that */
} filter;

static double activate(double x) {
    return 1 - 2 / (exp(2 * x) + 1); /* tanh, by the quicker call */
}

static void evaluate(const network *n, double *values) {
    double *out = values + 1 + n->inputs + n->order + n->targets;
    for (int64_t k = 0; k < n->node_count; k++) {
        const node *at = &n->nodes[k];
        if (at->kind == PRODUCT) {
            out[k] = values[at->first] * values[at->last];
            continue;
        }
        double sum = 0;
        for (int64_t w = at->first; w < at->last; w++) sum += n->weights[w] * values[n->sources[w]];
        out[k] = at->kind == TANH ? activate(sum) : sum;
    }
}

/* Backpropagation: the derivatives of one node by the weights, and by all values before it. */
static void differentiate(const network *n, const double *restrict values, int64_t output,
                          double *restrict by_weight, double *restrict by_value) {
    int64_t base = 1 + n->inputs + n->order + n->targets;
    by_value[base + output] = 1;
    for (int64_t k = output; k >= 0; k--) {
        const node *at = &n->nodes[k];
        double slope = by_value[base + k];
        if (slope == 0) continue;
        if (at->kind == PRODUCT) {
            by_value[at->first] += slope * values[at->last];
            by_value[at->last] += slope * values[at->first];
            continue;
        }
        if (at->kind == TANH) slope *= 1 - values[base + k] * values[base + k];
        for (int64_t w = at->first; w < at->last; w++) {
            by_weight[n->columns[w]] += slope * values[n->sources[w]];
            by_value[n->sources[w]] += slope * n->weights[w];
        }
    }
}

/* row += slopes @ rows */
static void accumulate(const network *n, const double *slopes, const double *restrict rows,
                       double *restrict row) {
    for (int64_t w = 0; w < n->width; w += BLOCK) {
        double sums[BLOCK];
        for (int i = 0; i < BLOCK; i++) sums[i] = row[w + i];
        for (int64_t j = 0; j < n->order; j++)
            for (int i = 0; i < BLOCK; i++) sums[i] += slopes[j] * rows[j * n->width + w + i];
        for (int i = 0; i < BLOCK; i++) row[w + i] = sums[i];
    }
}

/* One pass, which leaves the next state uncorrected. */
static void advance(const network *n, filter *f, const double *inputs, double *values) {
    int64_t first_state = 1 + n->inputs, base = first_state + n->order + n->targets;
    int64_t count = base + n->node_count, first_output = n->node_count - n->order;
    const double *measured = f->state + n->order + n->targets;
    values[0] = 1;
    for (int64_t i = 0; i < n->inputs; i++) values[1 + i] = inputs[i];
    for (int64_t i = 0; i < n->order + n->targets; i++) values[first_state + i] = f->state[i];
    evaluate(n, values);

    if (f->sensitivity) memset(f->spare, 0, sizeof(double) * (size_t)(n->order * n->width));
    for (int64_t i = 0; i < n->order; i++) {
        double next = values[base + first_output + i];
        int inside = next > n->low[i] && next < n->high[i];
        f->state[i] = inside ? next : next > 0 ? n->high[i] : n->low[i];
        if (!inside || !f->sensitivity) continue;
        double by_value[count], *by_state = by_value + first_state, *row = f->spare + i * n->width;
        memset(by_value, 0, sizeof by_value);
        differentiate(n, values, first_output + i, row, by_value);
        /* An error is the measurement less the forecast, so it moves against the forecast. */
        for (int64_t j = 0; j < n->targets; j++) by_state[j] -= measured[j] * by_state[n->order + j];
        accumulate(n, by_state, f->sensitivity, row);
    }
    if (f->sensitivity) {
        double *old = f->sensitivity;
        f->sensitivity = f->spare;
        f->spare = old;
    }
    memset(f->state + n->order, 0, sizeof(double) * (size_t)(2 * n->targets));
}

static void correct(const network *n, filter *f, const double *measured) {
    for (int64_t j = 0; j < n->targets; j++) {
        if (isnan(measured[j])) continue;
        f->state[n->order + j] = measured[j] - f->state[j];
        f->state[n->order + n->targets + j] = 1;
    }
}

typedef struct {
    const double *emphasis; /* [scored rows][targets]: what each error is multiplied by */
    double *errors;         /* [scored rows][targets] */
    double *jacobian;       /* [scored rows][targets][width], or NULL */
    double *trace;          /* [scored rows][values of a pass], or NULL */
} results;

static void score(const network *n, const filter *f, const double *measured, const double *values,
                  results *r) {
    for (int64_t j = 0; j < n->targets; j++) {
        double emphasis = *r->emphasis++;
        *r->errors++ = isnan(measured[j]) ? 0 : emphasis * (f->state[j] - measured[j]);
        if (!r->jacobian) continue;
        for (int64_t w = 0; w < n->width; w++) r->jacobian[w] = emphasis * f->sensitivity[j * n->width + w];
        r->jacobian += n->width;
    }
    if (r->trace) {
        int64_t count = 1 + n->inputs + n->order + n->targets + n->node_count;
        memcpy(r->trace, values, sizeof(double) * (size_t)count);
        r->trace += count;
    }
}

/* `scratch` holds 4 * order * width values. */
void simulate(const network *n, const double *inputs, const double *measured, const run *runs,
              int64_t run_count, results *r, double *scratch) {
    int64_t size = n->order * n->width, row = 0;
    double values[1 + n->inputs + n->order + n->targets + n->node_count];
    double states[2][n->order + 2 * n->targets];
    filter live = {states[0], r->jacobian ? scratch : NULL, scratch + size};
    filter ahead = {states[1], r->jacobian ? scratch + 2 * size : NULL, scratch + 3 * size};

    for (const run *at = runs; at < runs + run_count; at++) {
        if (at->start >= 0) {
            row = at->start;
            memset(live.state, 0, sizeof states[0]);
            memcpy(live.state, measured + row * n->targets, sizeof(double) * (size_t)n->targets);
            if (live.sensitivity) memset(live.sensitivity, 0, sizeof(double) * (size_t)size);
        }
        while (row < at->origin) {
            row++;
            advance(n, &live, inputs + row * n->inputs, values);
            if (row >= at->scored) score(n, &live, measured + row * n->targets, values, r);
            correct(n, &live, measured + row * n->targets);
        }
        if (at->stop == row) continue;
        memcpy(ahead.state, live.state, sizeof states[0]);
        if (live.sensitivity) memcpy(ahead.sensitivity, live.sensitivity, sizeof(double) * (size_t)size);
        for (int64_t later = row + 1; later <= at->stop; later++) {
            advance(n, &ahead, inputs + later * n->inputs, values);
            score(n, &ahead, measured + later * n->targets, values, r);
        }
    }
}
