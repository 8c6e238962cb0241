/* Firmware that exercises board.h. A command is a letter and a byte, and most answers are four bytes. */
#include "board.h"

static volatile uint32_t seed = 12345; /* in .data */
static volatile uint32_t commands;     /* in .bss */

static uint8_t next(void)
{
    board_sleep();
    return (uint8_t)board_read();
}

static void answer(uint32_t value)
{
    for (int i = 0; i < 4; i++)
        board_write((uint8_t)(value >> 8 * i));
}

/* Exactly 40 instructions and a return. */
__attribute__((noinline)) void forty(void)
{
    __asm__ volatile(".rept 40\n nop\n .endr");
}

__attribute__((noinline)) static uint32_t deep(uint8_t value)
{
    volatile uint8_t bytes[600];
    for (unsigned i = 0; i < sizeof bytes; i++)
        bytes[i] = value;
    return bytes[value];
}

static uint32_t (*volatile through_pointer)(uint8_t) = deep;

#if BOARD_STORE_BYTES
#include "store.h"

static void save(uint8_t value)
{
    store_writer writer;
    store_begin(&writer, 1101);
    for (int i = 0; i < 1101; i++)
        store_put(&writer, value);
    store_commit(&writer);
}

static uint32_t sum_of_newest(void)
{
    uint32_t size = 0, sum = 0;
    const uint8_t *bytes = store_newest(&size);
    while (size--)
        sum += *bytes++;
    return sum;
}
#endif

int main(void)
{
    board_init();
    board_sleep_until(board_micros() + 20000); /* for a host to open a USB port */
    board_write('!');
    for (;; commands++) {
        uint8_t command = next(), argument = next();
        uint32_t began = board_micros();
        if (command == 'e')
            board_write(argument);
        if (command == 'r') {
            while (argument--)
                board_write(argument);
        }
        if (command == 'p') {
            while (board_micros() - began < argument * UINT32_C(10)) {}
            answer(0);
        }
        if (command == 'v')
            answer(seed + commands);
        if (command == 'd')
            answer(through_pointer(argument));
        if (command == 'n') {
            while (argument--)
                forty();
            answer(board_micros() - began);
        }
        if (command == 'w') {
            board_sleep_until(began + argument * UINT32_C(1000));
            answer(board_micros() - began);
        }
        if (command == 'b') {
            while (board_micros() - began < argument * UINT32_C(1000)) {}
        }
#if BOARD_ADC_BITS
        if (command == 'a')
            answer(board_adc());
#endif
#if BOARD_STORE_BYTES
        if (command == 's')
            save(argument);
        if (command == 'l')
            answer(sum_of_newest());
#endif
        if (command == 'u')
            answer(*(volatile uint32_t *)((uintptr_t)&seed + argument));
        if (command == 'f')
            __builtin_trap();
        if (command == 'h') {
            for (;;)
                __asm__ volatile("");
        }
    }
}
