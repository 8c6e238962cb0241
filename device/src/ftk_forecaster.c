#include "ftk_forecaster.h"

#include "ftk_trial.h"
#include "ftk_trust.h"

#define EVERY_STEP 0x7FFFu /* steps are counted no further */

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
    uint8_t count = forecaster->channels = ftk_has_model(forecaster) ? model->channels : learner->channels;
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
    forecaster->anomaly = forecaster->blame = forecaster->frozen = 0;
    forecaster->status = FTK_WARMING;
    for (uint8_t c = 0; c < forecaster->channels; c++, inputs >>= 1) {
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
    for (int index = 0; index < forecaster->output_count; index++)
        ftk_detector_accept(&forecaster->outputs[index].detector);
    forecaster->status &= (ftk_status)~FTK_ANOMALY;
    forecaster->anomaly = 0;
}

FTK_SHARED int32_t ftk_forecaster_interval(const ftk_forecaster *forecaster, uint16_t step, uint8_t channel)
{
    const ftk_output *output = forecaster->outputs;
    uint32_t inputs = inputs_of(forecaster);
    if (channel >= forecaster->channels)
        return FTK_NO_SAMPLE;
    for (uint8_t c = 0; c < channel; c++, inputs >>= 1)
        output += !(inputs & 1);
    if (inputs & 1)
        return FTK_NO_SAMPLE;
    return ftk_intervals_width(&output->intervals, model_of(forecaster), channel, step);
}

FTK_SHARED void ftk_forecaster_prepare(ftk_forecaster *forecaster)
{
    unsigned gap = EVERY_STEP;
    uint8_t correcting = 0, gain = FTK_SMALL_GAIN, falling_back = 0;
    forecaster->step = 0;
    if (!ftk_has_model(forecaster)) {
        forecaster->reach = EVERY_STEP;
        forecaster->plain = forecaster->testing = 0;
        return;
    }
    for (int index = 0; index < forecaster->output_count; index++) {
        const ftk_fallback *fallback = &forecaster->outputs[index].fallback;
        if (fallback->held | fallback->failed)
            falling_back = 1;
        gap = (unsigned)fallback->missing < gap ? (unsigned)fallback->missing : gap;
    }
    if (ftk_learns(forecaster) && !forecaster->state.progress->asleep) {
        for (int c = 0; c < forecaster->channels; c++) {
            if (ftk_trusted(&forecaster->state, c)) {
                correcting = 1;
                if (FTK_TRIALS && ftk_gain(&forecaster->state, c) > gain)
                    gain = ftk_gain(&forecaster->state, c);
            }
        }
    }
    forecaster->gain = gain;
    forecaster->testing = gain != FTK_SMALL_GAIN || falling_back;
    forecaster->plain = !correcting && !falling_back;
    if (FTK_TRIALS && !forecaster->testing && forecaster->trial->bands) {
        forecaster->trial->step = 0; /* the evidence is kept for as long as the learner may need it */
        if (!ftk_learns(forecaster) || forecaster->state.progress->asleep)
            ftk_trial_stop(forecaster);
    }
    /* The first step after a gap is really a later one. */
    unsigned reach = 1;
    if (gain != FTK_SMALL_GAIN && forecaster->trial->reach)
        reach = (unsigned)forecaster->trial->reach;
    forecaster->reach = (uint16_t)(correcting && reach > gap ? reach - gap : 0);
}

/* An output's `forecast` for `step`, or its last value if that is the better. */
static int32_t fall_back(const ftk_forecaster *forecaster, int index, uint16_t step, int32_t forecast)
{
    const ftk_fallback *fallback = &forecaster->outputs[index].fallback;
    unsigned since = step + (unsigned)fallback->missing;
    int falls_back = since <= (unsigned)fallback->held;
    if (FTK_TRIALS && forecaster->testing && since > 1) {
        const ftk_trial_score *score = ftk_trial_scores(forecaster->trial) + index;
        if (!inputs_of(forecaster) || fallback->held)
            falls_back |= ftk_trial_holds(score, since);
        falls_back &= !ftk_trial_vetoes(score, since);
    }
    falls_back |= ftk_fallback_rejects(fallback, since, forecast);
    return falls_back && fallback->last != FTK_NO_SAMPLE ? fallback->last : forecast;
}

