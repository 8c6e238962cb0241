#include "server.h"

#include "board.h"
#include "ftk_checkpoint.h"

#define ROW (4u * CONFIG_CHANNELS)
#define LARGEST_SCORE 4095u

enum { ACCEPTED, NOT_GREETED, MALFORMED, NOT_NOW };

uint16_t server_report(const ftk_forecaster *forecaster)
{
    unsigned score = forecaster->anomaly < LARGEST_SCORE ? forecaster->anomaly : LARGEST_SCORE;

    return (uint16_t)(score << 4 | forecaster->status);
}

static void append(server_reply *reply, const void *bytes, size_t count)
{
    frame_copy(reply->payload + reply->size, bytes, count);
    reply->size = (uint16_t)(reply->size + count);
}

static void forecast(server *self, uint8_t steps, uint32_t start, server_reply *reply)
{
    int32_t row[CONFIG_CHANNELS];
    uint32_t elapsed;

    while (steps--) {
        ftk_forecaster_next(self->forecaster, row);
        append(reply, row, ROW);
    }
    elapsed = board_micros() - start;
    self->times.total += elapsed;
    self->latest += elapsed;
    if (self->latest > self->times.worst)
        self->times.worst = self->latest;
}

/* Push each sample, and forecast `steps` rows after samples `first`, `first + every` and so on. */
static uint8_t run(server *self, const uint8_t *payload, size_t size, server_reply *reply)
{
    const uint8_t first = payload[0], every = payload[1], steps = payload[2];
    const size_t count = (size - 3) / ROW;
    uint32_t needed = 2 * (uint32_t)count;
    size_t index, due;

    if (!every || 3 + count * ROW != size)
        return MALFORMED;
    for (due = first; due < count; due += every)
        needed += steps * ROW;
    if (needed > CONFIG_CAPACITY)
        return MALFORMED;
    for (index = 0, due = first; index < count; index++) {
        const uint32_t start = index == due ? board_micros() : 0;
        int32_t sample[CONFIG_CHANNELS];
        uint16_t report;

        frame_copy(sample, payload + 3 + index * ROW, ROW);
        ftk_forecaster_push(self->forecaster, sample);
        report = server_report(self->forecaster);
        append(reply, &report, sizeof report);
        if (index == due) {
            self->times.count++;
            self->latest = 0;
            forecast(self, steps, start, reply);
            due += every;
        }
    }
    return ACCEPTED;
}

/* Both SAVE and RESTORE begin with an offset into the checkpoint, and only RESTORE has more. */
static uint8_t transfer(server *self, const uint8_t *payload, size_t size, server_reply *reply)
{
    const size_t whole = ftk_checkpoint_size(self->forecaster);
    uint32_t offset;

    frame_copy(&offset, payload, 4);
    if (offset > whole)
        return MALFORMED;
    if (offset && !self->holding)
        return NOT_NOW;
    if (size == 4) {
        self->holding = whole - offset >= CONFIG_CAPACITY;
        reply->size = (uint16_t)(self->holding ? CONFIG_CAPACITY : whole - offset);
        ftk_checkpoint_save(self->forecaster, (size_t)offset, reply->payload, reply->size);
    } else {
        const uint8_t outcome =
            (uint8_t)ftk_checkpoint_receive(self->forecaster, (size_t)offset, payload + 4, size - 4);

        self->holding = outcome == FTK_INCOMPLETE;
        append(reply, &outcome, 1);
    }
    return ACCEPTED;
}

static uint8_t execute(server *self, uint8_t kind, const uint8_t *payload, size_t size, server_reply *reply)
{
    static const uint8_t identity[] = CONFIG_IDENTITY;
    const server_times none = {0, 0, 0};

    if ((kind == FRAME_SAVE && size == 4) || (kind == FRAME_RESTORE && size > 4))
        return transfer(self, payload, size, reply);
    self->holding = 0;
    if (CONFIG_STANDALONE && (kind == FRAME_RUN || kind == FRAME_NEXT))
        return NOT_NOW;
    if (kind == FRAME_RUN && size >= 3)
        return run(self, payload, size, reply);
    if (kind == FRAME_HELLO) {
        append(reply, identity, sizeof identity);
    } else if (kind == FRAME_NEXT && size == 1 && payload[0] * ROW <= CONFIG_CAPACITY) {
        forecast(self, payload[0], board_micros(), reply);
    } else if (kind == FRAME_RESET && size == 0) {
        ftk_forecaster_reset(self->forecaster);
    } else if (kind == FRAME_FREEZE && size == 1) {
        ftk_forecaster_freeze(self->forecaster, payload[0]);
    } else if (kind == FRAME_TIMES && size == 0) {
        append(reply, &self->times, sizeof self->times);
        self->times = none;
    } else {
        return MALFORMED;
    }
    return ACCEPTED;
}

/* Inlined, it would have server_feed save its registers for every byte. */
__attribute__((noinline)) static void serve(server *self, size_t size)
{
    const uint8_t kind = self->decoder.bytes[0], sequence = self->decoder.bytes[1];
    const uint8_t *payload = self->decoder.bytes + FRAME_HEAD;
    server_reply *reply = &self->replies[sequence & 1];

    if (kind >= FRAME_REPLY)
        return;
    if (kind == FRAME_HELLO) {
        self->greeted = 1;
        self->expected = sequence;
        self->replies[0].kind = self->replies[1].kind = 0;
    }
    if (!self->greeted || sequence == self->expected) {
        uint8_t refusal;

        reply->size = 0;
        refusal = self->greeted ? execute(self, kind, payload, size, reply) : (uint8_t)NOT_GREETED;
        if (refusal)
            append(reply, &refusal, 1);
        reply->kind = (uint8_t)(refusal ? FRAME_REFUSED : FRAME_REPLY + kind);
        reply->sequence = sequence;
        self->expected++;
    }
    if (reply->kind && reply->sequence == sequence)
        frame_end(frame_put(frame_begin(reply->kind, sequence), reply->payload, reply->size));
}

void server_feed(server *self, uint8_t byte)
{
    const size_t size = frame_decode(&self->decoder, byte);

    if (size)
        serve(self, size - FRAME_HEAD);
}
