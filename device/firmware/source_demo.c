/* A stored signal, played in a loop. */
#include "source.h"

static const int32_t signal[] FTK_ROM = CONFIG_DEMO;

void source_read(int32_t *sample)
{
    static size_t next;

    for (int channel = 0; channel < CONFIG_CHANNELS; channel++)
        sample[channel] = ftk_rom32(&signal[next++]);
    if (next == sizeof signal / sizeof *signal)
        next = 0;
}
