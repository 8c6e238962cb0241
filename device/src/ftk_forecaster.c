#include "ftk_forecaster.h"

#include "ftk_trial.h"
#include "ftk_trust.h"

/* The last value knows nothing of a plan, so a model with inputs may err this many times more before it
 * fails. */
#define DRIVEN_TOLERANCE 4

static const ftk_model *model_of(const ftk_forecaster *forecaster)
{
    return ftk_has_model(forecaster) ? forecaster->predictor->model : NULL;
}

static uint32_t inputs_of(const ftk_forecaster *forecaster)
{
    return FTK_WITH_INPUTS ? forecaster->inputs : 0;
}

FTK_SHARED void ftk_forecaster_init(ftk_forecaster *forecaster, ftk_predictor *predictor,
                                    const ftk_learner *learner, int32_t *memory)
{
    forecaster->predictor = predictor;
    forecaster->learner = forecaster->state.learner = learner;
    const ftk_model *model = model_of(forecaster);
    forecaster->inputs = ftk_has_model(forecaster) ? model->inputs : learner->inputs;
    uint8_t count = (uint8_t)(ftk_has_model(forecaster) ? model->channels : FTK_CHANNELS(learner));
    forecaster->channels = count;
    forecaster->row = memory;
    forecaster->outputs = (ftk_output *)(memory + FTK_SCRATCH_ROWS * count);
    for (uint32_t inputs = inputs_of(forecaster); inputs; inputs &= inputs - 1)
        count--;
    forecaster->output_count = count;
    memory = (int32_t *)(forecaster->outputs + count);
    if (FTK_TRIALS && ftk_has_model(forecaster)) {
        forecaster->trial = (ftk_trial *)memory;
        memory += ftk_trial_size(forecaster);
    }
    if (ftk_learns(forecaster)) {
        forecaster->state.inputs = forecaster->inputs;
        forecaster->state.corrects = (uint8_t)ftk_has_model(forecaster);
        ftk_learner_place(&forecaster->state, memory);
    }
    ftk_forecaster_reset(forecaster);
}

FTK_SHARED void ftk_forecaster_reset(ftk_forecaster *forecaster)
{
    const ftk_model *model = model_of(forecaster);
    const int32_t *calibration = ftk_has_model(forecaster) ? model->calibration : NULL;
    ftk_output *output = forecaster->outputs;
    uint32_t inputs = inputs_of(forecaster);
    forecaster->received = 0;
    forecaster->anomaly = forecaster->blame = forecaster->frozen = forecaster->furthest = 0;
    forecaster->status = FTK_WARMING;
    for (uint8_t c = 0; c < FTK_CHANNELS(forecaster); c++, inputs >>= 1) {
        if (inputs & 1)
            continue;
        ftk_fallback_reset(&output->fallback);
        ftk_detector_reset(&output->detector, calibration ? calibration + c * FTK_CALIBRATION_WORDS : NULL);
        ftk_intervals_reset(&output->intervals, model, c);
        output++;
    }
    if (ftk_has_model(forecaster)) {
        ftk_predictor_init(forecaster->predictor, model, forecaster->predictor->memory);
        if (FTK_TRIALS)
            ftk_trial_stop(forecaster);
    }
    if (ftk_learns(forecaster))
        ftk_learner_reset(&forecaster->state);
    ftk_forecaster_prepare(forecaster);
}

FTK_SHARED void ftk_forecaster_freeze(ftk_forecaster *forecaster, int frozen)
{
    forecaster->frozen = frozen != 0;
}

FTK_SHARED void ftk_forecaster_accept(ftk_forecaster *forecaster)
{
    for (int index = 0; index < FTK_OUTPUTS(forecaster); index++)
        ftk_detector_accept(&forecaster->outputs[index].detector);
    forecaster->status &= (ftk_status)~FTK_ANOMALY;
    forecaster->anomaly = 0;
}

FTK_SHARED int32_t ftk_forecaster_interval(const ftk_forecaster *forecaster, uint16_t step, uint8_t channel)
{
    const ftk_output *output = forecaster->outputs;
    uint32_t inputs = inputs_of(forecaster);
    if (channel >= FTK_CHANNELS(forecaster))
        return FTK_NO_SAMPLE;
    for (uint8_t c = 0; c < channel; c++, inputs >>= 1)
        output += !(inputs & 1);
    if (inputs & 1)
        return FTK_NO_SAMPLE;
    return ftk_intervals_width(&output->intervals, model_of(forecaster), channel, step);
}

