/* One line a sample, of label:value pairs in the signal's own units, as the Arduino Serial Plotter reads. */
#include "board.h"
#include "config.h"
#include "output.h"

typedef struct {
    const char *label;
    int64_t offset; /* value * 10^decimals = offset + sample * gain / 2^shift */
    int32_t gain;
    int32_t interval; /* half its width, as a sample; 0 where there is none */
    int16_t decimals;
    uint8_t shift;
} column;

static void put(const char *text)
{
    while (*text)
        board_write((uint8_t)*text++);
}

/* Write number / 10^decimals. */
static void put_number(int64_t number, int decimals)
{
    uint64_t rest = number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
    uint8_t digits[20];
    int count = 0;

    if (number < 0)
        put("-");
    for (; rest > UINT32_MAX; rest /= 10)
        digits[count++] = (uint8_t)(rest % 10);
    for (uint32_t small = (uint32_t)rest; small; small /= 10) /* several times faster on a small core */
        digits[count++] = (uint8_t)(small % 10);
    for (int place = count > decimals ? count - 1 : decimals; place >= 0 || place >= decimals; place--) {
        board_write((uint8_t)('0' + (place >= 0 && place < count ? digits[place] : 0)));
        if (place == decimals && place > 0)
            put(".");
    }
}

static void put_value(const column *channel, const char *suffix, int64_t sample)
{
    /* |sample| < 2^32 and gain <= 2^30. */
    const int64_t doubled = sample * channel->gain >> (channel->shift - 1);

    put(channel->label);
    put(suffix);
    put_number(channel->offset + ((doubled + 1) >> 1), channel->decimals);
    put(",");
}

void output(ftk_forecaster *forecaster, const int32_t *sample, uint32_t index, uint32_t overruns)
{
    static const column columns[CONFIG_CHANNELS] = CONFIG_COLUMNS;
    int32_t row[CONFIG_CHANNELS];

    (void)index;
    for (int step = 0; step < CONFIG_HORIZON; step++)
        ftk_forecaster_next(forecaster, row);
    for (int c = 0; c < CONFIG_CHANNELS; c++) {
        if (sample[c] != FTK_NO_SAMPLE)
            put_value(&columns[c], ":", sample[c]);
        put_value(&columns[c], "_ahead:", row[c]);
        if (columns[c].interval) {
            put_value(&columns[c], "_low:", (int64_t)row[c] - columns[c].interval);
            put_value(&columns[c], "_high:", (int64_t)row[c] + columns[c].interval);
        }
    }
    put(forecaster->status & FTK_ANOMALY ? "anomaly:1,overruns:" : "anomaly:0,overruns:");
    put_number(overruns, 0);
    put("\r\n");
}
