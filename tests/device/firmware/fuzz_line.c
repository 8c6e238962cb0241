/* A libFuzzer target for the frame decoder and the server behind it; `python -m benchmarks.link_fuzz` runs it.
 *
 * Random bytes almost never pass a checksum, so an input is a series of chunks, each led by a byte that gives its
 * length and says whether to send it raw or as a sound frame. */
#include <assert.h>

#include "board.h"
#include "config.h"
#include "setup.h"

static ftk_server *server;
static int arriving = -1; /* the byte that the server reads next */
static uint8_t reply[FTK_DECODER_BYTES(FTK_CAPACITY(CONFIG_CHANNELS, CONFIG_WINDOW))];
static ftk_decoder host = {reply, sizeof reply, 0, 0};
static unsigned frames; /* sound ones from the server */
static unsigned flags;

uint32_t board_micros(void)
{
    return 0;
}

int board_read(void)
{
    const int byte = arriving;

    arriving = -1;
    return byte;
}

void board_write(uint8_t byte)
{
    assert(byte != 3 && byte != '\n' && byte != '\r');
    flags += byte == FTK_FRAME_FLAG;
    frames += ftk_frame_decode(&host, byte) > 0;
}

static void feed(uint8_t byte)
{
    arriving = byte;
    ftk_server_poll(server);
}

static void ask(uint8_t kind, uint8_t sequence, const uint8_t *payload, size_t size)
{
    ftk_encoder encoder = {feed, 0};

    ftk_frame_begin(&encoder, kind, sequence);
    ftk_frame_put(&encoder, payload, size);
    ftk_frame_end(&encoder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *end = data + size;

    server = setup_server();
    while (data < end) {
        const uint8_t lead = *data++;
        const size_t count = (lead & 127u) < (size_t)(end - data) ? lead & 127u : (size_t)(end - data);

        if (lead & 128u && count >= 2)
            ask(data[0], (uint8_t)(server->expected + data[1]), data + 2, count - 2);
        else
            for (size_t i = 0; i < count; i++)
                feed(data[i]);
        data += count;
    }

    /* All that the server sent was sound, and whatever came before, it answers the next greeting. */
    assert(flags == 2 * frames);
    flags = frames = 0;
    ask(FTK_HELLO, 7, NULL, 0);
    assert(frames && host.bytes[0] == FTK_REPLY + FTK_HELLO && host.bytes[1] == 7);
    return 0;
}
