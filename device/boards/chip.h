/* What a board's drivers give to, and take from, the code that all boards share. */
#ifndef CHIP_H
#define CHIP_H

#include "board.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define BIT(number) (UINT32_C(1) << (number))

/* The UART's interrupt hands over each byte. Name every handler `..._interrupt`, as the stack bound expects.
 */
void board_received(uint8_t byte);

void chip_mask_interrupts(void);
void chip_unmask_interrupts(void);

/* Called with interrupts masked: sleep until one is pending, and unmask them. */
void chip_wait(void);

/* Raise an interrupt in `micros` (at least 1), or sooner if the timer cannot count that far. */
void chip_alarm(uint32_t micros);

/* On a board with a checkpoint store: erase the page that starts at `page`, and program an erased word. */
void chip_erase(const uint32_t *page);
void chip_program(const uint32_t *word, uint32_t value);

#endif
