#include "ftk_trial.h"

#include "ftk_trust.h"

#define LONGEST 64    /* steps */
#define FORGETTING 3  /* evidence spans 2^n trials. More would be surer, and slower to follow a change */
#define PAUSE_RATIO 3 /* the learner gets this many samples to learn from for each that a trial takes */
#define EVERY_STEP 0xFFFF

static const ftk_model *model_of(const ftk_forecaster *forecaster)
{
    return forecaster->predictor->model;
}

static int band_of(uint32_t step)
{
    int band = 0;
    while (band < FTK_BANDS && step > 4u << band)
        band++;
    return band;
}

/* The rows of forecast that a trial keeps. Those of a long window, or of a pass of many steps, limit it. */
static int rows_kept(const ftk_model *model)
{
    return (int)FTK_TRIAL_ROWS(model->steps > 1 ? model->steps : model->depth);
}

static int length_of(const ftk_model *model, int bands)
{
    int longest = model->steps == 1 && (int)model->depth == rows_kept(model) ? LONGEST : rows_kept(model);
    return 2 << bands < longest ? 2 << bands : longest;
}

static int window_words(const ftk_forecaster *forecaster)
{
    const ftk_learner *learner = forecaster->learner;
    return ftk_learns(forecaster) ? learner->channels * (1 + (learner->lags - 1) * learner->delay) : 0;
}

static int32_t *window_of(const ftk_forecaster *forecaster)
{
    return (int32_t *)(ftk_trial_scores(forecaster->trial) + forecaster->output_count);
}

FTK_SHARED size_t ftk_trial_size(const ftk_forecaster *forecaster)
{
    const ftk_model *model = model_of(forecaster);
    return FTK_TRIAL_MEMORY((size_t)forecaster->output_count, (size_t)model->width, (size_t)model->depth,
                            (size_t)model->steps, (size_t)window_words(forecaster));
}

FTK_SHARED void ftk_trial_stop(const ftk_forecaster *forecaster)
{
    int32_t *words = (int32_t *)forecaster->trial;
    ftk_fill(words, words + ftk_trial_size(forecaster), 0);
}

FTK_SHARED void ftk_trial_confine(const ftk_forecaster *forecaster)
{
    const ftk_model *model = model_of(forecaster);
    ftk_trial *trial = forecaster->trial;
    ftk_trial_score *score = ftk_trial_scores(trial);
    int32_t *rows = window_of(forecaster) + window_words(forecaster);
    ftk_confine((int32_t *)trial, (int32_t *)score, 0, EVERY_STEP);
    trial->bands = ftk_within(trial->bands, 0, FTK_BANDS);
    trial->step = ftk_within(trial->step, 0, length_of(model, (int)trial->bands) - 1);
    for (int count = forecaster->output_count; count; count--, score++) {
        int32_t *held = (int32_t *)score + 1;
        ftk_confine(held, (int32_t *)(score + 1), 0, FTK_BIT(30));
    }
    if (model->steps == 1)
        ftk_predictor_confine_rows(model, rows, (size_t)((int32_t *)trial + ftk_trial_size(forecaster) - rows));
}

FTK_SHARED int ftk_trial_holds(const ftk_trial_score *score, uint32_t step)
{
    return score->held && score->held >> band_of(step) & 1;
}

/* Take one step of the model. Its window is the real one, with the trial's own `rows` in place of the newest.
 * With the learner's `window`, correct that step. */
static void take_step(ftk_forecaster *forecaster, const int32_t *sample, int32_t *rows, int32_t *window,
                      int32_t *row)
{
    ftk_predictor *predictor = forecaster->predictor;
    const ftk_model *model = predictor->model;
    int step = (int)forecaster->trial->step, kept = rows_kept(model), width = (int)model->width;
    int used = (step < kept ? step : kept) * width;
    if (model->steps > 1) { /* one pass gives all the steps, and `rows` holds them as samples */
        if (!step)
            ftk_predictor_forecast(predictor, (uint16_t)kept, rows);
        ftk_copy(row, rows + used, width);
    } else {
        int32_t *inputs = row + model->channels, *end = inputs;
        for (uint32_t mask = model->inputs; mask; mask >>= 1, sample++)
            if (mask & 1)
                *end++ = *sample;
        ftk_predictor_exchange(predictor, rows, (size_t)used);
        ftk_predictor_step(predictor, inputs, row);
    }
    if (FTK_WITH_LEARNER && window) {
        ftk_learner_correct(&forecaster->state, window, row);
        if (model->steps == 1)
            ftk_predictor_amend(predictor, row);
    }
    if (model->steps == 1) {
        ftk_predictor_given(predictor, rows + used);
        ftk_predictor_exchange(predictor, rows, (size_t)used);
        if (step >= kept)
            ftk_copy(rows, rows + width, used);
    }
}

/* Add one contender's errors. They are under 2^22 and a band has at most 32 steps, so sums stay under 2^30. */
static void score_row(const ftk_forecaster *forecaster, const int32_t *sample, const int32_t *row, int contender)
{
    ftk_trial_score *score = ftk_trial_scores(forecaster->trial);
    const ftk_output *output = forecaster->outputs;
    int band = band_of((uint32_t)forecaster->trial->step + 1);
    uint32_t inputs = forecaster->inputs;
    for (int c = 0; c < forecaster->channels; c++, inputs >>= 1) {
        if (inputs & 1)
            continue;
        if (sample[c] != FTK_NO_SAMPLE && score->start != FTK_NO_SAMPLE) {
            int32_t *sum = &score->errors[band][contender];
            *sum += ftk_fallback_error(&output->fallback, sample[c], row ? row[c] : score->start);
            *sum = *sum < FTK_BIT(30) ? *sum : FTK_BIT(30);
        }
        score++, output++;
    }
}

