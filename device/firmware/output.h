/* What a stand-alone board sends: frames from stream.c, or lines from text.c. */
#ifndef OUTPUT_H
#define OUTPUT_H

#include "ftk_forecaster.h"

/* Forecast from `sample`, which was just pushed, and send both. `index` counts the periods since the start,
 * and `overruns` those in which no sample was taken. */
void output(ftk_forecaster *forecaster, const int32_t *sample, uint32_t index, uint32_t overruns);

#endif
