/* The part of an Arm Cortex-M chip that Arm defines. */
#ifndef CORTEX_H
#define CORTEX_H

#include "chip.h"
#include "start.h"

#define NVIC_ENABLE(irq) (REGISTER(0xE000E100u + 4 * ((irq) / 32)) = BIT((irq) % 32))

extern uint32_t stack_top[];
void fault(void);

/* A board's vector table starts with CORE_VECTORS: the stack, reset, NMI and the four kinds of fault. */
typedef union {
    uint32_t *stack;
    void (*handler)(void);
} vector;
#define VECTOR_TABLE __attribute__((section(".vectors"), used))
#define CORE_VECTORS {stack_top}, {.handler = reset}, [2 ... 6] = {.handler = fault}
#define SYSTICK_VECTOR 15
#define IRQ_VECTOR(irq) (16 + (irq))

#endif
