#include "ftk_server.h"

#include "ftk_checkpoint.h"

#define LARGEST_SCORE 4095u /* a report has 12 bits for it */
#define SCHEDULE_BYTES 11u

enum { DONE, NOT_GREETED, MALFORMED, NOT_NOW };  /* what became of a request */
enum { HAS_MODEL = 1, SAMPLING = 2, COMPACT = 4 }; /* the flags of an identity */
enum { TOTAL_LOW, TOTAL_HIGH, COUNT, WORST };    /* the words of `times` */

FTK_OUTLINE uint32_t take32(ftk_server *server)
{
    const uint8_t *bytes = server->in;

    server->in += 4;
    server->unread -= 4;
    return ftk_unpack32(bytes);
}

static void give32(ftk_server *server, uint32_t value)
{
    server->out = ftk_pack32(server->out, value);
}

FTK_OUTLINE void give8(ftk_server *server, uint8_t value)
{
    *server->out++ = value;
}

FTK_OUTLINE uint32_t now(const ftk_server *server)
{
    return server->port->micros();
}

FTK_SHARED uint8_t *ftk_server_report(const ftk_server *server, uint8_t *bytes)
{
    const ftk_forecaster *forecaster = server->forecaster;
    const unsigned score = forecaster->anomaly < LARGEST_SCORE ? forecaster->anomaly : LARGEST_SCORE;

    *bytes++ = (uint8_t)(score << 4 | forecaster->status);
    *bytes++ = (uint8_t)(score >> 4);
    if (FTK_CHANNELS(server) > 1)
        *bytes++ = forecaster->blame;
    return bytes;
}

static void identify(ftk_server *server)
{
    const ftk_forecaster *forecaster = server->forecaster;
    const ftk_learner *learner = forecaster->learner;
    const int flags = ftk_has_model(forecaster) * HAS_MODEL | server->sampling * SAMPLING | FTK_COMPACT * COMPACT;

    give8(server, FTK_PROTOCOL_VERSION);
    give8(server, (uint8_t)flags);
    give32(server, (uint32_t)server->capacity | (uint32_t)server->window << 16);
    give32(server, ftk_has_model(forecaster) ? forecaster->predictor->model->id : 0);
    give32(server, forecaster->inputs);
    give8(server, FTK_CHANNELS(server));
    if (ftk_learns(forecaster)) {
        give8(server, ftk_learner_code(learner));
        give8(server, FTK_LAGS(learner));
        give8(server, FTK_DELAY(learner));
        give8(server, FTK_CENTERS(learner));
    } else {
        give32(server, 0);
    }
    for (const char *name = server->board; name && *name; name++)
        give8(server, (uint8_t)*name);
}

static void schedule(ftk_server *server)
{
    server->wait = take32(server);
    server->every = take32(server);
    server->horizon = (uint16_t)(server->in[0] | (unsigned)server->in[1] << 8);
    server->intervals = server->in[2];
    server->steps_left = 0;
}

/* Add the time since `started` to the newest forecast's. */
FTK_OUTLINE void count_time(ftk_server *server)
{
    const uint32_t elapsed = now(server) - server->started;

    server->times[TOTAL_LOW] += elapsed;
    if (server->times[TOTAL_LOW] < elapsed)
        server->times[TOTAL_HIGH]++;
    server->latest += elapsed;
    if (server->latest > server->times[WORST])
        server->times[WORST] = server->latest;
}

static void push(ftk_server *server)
{
    if (server->wait-- == 0) {
        server->wait = server->every - 1;
        server->steps_left = server->horizon;
        server->times[COUNT]++;
        server->latest = 0;
        server->started = now(server);
    }
    ftk_forecaster_push(server->forecaster, server->values);
    server->out = ftk_server_report(server, server->out);
}

static void step(ftk_server *server)
{
    ftk_forecaster_step(server->forecaster, server->values, server->row);
    server->steps_left--;
    for (uint8_t c = 0; c < FTK_CHANNELS(server); c++)
        give32(server, (uint32_t)server->row[c]);
    for (uint8_t c = 0; server->intervals && c < FTK_CHANNELS(server); c++) {
        const uint16_t number = (uint16_t)(server->horizon - server->steps_left);

        give32(server, (uint32_t)ftk_forecaster_interval(server->forecaster, number, c));
    }
    if (!server->steps_left)
        count_time(server);
}

/* Read the next operation's values, unless the request lacks them or the reply has no room for its result. */
static int prepare(ftk_server *server, const uint8_t *limit)
{
    uint8_t count = FTK_CHANNELS(server);
    size_t gives = FTK_REPORT_BYTES(count);

    if (server->steps_left) {
        gives = (size_t)count * (server->intervals ? 8 : 4);
        count = server->inputs;
    }
    if (server->unread < 4u * count || (size_t)(limit - server->out) < gives)
        return 0;
    for (int32_t *value = server->values; count; count--)
        *value++ = (int32_t)take32(server);
    return 1;
}

