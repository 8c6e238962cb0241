/* A libFuzzer target for the frame decoder and the server behind it; `python -m benchmarks.link_fuzz` runs it.
 *
 * Random bytes almost never pass a checksum, so an input is a series of chunks, each led by a byte that gives its
 * length and says whether to send it raw or as a sound frame. */
#include <assert.h>
#include <string.h>

#include "board.h"
#include "server.h"
#include "setup.h"

static server line;
static frame_decoder host;
static int asking;      /* bytes that are written now are a request */
static unsigned frames; /* sound ones from the server */
static unsigned flags;

uint32_t board_micros(void)
{
    return 0;
}

void board_write(uint8_t byte)
{
    assert(byte != 3 && byte != '\n' && byte != '\r');
    if (asking) {
        asking = 0;
        server_feed(&line, byte);
        asking = 1;
    } else {
        flags += byte == 0x7E;
        frames += frame_decode(&host, byte) > 0;
    }
}

static void ask(uint8_t kind, uint8_t sequence, const uint8_t *payload, size_t size)
{
    asking = 1;
    frame_end(frame_put(frame_begin(kind, sequence), payload, size));
    asking = 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *end = data + size;

    memset(&line, 0, sizeof line);
    line.forecaster = setup_forecaster();
    while (data < end) {
        const uint8_t lead = *data++;
        const size_t count = (lead & 127u) < (size_t)(end - data) ? lead & 127u : (size_t)(end - data);

        if (lead & 128u && count >= 2)
            ask(data[0], (uint8_t)(line.expected + data[1]), data + 2, count - 2);
        else
            for (size_t i = 0; i < count; i++)
                server_feed(&line, data[i]);
        data += count;
    }

    /* All that the server sent was sound, and whatever came before, it answers the next greeting. */
    assert(flags == 2 * frames);
    flags = frames = 0;
    ask(FRAME_HELLO, 7, NULL, 0);
    assert(frames && host.bytes[0] == FRAME_REPLY + FRAME_HELLO && host.bytes[1] == 7);
    return 0;
}
