#include "cortex.h"

#define SCB_AIRCR REGISTER(0xE000ED0Cu)
#define SCB_CPACR REGISTER(0xE000ED88u)

void reset(void)
{
#ifdef __ARM_FP
    SCB_CPACR |= 0xFu << 20; /* the compiler may keep integers in the FPU's registers */
    __asm__ volatile("dsb; isb" ::: "memory");
#endif
    start();
}

/* Reset the chip, which the host notices. */
void fault(void)
{
    SCB_AIRCR = 0x05FAu << 16 | BIT(2);
    for (;;) {}
}

void chip_mask_interrupts(void)
{
    __asm__ volatile("cpsid i" ::: "memory");
}

void chip_unmask_interrupts(void)
{
    __asm__ volatile("cpsie i; isb" ::: "memory");
}

void chip_wait(void)
{
    __asm__ volatile("dsb; wfi" ::: "memory");
    chip_unmask_interrupts();
}
