/* Runs one function in libsimavr, an instruction at a time. on_simavr.py loads this as a shared library. */
#include <stdlib.h>
#include <string.h>

#include <simavr/sim_avr.h>

enum { RETURNED, CRASHED, ENDLESS, BELOW_STACK };

/* What an interrupt may overwrite: this many bytes, from the stack pointer down. */
#define EXPOSED 32

avr_t *probe_open(const char *chip, uint8_t *flash, uint32_t size)
{
    avr_t *avr = avr_make_mcu_by_name(chip);
    avr_init(avr);
    avr_loadcode(avr, flash, size, 0);
    return avr;
}

void probe_close(avr_t *avr)
{
    avr_terminate(avr);
    free(avr);
}

uint8_t *probe_data(avr_t *avr) { return avr->data; }
uint32_t probe_ram_end(avr_t *avr) { return avr->ramend; }

static uint16_t stack_pointer(avr_t *avr) { return (uint16_t)(avr->data[R_SPH] << 8 | avr->data[R_SPL]); }

/* Call `entry` with the stack above `floor`. Writes instructions, cycles, stack used and stack left behind. */
int probe_run(avr_t *avr, uint32_t entry, uint32_t floor, uint32_t most, int64_t *counts)
{
    const uint32_t stop = avr->flashend - 1;
    const avr_cycle_count_t start = avr->cycle;
    uint16_t sp = avr->ramend, lowest, painted = 0;
    uint8_t paint[EXPOSED];

    memset(paint, 0xC3, EXPOSED);
    for (int i = 0; i < avr->address_size; i++)
        avr->data[sp--] = (uint8_t)(stop / 2 >> 8 * i);
    avr->data[R_SPH] = (uint8_t)(sp >> 8);
    avr->data[R_SPL] = (uint8_t)sp;
    avr->sreg[S_I] = 1;
    avr->state = cpu_Running;
    avr->pc = entry;
    lowest = sp;

    /* An interrupt can come only after an instruction that began and ended with interrupts on. */
    for (int enabled = 1; avr->pc != stop; counts[0]++) {
        sp = stack_pointer(avr);
        if (enabled && avr->sreg[S_I]) {
            if (sp < floor + EXPOSED || sp > avr->ramend)
                return CRASHED;
            if (sp == painted && memcmp(avr->data + sp + 1 - EXPOSED, paint, EXPOSED))
                return BELOW_STACK;
            memcpy(avr->data + sp + 1 - EXPOSED, paint, EXPOSED);
            painted = sp;
            lowest = sp < lowest ? sp : lowest;
        } else {
            painted = 0;
        }
        enabled = avr->sreg[S_I];
        if (avr_run(avr) != cpu_Running)
            return CRASHED;
        if (counts[0] > most)
            return ENDLESS;
    }
    counts[1] = (int64_t)(avr->cycle - start);
    counts[2] = avr->ramend - lowest;
    counts[3] = avr->ramend - stack_pointer(avr);
    return RETURNED;
}
