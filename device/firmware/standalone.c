/* Firmware that samples a source at a fixed rate. Between samples it answers a host, if there is one. */
#include "board.h"
#include "keep.h"
#include "output.h"
#include "server.h"
#include "setup.h"
#include "source.h"

/* Microseconds for which sampling waits on a host that stopped part of the way through a checkpoint. */
#define PATIENCE 2000000UL

typedef struct {
    uint32_t deadline; /* of the next sample, in microseconds */
    uint16_t fraction; /* and in 65,536ths of one */
    uint32_t index, overruns;
} schedule;

static void advance(schedule *plan)
{
    const uint32_t fraction = (uint32_t)plan->fraction + CONFIG_PERIOD_FRACTION;

    plan->deadline += CONFIG_PERIOD + (fraction >> 16);
    plan->fraction = (uint16_t)fraction;
    plan->index++;
}

static int32_t lateness(const schedule *plan)
{
    return (int32_t)(board_micros() - plan->deadline);
}

/* Serve the line until the next sample is due. Even a board that is behind reads what has arrived. */
static void wait(const schedule *plan, server *line)
{
    uint32_t heard = board_micros();
    unsigned waiting = BOARD_RECEIVE_BYTES;

    while (line->holding || waiting || lateness(plan) < 0) {
        const int byte = board_read();

        if (byte >= 0) {
            server_feed(line, (uint8_t)byte);
            heard = board_micros();
            waiting -= waiting > 0;
        } else if (line->holding) {
            board_sleep_until(heard + PATIENCE);
            line->holding = board_micros() - heard < PATIENCE;
        } else {
            board_sleep_until(plan->deadline);
            waiting = 0;
        }
    }
}

static void mark_gap(ftk_forecaster *forecaster)
{
    int32_t nothing[CONFIG_CHANNELS];

    for (int channel = 0; channel < CONFIG_CHANNELS; channel++)
        nothing[channel] = FTK_NO_SAMPLE;
    ftk_forecaster_push(forecaster, nothing);
}

int main(void)
{
    static server line;
    schedule plan = {0, 0, 0, 0};

    board_init();
    line.forecaster = setup_forecaster();
    if (keep_restore(line.forecaster))
        mark_gap(line.forecaster);
    for (plan.deadline = board_micros();; advance(&plan)) {
        const uint32_t overruns = plan.overruns;
        int32_t sample[CONFIG_CHANNELS];

        wait(&plan, &line);
        for (; lateness(&plan) >= (int32_t)CONFIG_PERIOD; advance(&plan))
            plan.overruns++;
        source_read(sample);
        if (plan.overruns != overruns)
            mark_gap(line.forecaster);
        ftk_forecaster_push(line.forecaster, sample);
        output(line.forecaster, sample, plan.index, plan.overruns);
        keep_up(line.forecaster);
    }
}
