/* What a stand-alone board samples. */
#ifndef SOURCE_H
#define SOURCE_H

#include "config.h"
#include "model_units.h"

/* Write CONFIG_CHANNELS values, each made by model_from_whole, or FTK_NO_SAMPLE for a failed reading. It is
 * called once a period, from the main loop. */
void source_read(int32_t *sample);

#endif
