/* What the nRF51 and nRF52 series share: the clock, the UART, the timer and the flash controller.
 * board.toml defines the UART's pins, where P1.00 is number 32. */
#include "cortex.h"
#include "series.h"

#define CLOCK_HFCLKSTART REGISTER(0x40000000u)
#define CLOCK_HFCLKSTARTED REGISTER(0x40000100u)
#define UART_STARTRX REGISTER(0x40002000u)
#define UART_STARTTX REGISTER(0x40002008u)
#define UART_RXDRDY REGISTER(0x40002108u)
#define UART_TXDRDY REGISTER(0x4000211Cu)
#define UART_INTENSET REGISTER(0x40002304u)
#define UART_ENABLE REGISTER(0x40002500u)
#define UART_PSELTXD REGISTER(0x4000250Cu)
#define UART_PSELRXD REGISTER(0x40002514u)
#define UART_RXD REGISTER(0x40002518u)
#define UART_TXD REGISTER(0x4000251Cu)
#define UART_BAUDRATE REGISTER(0x40002524u)
#define TIMER_START REGISTER(0x40008000u)
#define TIMER_CAPTURE0 REGISTER(0x40008040u)
#define TIMER_COMPARE1 REGISTER(0x40008144u)
#define TIMER_INTENSET REGISTER(0x40008304u)
#define TIMER_BITMODE REGISTER(0x40008508u)
#define TIMER_PRESCALER REGISTER(0x40008510u)
#define TIMER_CC0 REGISTER(0x40008540u)
#define TIMER_CC1 REGISTER(0x40008544u)
#define NVMC_READY REGISTER(0x4001E400u)
#define NVMC_CONFIG REGISTER(0x4001E504u)
#define NVMC_ERASEPAGE REGISTER(0x4001E508u)
#define GPIO_PORT(pin) (0x50000000u + 0x300u * ((pin) / 32))
#define GPIO_OUTSET(pin) REGISTER(GPIO_PORT(pin) + 0x508u)
#define GPIO_PIN_CNF(pin) REGISTER(GPIO_PORT(pin) + 0x700u + 4 * ((pin) % 32))

#define UART_IRQ 2
#define TIMER_IRQ 8
#define PERIPHERAL_HZ 16000000u /* whatever the core runs at */

static void uart_interrupt(void)
{
    while (UART_RXDRDY) {
        UART_RXDRDY = 0; /* first, since reading RXD raises it again for the next byte */
        board_received((uint8_t)UART_RXD);
    }
}

static void alarm_interrupt(void)
{
    TIMER_COMPARE1 = 0;
    (void)TIMER_COMPARE1; /* an nRF52 would otherwise return before the write lands, and be interrupted again */
}

VECTOR_TABLE static const vector vectors[] = {
    CORE_VECTORS,
    [IRQ_VECTOR(UART_IRQ)] = {.handler = uart_interrupt},
    [IRQ_VECTOR(TIMER_IRQ)] = {.handler = alarm_interrupt},
};

void board_init(void)
{
    series_init();
    CLOCK_HFCLKSTART = 1; /* the crystal: the internal oscillator is too coarse for a UART */
    while (!CLOCK_HFCLKSTARTED) {}

    TIMER_BITMODE = 3;   /* 32 bits */
    TIMER_PRESCALER = 4; /* 16 MHz / 2^4 */
    TIMER_INTENSET = BIT(17);
    TIMER_START = 1;
    NVIC_ENABLE(TIMER_IRQ);

    GPIO_OUTSET(TX_PIN) = BIT(TX_PIN % 32);
    GPIO_PIN_CNF(TX_PIN) = 3u;      /* output */
    GPIO_PIN_CNF(RX_PIN) = 3u << 2; /* input, pulled up */
    UART_PSELTXD = TX_PIN;
    UART_PSELRXD = RX_PIN;
    /* The rate as a fraction of the clock, rounded to 20 bits: 0x01D7E000 for 115,200. */
    UART_BAUDRATE = (uint32_t)((((uint64_t)BOARD_BAUD << 20) + PERIPHERAL_HZ / 2) / PERIPHERAL_HZ) << 12;
    UART_ENABLE = 4;
    UART_INTENSET = BIT(2);
    UART_STARTTX = 1;
    UART_STARTRX = 1;
    NVIC_ENABLE(UART_IRQ);
}

/* This UART has no flag for "idle", only an event for "sent", so each byte waits for the one before. */
void board_write(uint8_t byte)
{
    static uint8_t sending;
    while (sending && !UART_TXDRDY) {}
    sending = 1;
    UART_TXDRDY = 0;
    UART_TXD = byte;
}

uint32_t board_micros(void)
{
    TIMER_CAPTURE0 = 1;
    return TIMER_CC0;
}

/* A compare value that has passed before it is written would not match for 71 minutes. */
void chip_alarm(uint32_t micros)
{
    TIMER_CC1 = board_micros() + (micros < 8 ? 8 : micros);
}

/* Writes `value` with the flash controller in `mode`. The core halts until the flash is done. */
static void operate(uint32_t mode, uintptr_t address, uint32_t value)
{
    NVMC_CONFIG = mode;
    while (!NVMC_READY) {}
    REGISTER(address) = value;
    while (!NVMC_READY) {}
    NVMC_CONFIG = 0;
}

void chip_erase(const uint32_t *page)
{
    operate(2, (uintptr_t)&NVMC_ERASEPAGE, (uintptr_t)page);
}

void chip_program(const uint32_t *word, uint32_t value)
{
    operate(1, (uintptr_t)word, value);
}
