/* Keeping what was learned in flash, on a board that has a store. Elsewhere these do nothing. */
#ifndef KEEP_H
#define KEEP_H

#include "ftk_forecaster.h"

/* Continue from the newest checkpoint, if there is one that fits this model and learner. */
int keep_restore(ftk_forecaster *forecaster);

/* Call this after each sample. It saves as often as the flash can bear. */
void keep_up(const ftk_forecaster *forecaster);

#endif
