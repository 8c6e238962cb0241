/* The board's first analogue pin. Unlike other sources it gives counts, which the main loop scales. */
#include "board.h"
#include "source.h"

void source_read(int32_t *sample)
{
    sample[0] = board_adc();
}
