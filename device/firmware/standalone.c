/* Firmware that samples a source at a fixed rate. Between samples it answers a host, if there is one. */
#include "board.h"
#include "ftk_stream.h"
#include "keep.h"
#include "setup.h"
#include "source.h"
#include "text.h"

typedef struct {
    uint32_t micros;
    uint16_t fraction; /* in 65,536ths of a microsecond */
} moment;

static void add_period(moment *deadline)
{
    const uint32_t fraction = (uint32_t)deadline->fraction + CONFIG_PERIOD_FRACTION;

    deadline->micros += CONFIG_PERIOD + (fraction >> 16);
    deadline->fraction = (uint16_t)fraction;
}

static int32_t lateness(const moment *deadline)
{
    return (int32_t)(board_micros() - deadline->micros);
}

/* Serve the line until the next sample is due. Even a board that is behind reads what has arrived. */
static void wait(const moment *deadline, ftk_stream *stream)
{
    for (;;) {
        if (ftk_stream_poll(stream))
            board_sleep_until(stream->heard + FTK_TRANSFER_TIMEOUT);
        else if (lateness(deadline) < 0)
            board_sleep_until(deadline->micros);
        else
            return;
    }
}

__attribute__((weak)) const int32_t *source_plan(void)
{
    return NULL;
}

/* The ADC's readings are counts, which its records carry as they are. Those of other sources are samples. */
static void push(ftk_forecaster *forecaster, const int32_t *readings, int32_t *sample)
{
    for (int c = 0; c < CONFIG_CHANNELS; c++)
        sample[c] = readings[c];
#ifdef CONFIG_COUNT_GAIN
    /* Counts have 16 bits, the gain 45 and the offset 61. */
    const int64_t scaled = (readings[0] * CONFIG_COUNT_GAIN + CONFIG_COUNT_OFFSET) >> CONFIG_COUNT_SHIFT;

    sample[0] = scaled > INT32_MAX ? INT32_MAX : scaled < -INT32_MAX ? -INT32_MAX : (int32_t)scaled;
#endif
    ftk_forecaster_push(forecaster, sample);
}

int main(void)
{
    static const char description[] FTK_ROM = CONFIG_DESCRIPTION;
    static ftk_stream stream;
    ftk_server *server = setup_server();
    moment deadline = {0, 0};

    board_init();
    ftk_stream_init(&stream, server, description, sizeof description - 1, CONFIG_HORIZON, CONFIG_SAMPLES,
                    CONFIG_SECONDS);
    stream.interval_spacing = CONFIG_INTERVAL_SPACING;
    if (keep_restore(server->forecaster))
        ftk_stream_skip(&stream, 0); /* the time without power is a gap, but no overrun */
    for (deadline.micros = board_micros();; add_period(&deadline)) {
        int32_t readings[CONFIG_CHANNELS], sample[CONFIG_CHANNELS];
        uint32_t missed = 0;

        wait(&deadline, &stream);
        for (; lateness(&deadline) >= (int32_t)CONFIG_PERIOD; add_period(&deadline))
            missed++;
        source_read(readings);
        if (missed)
            ftk_stream_skip(&stream, missed);
        push(server->forecaster, readings, sample);
#ifdef CONFIG_COLUMNS
        text_send(&stream, sample, source_plan());
#else
        ftk_stream_send(&stream, readings, source_plan());
#endif
        keep_up(server->forecaster);
    }
}
