#include "ftk_stream.h"

/* More of either lets a monitor start sooner, and leaves less of the line to the records. */
#define MOST_PIECES_A_SECOND 10u
#define MOST_BYTES_A_SECOND 1000u

#ifdef __AVR__
#define rom_byte(address) pgm_read_byte(address)
#else
#define rom_byte(address) ((uint8_t)*(address))
#endif

FTK_SHARED void ftk_stream_init(ftk_stream *stream, ftk_server *server, const char *description, uint16_t size,
                                uint16_t horizon, uint32_t samples, uint32_t seconds)
{
    stream->server = server;
    stream->description = description;
    stream->size = size;
    stream->horizon = horizon;
    stream->interval_spacing = 1;
    stream->samples = samples;
    stream->seconds = seconds;
    stream->index = stream->overruns = stream->heard = 0;
    stream->offset = stream->wait = 0;
    server->sampling = 1;
}

FTK_SHARED int ftk_stream_poll(ftk_stream *stream)
{
    ftk_server *server = stream->server;

    if (ftk_server_poll(server))
        stream->heard = server->port->micros();
    else if (server->transferring && server->port->micros() - stream->heard >= FTK_TRANSFER_TIMEOUT)
        server->transferring = 0;
    return server->transferring;
}

FTK_SHARED void ftk_stream_skip(ftk_stream *stream, uint32_t periods)
{
    const ftk_server *server = stream->server;

    stream->index += periods;
    stream->overruns += periods;
    for (uint8_t c = 0; c < FTK_CHANNELS(server); c++)
        server->row[c] = FTK_NO_SAMPLE;
    ftk_forecaster_push(server->forecaster, server->row);
}

static void put32(ftk_encoder *encoder, uint32_t value)
{
    uint8_t bytes[4];

    ftk_pack32(bytes, value);
    ftk_frame_put(encoder, bytes, sizeof bytes);
}

static void put_row(ftk_encoder *encoder, const int32_t *row, uint8_t channels)
{
    while (channels--)
        put32(encoder, (uint32_t)*row++);
}

/* The description goes out a piece at a time, round and round, so that it never delays a sample for long. */
static void describe(ftk_stream *stream, ftk_encoder *encoder)
{
    const unsigned rate = (unsigned)(stream->samples / stream->seconds);
    const unsigned spacing = rate / MOST_PIECES_A_SECOND + 1;
    unsigned piece = stream->size;

    if (rate)
        piece = (piece < MOST_BYTES_A_SECOND ? piece : MOST_BYTES_A_SECOND) / (rate / spacing) + 1;
    ftk_frame_begin(encoder, FTK_DESCRIPTION, 0);
    put32(encoder, stream->offset | (uint32_t)stream->size << 16);
    put32(encoder, stream->samples);
    put32(encoder, stream->seconds);
    put32(encoder, stream->horizon);
    for (; piece && stream->offset < stream->size; piece--) {
        const uint8_t byte = rom_byte(stream->description + stream->offset++);

        ftk_frame_put(encoder, &byte, 1);
    }
    ftk_frame_end(encoder);
    if (stream->offset == stream->size)
        stream->offset = 0;
    stream->wait = (uint16_t)spacing;
}

FTK_SHARED void ftk_stream_send(ftk_stream *stream, const int32_t *readings, const int32_t *plan)
{
    const ftk_server *server = stream->server;
    const int intervals = stream->index % stream->interval_spacing == 0;
    uint8_t report[FTK_REPORT_BYTES(2)];
    ftk_encoder encoder;

    encoder.write = server->port->write;
    ftk_frame_begin(&encoder, FTK_RECORD, 0);
    put32(&encoder, stream->index++);
    put32(&encoder, stream->overruns);
    ftk_frame_put(&encoder, report, (size_t)(ftk_server_report(server, report) - report));
    put_row(&encoder, readings, FTK_CHANNELS(server));
    ftk_forecaster_rewind(server->forecaster);
    for (uint16_t step = 1; step <= stream->horizon; step++) {
        ftk_forecaster_step(server->forecaster, plan, server->row);
        put_row(&encoder, server->row, FTK_CHANNELS(server));
        for (uint8_t c = 0; intervals && c < FTK_CHANNELS(server); c++)
            put32(&encoder, (uint32_t)ftk_forecaster_interval(server->forecaster, step, c));
        if (plan)
            plan += server->inputs;
    }
    ftk_frame_end(&encoder);
    if (stream->wait == 0)
        describe(stream, &encoder);
    stream->wait--;
}
