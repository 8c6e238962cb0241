#include "plant.h"

void plant_init(plant *p, uint32_t seed)
{
    *p = (plant){.room = 20, .element = 20, .sensor = 20, .noise = seed};
}

int32_t plant_read(plant *p)
{
    p->noise = p->noise * 1664525u + 1013904223u;
    return (int32_t)(100 * p->sensor) + (int32_t)((p->noise >> 16) % 21) - 10;
}

void plant_step(plant *p, int32_t power)
{
    int32_t *oldest = &p->queue[p->second++ % PLANT_DELAY];
    double excess = p->element - p->room;

    p->element += (0.8 * *oldest - excess - 0.005 * excess * excess) / 150;
    p->sensor += (p->element - p->sensor) / 20;
    *oldest = power;
}
