/* Internal: outlier handling. A sample far from its forecast is either real, or a glitch that the forecast
 * should replace in the window. Both views of it are kept, and the next sample decides.
 *
 * It is for a learner alone. A model's window keeps the glitch, so a learner that corrects one must see it
 * too. */
#ifndef FTK_OUTLIERS_H
#define FTK_OUTLIERS_H

#include "ftk_learner_state.h"

/* An error of this many times the mean is an outlier, and counts as no more in the mean. */
#define FTK_OUTLIER 8

/* Mark channel c of the row that is being taken. Its two views, `ahead` and `other_view`, hold the reading. */
void ftk_outlier_mark(const ftk_learner_state *state, int c);

/* Keep the view that better foretold `sample`, and leave its forecast in the state. */
void ftk_outlier_settle(ftk_learner_state *state, const int32_t *sample);

#endif
