#include "ftk_frame.h"

#include "ftk_crc.h"

FTK_SHARED size_t ftk_frame_close(ftk_decoder *decoder)
{
    const size_t size = decoder->size;

    decoder->size = 0;
    decoder->flip = 0;
    if (size < FTK_FRAME_HEAD + FTK_FRAME_CHECKSUM || size == decoder->room)
        return 0;
    return ftk_crc32(0, decoder->bytes, size) == FTK_CRC_RESIDUE ? size - FTK_FRAME_CHECKSUM : 0;
}

/* Ctrl-C and the line ends are kept off the line too, since a terminal would act on them. */
static int is_reserved(uint8_t byte)
{
    if (byte > '\r')
        return byte == FTK_FRAME_FLAG || byte == FTK_FRAME_ESCAPE;
    return byte == 3 || byte == '\n' || byte == '\r';
}

FTK_SHARED void ftk_frame_put(ftk_encoder *encoder, const uint8_t *bytes, size_t count)
{
    void (*const write)(uint8_t) = encoder->write;

    encoder->crc = ftk_crc32(encoder->crc, bytes, count);
    while (count--) {
        uint8_t byte = *bytes++;

        if (is_reserved(byte)) {
            write(FTK_FRAME_ESCAPE);
            byte ^= FTK_FRAME_FLIP;
        }
        write(byte);
    }
}

FTK_SHARED void ftk_frame_begin(ftk_encoder *encoder, uint8_t kind, uint8_t sequence)
{
    uint8_t head[FTK_FRAME_HEAD];

    head[0] = kind;
    head[1] = sequence;
    encoder->crc = 0;
    encoder->write(FTK_FRAME_FLAG);
    ftk_frame_put(encoder, head, sizeof head);
}

FTK_SHARED void ftk_frame_end(ftk_encoder *encoder)
{
    uint8_t checksum[FTK_FRAME_CHECKSUM];

    ftk_pack32(checksum, encoder->crc);
    ftk_frame_put(encoder, checksum, sizeof checksum);
    encoder->write(FTK_FRAME_FLAG);
}

FTK_SHARED uint8_t *ftk_pack32(uint8_t *bytes, uint32_t value)
{
    bytes[0] = (uint8_t)value;
    bytes[1] = (uint8_t)(value >> 8);
    bytes[2] = (uint8_t)(value >> 16);
    bytes[3] = (uint8_t)(value >> 24);
    return bytes + 4;
}
