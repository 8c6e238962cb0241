/* The control requests of a USB serial port: chapter 9 of USB 2.0, and the abstract control model of CDC 1.2.
 * This part knows no hardware. */
#ifndef CDC_H
#define CDC_H

#include <stdbool.h>
#include <stdint.h>

#define CDC_PACKET 64u
#define CDC_SETUP_BYTES 8u
#define CDC_CODING_BYTES 7u

/* Twice an endpoint's number, plus 1 for the direction OUT. Nothing is ever sent on NOTIFY_IN. */
enum { CONTROL_IN, CONTROL_OUT, NOTIFY_IN, DATA_IN = 4, DATA_OUT, ENDPOINTS };

typedef struct {
    uint8_t address; /* to be used once the request that set it has ended */
    uint8_t configuration;
    uint8_t halted; /* a bit for each endpoint */
    bool open;      /* the host has raised DTR */
    uint8_t coding[CDC_CODING_BYTES];
} cdc_state;

typedef enum {
    CDC_STALL,
    CDC_ACKNOWLEDGE,
    CDC_SEND,          /* `size` bytes of `data`, which never need an empty packet to end them */
    CDC_RECEIVE_CODING /* CDC_CODING_BYTES follow, for `coding` */
} cdc_action;

typedef struct {
    cdc_action action;
    const uint8_t *data;
    uint16_t size;
    uint8_t restarted; /* a bit for each endpoint that starts again from DATA0, halted or not */
} cdc_reply;

/* The state at power-on and after a bus reset. */
void cdc_reset(cdc_state *state);

/* Answer a SETUP packet. One that is stalled changes nothing. */
cdc_reply cdc_request(cdc_state *state, const uint8_t setup[CDC_SETUP_BYTES]);

uint32_t cdc_baud(const cdc_state *state);

#endif