/* With no model, all that is known of the next row is its inputs. `values` has one for each input if it is
 * `packed`, and otherwise for each channel. Those that it lacks stay as they are in the `newest` row. */
static void place_inputs(const ftk_forecaster *forecaster, const int32_t *values, int packed,
                         const int32_t *newest, int32_t *row)
{
    uint32_t inputs = inputs_of(forecaster);
    for (int c = 0; c < forecaster->channels; c++, inputs >>= 1) {
        row[c] = 0;
        if (inputs & 1) {
            int32_t value = !values ? FTK_NO_SAMPLE : packed ? *values++ : values[c];
            row[c] = value == FTK_NO_SAMPLE ? newest[c] : value;
        }
    }
}

/* Put the learner's first step in `row`, where it is to be used. */
static void use_learner(const ftk_forecaster *forecaster, int32_t *row)
{
    for (int c = 0; c < forecaster->channels; c++)
        if (ftk_trusted(&forecaster->state, c))
            row[c] = forecaster->state.forecast[c];
}

/* Score each reading against its `expected` value by the model alone, and the `forecast` that had the
 * learner's help. `status` is that of the sample, and `warming` tells of the window that those came from. */
FTK_INLINE ftk_status watch(ftk_forecaster *forecaster, const int32_t *sample, const int32_t *expected,
                        const int32_t *forecast, int warming, ftk_status status)
{
    const ftk_model *model = model_of(forecaster);
    uint16_t context = ftk_has_model(forecaster) ? model->context : (uint16_t)forecaster->state.depth;
    uint16_t anomaly = 0;
    int excused = warming && !(status & FTK_SATURATED); /* no window mends a signal out of range */
    uint32_t inputs = inputs_of(forecaster);
    int index = 0;
    for (uint8_t c = 0; c < forecaster->channels; c++, inputs >>= 1) {
        if (inputs & 1)
            continue;
        ftk_output *output = forecaster->outputs + index;
        int32_t given = forecaster->plain ? forecast[c] : fall_back(forecaster, index, 1, forecast[c]);
        int32_t judged = ftk_has_model(forecaster) ? expected[c] : given;
        int32_t normal = ftk_has_model(forecaster) && model->interval ? ftk_rom32(model->interval + c) : 0;
        if (inputs_of(forecaster))
            normal = normal < INT32_MAX / DRIVEN_TOLERANCE ? normal * DRIVEN_TOLERANCE : INT32_MAX;
        if (warming)
            given = judged = FTK_NO_SAMPLE;
        uint16_t score = ftk_detector_push(&output->detector, sample[c], judged, context);
        if (!index++ || score > anomaly) {
            anomaly = score;
            forecaster->blame = c;
        }
        ftk_intervals_push(&output->intervals, sample[c], given, context);
        int32_t corrected = excused ? FTK_NO_SAMPLE : forecast[c];
        int32_t uncorrected = excused || !ftk_has_model(forecaster) ? corrected : expected[c];
        ftk_fallback_push(&output->fallback, sample[c], corrected, uncorrected, normal);
    }
    forecaster->anomaly = anomaly;
    return anomaly >= FTK_ALARM_SCORE ? status | FTK_ANOMALY : status;
}

static int is_unmeasured(const ftk_forecaster *forecaster, const int32_t *sample)
{
    uint32_t inputs = inputs_of(forecaster);
    for (int c = 0; c < forecaster->channels; c++, inputs >>= 1)
        if (!(inputs & 1) && sample[c] != FTK_NO_SAMPLE)
            return 0;
    return 1;
}

/* A push for a model that runs on its inputs alone. It gives the same bits sooner: with nothing to score,
 * no forecast is needed, and nothing changes which steps are whose. */
