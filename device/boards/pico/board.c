/* Raspberry Pi Pico. The serial port is the chip's own USB (usb.c), and the analogue pin is GP26 (ADC0). */
#include "rp2040.h"

#define CLK_REF_CTRL REGISTER(0x40008030u)
#define CLK_REF_SELECTED REGISTER(0x40008038u)
#define CLK_SYS_CTRL REGISTER(0x4000803Cu)
#define CLK_SYS_SELECTED REGISTER(0x40008044u)
#define CLK_USB_CTRL REGISTER(0x40008054u)
#define CLK_ADC_CTRL REGISTER(0x40008060u)
#define CLK_RESUS_CTRL REGISTER(0x40008078u)
#define RESETS REGISTER(0x4000C000u)
#define RESETS_DONE REGISTER(0x4000C008u)
#define PAD_GPIO26 REGISTER(0x4001C06Cu)
#define XOSC_CTRL REGISTER(0x40024000u)
#define XOSC_STATUS REGISTER(0x40024004u)
#define XOSC_STARTUP REGISTER(0x4002400Cu)
#define PLL_SYS 0x40028000u
#define PLL_USB 0x4002C000u
#define PLL_CS(pll) REGISTER(pll)
#define PLL_PWR(pll) REGISTER((pll) + 4)
#define PLL_FBDIV(pll) REGISTER((pll) + 8)
#define PLL_PRIM(pll) REGISTER((pll) + 12)
#define ADC_CS REGISTER(0x4004C000u)
#define ADC_RESULT REGISTER(0x4004C004u)
#define TIMER_ALARM0 REGISTER(0x40054010u)
#define TIMER_RAW_LOW REGISTER(0x40054028u)
#define TIMER_INTR REGISTER(0x40054034u)
#define TIMER_INTE REGISTER(0x40054038u)
#define WATCHDOG_TICK REGISTER(0x4005802Cu)

#define TIMER_IRQ 0
#define USB_IRQ 5
#define CRYSTAL_MHZ 12u
#define ADC_READY BIT(8)

/* The bits of RESETS. */
#define PLLS (BIT(12) | BIT(13))
#define PERIPHERALS (BIT(0) | BIT(8) | BIT(21) | BIT(24)) /* ADC, pads, timer and USB */

/* The crystal settles in 6 ms, counted in 256 cycles. The SDK waits as long, for slow crystals' sake. */
#define CRYSTAL_STARTUP 282u

/* An alarm that has passed before it is written would not ring for 71 minutes, and a miss in the flash's
 * cache takes 3 us. */
#define SHORTEST_ALARM 20u

static void alarm_interrupt(void)
{
    TIMER_INTR = BIT(0);
}

VECTOR_TABLE static const vector vectors[] = {
    CORE_VECTORS,
    [IRQ_VECTOR(TIMER_IRQ)] = {.handler = alarm_interrupt},
    [IRQ_VECTOR(USB_IRQ)] = {.handler = usb_interrupt},
};

static void release(uint32_t blocks)
{
    CLEAR(RESETS) = blocks;
    while ((RESETS_DONE & blocks) != blocks) {}
}

/* The crystal * multiplier / first / second. */
static void start_pll(uintptr_t pll, uint32_t multiplier, uint32_t first, uint32_t second)
{
    PLL_CS(pll) = 1;
    PLL_FBDIV(pll) = multiplier;
    CLEAR(PLL_PWR(pll)) = BIT(5) | BIT(0); /* power to the oscillator */
    while (!(PLL_CS(pll) & BIT(31))) {}
    PLL_PRIM(pll) = first << 16 | second << 12;
    CLEAR(PLL_PWR(pll)) = BIT(3); /* and to the dividers */
}

/* After a fault or a debugger's reset the core still runs from a PLL, so it leaves that first. */
static void start_clocks(void)
{
    CLK_RESUS_CTRL = 0;
    XOSC_STARTUP = CRYSTAL_STARTUP;
    XOSC_CTRL = 0xFABu << 12 | 0xAA0u; /* on, for 1 to 15 MHz */
    while (!(XOSC_STATUS & BIT(31))) {}

    CLEAR(CLK_SYS_CTRL) = BIT(0); /* the reference clock */
    while (CLK_SYS_SELECTED != BIT(0)) {}
    CLK_REF_CTRL = 2; /* the crystal */
    while (CLK_REF_SELECTED != BIT(2)) {}
    CLEAR(CLK_USB_CTRL) = BIT(11);
    CLEAR(CLK_ADC_CTRL) = BIT(11);

    SET(RESETS) = PLLS;
    release(PLLS);
    start_pll(PLL_SYS, 125, 6, 2);
    start_pll(PLL_USB, 100, 5, 5);

    /* Source 0 of each clock is its own PLL. A source is chosen while the clock does not use it. */
    CLK_SYS_CTRL = 0;
    CLK_USB_CTRL = 0;
    CLK_ADC_CTRL = 0;
    SET(CLK_SYS_CTRL) = BIT(0);
    while (CLK_SYS_SELECTED != BIT(1)) {}
    SET(CLK_USB_CTRL) = BIT(11);
    SET(CLK_ADC_CTRL) = BIT(11);
    WATCHDOG_TICK = BIT(9) | CRYSTAL_MHZ; /* the timer's microseconds */
}

void board_init(void)
{
    SET(RESETS) = PERIPHERALS;
    start_clocks();
    release(PERIPHERALS);

    PAD_GPIO26 = BIT(7); /* no driver, pull or digital input */
    ADC_CS = BIT(0);

    TIMER_INTE = BIT(0);
    NVIC_ENABLE(TIMER_IRQ);
    usb_connect();
    NVIC_ENABLE(USB_IRQ);
}

uint32_t board_micros(void)
{
    return TIMER_RAW_LOW;
}

void chip_alarm(uint32_t micros)
{
    TIMER_ALARM0 = board_micros() + (micros < SHORTEST_ALARM ? SHORTEST_ALARM : micros);
}

uint16_t board_adc(void)
{
    while (!(ADC_CS & ADC_READY)) {}
    SET(ADC_CS) = BIT(2);
    while (!(ADC_CS & ADC_READY)) {}
    return (uint16_t)ADC_RESULT;
}

/* The boot ROM keeps 16-bit pointers at fixed places. Without `volatile`, gcc takes those for NULL. */
static uintptr_t rom_pointer(volatile uintptr_t place)
{
    return *(const uint16_t *)place;
}

void enter_boot_loader(void)
{
    typedef void reset_usb_boot(uint32_t activity_pins, uint32_t disabled_interfaces);
    typedef reset_usb_boot *lookup(uintptr_t table, uint32_t code);

    ((lookup *)rom_pointer(0x18))(rom_pointer(0x14), 'U' | 'B' << 8)(0, 0);
}
