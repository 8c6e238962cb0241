/* The simulated heater: a dead time, an element that also radiates, a slow sensor, and noise. */
#ifndef PLANT_H
#define PLANT_H

#include <stdint.h>

enum { PLANT_DELAY = 20 }; /* seconds */

typedef struct {
    double room, element, sensor; /* in °C */
    int32_t queue[PLANT_DELAY];
    uint32_t second, noise;
} plant;

void plant_init(plant *p, uint32_t seed);

/* The temperature, in hundredths of a degree. */
int32_t plant_read(plant *p);

/* Apply a power from 0 to 100 for one second. */
void plant_step(plant *p, int32_t power);

#endif
