/* The image's one forecaster, as config.h describes it. */
#ifndef SETUP_H
#define SETUP_H

#include "ftk_forecaster.h"

ftk_forecaster *setup_forecaster(void);

#endif
