/* A stored signal, played in a loop. */
#include "source.h"

static const int32_t signal[] FTK_ROM = CONFIG_DEMO;
static size_t next;

#define LENGTH (sizeof signal / sizeof *signal)

void source_read(int32_t *sample)
{
    for (int channel = 0; channel < CONFIG_CHANNELS; channel++)
        sample[channel] = ftk_rom32(&signal[next++]);
    if (next == LENGTH)
        next = 0;
}

#if CONFIG_INPUTS
const int32_t *source_plan(void)
{
    static int32_t plan[CONFIG_HORIZON * CONFIG_INPUTS];
    int32_t *value = plan;

    for (size_t i = 0; i < (size_t)CONFIG_HORIZON * CONFIG_CHANNELS; i++)
        if (CONFIG_INPUT_MASK >> i % CONFIG_CHANNELS & 1)
            *value++ = ftk_rom32(&signal[(next + i) % LENGTH]);
    return plan;
}
#endif
