/* Arduino Uno and Mega. USART0 is the USB serial port, and the analogue pin is A0. avr-libc supplies the
 * start-up code, and restarts the program on an interrupt that has no handler. */
#include <avr/interrupt.h>
#include <avr/io.h>

#include "chip.h"

#ifndef USART0_RX_vect
#define USART0_RX_vect USART_RX_vect /* its name on a chip with one USART */
#endif

#define TICK_MICROS (64000000 / BOARD_CLOCK_HZ)

static volatile uint16_t overflows;

ISR(USART0_RX_vect)
{
    board_received(UDR0);
}

ISR(TIMER1_OVF_vect)
{
    overflows++;
}

ISR(TIMER1_COMPA_vect)
{
    TIMSK1 = _BV(TOIE1);
}

void board_init(void)
{
    TCCR1A = 0;
    TCCR1B = _BV(CS11) | _BV(CS10); /* the clock / 64 */
    TIMSK1 = _BV(TOIE1);

    ADMUX = _BV(REFS0);                                        /* ADC0 against the supply */
    ADCSRA = _BV(ADEN) | _BV(ADPS2) | _BV(ADPS1) | _BV(ADPS0); /* 125 kHz; at most 200 */

    /* Double speed comes within 2.1% of 115,200 baud, as the board's USB bridge does. Single is 3.5% off. */
    UCSR0A = _BV(U2X0);
    UBRR0 = (BOARD_CLOCK_HZ / 8 + BOARD_BAUD / 2) / BOARD_BAUD - 1;
    UCSR0C = _BV(UCSZ01) | _BV(UCSZ00);
    UCSR0B = _BV(RXCIE0) | _BV(RXEN0) | _BV(TXEN0);

    SMCR = _BV(SE); /* `sleep` idles the core, and the peripherals run on */
    sei();
}

void board_write(uint8_t byte)
{
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = byte;
}

uint32_t board_micros(void)
{
    uint8_t status = SREG;
    cli();
    uint16_t high = overflows, low = TCNT1;
    if (bit_is_set(TIFR1, TOV1) && low < 0x8000)
        high++; /* an overflow that is not yet counted */
    SREG = status;
    return ((uint32_t)high << 16 | low) * TICK_MICROS;
}

/* Two ticks more, so that the count cannot pass the compare value before that is written. A flag left from an
 * earlier match only wakes the core early. */
void chip_alarm(uint32_t micros)
{
    uint16_t ticks = micros < 0xF000ul * TICK_MICROS ? (uint16_t)(micros / TICK_MICROS) : 0xF000u;
    OCR1A = TCNT1 + ticks + 2;
    TIMSK1 = _BV(TOIE1) | _BV(OCIE1A);
}

uint16_t board_adc(void)
{
    ADCSRA |= _BV(ADSC);
    loop_until_bit_is_clear(ADCSRA, ADSC);
    return ADC;
}

void chip_mask_interrupts(void)
{
    cli();
}

void chip_unmask_interrupts(void)
{
    sei();
}

/* The instruction after `sei` runs before any interrupt. */
void chip_wait(void)
{
    __asm__ volatile("sei\n\tsleep" ::: "memory");
}
