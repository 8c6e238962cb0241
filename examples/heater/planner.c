#include "planner.h"

#include <stdlib.h>

enum { POWER, TEMPERATURE }; /* the log's columns */
enum {
    STEPS = 100,   /* seconds that a plan looks ahead: past the dead time and the sensor's lag */
    PUSH = 15,     /* of those, at the first power: fewer act more sharply */
    SMOOTHING = 8, /* seconds that the offset is averaged over: more pass less noise, and are slower */
    EFFORT = 20,   /* what a per cent between the two powers costs, in hundredths of a degree for a second */
};

static const int32_t MOVES[] = {32, -32, 8, -8, 2, -2, 1, -1}; /* that are tried on each power */

void planner_init(planner *p)
{
    heater_init(&p->model);
    p->push = p->hold = p->offset = 0;
    p->expected = FTK_NO_SAMPLE;
}

/* The distance from the set-point over the whole plan, and the effort. A plan leaves the model as it was. */
static int32_t cost(planner *p, int32_t push, int32_t hold, int32_t set_point)
{
    int32_t powers[STEPS], forecast[STEPS * HEATER_CHANNELS], sum = EFFORT * abs(push - hold);

    if (push < 0 || push > 100 || hold < 0 || hold > 100)
        return INT32_MAX;
    for (int step = 0; step < STEPS; step++)
        powers[step] = heater_from_whole(POWER, step < PUSH ? push : hold);
    heater_plan(&p->model, STEPS, powers, forecast);
    for (int step = 0; step < STEPS; step++) {
        int32_t temperature = heater_to_whole(TEMPERATURE, forecast[step * HEATER_CHANNELS + TEMPERATURE]);

        sum += abs(temperature + p->offset / SMOOTHING - set_point);
    }
    return sum;
}

/* Move each of the plan's two powers in turn, and keep the moves that lower its cost. */
static void improve(planner *p, int32_t set_point)
{
    int32_t best = cost(p, p->push, p->hold, set_point);

    for (unsigned move = 0; move < 2 * sizeof MOVES / sizeof *MOVES; move++) {
        int32_t push = p->push + (move % 2 ? 0 : MOVES[move / 2]);
        int32_t hold = p->hold + (move % 2 ? MOVES[move / 2] : 0);
        int32_t tried = cost(p, push, hold, set_point);

        if (tried < best) {
            best = tried;
            p->push = push;
            p->hold = hold;
        }
    }
}

int32_t planner_step(planner *p, int32_t temperature, int32_t set_point)
{
    int32_t sample[HEATER_CHANNELS], next[HEATER_CHANNELS];

    /* The model sees the first temperature, and then runs on the power alone. What it misses, such as an open
     * window, shows as an offset, which is taken to last. So there is no steady error. */
    if (p->expected == FTK_NO_SAMPLE) {
        sample[TEMPERATURE] = heater_from_whole(TEMPERATURE, temperature);
    } else {
        sample[TEMPERATURE] = FTK_NO_SAMPLE;
        p->offset += temperature - heater_to_whole(TEMPERATURE, p->expected) - p->offset / SMOOTHING;
        improve(p, set_point);
    }
    sample[POWER] = heater_from_whole(POWER, p->push);
    heater_push(&p->model, sample);
    heater_forecast(&p->model, 1, next);
    p->expected = next[TEMPERATURE];
    return p->push;
}
