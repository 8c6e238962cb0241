#include "pid.h"

#define SMOOTHING 5.0 /* seconds; less passes more of the sensor's noise to the power */

pid pid_make(double gain, double integral_time, double derivative_time)
{
    return (pid){gain, integral_time, derivative_time, .integral = 0, .smoothed = 20};
}

int32_t pid_step(pid *c, int32_t temperature, int32_t set_point)
{
    double error = (set_point - temperature) / 100.0;
    double slope = (temperature / 100.0 - c->smoothed) / SMOOTHING;
    double power = c->gain * (error + c->integral / c->integral_time - c->derivative_time * slope);

    c->smoothed += slope;
    if ((power < 100 || error < 0) && (power > 0 || error > 0))
        c->integral += error;
    return power < 0 ? 0 : power > 100 ? 100 : (int32_t)(power + 0.5);
}
