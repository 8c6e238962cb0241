/* HiFive1 Rev B. UART0 on GPIO 16 and 17 is the first USB serial port. The chip has no ADC. */
#include "chip.h"
#include "start.h"

#define MTIMECMP_LOW REGISTER(0x02004000u)
#define MTIMECMP_HIGH REGISTER(0x02004004u)
#define MTIME_LOW REGISTER(0x0200BFF8u)
#define MTIME_HIGH REGISTER(0x0200BFFCu)
#define PLIC_PRIORITY(source) REGISTER(0x0C000000u + 4 * (source))
#define PLIC_ENABLE(word) REGISTER(0x0C002000u + 4 * (word))
#define PLIC_THRESHOLD REGISTER(0x0C200000u)
#define PLIC_CLAIM REGISTER(0x0C200004u)
#define PRCI_HFROSCCFG REGISTER(0x10008000u)
#define PRCI_HFXOSCCFG REGISTER(0x10008004u)
#define PRCI_PLLCFG REGISTER(0x10008008u)
#define PRCI_PLLOUTDIV REGISTER(0x1000800Cu)
#define GPIO_IOF_EN REGISTER(0x10012038u)
#define GPIO_IOF_SEL REGISTER(0x1001203Cu)
#define UART_TXDATA REGISTER(0x10013000u)
#define UART_RXDATA REGISTER(0x10013004u)
#define UART_TXCTRL REGISTER(0x10013008u)
#define UART_RXCTRL REGISTER(0x1001300Cu)
#define UART_IE REGISTER(0x10013010u)
#define UART_DIV REGISTER(0x10013018u)
#define QSPI_SCKDIV REGISTER(0x10014000u)

#define UART_SOURCE 3
#define UART_PINS (BIT(16) | BIT(17))
#define TIMER_CAUSE 7
#define EXTERNAL_CAUSE 11

__attribute__((naked, section(".vectors"))) void reset(void)
{
    __asm__("csrci mstatus, 8; la sp, stack_top; tail start");
}

__attribute__((interrupt, aligned(4))) static void trap_interrupt(void)
{
    uint32_t cause;
    __asm__ volatile("csrr %0, mcause" : "=r"(cause));
    if (cause == (BIT(31) | EXTERNAL_CAUSE)) {
        uint32_t source = PLIC_CLAIM, data;
        while (!((data = UART_RXDATA) & BIT(31)))
            board_received((uint8_t)data);
        PLIC_CLAIM = source;
    } else if (cause == (BIT(31) | TIMER_CAUSE)) {
        MTIMECMP_HIGH = UINT32_MAX;
    } else {
        __asm__ volatile("tail reset"); /* a fault: start again, which the host notices */
    }
}

/* The 16 MHz crystal, / 2 * 64 / 2. The core runs on its ring oscillator while the PLL changes. */
static void start_clocks(void)
{
    PRCI_HFROSCCFG |= BIT(30);
    PRCI_HFXOSCCFG |= BIT(30);
    while (!(PRCI_HFROSCCFG & PRCI_HFXOSCCFG & BIT(31))) {}
    PRCI_PLLCFG &= ~BIT(16);
    QSPI_SCKDIV = 3; /* flash at an eighth of the clock: 32 MHz */
    PRCI_PLLCFG = BIT(17) | 1u << 10 | 31u << 4 | 1u;
    PRCI_PLLOUTDIV = BIT(8);
    /* The lock flag means nothing for the first 100 us. */
    for (uint32_t begun = MTIME_LOW; MTIME_LOW - begun < 5;) {}
    while (!(PRCI_PLLCFG & BIT(31))) {}
    PRCI_PLLCFG |= BIT(16);
}

void board_init(void)
{
    __asm__ volatile("csrw mtvec, %0" ::"r"(trap_interrupt));
    start_clocks();

    UART_DIV = (BOARD_CLOCK_HZ + BOARD_BAUD / 2) / BOARD_BAUD - 1;
    UART_TXCTRL = 1;
    UART_RXCTRL = 1;
    UART_IE = BIT(1); /* more than 0 bytes have arrived */
    GPIO_IOF_SEL &= ~UART_PINS;
    GPIO_IOF_EN |= UART_PINS;

    /* None of these has a defined value after a reset. */
    MTIMECMP_HIGH = UINT32_MAX;
    PLIC_PRIORITY(UART_SOURCE) = 1;
    PLIC_ENABLE(0) = BIT(UART_SOURCE);
    PLIC_ENABLE(1) = 0;
    PLIC_THRESHOLD = 0;
    __asm__ volatile("csrw mie, %0" ::"r"(BIT(EXTERNAL_CAUSE) | BIT(TIMER_CAUSE)));
    chip_unmask_interrupts();
}

void board_write(uint8_t byte)
{
    while (UART_TXDATA & BIT(31)) {}
    UART_TXDATA = byte;
}

/* Ticks of 32,768 Hz: 15625 / 512 us each. */
static uint64_t ticks(void)
{
    uint32_t high, low;
    do {
        high = MTIME_HIGH;
        low = MTIME_LOW;
    } while (high != MTIME_HIGH);
    return (uint64_t)high << 32 | low;
}

uint32_t board_micros(void)
{
    return (uint32_t)(ticks() * 15625 >> 9);
}

void chip_alarm(uint32_t micros)
{
    uint64_t when = ticks() + (micros < 1000000u ? micros : 1000000u) * 512 / 15625 + 1;
    MTIMECMP_LOW = (uint32_t)when;
    MTIMECMP_HIGH = (uint32_t)(when >> 32);
}

void chip_mask_interrupts(void)
{
    __asm__ volatile("csrci mstatus, 8" ::: "memory");
}

void chip_unmask_interrupts(void)
{
    __asm__ volatile("csrsi mstatus, 8" ::: "memory");
}

void chip_wait(void)
{
    __asm__ volatile("wfi" ::: "memory");
    chip_unmask_interrupts();
}