/* The payload is a count of operations, and the values that they take. While a forecast has steps left, the
 * next operation is a step, and otherwise a push. */
static uint8_t run(ftk_server *server)
{
    const uint8_t *limit = server->out + server->capacity;
    uint8_t count = *server->in++;

    server->unread--;
    server->started = now(server);
    for (; count && prepare(server, limit); count--) {
        if (server->steps_left)
            step(server);
        else
            push(server);
    }
    if (server->steps_left) /* the wait for the next frame is no part of the forecast */
        count_time(server);
    return count || server->unread ? MALFORMED : DONE;
}

static void give_times(ftk_server *server)
{
    for (uint32_t *word = server->times; word <= &server->times[WORST]; word++) {
        give32(server, *word);
        *word = 0;
    }
}

/* Both SAVE and RESTORE begin with an offset into the checkpoint, and only RESTORE has more. */
static uint8_t transfer(ftk_server *server)
{
    const size_t whole = ftk_checkpoint_size(server->forecaster);
    const uint32_t asked = take32(server);
    const size_t offset = (size_t)asked;

    if (asked > whole)
        return MALFORMED;
    if (offset && !server->transferring)
        return NOT_NOW;
    if (server->unread) {
        const uint8_t outcome =
            (uint8_t)ftk_checkpoint_receive(server->forecaster, offset, server->in, server->unread);

        server->transferring = outcome == FTK_INCOMPLETE;
        give8(server, outcome);
    } else {
        const size_t count = whole - offset < server->capacity ? whole - offset : server->capacity;

        server->transferring = count == server->capacity;
        ftk_checkpoint_save(server->forecaster, offset, server->out, count);
        server->out += count;
    }
    return DONE;
}

FTK_OUTLINE uint8_t execute(ftk_server *server, uint8_t kind)
{
    ftk_forecaster *forecaster = server->forecaster;
    const size_t size = server->unread;

    if (forecaster->received && kind != FTK_RESTORE) /* half a checkpoint is no state */
        ftk_forecaster_reset(forecaster);
    if ((kind == FTK_SAVE && size == 4) || (kind == FTK_RESTORE && size > 4))
        return transfer(server);
    server->transferring = 0;
    if (kind == FTK_RUN && server->sampling)
        return NOT_NOW;
    if (kind == FTK_RUN && size >= 1)
        return run(server);
    if (kind == FTK_HELLO)
        identify(server);
    else if (kind == FTK_SCHEDULE && size == SCHEDULE_BYTES)
        schedule(server);
    else if (kind == FTK_FREEZE && size == 1)
        ftk_forecaster_freeze(forecaster, *server->in);
    else if (kind == FTK_RESET && size == 0)
        ftk_forecaster_reset(forecaster);
    else if (kind == FTK_ACCEPT && size == 0)
        ftk_forecaster_accept(forecaster);
    else if (kind == FTK_TIMES && size == 0)
        give_times(server);
    else
        return MALFORMED;
    return DONE;
}

/* `size` is that of the frame in the decoder, without its checksum. */
FTK_OUTLINE void serve(ftk_server *server, size_t size)
{
    const uint8_t *frame = server->decoder.bytes;
    const uint8_t kind = frame[0], sequence = frame[1];
    ftk_reply *reply = &server->replies[sequence & 1];

    if (kind >= FTK_REPLY)
        return;
    if (kind == FTK_HELLO) {
        server->greeted = 1;
        server->expected = sequence;
        server->replies[0].kind = server->replies[1].kind = 0;
    }
    if (!server->greeted || sequence == server->expected) {
        server->expected++;
        server->in = frame + FTK_FRAME_HEAD;
        server->unread = size - FTK_FRAME_HEAD;
        server->out = reply->payload;
        reply->kind = (uint8_t)(FTK_REPLY + kind);
        reply->sequence = sequence;

        const uint8_t outcome = server->greeted ? execute(server, kind) : (uint8_t)NOT_GREETED;
        if (outcome != DONE) {
            reply->kind = FTK_REFUSED;
            server->out = reply->payload;
            give8(server, outcome);
        }
        reply->end = server->out;
    }
    if (reply->kind && reply->sequence == sequence) {
        ftk_encoder encoder;

        encoder.write = server->port->write;
        ftk_frame_begin(&encoder, reply->kind, sequence);
        ftk_frame_put(&encoder, reply->payload, (size_t)(reply->end - reply->payload));
        ftk_frame_end(&encoder);
    }
}

FTK_SHARED int ftk_server_poll(ftk_server *server)
{
    int (*const read)(void) = server->port->read;
    unsigned count;
    int byte;

    for (count = 0; count <= server->window && (byte = read()) >= 0; count++) {
        const size_t size = ftk_frame_decode(&server->decoder, (uint8_t)byte);

        if (size)
            serve(server, size);
    }
    return count != 0;
}