/* Whether the correction is a quarter better than the model on some channel, and 1/16 worse on none. */
static int correction_wins(const ftk_trial_score *score, int count, int band)
{
    int wins = 0;
    for (; count; count--, score++) {
        int32_t model = score->errors[band][FTK_BY_MODEL], gain = model - score->errors[band][FTK_BY_LEARNER];
        if (-gain > ftk_shift(model, 4))
            return 0;
        wins |= gain > model >> 2;
    }
    return wins;
}

/* Decide each band, and how far the next trial goes. Later steps than a trial can reach follow the last band
 * only where the model is twice as bad as the last value, and so has nothing to lose. */
static void decide(const ftk_forecaster *forecaster)
{
    ftk_trial *trial = forecaster->trial;
    ftk_trial_score *scores = ftk_trial_scores(trial);
    const ftk_model *model = model_of(forecaster);
    int count = forecaster->output_count, bands = (int)trial->bands, corrected = 0, beaten = 0, useless = 1;
    int at_limit = length_of(model, bands) == length_of(model, FTK_BANDS);
    while (FTK_WITH_LEARNER && corrected < bands && correction_wins(scores, count, corrected))
        corrected++;
    for (ftk_trial_score *score = scores; score != scores + count; score++) {
        int held = 0, far_off = 0;
        for (int band = 0; band < bands; band++) {
            const int32_t *errors = score->errors[band];
            int32_t best = errors[band < corrected ? FTK_BY_LEARNER : FTK_BY_MODEL];
            if (errors[FTK_BY_LAST_VALUE] < best - (best >> 3))
                held |= 1 << band;
            far_off = errors[FTK_BY_LAST_VALUE] < errors[FTK_BY_MODEL] >> 1;
        }
        beaten |= held;
        if (at_limit && far_off && held >> (bands - 1))
            held |= (2 << FTK_BANDS) - (1 << bands);
        useless &= far_off;
        score->held = held;
    }
    trial->reach = corrected ? length_of(model, corrected) : 0;
    if (corrected == bands && at_limit && useless)
        trial->reach = EVERY_STEP;
    for (bands = corrected + 1; beaten >> (bands - 1); bands++)
        ;
    trial->bands = bands < FTK_BANDS ? bands : FTK_BANDS;
}

/* Age the evidence. A band that the last trial did not reach starts level, at the errors of the one before. */
static void begin(const ftk_forecaster *forecaster)
{
    ftk_trial *trial = forecaster->trial;
    ftk_trial_score *score = ftk_trial_scores(trial);
    const ftk_output *output = forecaster->outputs;
    for (int count = forecaster->output_count; count; count--, score++, output++) {
        int32_t before = output->fallback.error >> (FTK_MEAN_RATE - 4);
        score->start = output->fallback.last;
        for (int band = 0; band < FTK_BANDS; band++) {
            int32_t *errors = score->errors[band];
            for (int contender = 0; contender < FTK_CONTENDERS; contender++)
                errors[contender] = band < trial->bands ? errors[contender] - (errors[contender] >> FORGETTING) : before;
            before = errors[FTK_BY_MODEL];
        }
    }
    if (!trial->bands)
        trial->bands = 1;
    if (ftk_learns(forecaster))
        ftk_copy(window_of(forecaster), forecaster->state.window, window_words(forecaster));
}

FTK_SHARED int ftk_trial_advance(ftk_forecaster *forecaster, const int32_t *sample)
{
    const ftk_model *model = model_of(forecaster);
    ftk_trial *trial = forecaster->trial;
    int32_t *window = window_of(forecaster), *rows = window + window_words(forecaster);
    int32_t *row = forecaster->row + forecaster->channels;
    if (trial->pause) {
        trial->pause--;
        return 0;
    }
    if (!trial->step)
        begin(forecaster);
    /* The correction is tried one band beyond its reach. Further on it scores as the model does. */
    int tried = !forecaster->correcting ? 0 : !trial->reach ? 4 : trial->reach < LONGEST ? 2 * (int)trial->reach : LONGEST;
    int step = (int)trial->step, corrects = FTK_WITH_LEARNER && step < tried;
    take_step(forecaster, sample, rows, NULL, row);
    if (step) {
        score_row(forecaster, sample, row, FTK_BY_MODEL);
        score_row(forecaster, sample, NULL, FTK_BY_LAST_VALUE);
    }
    if (model->steps == 1)
        rows += (rows_kept(model) + 1) * (int)model->width;
    if (corrects)
        take_step(forecaster, sample, rows, window, row);
    if (step)
        score_row(forecaster, sample, row, FTK_BY_LEARNER);
    if (++trial->step == length_of(model, (int)trial->bands)) {
        /* The extra sample keeps trials from locking to a period that is a power of two. */
        trial->pause = 1 + PAUSE_RATIO * (tried <= step ? tried : step + 1);
        trial->step = 0;
        decide(forecaster);
    }
    return corrects;
}
