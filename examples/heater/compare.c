/* Take the heater through three set-points and a draught, under the best PID of a grid and the planner. */
#include <stdio.h>

#include "pid.h"
#include "planner.h"
#include "plant.h"

enum { HOLD = 400, SECONDS = 4 * HOLD }; /* the window opens for the last of four holds */

static const int32_t SET_POINTS[] = {4500, 5800, 3800, 3800};

typedef struct {
    double error;     /* the mean distance from the set-point, in degrees */
    double overshoot; /* the farthest past a new set-point */
    double last;      /* the distance at the end */
} outcome;

/* Under the PID, or if that is NULL, under the planner. */
static outcome run(pid *controller)
{
    static planner plans;
    outcome result = {0, 0, 0};
    plant heater;

    plant_init(&heater, 2);
    planner_init(&plans);
    for (int second = 0; second < SECONDS; second++) {
        int hold = second / HOLD;
        int32_t set_point = SET_POINTS[hold], change = set_point - (hold ? SET_POINTS[hold - 1] : 0);
        int32_t reading = plant_read(&heater);
        double above = heater.sensor - set_point / 100.0, past = change > 0 ? above : change < 0 ? -above : 0;

        heater.room = hold == 3 ? 15 : 20;
        if (controller)
            plant_step(&heater, pid_step(controller, reading, set_point));
        else
            plant_step(&heater, planner_step(&plans, reading, set_point));
        result.last = above < 0 ? -above : above;
        result.error += result.last / SECONDS;
        if (past > result.overshoot)
            result.overshoot = past;
    }
    return result;
}

static void show(const char *name, outcome result)
{
    printf("%-8s mean error %.2f, overshoot %.2f, final error %.2f degrees\n", name, result.error,
           result.overshoot, result.last);
}

int main(void)
{
    pid best = pid_make(1, 100, 0);
    outcome least = run(&best);

    /* The PID is tuned on the very run that it is scored on. */
    for (double gain = 2; gain < 30; gain *= 1.2)
        for (double integral_time = 30; integral_time < 500; integral_time *= 1.2)
            for (double derivative_time = 0; derivative_time < 40; derivative_time += 4) {
                pid controller = pid_make(gain, integral_time, derivative_time);
                outcome result = run(&controller);

                if (result.error < least.error) {
                    least = result;
                    best = controller;
                }
            }
    printf("PID gain %.1f %%/degree, integral time %.0f s, derivative time %.0f s\n", best.gain,
           best.integral_time, best.derivative_time);
    show("PID:", least);
    show("Planner:", run(NULL));
    return 0;
}