static ftk_status run_free(ftk_forecaster *forecaster, const int32_t *sample)
{
    ftk_predictor *predictor = forecaster->predictor;
    uint16_t context = predictor->model->context, anomaly = 0;
    int32_t forecast = predictor->seen < context ? FTK_NO_SAMPLE : 0;
    ftk_status status = ftk_predictor_push(predictor, sample);
    ftk_output *output = forecaster->outputs;
    uint32_t inputs = inputs_of(forecaster);
    for (uint8_t c = 0; c < forecaster->channels; c++, inputs >>= 1) {
        if (inputs & 1)
            continue;
        uint16_t score = ftk_detector_push(&output->detector, FTK_NO_SAMPLE, forecast, context);
        if (output == forecaster->outputs || score > anomaly) {
            anomaly = score;
            forecaster->blame = c;
        }
        ftk_intervals_push(&output->intervals, FTK_NO_SAMPLE, forecast, context);
        ftk_fallback_push(&output->fallback, FTK_NO_SAMPLE, forecast, forecast, 0);
        output++;
    }
    forecaster->step = 0;
    forecaster->anomaly = anomaly;
    return forecaster->status = anomaly >= FTK_ALARM_SCORE ? status | FTK_ANOMALY : status;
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
    int warming = forecaster->status & FTK_WARMING;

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
            forecast += forecaster->channels;
            ftk_copy(forecast, expected, forecaster->channels);
            use_learner(forecaster, forecast);
        }
        status |= ftk_learner_push(state, sample, expected, forecaster->frozen ? FTK_FROZEN : learning);
    }
    forecaster->status = watch(forecaster, sample, expected, forecast, warming, status);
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
        ftk_copy(state->ahead, row, state->count);
        ftk_copy(state->ahead + state->count, state->window, state->count * (state->depth - 1));
    } else {
        ftk_learner_correct(state, state->ahead, row);
    }
    if (FTK_TRIALS && ftk_has_model(forecaster))
        ftk_predictor_amend(forecaster->predictor, row);
}

/* Give the learner and then the last value their parts in `row`, which is the model's if there is one. */
FTK_APART void revise(ftk_forecaster *forecaster, const int32_t *inputs, int32_t *row)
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
    uint32_t mask = inputs_of(forecaster);
    for (int index = 0; index < forecaster->output_count; row++, mask >>= 1) {
        if (mask & 1)
            continue;
        *row = fall_back(forecaster, index++, step, *row);
    }
}

/* Let the intervals score a later step when its sample comes. A plan may never be followed, so it is no
 * test. */
static void note(const ftk_forecaster *forecaster, uint16_t step, const int32_t *row)
{
    if (!inputs_of(forecaster))
        for (int c = 0; c < forecaster->channels; c++)
            ftk_intervals_note(&forecaster->outputs[c].intervals, step, row[c]);
}

FTK_SHARED void ftk_forecaster_step(ftk_forecaster *forecaster, const int32_t *inputs, int32_t *row)
{
    if (forecaster->received)
        ftk_forecaster_reset(forecaster);
    uint16_t before = forecaster->step;
    if (before < EVERY_STEP)
        forecaster->step++;
    if (ftk_has_model(forecaster))
        ftk_predictor_step(forecaster->predictor, inputs, row);
    if (!forecaster->plain)
        revise(forecaster, inputs, row);
    if (before && !(before & forecaster->step)) /* a power of two */
        note(forecaster, forecaster->step, row);
}

FTK_SHARED void ftk_forecaster_next(ftk_forecaster *forecaster, int32_t *row)
{
    ftk_forecaster_step(forecaster, NULL, row);
}

FTK_SHARED ftk_status ftk_forecaster_plan(ftk_forecaster *forecaster, uint16_t horizon, const int32_t *inputs,
                                          int32_t *forecast)
{
    size_t channels = forecaster->channels;
    ftk_forecaster_rewind(forecaster);
    if (FTK_WITH_MODEL && forecaster->plain) { /* as below, but with no cost for each step */
        ftk_predictor_plan(forecaster->predictor, horizon, inputs, forecast);
        forecaster->step = horizon < EVERY_STEP ? horizon : EVERY_STEP;
        for (uint16_t step = 2; step <= forecaster->step; step = (uint16_t)(2 * step))
            note(forecaster, step, forecast + (step - 1u) * channels);
    } else {
        for (; horizon; horizon--, forecast += channels) {
            ftk_forecaster_step(forecaster, inputs, forecast);
            if (inputs)
                inputs += channels - forecaster->output_count;
        }
    }
    return forecaster->status & FTK_WARMING;
}

FTK_SHARED ftk_status ftk_forecaster_forecast(ftk_forecaster *forecaster, uint16_t horizon, int32_t *forecast)
{
    return ftk_forecaster_plan(forecaster, horizon, NULL, forecast);
}
