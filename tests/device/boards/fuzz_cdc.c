/* Feeds the USB request parser every kind of request, in states that random earlier ones have left. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cdc.h"

#define LEAST_ROUNDS 2000000

static const uint16_t requests[] = {0x8000, 0x8100, 0x8200, 0x0201, 0x0203, 0x0005, 0x8006,
                                    0x8008, 0x0009, 0x810A, 0x010B, 0x2120, 0xA121, 0x2122};
static const uint16_t fields[] = {0,    0,    0,    0,    1,     1,     2,     7,     64,    127,   128,
                                  0x81, 0x82, 0x83, 0xFF, 0x100, 0x200, 0x300, 0x301, 0x302, 0x600, 0xFFFF};

/* Mostly a value that means something. */
static uint16_t pick(const uint16_t *values, size_t count)
{
    return rand() % 8 ? values[(size_t)rand() % count] : (uint16_t)rand();
}

int main(void)
{
    const char *asked = getenv("FUZZ_RUNS");
    const long rounds = asked && atol(asked) > LEAST_ROUNDS ? atol(asked) : LEAST_ROUNDS;
    long counts[4] = {0};
    cdc_state state;

    cdc_reset(&state);
    for (long round = 0; round < rounds; round++) {
        /* The first rounds go through every type and code. */
        const uint16_t request = round < 65536 ? (uint16_t)round : pick(requests, sizeof requests / 2);
        uint8_t setup[CDC_SETUP_BYTES] = {(uint8_t)(request >> 8), (uint8_t)request}, copy[256];
        const cdc_state before = state;
        uint16_t field = 0;

        for (int i = 2; i < 8; i += 2) {
            field = pick(fields, sizeof fields / 2);
            setup[i] = (uint8_t)field;
            setup[i + 1] = (uint8_t)(field >> 8);
        }
        const uint16_t length = field;
        const cdc_reply reply = cdc_request(&state, setup);

        counts[reply.action]++;
        assert(reply.size <= length && (reply.size > 0) == (reply.action == CDC_SEND));
        if (reply.action == CDC_SEND) {
            memcpy(copy, reply.data, reply.size); /* for the address sanitiser to judge */
            assert(setup[0] & 0x80 && (reply.size == length || reply.size % CDC_PACKET));
        }
        if (reply.action == CDC_RECEIVE_CODING)
            assert(length == sizeof state.coding && !(setup[0] & 0x80));
        if (reply.action == CDC_ACKNOWLEDGE)
            assert(!length);
        else
            assert(!reply.restarted && !memcmp(&state, &before, sizeof state));
        assert(state.address < 128 && state.configuration < 2);
        assert(state.configuration || !(state.open || state.halted));
        assert(!((reply.restarted | state.halted) & ~(1 << NOTIFY_IN | 1 << DATA_IN | 1 << DATA_OUT)));
        if (rand() % 1000 == 0)
            cdc_reset(&state);
    }
    printf("%ld %ld %ld %ld\n", counts[0], counts[1], counts[2], counts[3]);
}
