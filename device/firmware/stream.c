#include "output.h"
#include "server.h"

/* The description goes out a piece at a time, round and round, so that it never delays a sample for long. */
static void describe(void)
{
    static const int16_t description[] FTK_ROM = CONFIG_DESCRIPTION; /* two bytes each */
    static uint16_t offset;
    const uint16_t head[2] = {offset, CONFIG_DESCRIPTION_BYTES};
    uint32_t crc = frame_put(frame_begin(FRAME_DESCRIPTION, 0), (const uint8_t *)head, sizeof head);

    do {
        const uint8_t byte = (uint8_t)(ftk_rom16(&description[offset / 2]) >> offset % 2 * 8);

        crc = frame_put(crc, &byte, 1);
    } while (++offset < CONFIG_DESCRIPTION_BYTES && offset - head[0] < CONFIG_PIECE);
    frame_end(crc);
    if (offset == CONFIG_DESCRIPTION_BYTES)
        offset = 0;
}

void output(ftk_forecaster *forecaster, const int32_t *sample, uint32_t index, uint32_t overruns)
{
    static uint16_t wait; /* records until the next piece of the description */
    const uint32_t counts[2] = {index, overruns};
    const uint16_t report = server_report(forecaster);
    int32_t row[CONFIG_CHANNELS];
    uint32_t crc = frame_begin(FRAME_RECORD, 0);

    crc = frame_put(crc, (const uint8_t *)counts, sizeof counts);
    crc = frame_put(crc, (const uint8_t *)&report, sizeof report);
    crc = frame_put(crc, (const uint8_t *)sample, sizeof row);
    for (int step = 0; step < CONFIG_HORIZON; step++) {
        ftk_forecaster_next(forecaster, row);
        crc = frame_put(crc, (const uint8_t *)row, sizeof row);
    }
    frame_end(crc);
    if (!wait--) {
        wait = CONFIG_SPACING - 1;
        describe();
    }
}
