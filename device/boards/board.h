/* What firmware asks of a board. Each folder beside this file implements it.
 *
 * The build defines, from the folder's board.toml: BOARD_NAME (a string), BOARD_CLOCK_HZ, BOARD_BAUD,
 * BOARD_RECEIVE_BYTES, BOARD_ADC_BITS and BOARD_STORE_BYTES (0 on a board that keeps no checkpoints). */
#ifndef BOARD_H
#define BOARD_H

#include <stddef.h>
#include <stdint.h>

/* Start the clocks, the serial port (USB, or a UART at 8N1), the timer and interrupts. Call this first. */
void board_init(void);

/* The next byte received, or -1. An interrupt queues up to BOARD_RECEIVE_BYTES, and drops any more. */
int board_read(void);

/* Send one byte, once the port has room for it. As on a wire, a byte that no host reads is lost. */
void board_write(uint8_t byte);

/* Microseconds from an arbitrary start. They wrap, so compare them by subtraction. */
uint32_t board_micros(void);

/* Sleep until board_read has a byte. */
void board_sleep(void);

/* Sleep until board_read has a byte or board_micros reaches `deadline`, less than 2^31 us away. */
void board_sleep_until(uint32_t deadline);

/* Convert the board's first analogue pin: from 0 to 2^BOARD_ADC_BITS - 1. Absent where that is 0 bits. */
uint16_t board_adc(void);

#endif
