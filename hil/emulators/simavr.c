/* An Arduino on libsimavr. Usage: simavr CHIP HZ FLASH.bin RESET_ADDRESS [FUNCTION_ADDRESS...]
 *
 * The UART's output goes to standard output. Standard input carries pairs of bytes, a command and its
 * argument, and its end stops the program. simavr passes bytes on at the UART's baud rate. */
#define _POSIX_C_SOURCE 200809L
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <simavr/avr_adc.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>

enum { SEND = 'b', RESET = 'r', COUNT = 'c', REPORT = 's' };

/* Instructions between looks at the host. Fewer would answer sooner, and emulate more slowly. */
enum { POLL_INTERVAL = 8192 };

enum { WIRE = 1 << 16, RXEN = 0x10, UCSR0B = 0xC1 };

static struct {
    avr_flashaddr_t entry;
    unsigned sp; /* on entry; 0 outside a call */
    unsigned long long began, instructions, calls;
} *watched;

static int watching, counting;
static unsigned lowest_sp;
static unsigned long long executed;

static uint8_t wire[WIRE];
static size_t wire_in, wire_out;
static int uart_full;
static double epoch; /* the real time of cycle 0 */

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static avr_irq_t *uart(avr_t *avr, int which)
{
    return avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), which);
}

static void on_output(avr_irq_t *irq, uint32_t byte, void *avr)
{
    putchar((int)byte);
}

static void on_full(avr_irq_t *irq, uint32_t full, void *avr)
{
    uart_full = full != 0;
}

static void on_room(avr_irq_t *irq, uint32_t value, void *avr)
{
    uart_full = 0;
}

static void say_nothing(avr_t *avr, const int level, const char *format, va_list arguments)
{
}

/* A0 carries a sine wave of 50 conversions. */
static void on_conversion(avr_irq_t *irq, uint32_t value, void *avr)
{
    static unsigned conversions;
    double millivolts = 2500 + 2000 * sin(6.283185307 * ++conversions / 50);
    avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_ADC0), (uint32_t)millivolts);
}

static void report(avr_t *avr)
{
    fprintf(stderr, "%u", avr->ramend - lowest_sp);
    for (int i = 0; i < watching; i++)
        fprintf(stderr, " %llu %llu", watched[i].instructions, watched[i].calls);
    fputc('\n', stderr);
}

/* Obey the commands that arrive within `milliseconds`. */
static void listen_to_host(avr_t *avr, int milliseconds)
{
    fflush(stdout);
    for (uint8_t pair[2];; milliseconds = 0) {
        /* With the wire full, only a hang-up is heard. */
        struct pollfd input = {0, wire_in - wire_out < WIRE ? POLLIN : 0, 0};
        if (poll(&input, 1, milliseconds) <= 0)
            return;
        if (input.revents & POLLHUP || read(0, pair, 1) != 1 || read(0, pair + 1, 1) != 1)
            exit(0);
        if (pair[0] == SEND)
            wire[wire_in++ % WIRE] = pair[1];
        if (pair[0] == COUNT)
            counting = pair[1];
        if (pair[0] == REPORT)
            report(avr);
        if (pair[0] == RESET)
            avr->state = cpu_Crashed;
    }
}

/* The chip runs as fast as it can, but sleeps in real time unless bytes are on their way. */
static void on_sleep(avr_t *avr, avr_cycle_count_t cycles)
{
    double wakes = (double)(avr->cycle + cycles) / avr->frequency;
    int busy = wire_in != wire_out || cycles < avr->frequency / 5000;
    double wait = epoch + wakes - seconds();
    if (!busy && wait > 0)
        listen_to_host(avr, (int)(wait * 1000));
    if (wire_in != wire_out || wait < -0.1)
        epoch = seconds() - wakes;
}

/* Called before each instruction. */
static void observe(avr_t *avr)
{
    unsigned sp = avr->data[R_SPL] | avr->data[R_SPH] << 8;
    const uint8_t *code = avr->flash + avr->pc;
    /* A frame is made by writing SPH, SREG and then SPL: the pointer is half changed at the last two. */
    int writes_port = (code[1] & 0xFE) == 0xBE && ((code[0] & 0xF) == 0xD || (code[0] & 0xF) == 0xF);
    for (int i = 0; i < watching && !writes_port; i++) {
        if (watched[i].sp && sp > watched[i].sp) {
            watched[i].instructions += executed - watched[i].began;
            watched[i].calls++;
            watched[i].sp = 0;
        }
        if (counting && !watched[i].sp && avr->pc == watched[i].entry) {
            watched[i].sp = sp;
            watched[i].began = executed;
        }
    }
    if (sp < lowest_sp && !writes_port)
        lowest_sp = sp;
    executed += !avr->interrupts.running_ptr;
}

static void power_on(avr_t *avr)
{
    uint32_t no_console_or_pauses = 0;
    avr_reset(avr);
    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_console_or_pauses);
    avr->state = cpu_Running;
    uart_full = 0;
    for (int i = 0; i < watching; i++)
        watched[i].sp = 0;
}

int main(int count, char **arguments)
{
    avr_global_logger_set(say_nothing);
    avr_t *avr = avr_make_mcu_by_name(arguments[1]);
    FILE *flash = fopen(arguments[3], "rb");
    if (!avr || !flash || avr_init(avr) || !fread(avr->flash, 1, avr->flashend + 1, flash))
        return 1;
    avr->frequency = (uint32_t)atol(arguments[2]);
    avr->reset_pc = (avr_flashaddr_t)atol(arguments[4]);
    avr->codeend = avr->flashend;
    avr->vcc = avr->avcc = 5000;
    avr->sleep = on_sleep;
    watched = calloc((size_t)count, sizeof *watched);
    for (; watching < count - 5; watching++) {
        watched[watching].entry = (avr_flashaddr_t)atol(arguments[5 + watching]);
    }
    avr_irq_register_notify(uart(avr, UART_IRQ_OUTPUT), on_output, avr);
    avr_irq_register_notify(uart(avr, UART_IRQ_OUT_XOFF), on_full, avr);
    avr_irq_register_notify(uart(avr, UART_IRQ_OUT_XON), on_room, avr);
    avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_OUT_TRIGGER), on_conversion,
                            avr);
    avr_irq_t *input = uart(avr, UART_IRQ_INPUT);
    lowest_sp = avr->ramend;
    epoch = seconds();

    power_on(avr);

    for (unsigned step = 0;; step++) {
        if (avr->state != cpu_Running && avr->state != cpu_Sleeping)
            power_on(avr);
        while (wire_out != wire_in && !uart_full && avr->data[UCSR0B] & RXEN) {
            avr_raise_irq(input, wire[wire_out++ % WIRE]);
        }
        if (avr->state == cpu_Running)
            observe(avr);
        avr_run(avr);
        if (step % POLL_INTERVAL)
            continue;
        listen_to_host(avr, 0);
        /* A bootloader never sleeps, and must not give up on its programmer sooner than a real one. */
        if (avr->reset_pc && avr->pc >= avr->reset_pc && wire_in == wire_out)
            listen_to_host(avr, 1);
    }
}
