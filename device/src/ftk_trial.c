#include "ftk_trial.h"

#include "ftk_trust.h"

#define FORGETTING 5 /* evidence spans 2^n trials. More would be surer, and slower to follow a change */
/* For each sample that a trial takes, the learner gets one to learn from, and one more for every two trials that
 * the longest band has had, up to this. More would teach it more, and leave the evidence staler. */
#define MOST_PAUSE_RATIO 8

/* To win a band after n trials, a squared error must be 1 / (MARGIN + PRIOR_MARGIN / n) of the model's. The margin
 * covers the band's worst step, and the prior margin the large errors that few trials have not met. Less would take
 * smaller gains, and risk losses. */
#define MARGIN 2
#define PRIOR_MARGIN 32
#define FEW_TRIALS 4 /* then, with an overwhelming gain, the band after a proven one needs only the margin */

#define MOST_VOTES 7 /* either way. More would be surer of a close step, and slower to follow a change */
#define VETO (-2)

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
    int kept = rows_kept(model);
    int longest = model->steps == 1 && (int)model->depth == kept ? FTK_LONGEST_TRIAL : kept;
    return 2 << bands < longest ? 2 << bands : longest;
}

static int window_words(const ftk_forecaster *forecaster)
{
    const ftk_learner *learner = forecaster->learner;
    return ftk_learns(forecaster) ? FTK_CHANNELS(learner) * (1 + (FTK_LAGS(learner) - 1) * FTK_DELAY(learner)) : 0;
}

static int32_t *window_of(const ftk_forecaster *forecaster)
{
    return (int32_t *)(ftk_trial_scores(forecaster->trial) + FTK_OUTPUTS(forecaster));
}

