/* Print a log of the heater, as a rough PI controller takes it from one set-point to another. */
#include <stdio.h>

#include "pid.h"
#include "plant.h"

enum { HOLD = 250 }; /* seconds at each set-point */

static const int32_t SET_POINTS[] = {4000, 5500, 3500, 6500, 5000, 3000, 4500, 6000, 4200, 5200};

int main(void)
{
    plant heater;
    pid controller = pid_make(4, 100, 0);

    plant_init(&heater, 1);
    puts("time (s),power,temperature");
    for (unsigned second = 0; second < HOLD * sizeof SET_POINTS / sizeof *SET_POINTS; second++) {
        int32_t temperature = plant_read(&heater);
        int32_t power = pid_step(&controller, temperature, SET_POINTS[second / HOLD]);

        printf("%u,%d,%d\n", second, (int)power, (int)temperature);
        plant_step(&heater, power);
    }
    return 0;
}
