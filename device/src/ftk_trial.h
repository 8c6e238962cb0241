/* Internal: the evidence on later steps, for when a model's first step is being corrected or replaced.
 *
 * A trial is a forecast that advances one step with each sample, and is scored against it. It is made three
 * ways: by the model alone, with the learner's correction fed back, and by the last value. Steps are judged
 * in bands: 2-4, 5-8, 9-16, 17-32 and 33-64. A trial runs one band beyond those in which the model has been
 * beaten. */
#ifndef FTK_TRIAL_H
#define FTK_TRIAL_H

#include "ftk_forecaster.h"

#define FTK_EVERY_STEP 0x7FFF /* steps are counted no further */
#define FTK_BANDS 5
#define FTK_LONGEST_TRIAL 64
#define FTK_VOTED_STEPS 32

enum { FTK_BY_MODEL, FTK_BY_LEARNER, FTK_BY_LAST_VALUE };

/* These lie in the forecaster's memory: the trial, a score for each output, the learner's window, and
 * rows. */
struct ftk_trial {
    int32_t bands; /* that this trial covers, or 0 while there is none */
    int32_t step;  /* taken so far */
    int32_t pause; /* samples until the next trial */
    int32_t reach; /* the correction is fed back for this many steps, or 0 */
    int32_t proven; /* bands that it has won beyond doubt. It is tried in one more */
    int32_t counts[FTK_BANDS]; /* of the trials in each band's sums */
};

typedef struct {
    int32_t start; /* the last value when the trial began */
    int32_t held;  /* bit b: the last value wins band b. Bit FTK_BANDS: and beyond */
    ftk_squares errors[FTK_BANDS];
    int32_t votes[FTK_VOTED_STEPS - 1]; /* from step 2: the model's losses there, less its wins */
} ftk_trial_score;

static inline ftk_trial_score *ftk_trial_scores(ftk_trial *trial)
{
    return (ftk_trial_score *)(trial + 1);
}

/* Words of memory. */
size_t ftk_trial_size(const ftk_forecaster *forecaster);

void ftk_trial_confine(const ftk_forecaster *forecaster);

/* Whether a score gives `step`, which is at least 2, to the last value. */
int ftk_trial_holds(const ftk_trial_score *score, uint32_t step);

/* Whether the model is the best at that very step, whatever its band. An offset, say, may leave one step
 * right. */
int ftk_trial_vetoes(const ftk_trial_score *score, uint32_t step);

/* Call this before the predictor and the learner take `sample`. Returns whether the learner must stay as it
 * is for now: one that learned from a trial's own samples would seem better than it is. */
int ftk_trial_advance(ftk_forecaster *forecaster, const int32_t *sample);

/* Forget the evidence, since the first step is the model's again. */
void ftk_trial_stop(const ftk_forecaster *forecaster);

#endif