FTK_SHARED size_t ftk_trial_size(const ftk_forecaster *forecaster)
{
    const ftk_model *model = model_of(forecaster);
    return FTK_TRIAL_WORDS((size_t)FTK_OUTPUTS(forecaster), (size_t)model->width, (size_t)model->depth,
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
    int32_t *words = (int32_t *)trial;
    ftk_confine(words, (int32_t *)score, 0, FTK_EVERY_STEP);
    trial->bands = ftk_within(trial->bands, 0, FTK_BANDS);
    trial->proven = ftk_within(trial->proven, 0, FTK_BANDS);
    trial->step = ftk_within(trial->step, 0, trial->bands ? length_of(model, (int)trial->bands) - 1 : 0);
    for (int count = FTK_OUTPUTS(forecaster); count; count--, score++) {
        score->held &= (2 << FTK_BANDS) - 1;
        for (int band = 0; band < FTK_BANDS; band++)
            ftk_squares_confine(score->errors + band);
        ftk_confine(score->votes, score->votes + (FTK_VOTED_STEPS - 1), -MOST_VOTES, MOST_VOTES);
    }
    if (model->steps == 1)
        ftk_predictor_confine_rows(model, rows, ftk_trial_size(forecaster) - (size_t)(rows - words));
}

FTK_SHARED int ftk_trial_holds(const ftk_trial_score *score, uint32_t step)
{
    return score->held >> band_of(step) & 1;
}

FTK_SHARED int ftk_trial_vetoes(const ftk_trial_score *score, uint32_t step)
{
    return step <= FTK_VOTED_STEPS && score->votes[step - 2] <= VETO;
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
        if (!step && !window) /* the model's own step comes first */
            ftk_predictor_forecast(predictor, (uint16_t)kept, rows);
        ftk_copy(row, rows + used, width);
    } else {
        int32_t *inputs = forecaster->row + 3 * model->channels, *end = inputs;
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

/* Score this step of the trial: the model's `own` row, the `corrected` one, and the last values. */
static void score_step(const ftk_forecaster *forecaster, const int32_t *sample, const int32_t *own,
                       const int32_t *corrected)
{
    ftk_trial_score *score = ftk_trial_scores(forecaster->trial);
    uint32_t step = (uint32_t)forecaster->trial->step + 1, inputs = forecaster->inputs;
    for (int c = 0; c < FTK_CHANNELS(forecaster); c++, inputs >>= 1) {
        if (inputs & 1)
            continue;
        if (sample[c] != FTK_NO_SAMPLE && score->start != FTK_NO_SAMPLE) {
            ftk_squares *squares = score->errors + band_of(step);
            int32_t forecasts[FTK_SUMS] = {own[c], corrected[c], score->start}, errors[FTK_SUMS];
            for (int contender = 0; contender < FTK_SUMS; contender++) {
                errors[contender] = ftk_distance(sample[c], forecasts[contender]);
                ftk_squares_add(squares, contender, errors[contender]);
            }
            if (step <= FTK_VOTED_STEPS) {
                int challenger = FTK_BY_LAST_VALUE;
                if (own != corrected && squares->sums[FTK_BY_LEARNER] < squares->sums[FTK_BY_LAST_VALUE])
                    challenger = FTK_BY_LEARNER;
                int vote = errors[challenger] <= errors[FTK_BY_MODEL] ? 1 : -1;
                score->votes[step - 2] = ftk_limit(score->votes[step - 2] + vote, MOST_VOTES);
            }
        }
        score++;
    }
}

/* By how much a challenger's sum is under what it needs to win. */
static int32_t lead(const ftk_trial *trial, const ftk_squares *errors, int band, int challenger, int prior)
{
    int count = (int)trial->counts[band];
    return count ? errors->sums[FTK_BY_MODEL] / (MARGIN + prior / count) - errors->sums[challenger] : 0;
}

/* The last value is at its worst in rare, fast moves, which trials may not have met. So its lead must cover a
 * band of errors that are twice its `peak`. */
static int last_value_wins(const ftk_trial *trial, const ftk_squares *errors, int band, int32_t peak)
{
    int32_t size = ftk_within(peak >> (int)errors->scale, 0, INT16_MAX);
    return lead(trial, errors, band, FTK_BY_LAST_VALUE, PRIOR_MARGIN) >> (band + 3) > size * size;
}

/* Whether the correction wins on some channel, and is no worse than the model on any. */
static int correction_wins(const ftk_forecaster *forecaster, int band, int prior)
{
    const ftk_trial_score *score = ftk_trial_scores(forecaster->trial);
    int won = 0;
    for (int count = FTK_OUTPUTS(forecaster); count; count--, score++) {
        const int32_t *sums = score->errors[band].sums;
        if (sums[FTK_BY_LEARNER] - (sums[FTK_BY_LEARNER] >> 4) > sums[FTK_BY_MODEL])
            return 0;
        won |= lead(forecaster->trial, score->errors + band, band, FTK_BY_LEARNER, prior) > 0;
    }
    return won;
}

/* The step before the first that a corrected channel vetoes, and at most `last`. */
static int before_veto(const ftk_forecaster *forecaster, int last)
{
    for (int step = 2; step <= last; step++) {
        const ftk_trial_score *score = ftk_trial_scores(forecaster->trial);
        uint32_t inputs = forecaster->inputs;
        for (int c = 0; c < FTK_CHANNELS(forecaster); c++, inputs >>= 1)
            if (!(inputs & 1) && ftk_trial_vetoes(score++, (uint32_t)step) &&
                ftk_trusted(&forecaster->state, c))
                return step - 1;
    }
    return last;
}

/* Decide each band, and how far the next trial goes. Later steps than a trial can reach follow the last band
 * only where the model is twice as bad as the last value, and so has nothing to lose. */
static void decide(const ftk_forecaster *forecaster)
{
    ftk_trial *trial = forecaster->trial;
    ftk_trial_score *scores = ftk_trial_scores(trial);
    const ftk_model *model = model_of(forecaster);
    int count = FTK_OUTPUTS(forecaster), bands = (int)trial->bands, corrected = 0, beaten = 0, useless = 1;
    int at_limit = length_of(model, bands) == length_of(model, FTK_BANDS);
    while (FTK_WITH_LEARNER && corrected < bands && correction_wins(forecaster, corrected, PRIOR_MARGIN))
        corrected++;
    trial->proven = corrected;
    if (forecaster->gain == FTK_OVERWHELMING_GAIN && corrected && corrected < bands &&
        trial->counts[corrected] >= FEW_TRIALS)
        corrected += correction_wins(forecaster, corrected, 0);
    for (ftk_trial_score *score = scores; score != scores + count; score++) {
        const ftk_fallback *fallback = &forecaster->outputs[score - scores].fallback;
        int held = 0, far_off = 0;
        for (int band = 0; band < bands; band++) {
            const int32_t *sums = score->errors[band].sums;
            far_off = sums[FTK_BY_LAST_VALUE] < sums[FTK_BY_MODEL] >> 2;
            /* The last value is then the one to beat, and the learner needs the margin over it. */
            int32_t last = far_off ? sums[FTK_BY_LAST_VALUE] / MARGIN : sums[FTK_BY_LAST_VALUE];
            int beats_learner = band >= corrected || last < sums[FTK_BY_LEARNER];
            if (beats_learner && last_value_wins(trial, score->errors + band, band, fallback->peak))
                held |= 1 << band;
        }
        beaten |= held;
        if (fallback->held > 4) /* those steps need their votes too */
            beaten |= 1 << (band_of((uint32_t)fallback->held) - 1);
        if (at_limit && far_off && held >> (bands - 1))
            held |= (2 << FTK_BANDS) - (1 << bands);
        useless &= far_off;
        score->held = held;
    }
    trial->reach = 0;
    if (corrected && ftk_learns(forecaster))
        trial->reach = before_veto(forecaster, length_of(model, corrected));
    if (at_limit && useless && trial->reach == length_of(model, bands))
        trial->reach = FTK_EVERY_STEP;
    for (bands = (int)trial->proven + 1; beaten >> (bands - 1); bands++)
        ;
    trial->bands = bands < FTK_BANDS ? bands : FTK_BANDS;
}

static void begin(const ftk_forecaster *forecaster)
{
    ftk_trial *trial = forecaster->trial;
    ftk_trial_score *scores = ftk_trial_scores(trial);
    if (!trial->bands)
        trial->bands = 1;
    for (int band = 0; band < trial->bands; band++) {
        trial->counts[band] += trial->counts[band] < 1 << FORGETTING;
        for (int index = 0; index < FTK_OUTPUTS(forecaster); index++) {
            scores[index].start = forecaster->outputs[index].fallback.last;
            ftk_squares_fade(scores[index].errors + band, FORGETTING);
        }
    }
    if (ftk_learns(forecaster))
        ftk_copy(window_of(forecaster), forecaster->state.window, window_words(forecaster));
}

FTK_SHARED int ftk_trial_advance(ftk_forecaster *forecaster, const int32_t *sample)
{
    const ftk_model *model = model_of(forecaster);
    ftk_trial *trial = forecaster->trial;
    int32_t *window = window_of(forecaster), *rows = window + window_words(forecaster);
    int32_t *own = forecaster->row + FTK_CHANNELS(forecaster), *corrected = own + FTK_CHANNELS(forecaster);
    if (trial->pause) {
        trial->pause--;
        return 0;
    }
    if (!trial->step)
        begin(forecaster);
    /* The correction is tried one band beyond its reach. Further on it scores as the model does. */
    int tried = 0, step = (int)trial->step;
    if (FTK_WITH_LEARNER && forecaster->gain >= FTK_LARGE_GAIN)
        tried = 4 << trial->proven;
    int corrects = step < tried;
    take_step(forecaster, sample, rows, NULL, own);
    if (model->steps == 1)
        rows += (rows_kept(model) + 1) * (int)model->width;
    if (corrects)
        take_step(forecaster, sample, rows, window, corrected);
    if (step)
        score_step(forecaster, sample, own, corrects ? corrected : own);
    if (++trial->step == length_of(model, (int)trial->bands)) {
        /* The extra sample keeps trials from locking to a period that is a power of two. */
        int taken = tried <= step ? tried : step + 1;
        int ratio = (int)(trial->counts[trial->bands - 1] + 1) / 2;
        trial->pause = 1 + taken * (ratio < MOST_PAUSE_RATIO ? ratio : MOST_PAUSE_RATIO);
        trial->step = 0;
        decide(forecaster);
    }
    return corrects;
}
