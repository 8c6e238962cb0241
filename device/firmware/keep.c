#include "keep.h"

#if BOARD_STORE_BYTES

#include "board.h"
#include "ftk_checkpoint.h"
#include "store.h"

#define SECOND 1000000u

int keep_restore(ftk_forecaster *forecaster)
{
    uint32_t size;
    const uint8_t *bytes = store_newest(&size);

    return bytes && ftk_checkpoint_restore(forecaster, bytes, size) == FTK_RESTORED;
}

static void save(const ftk_forecaster *forecaster, size_t size)
{
    store_writer writer;
    uint8_t piece[64];

    if (!store_begin(&writer, size))
        return;
    for (size_t offset = 0; offset < size; offset += sizeof piece) {
        const size_t count = size - offset < sizeof piece ? size - offset : sizeof piece;

        ftk_checkpoint_save(forecaster, offset, piece, count);
        for (size_t i = 0; i < count; i++)
            store_put(&writer, piece[i]);
    }
    store_commit(&writer);
}

/* The first save waits a whole interval too, so that a board which keeps restarting wears nothing. */
void keep_up(const ftk_forecaster *forecaster)
{
    static uint32_t counted, seconds, interval;

    if (!interval) {
        interval = store_interval_seconds(ftk_checkpoint_size(forecaster));
        counted = board_micros();
    }
    for (const uint32_t now = board_micros(); now - counted >= SECOND; counted += SECOND)
        seconds++;
    if (seconds >= interval) {
        seconds = 0;
        save(forecaster, ftk_checkpoint_size(forecaster));
    }
}

#else

int keep_restore(ftk_forecaster *forecaster)
{
    (void)forecaster;
    return 0;
}

void keep_up(const ftk_forecaster *forecaster)
{
    (void)forecaster;
}

#endif
