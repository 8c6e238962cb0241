/* The device's side of the protocol.
 *
 * A request is executed only if it bears the next sequence number. The last two replies are kept, and sent
 * again when their requests are, so nothing is learned twice whatever the line loses or repeats. */
#ifndef SERVER_H
#define SERVER_H

#include "frame.h"
#include "ftk_forecaster.h"

typedef struct {
    uint16_t size;
    uint8_t kind; /* 0 while there is none */
    uint8_t sequence;
    uint8_t payload[CONFIG_CAPACITY];
} server_reply;

/* Microseconds spent on the samples that were followed by a forecast, with that forecast. */
typedef struct {
    uint64_t total;
    uint32_t count, worst;
} server_times;

/* Starts as zeros, apart from `forecaster`. */
typedef struct {
    frame_decoder decoder;
    ftk_forecaster *forecaster;
    uint8_t greeted, expected;
    uint8_t holding; /* a checkpoint is on its way, so the forecaster must be left alone; clear it to give up */
    uint32_t latest; /* microseconds spent on the newest forecast */
    server_times times;
    server_reply replies[2];
} server;

/* Take one byte from the line, and answer if it completes a request. */
void server_feed(server *self, uint8_t byte);

/* The newest sample's status in the low 4 bits, under its anomaly score, which saturates. */
uint16_t server_report(const ftk_forecaster *forecaster);

#endif
