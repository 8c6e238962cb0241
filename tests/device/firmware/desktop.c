/* board.h on standard input and output, with a clock that only sleeping moves. It starts just short of wrapping,
 * and the program ends with its input or, if it sleeps until deadlines, after DESKTOP_MICROS. */
#include <stdio.h>
#include <stdlib.h>

#include "board.h"

uint32_t desktop_clock = 0xFFFF0000u;

void board_init(void) {}

int board_read(void)
{
    return getchar();
}

void board_write(uint8_t byte)
{
    putchar(byte);
}

uint32_t board_micros(void)
{
    return desktop_clock;
}

uint16_t board_adc(void)
{
    static unsigned readings;

    return (uint16_t)(readings++ * 41 % 1024);
}

void board_sleep(void)
{
    exit(0);
}

void board_sleep_until(uint32_t deadline)
{
    if ((int32_t)(deadline - desktop_clock) > 0)
        desktop_clock = deadline;
    if (desktop_clock - 0xFFFF0000u >= DESKTOP_MICROS)
        exit(0);
}
