/* device/foretick/selftest.py is the same in Python, and export runs that to find the right checksum. */
#include "ftk_self_test.h"

#include "ftk_checkpoint.h"
#include "ftk_crc.h"
#include "ftk_frame.h"

/* The signal repeats every CYCLE samples. At first it follows the forecast, with noise, since a model that lost
 * to the last value would not be heard. Then it is a noisy triangle wave, with one gap, and at the end a fault. */
#define CYCLE 128u
#define WAVE 48u
#define GAP 100u
#define FAULT 112u
#define EVERY 8u /* samples from one forecast of several steps to the next */
#define STEPS 3u

/* `forecast` is NULL for an input, which is always the wave. */
static int32_t signal_at(unsigned index, uint8_t channel, const int32_t *ranges, const int32_t *forecast)
{
    const int32_t middle = ftk_rom32(ranges + 2 * channel), unit = ftk_rom32(ranges + 2 * channel + 1);
    const unsigned at = index % CYCLE, phase = (at + 5u * channel) % 16u;
    const int triangle = (int)(phase < 8 ? phase : 16 - phase) * 16 - 64;
    const int noise = (int)((at * at + 7u * channel) % 11u) - 5;

    if (forecast && at < WAVE)
        return ftk_within(*forecast, middle - 96 * unit, middle + 96 * unit) + noise * unit;
    if (at == GAP)
        return FTK_NO_SAMPLE;
    return middle + (triangle + noise + (at >= FAULT ? 96 : 0)) * unit; /* within 165 units */
}

static uint32_t add(uint32_t crc, uint32_t value)
{
    uint8_t bytes[4];

    ftk_pack32(bytes, value);
    return ftk_crc32(crc, bytes, sizeof bytes);
}

FTK_SHARED uint32_t ftk_replay(ftk_forecaster *forecaster, const int32_t *ranges, uint16_t samples, int32_t *rows)
{
    const uint8_t channels = FTK_CHANNELS(forecaster);
    int32_t *inputs = rows + channels;
    uint32_t crc = 0;
    uint8_t state[4];

    ftk_forecaster_reset(forecaster);
    for (unsigned index = 0; index < samples; index++) {
        ftk_forecaster_forecast(forecaster, 1, rows);
        for (uint8_t c = 0; c < channels; c++) {
            crc = add(crc, (uint32_t)rows[c]);
            rows[c] = signal_at(index, c, ranges, forecaster->inputs >> c & 1 ? NULL : &rows[c]);
        }
        crc = add(crc, ftk_forecaster_push(forecaster, rows));
        crc = add(crc, (uint32_t)forecaster->anomaly << 8 | forecaster->blame);
        for (uint16_t step = 1; step <= STEPS && index % EVERY == EVERY - 1; step++) {
            int32_t *input = inputs;

            for (uint8_t c = 0; c < channels; c++)
                if (forecaster->inputs >> c & 1)
                    *input++ = signal_at(index + step, c, ranges, NULL);
            ftk_forecaster_step(forecaster, inputs, rows);
            for (uint8_t c = 0; c < channels; c++) {
                crc = add(crc, (uint32_t)rows[c]);
                crc = add(crc, (uint32_t)ftk_forecaster_interval(forecaster, step, c));
            }
        }
    }
    /* A learner that is not trusted shows only in the state, whose checkpoint ends with a CRC of it all. */
    ftk_checkpoint_save(forecaster, ftk_checkpoint_size(forecaster) - sizeof state, state, sizeof state);
    ftk_forecaster_reset(forecaster);
    return ftk_crc32(crc, state, sizeof state);
}
