/* What the examples of docs/reference/c-api.md leave to the reader: a sensor, an alarm and a store. */
#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static int now;
static int32_t shown;
static uint8_t store[16384];

/* A triangle wave, with one spike. */
static int32_t read_sensor(void) { return 500 + 20 * (now % 20 < 10 ? now % 20 : 20 - now % 20) + 900 * (now == 700); }
static void show(int32_t value) { shown = value; }
static void store_write(size_t offset, const uint8_t *bytes, size_t count) { memcpy(store + offset, bytes, count); }

static void raise_alarm(void)
{
    static int raised;
    if (!raised++)
        printf("alarms at %d\n", now);
}

/* A port on which one greeting arrives. */
static const uint8_t hello[] = {0x7E, 0x01, 0x00, 0xBE, 0x23, 0xC2, 0x58, 0x7E};
static size_t taken, sent;
static int read_byte(void) { return taken < sizeof hello ? hello[taken++] : -1; }
static void write_byte(uint8_t byte) { store[sent++] = byte; }
static uint32_t microseconds(void) { return 0; }

#include "manual.inc"

int main(void)
{
    start_predictor();
    run_predictor();
    assert(shown != 0);

    static oven_state oven;
    oven_init(&oven);
    assert(temperature_after(&oven, -100) != temperature_after(&oven, 100));

    start_link();
    run_link();
    assert(sent > 20 && store[1] == FTK_REPLY + FTK_HELLO);

    start_learner();
    for (now = 0; now < 690; now++)
        run_learner();
    const int32_t forecast = shown;
    now += 9;
    assert(forecast > read_sensor() - 10 && forecast < read_sensor() + 10);
    save();
    for (now = 690; now < 710; now++)
        run_learner();

    start_learner();
    if (restore(store))
        puts("restored");
    now = 690;
    run_learner();
    now += 10;
    assert(shown > 490 && shown < 510);
    return 0;
}
