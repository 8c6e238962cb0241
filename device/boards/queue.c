/* The queue between the UART's interrupt and the main loop, and sleeping while it is empty. */
#include "chip.h"

/* Each side writes one counter, which the other must be able to read in one access. */
#ifdef __AVR__
typedef uint8_t counter;
#else
typedef uint32_t counter;
#endif
typedef char counters_tell_full_from_empty[(counter)BOARD_RECEIVE_BYTES ? 1 : -1];

static volatile uint8_t queue[BOARD_RECEIVE_BYTES];
static volatile counter added, taken;

void board_received(uint8_t byte)
{
    counter next = added;
    if ((counter)(next - taken) < BOARD_RECEIVE_BYTES) {
        queue[next % BOARD_RECEIVE_BYTES] = byte;
        added = (counter)(next + 1);
    }
}

int board_read(void)
{
    counter next = taken;
    if (next == added)
        return -1;
    uint8_t byte = queue[next % BOARD_RECEIVE_BYTES];
    taken = (counter)(next + 1);
    return byte;
}

/* Interrupts stay masked from the test to the sleep, so none can slip between the two. */
void board_sleep(void)
{
    for (chip_mask_interrupts(); added == taken; chip_mask_interrupts())
        chip_wait();
    chip_unmask_interrupts();
}

void board_sleep_until(uint32_t deadline)
{
    for (chip_mask_interrupts(); added == taken; chip_mask_interrupts()) {
        int32_t left = (int32_t)(deadline - board_micros());
        if (left <= 0)
            break;
        chip_alarm((uint32_t)left);
        chip_wait();
    }
    chip_unmask_interrupts();
}
