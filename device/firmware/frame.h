/* Frames on the serial line: a flag, then kind, sequence, payload and CRC-32, escaped, then a flag. */
#ifndef FRAME_H
#define FRAME_H

#include "config.h"
#include "ftk.h"

enum {
    FRAME_HELLO = 1, FRAME_RUN, FRAME_NEXT, FRAME_RESET, FRAME_FREEZE, FRAME_SAVE, FRAME_RESTORE, FRAME_TIMES,
    FRAME_REPLY = 0x80, /* added to the kind of the request */
    FRAME_RECORD = 0xC0, FRAME_DESCRIPTION,
    FRAME_REFUSED = 0xFF
};

#define FRAME_FLAG 0x7Eu
#define FRAME_ESCAPE 0x7Du
#define FRAME_FLIP 0x20u
#define FRAME_HEAD 2u /* kind and sequence */
#define FRAME_CHECKSUM 4u

/* Starts as zeros. */
typedef struct {
    size_t size;
    uint8_t flip; /* applies to the next byte */
    uint8_t bytes[FRAME_HEAD + CONFIG_CAPACITY + FRAME_CHECKSUM + 1]; /* only a frame that is too long fills it */
} frame_decoder;

size_t frame_close(frame_decoder *decoder);

/* If `byte` ends a sound frame, the length of its head and payload, which stay in `bytes` until the next
 * call. Otherwise 0. */
static inline size_t frame_decode(frame_decoder *decoder, uint8_t byte)
{
    if (byte == FRAME_FLAG)
        return frame_close(decoder);
    if (byte == FRAME_ESCAPE) {
        decoder->flip = FRAME_FLIP;
    } else if (decoder->size < sizeof decoder->bytes) {
        decoder->bytes[decoder->size++] = byte ^ decoder->flip;
        decoder->flip = 0;
    }
    return 0;
}

/* Send a frame in parts, with no buffer. Each call returns the checksum so far, which the next one takes. */
uint32_t frame_begin(uint8_t kind, uint8_t sequence);
uint32_t frame_put(uint32_t crc, const uint8_t *bytes, size_t count);
void frame_end(uint32_t crc);

/* Numbers travel with their lowest byte first, and every board stores them so. */
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "the firmware needs a little-endian core"
#endif
#define frame_copy __builtin_memcpy

#endif
