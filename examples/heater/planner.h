/* Model-predictive control by trying plans. This is the part that would run on the chip: it has no float. */
#ifndef PLANNER_H
#define PLANNER_H

#include "heater.h"

typedef struct {
    heater_state model;
    int32_t push, hold; /* the best plan so far: one power for a while, and another from then on */
    int32_t offset;     /* the measured temperature less the model's, summed over SMOOTHING seconds */
    int32_t expected;   /* the model's temperature for this second, or FTK_NO_SAMPLE at the start */
} planner;

void planner_init(planner *p);

/* The power for the next second. Temperatures are in hundredths of a degree. */
int32_t planner_step(planner *p, int32_t temperature, int32_t set_point);

#endif
