/* Answers each byte with the cycles of one pass of the model, by the chip's timer. */
#include "board.h"

#define PASSES (BOARD_CLOCK_HZ / 1000000) /* so that their microseconds are one pass's cycles */
#define RETURN_CYCLES 2

typedef void pass(const int32_t *window, int32_t *rows);
pass model_pass;

static void nothing(const int32_t *window, int32_t *rows)
{
    (void)window, (void)rows;
}

static uint32_t time_of(pass *volatile timed)
{
    static int32_t window[64], rows[64];
    const uint32_t began = board_micros();

    for (int i = 0; i < PASSES; i++)
        timed(window, rows);
    return board_micros() - began;
}

int main(void)
{
    for (board_init();; board_read()) {
        board_sleep();
        const uint32_t cycles = time_of(model_pass) - time_of(nothing) + RETURN_CYCLES;

        for (int i = 0; i < 4; i++)
            board_write((uint8_t)(cycles >> 8 * i));
    }
}
