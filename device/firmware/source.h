/* What a stand-alone board samples. */
#ifndef SOURCE_H
#define SOURCE_H

#include "config.h"
#include "model_units.h"

/* Write CONFIG_CHANNELS values, each made by model_from_whole, or FTK_NO_SAMPLE for a failed reading. It is
 * called once a period, from the main loop. */
void source_read(int32_t *sample);

/* Optional, for a model with inputs: those of the next CONFIG_HORIZON steps, one row of CONFIG_INPUTS values a
 * step. It is called after source_read. Without it, or if it returns NULL, the inputs hold their last values. */
const int32_t *source_plan(void);

#endif
