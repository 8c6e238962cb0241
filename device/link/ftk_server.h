/* The device's side of the protocol, with which the bench verifies and times a forecaster.
 *
 * A request is executed only if it bears the next sequence number. The last two replies are kept, and sent
 * again when their requests are, so nothing is learned twice whatever the line loses or repeats. */
#ifndef FTK_SERVER_H
#define FTK_SERVER_H

#include "ftk_forecaster.h"
#include "ftk_frame.h"

#ifdef __cplusplus
extern "C" {
#endif

/* All that the link needs of a chip. */
typedef struct {
    int (*read)(void);           /* the next byte received, or at once a negative number */
    void (*write)(uint8_t byte); /* waits for room, and changes no byte */
    uint32_t (*micros)(void);    /* microseconds from any start; they wrap at 2^32 */
} ftk_port;

/* `window` is the bytes that the port holds until they are read: up to 2,000. The longest payload is half of
 * that, since two requests are on their way at once. It has room for an identity, and for a step's intervals. */
#define FTK_LARGER(a, b) ((a) > (b) ? (a) : (b))
#define FTK_CAPACITY(channels, window) FTK_LARGER((window) / 2 + 2, 8 * FTK_LARGER(channels, 4))

/* The number of int32_t that ftk_server_init needs: two rows, a request and two replies. */
#define FTK_SERVER_MEMORY(channels, window) \
    (2 * (channels) + (FTK_DECODER_BYTES(3 * FTK_CAPACITY(channels, window)) + 3) / 4)

typedef struct {
    uint8_t *payload, *end;
    uint8_t kind; /* 0 while there is none */
    uint8_t sequence;
} ftk_reply;

/* The fields that are read least come last, beyond the reach of an AVR's short offsets. */
typedef struct {
    ftk_forecaster *forecaster;
    const ftk_port *port;
    int32_t *row, *values; /* room for a step's forecast, and for a sample or a step's inputs */
    size_t capacity;
    uint16_t window;
    uint8_t channels, inputs; /* how many of each */
    uint8_t greeted, expected;
    uint8_t sampling;     /* the board has a source of its own, so takes no samples from the host */
    uint8_t transferring; /* a checkpoint is on its way, so the forecaster must be left alone */

    /* What is still to be read of the request that is being executed, and the end of its reply so far. */
    const uint8_t *in;
    size_t unread;
    uint8_t *out;

    /* The schedule of forecasts. */
    uint8_t intervals;
    uint16_t horizon;
    uint16_t steps_left; /* of the newest forecast */
    uint32_t every;
    uint32_t wait; /* samples before the next one that is followed by a forecast */

    /* Microseconds spent on the samples that were followed by a forecast, with that forecast. */
    uint32_t started, latest;
    uint32_t times[4]; /* as the reply to TIMES has them */

    const char *board; /* in the handshake, up to 13 letters; NULL unless the firmware is Foretick's own */
    ftk_decoder decoder;
    ftk_reply replies[2];
} ftk_server;

/* `forecaster` is initialised already, and has so many `channels` and `inputs`. It, `port` and `memory` must last
 * as long as the server. This is inline so that the compiler works out the sizes. */
static inline void ftk_server_init(ftk_server *server, ftk_forecaster *forecaster, const ftk_port *port,
                                   int32_t *memory, uint8_t channels, uint8_t inputs, uint16_t window)
{
    const size_t capacity = FTK_CAPACITY((size_t)channels, (size_t)window);
    uint8_t *buffers = (uint8_t *)(memory + 2 * channels);

    for (size_t i = 0; i < sizeof *server; i++)
        ((uint8_t *)server)[i] = 0;
    server->forecaster = forecaster;
    server->port = port;
    server->row = memory;
    server->values = memory + channels;
    server->capacity = capacity;
    server->window = window;
    server->channels = channels;
    server->inputs = inputs;
    server->replies[0].payload = buffers;
    server->replies[1].payload = buffers + capacity;
    server->decoder.bytes = buffers + 2 * capacity;
    server->decoder.room = FTK_DECODER_BYTES(capacity);
}

/* Read what has arrived, up to a window of it, and answer each request. Returns 0 if nothing had. */
int ftk_server_poll(ftk_server *server);

/* Write the newest sample's status, anomaly score and blame, in FTK_REPORT_BYTES. Returns their end. */
uint8_t *ftk_server_report(const ftk_server *server, uint8_t *bytes);
#define FTK_REPORT_BYTES(channels) ((channels) > 1 ? 3u : 2u)

#ifdef __cplusplus
}
#endif
#endif