/* How much the learner gains on its best channel, or FTK_NO_GAIN if it is trusted on none. */
FTK_INLINE uint8_t best_gain(const ftk_forecaster *forecaster)
{
    uint8_t best = FTK_NO_GAIN;
    if (!ftk_learns(forecaster) || !ftk_ready(&forecaster->state))
        return best;
    for (int c = 0; c < FTK_CHANNELS(forecaster); c++) {
        if (!ftk_helps(forecaster->state.channels + c))
            continue;
        uint8_t gain = FTK_TRIALS ? ftk_gain(&forecaster->state, c) : (uint8_t)FTK_SMALL_GAIN;
        best = gain > best ? gain : best;
    }
    return best;
}

FTK_SHARED void ftk_forecaster_prepare(ftk_forecaster *forecaster)
{
    forecaster->step = 0;
    if (!ftk_has_model(forecaster)) {
        forecaster->reach = FTK_EVERY_STEP;
        forecaster->plain = forecaster->testing = 0;
        return;
    }
    const ftk_output *output = forecaster->outputs, *end = output + FTK_OUTPUTS(forecaster);
    int falling_back = 0, gap = FTK_EVERY_STEP;
    for (; output != end; output++) {
        falling_back |= (int)(output->fallback.held | output->fallback.failed);
        gap = output->fallback.missing < gap ? (int)output->fallback.missing : gap;
    }
    uint8_t gain = forecaster->gain = best_gain(forecaster);
    forecaster->testing = gain >= FTK_LARGE_GAIN || falling_back;
    forecaster->plain = gain == FTK_NO_GAIN && !falling_back;
    if (FTK_TRIALS && !forecaster->testing && forecaster->trial->bands) {
        forecaster->trial->step = 0; /* the evidence is kept for as long as the learner may need it */
        if (!ftk_learns(forecaster) || forecaster->state.progress->asleep)
            ftk_trial_stop(forecaster);
    }
    int reach = gain != FTK_NO_GAIN;
    if (FTK_TRIALS && gain >= FTK_LARGE_GAIN && forecaster->trial->reach)
        reach = (int)forecaster->trial->reach;
    forecaster->reach = (uint16_t)(reach > gap ? reach - gap : 0); /* the first step after a gap is a later one */
}

/* An output's `forecast` for `step`, or its last value if that is the better. */
FTK_APART int32_t fall_back(const ftk_forecaster *forecaster, const ftk_output *output, uint16_t step,
                            int32_t forecast)
{
    const ftk_fallback *fallback = &output->fallback;
    unsigned since = step + (unsigned)fallback->missing;
    int falls_back = since <= (unsigned)fallback->held;
    if (FTK_TRIALS && forecaster->testing && since > 1) {
        const ftk_trial_score *score = ftk_trial_scores(forecaster->trial) + (output - forecaster->outputs);
        if (score->held && (!inputs_of(forecaster) || fallback->held))
            falls_back |= ftk_trial_holds(score, since);
        falls_back = falls_back && !ftk_trial_vetoes(score, since);
    }
    if (!falls_back && fallback->failed)
        falls_back = ftk_fallback_rejects(fallback, since, forecast);
    return falls_back && fallback->last != FTK_NO_SAMPLE ? fallback->last : forecast;
}

/* With no model, all that is known of the next row is its inputs. `values` has one for each input if it is
 * `packed`, and otherwise for each channel. Those that it lacks stay as they are in the `newest` row. */
static void place_inputs(const ftk_forecaster *forecaster, const int32_t *values, int packed,
                         const int32_t *newest, int32_t *row)
{
    uint32_t inputs = inputs_of(forecaster);
    for (int c = 0; c < FTK_CHANNELS(forecaster); c++, inputs >>= 1) {
        row[c] = 0;
        if (inputs & 1) {
            int32_t value = !values ? FTK_NO_SAMPLE : packed ? *values++ : values[c];
            row[c] = value == FTK_NO_SAMPLE ? newest[c] : value;
        }
    }
}

