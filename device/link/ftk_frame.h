/* Frames on the serial line: a flag, then kind, sequence, payload and CRC-32, escaped, then a flag. */
#ifndef FTK_FRAME_H
#define FTK_FRAME_H

#include "ftk.h"

#ifdef __cplusplus
extern "C" {
#endif

#define FTK_PROTOCOL_VERSION 2

/* The kinds of frame. */
enum {
    FTK_HELLO = 1, FTK_RUN, FTK_SCHEDULE, FTK_RESET, FTK_FREEZE, FTK_SAVE, FTK_RESTORE, FTK_TIMES, FTK_ACCEPT,
    FTK_REPLY = 0x80, /* added to the kind of the request */
    FTK_RECORD = 0xC0, FTK_DESCRIPTION,
    FTK_REFUSED = 0xFF
};

#define FTK_FRAME_FLAG 0x7Eu
#define FTK_FRAME_ESCAPE 0x7Du
#define FTK_FRAME_FLIP 0x20u
#define FTK_FRAME_HEAD 2u /* kind and sequence */
#define FTK_FRAME_CHECKSUM 4u

/* The bytes that a decoder needs for payloads of up to `capacity`. Only a frame that is too long fills them. */
#define FTK_DECODER_BYTES(capacity) (FTK_FRAME_HEAD + (capacity) + FTK_FRAME_CHECKSUM + 1)

typedef struct {
    uint8_t *bytes;
    size_t room;  /* the length of `bytes` */
    size_t size;  /* received since the last flag; starts at 0 */
    uint8_t flip; /* applies to the next byte; starts at 0 */
} ftk_decoder;

size_t ftk_frame_close(ftk_decoder *decoder);

/* If `byte` ends a sound frame, the length of its head and payload, which stay in `bytes` until the next
 * call. Otherwise 0. */
static inline size_t ftk_frame_decode(ftk_decoder *decoder, uint8_t byte)
{
    if (byte == FTK_FRAME_FLAG)
        return ftk_frame_close(decoder);
    if (byte == FTK_FRAME_ESCAPE) {
        decoder->flip = FTK_FRAME_FLIP;
    } else if (decoder->size < decoder->room) {
        const uint8_t plain = byte ^ decoder->flip;

        decoder->flip = 0;
        decoder->bytes[decoder->size++] = plain;
    }
    return 0;
}

/* Sends a frame in parts, with no buffer. */
typedef struct {
    void (*write)(uint8_t byte);
    uint32_t crc;
} ftk_encoder;

void ftk_frame_begin(ftk_encoder *encoder, uint8_t kind, uint8_t sequence);
void ftk_frame_put(ftk_encoder *encoder, const uint8_t *bytes, size_t count);
void ftk_frame_end(ftk_encoder *encoder);

/* Numbers travel with their lowest byte first, whatever the core's own order. */
static inline uint32_t ftk_unpack32(const uint8_t *bytes)
{
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

/* Returns the end of the four bytes. */
uint8_t *ftk_pack32(uint8_t *bytes, uint32_t value);

#ifdef __cplusplus
}
#endif
#endif
