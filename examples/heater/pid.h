/* A PID controller, with a filtered derivative of the measurement and no integration while saturated. */
#ifndef PID_H
#define PID_H

#include <stdint.h>

typedef struct {
    double gain;                           /* per cent of power for each degree */
    double integral_time, derivative_time; /* in seconds */
    double integral, smoothed;
} pid;

pid pid_make(double gain, double integral_time, double derivative_time);

/* The power for the next second. Temperatures are in hundredths of a degree. */
int32_t pid_step(pid *c, int32_t temperature, int32_t set_point);

#endif