/* Put the learner's first step in `row`, where it is to be used. The learner is ready. */
static void use_learner(const ftk_forecaster *forecaster, int32_t *row)
{
    const ftk_learner_state *state = &forecaster->state;
    for (int c = 0; c < FTK_COUNT(state); c++)
        if (!ftk_corrects(state) || ftk_helps(state->channels + c))
            row[c] = state->forecast[c];
}

#if FTK_COMPACT
#define offer_steps(forecaster, first, rows) (void)0
#define score_steps(forecaster, sample) (void)0
#else

/* The intervals try each octave of steps at its end, and the last at the furthest step that has been forecast.
 * This is the one after `step`. */
static inline unsigned next_tried(unsigned step, unsigned furthest)
{
    return 2 * step < furthest ? 2 * step : furthest;
}

/* Let the intervals keep those of the steps from `first` to the newest, whose `rows` these are. A plan may never
 * be followed, so it is no test. */
FTK_INLINE void offer_steps(ftk_forecaster *forecaster, unsigned first, const int32_t *rows)
{
    unsigned newest = forecaster->step, furthest = forecaster->furthest, step = 1;
    ftk_output *outputs = forecaster->outputs;
    if (newest < 2 || inputs_of(forecaster))
        return;
    for (int k = 0; step < furthest; k++) {
        step = next_tried(step, furthest);
        if (outputs->intervals.octaves[k].wait || step < first || step > newest)
            continue;
        const int32_t *row = rows + (step - first) * forecaster->channels;
        for (int c = 0; c < forecaster->channels; c++)
            ftk_intervals_keep(&outputs[c].intervals, k, step, row[c]);
    }
    if (newest > furthest)
        forecaster->furthest = (uint8_t)(newest < UINT8_MAX ? newest : UINT8_MAX);
}

/* Score the kept steps that were for this sample. */
static void score_steps(const ftk_forecaster *forecaster, const int32_t *sample)
{
    unsigned furthest = forecaster->furthest, step = 1;
    ftk_output *outputs = forecaster->outputs;
    for (int k = 0; step < furthest; k++) {
        step = next_tried(step, furthest);
        if (ftk_intervals_due(&outputs->intervals, k))
            for (int c = 0; c < forecaster->output_count; c++)
                ftk_intervals_score(&outputs[c].intervals, k, step, sample[c]);
    }
}

#endif

/* Nine in ten of the model's errors on channel c were at most this in training. */
FTK_INLINE int32_t normal_error(const ftk_forecaster *forecaster, const int32_t *widths, int c)
{
    int32_t normal = FTK_WITH_MODEL && widths ? ftk_rom32(widths + c) : 0;
    if (inputs_of(forecaster))
        return normal < INT32_MAX / DRIVEN_TOLERANCE ? normal * DRIVEN_TOLERANCE : INT32_MAX;
    return normal;
}

/* Score each reading against its `expected` value by the model alone, and the `forecast` that had the learner's
 * help. `warming` tells of the window that those came from. The forecaster has this sample's status. */
FTK_APART void watch(ftk_forecaster *forecaster, const int32_t *sample, const int32_t *expected,
                     const int32_t *forecast, uint8_t warming)
{
    const ftk_model *model = model_of(forecaster);
    const ftk_learner_state *state = &forecaster->state;
    const int32_t *widths = ftk_has_model(forecaster) ? model->interval : NULL;
    uint16_t context = (uint16_t)(ftk_has_model(forecaster) ? model->context : (unsigned)FTK_DEPTH(state));
    ftk_output *output = forecaster->outputs;
    uint32_t inputs = inputs_of(forecaster);
    int anomaly = -1, channels = FTK_CHANNELS(forecaster);
    score_steps(forecaster, sample);
    for (int c = 0; c < channels; c++, inputs >>= 1) {
        if (inputs & 1)
            continue;
        int32_t reading = sample[c], corrected = forecast[c], uncorrected = expected[c];
        int32_t given = corrected, judged = uncorrected;
        if (!FTK_WITH_MODEL || !forecaster->plain) {
            given = fall_back(forecaster, output, 1, corrected);
            if (!ftk_has_model(forecaster)) {
                judged = given;
                uncorrected = corrected;
            }
        }
        if (warming) {
            given = judged = FTK_NO_SAMPLE;
            if (!(forecaster->status & FTK_SATURATED)) /* no window mends a signal out of range */
                corrected = uncorrected = FTK_NO_SAMPLE;
        }
        ftk_fallback_push(&output->fallback, reading, corrected, uncorrected, normal_error(forecaster, widths, c));
        ftk_intervals_push(&output->intervals, reading, given, context);
        int score = (int)ftk_detector_push(&output->detector, reading, judged, context);
        if (score > anomaly) {
            anomaly = score;
            forecaster->blame = (uint8_t)c;
        }
        output++;
    }
    forecaster->anomaly = (uint16_t)anomaly;
    if (anomaly >= FTK_ALARM_SCORE)
        forecaster->status |= FTK_ANOMALY;
}

