/* The board's first analogue pin, in counts. Copy this file to sample a sensor of your own. */
#include "board.h"
#include "source.h"

void source_read(int32_t *sample)
{
    sample[0] = model_from_whole(0, board_adc());
}
