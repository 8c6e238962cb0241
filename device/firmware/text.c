#include "text.h"

#include "board.h"
#include "config.h"

typedef struct {
    const char *label;
    int64_t offset; /* value * 10^decimals = offset + sample * gain / 2^shift */
    int32_t gain;
    int16_t decimals;
    uint8_t shift;
    uint8_t target;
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

static void put_field(const char *label, uint32_t number, int decimals)
{
    put(label);
    put_number(number, decimals);
}

void text_send(const ftk_stream *stream, const int32_t *sample, const int32_t *plan)
{
    static const column columns[CONFIG_CHANNELS] = CONFIG_COLUMNS;
    ftk_forecaster *forecaster = stream->server->forecaster;
    int32_t row[CONFIG_CHANNELS];

    for (int step = 0; step < CONFIG_HORIZON; step++)
        ftk_forecaster_step(forecaster, plan ? plan + step * CONFIG_INPUTS : NULL, row);
    for (uint8_t c = 0; c < CONFIG_CHANNELS; c++) {
        const int32_t width = ftk_forecaster_interval(forecaster, CONFIG_HORIZON, c);

        if (sample[c] != FTK_NO_SAMPLE)
            put_value(&columns[c], ":", sample[c]);
        if (!columns[c].target)
            continue;
        put_value(&columns[c], "_ahead:", row[c]);
        if (width != FTK_NO_SAMPLE) {
            put_value(&columns[c], "_low:", (int64_t)row[c] - width);
            put_value(&columns[c], "_high:", (int64_t)row[c] + width);
        }
    }
    put_field("anomaly:", (forecaster->status & FTK_ANOMALY) != 0, 0);
    put_field(",overruns:", stream->overruns, 0);
    put_field(",saturated:", (forecaster->status & FTK_SATURATED) != 0, 0);
    put_field(",score:", UINT32_C(100) * forecaster->anomaly / FTK_USUAL_ERROR, 2);
    if (CONFIG_CHANNELS > 1)
        put_field(",blame:", forecaster->blame, 0);
    put("\r\n");
}