static int is_unmeasured(const ftk_forecaster *forecaster, const int32_t *sample)
{
    uint32_t inputs = inputs_of(forecaster);
    for (int c = 0; c < FTK_CHANNELS(forecaster); c++, inputs >>= 1)
        if (!(inputs & 1) && sample[c] != FTK_NO_SAMPLE)
            return 0;
    return 1;
}

/* A push for a model that runs on its inputs alone. It gives the same bits sooner: with nothing to score,
 * any forecast will do, and nothing changes which steps are whose. */
static ftk_status run_free(ftk_forecaster *forecaster, const int32_t *sample)
{
    ftk_predictor *predictor = forecaster->predictor;
    uint8_t warming = predictor->seen < predictor->model->context;
    ftk_fill(forecaster->row, forecaster->row + FTK_CHANNELS(forecaster), 0);
    forecaster->status = ftk_predictor_push(predictor, sample);
    forecaster->step = 0;
    watch(forecaster, sample, forecaster->row, forecaster->row, warming);
    return forecaster->status;
}

FTK_SHARED ftk_status ftk_forecaster_push(ftk_forecaster *forecaster, const int32_t *sample)
{
    ftk_predictor *predictor = forecaster->predictor;
    ftk_learner_state *state = &forecaster->state;
    int32_t *expected = forecaster->row, *forecast = expected;
    ftk_learning learning = FTK_LEARN;
    ftk_status status = FTK_OK;
    if (forecaster->received)
        ftk_forecaster_reset(forecaster);
    uint8_t warming = forecaster->status & FTK_WARMING;

    if (!FTK_COMPACT && !ftk_learns(forecaster) && forecaster->plain && is_unmeasured(forecaster, sample))
        return run_free(forecaster, sample);
    if (ftk_has_model(forecaster))
        ftk_predictor_expect(predictor, sample, expected);
    else
        place_inputs(forecaster, sample, 0, state->window, expected);
    if (ftk_learns(forecaster) && !ftk_idle(state))
        ftk_learner_first(state, expected);
    if (ftk_has_model(forecaster)) {
        if (FTK_TRIALS && forecaster->testing && ftk_trial_advance(forecaster, sample))
            learning = FTK_TRACK;
        if (warming)
            learning = FTK_WAIT;
        warming = predictor->seen < predictor->model->context;
        status = ftk_predictor_push(predictor, sample);
    }
    if (ftk_learns(forecaster)) {
        if (forecaster->reach) {
            forecast += FTK_CHANNELS(forecaster);
            ftk_copy(forecast, expected, FTK_CHANNELS(forecaster));
            use_learner(forecaster, forecast);
        }
        status |= ftk_learner_push(state, sample, expected, forecaster->frozen ? FTK_FROZEN : learning);
    }
    forecaster->status = status;
    watch(forecaster, sample, expected, forecast, warming);
    ftk_forecaster_prepare(forecaster);
    return forecaster->status;
}

FTK_SHARED void ftk_forecaster_rewind(ftk_forecaster *forecaster)
{
    if (forecaster->received)
        ftk_forecaster_reset(forecaster);
    if (ftk_has_model(forecaster))
        ftk_predictor_rewind(forecaster->predictor);
    forecaster->step = 0;
}

/* After the corrected steps, the model's own forecast is made again, since going on from them has not been
 * tried. It does go on where they have won throughout, and where the inputs that it would need are gone. */
