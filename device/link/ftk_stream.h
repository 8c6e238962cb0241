/* What a board sends to the monitor when it samples on its own. Between samples it answers a host. */
#ifndef FTK_STREAM_H
#define FTK_STREAM_H

#include "ftk_server.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Microseconds for which sampling waits on a host that stopped part of the way through a checkpoint. Longer
 * suits a slower host, and loses more samples to one that has gone. */
#define FTK_TRANSFER_TIMEOUT UINT32_C(2000000)

typedef struct {
    ftk_server *server;
    const char *description; /* in FTK_ROM */
    uint16_t size;           /* of the description */
    uint16_t horizon;
    uint8_t interval_spacing;  /* 1; raise it to send intervals only with one record in so many */
    uint32_t samples, seconds; /* the rate: so many samples in so many seconds */
    uint32_t index;            /* periods since the start */
    uint32_t overruns;         /* periods in which no sample was taken */
    uint32_t heard;            /* when the host last sent anything */
    uint16_t offset;           /* of the description's next piece */
    uint16_t wait;             /* records before that piece */
} ftk_stream;

/* `description` is the JSON that export writes. From now on `server` takes no samples from the host. */
void ftk_stream_init(ftk_stream *stream, ftk_server *server, const char *description, uint16_t size,
                     uint16_t horizon, uint32_t samples, uint32_t seconds);

/* Answer the host. While this returns 1, a checkpoint is on its way: push nothing, and call it again. */
int ftk_stream_poll(ftk_stream *stream);

/* Count periods that passed with no sample. The forecaster is told of them as one missing sample. */
void ftk_stream_skip(ftk_stream *stream, uint32_t periods);

/* Send the record of the sample that was just pushed: its `readings`, one for each channel, and a forecast with
 * its intervals. `plan` holds the inputs for each step, or is NULL to hold the last. */
void ftk_stream_send(ftk_stream *stream, const int32_t *readings, const int32_t *plan);

#ifdef __cplusplus
}
#endif
#endif