static int must_replay(const ftk_forecaster *forecaster)
{
    return forecaster->reach > 1 && forecaster->reach < FTK_LONGEST_TRIAL && !inputs_of(forecaster);
}

/* The first step is the learner's already, and a later one becomes so here. */
static void feed_back(ftk_forecaster *forecaster, int32_t *row)
{
    ftk_learner_state *state = &forecaster->state;
    if (forecaster->step == 1) {
        ftk_copy(state->ahead, row, FTK_COUNT(state));
        ftk_copy(state->ahead + FTK_COUNT(state), state->window, FTK_COUNT(state) * (FTK_DEPTH(state) - 1));
    } else {
        ftk_learner_correct(state, state->ahead, row);
    }
    if (FTK_TRIALS && ftk_has_model(forecaster))
        ftk_predictor_amend(forecaster->predictor, row);
}

/* Give the learner and then the last value their parts in `row`, which is the model's if there is one. */
static void revise(ftk_forecaster *forecaster, const int32_t *inputs, int32_t *row)
{
    ftk_learner_state *state = &forecaster->state;
    uint16_t step = forecaster->step;
    if (!ftk_has_model(forecaster))
        place_inputs(forecaster, inputs, 1, step == 1 ? state->window : state->ahead, row);
    if (FTK_WITH_LEARNER && step <= forecaster->reach) {
        if (step == 1) {
            ftk_learner_first(state, row);
            use_learner(forecaster, row);
        }
        if ((FTK_TRIALS || FTK_WITH_LEARNER_ALONE) && forecaster->reach > 1)
            feed_back(forecaster, row);
    } else if (FTK_TRIALS && FTK_WITH_LEARNER && step == forecaster->reach + 1 && must_replay(forecaster)) {
        ftk_predictor_rewind(forecaster->predictor);
        for (uint16_t again = step; again; again--)
            ftk_predictor_next(forecaster->predictor, row);
    }
    const ftk_output *output = forecaster->outputs;
    uint32_t mask = inputs_of(forecaster);
    for (int c = 0; c < FTK_CHANNELS(forecaster); c++, mask >>= 1)
        if (!(mask & 1))
            row[c] = fall_back(forecaster, output++, step, row[c]);
}

FTK_SHARED void ftk_forecaster_step(ftk_forecaster *forecaster, const int32_t *inputs, int32_t *row)
{
    if (forecaster->received)
        ftk_forecaster_reset(forecaster);
    if (forecaster->step < FTK_EVERY_STEP)
        forecaster->step++;
    if (ftk_has_model(forecaster))
        ftk_predictor_step(forecaster->predictor, inputs, row);
    if (!forecaster->plain)
        revise(forecaster, inputs, row);
    unsigned step = forecaster->step;
    if (!(step & (step - 1)) || step >= forecaster->furthest) /* no other is tried */
        offer_steps(forecaster, step, row);
}

FTK_SHARED void ftk_forecaster_next(ftk_forecaster *forecaster, int32_t *row)
{
    ftk_forecaster_step(forecaster, NULL, row);
}

FTK_SHARED ftk_status ftk_forecaster_plan(ftk_forecaster *forecaster, uint16_t horizon, const int32_t *inputs,
                                          int32_t *forecast)
{
    size_t channels = FTK_CHANNELS(forecaster);
    ftk_forecaster_rewind(forecaster);
    if (FTK_WITH_MODEL && forecaster->plain) { /* as below, but with no cost for each step */
        ftk_predictor_plan(forecaster->predictor, horizon, inputs, forecast);
        forecaster->step = horizon < FTK_EVERY_STEP ? horizon : FTK_EVERY_STEP;
        offer_steps(forecaster, 1, forecast);
    } else {
        for (; horizon; horizon--, forecast += channels) {
            ftk_forecaster_step(forecaster, inputs, forecast);
            if (inputs)
                inputs += channels - FTK_OUTPUTS(forecaster);
        }
    }
    return forecaster->status & FTK_WARMING;
}

FTK_SHARED ftk_status ftk_forecaster_forecast(ftk_forecaster *forecaster, uint16_t horizon, int32_t *forecast)
{
    return ftk_forecaster_plan(forecaster, horizon, NULL, forecast);
}
