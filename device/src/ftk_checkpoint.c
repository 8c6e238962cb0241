/* A checkpoint is little-endian 32-bit words: a header, the forecaster's flags, four arrays, and a CRC-32 of
 * all those. docs/design/learners.md gives the format, and what version 1 lacks. */
#include "ftk_checkpoint.h"

#include "ftk_crc.h"
#include "ftk_trial.h"

#define HEADER_BYTES 16u
#define FLAGS_BYTES 8u
#define ADDED_FIELDS 4 /* of ftk_progress, since version 1 */
#define FULL_FORM 64    /* forms from this one up have trials */
#define OWN_FORM (sizeof(ftk_output) / 4)

enum { AT_VERSION = 4, AT_METHOD, AT_MODEL, AT_FORM, AT_SIZES, AT_ID = 12 }; /* bytes of the header */
enum { AT_STATUS = HEADER_BYTES, AT_FROZEN, AT_ANOMALY, AT_SEEN = AT_ANOMALY + 2, AT_BLAME = AT_SEEN + 2 };
enum { AT_FURTHEST = AT_BLAME + 1 };
enum { WINDOW, LEARNER, TRIAL, OUTPUTS, ARRAYS };

/* A checkpoint's `form` is its number of words for each output: 0 in version 1, and fewer on an AVR. */
typedef struct {
    int32_t *starts[ARRAYS]; /* NULL for an array that is passed over */
    size_t words[ARRAYS];
    size_t size; /* in bytes, with the CRC */
    uint8_t head[HEADER_BYTES + FLAGS_BYTES];
} layout;

static void put(uint8_t *bytes, uint32_t value, int count)
{
    for (; count; count--, value >>= 8)
        *bytes++ = (uint8_t)value;
}

static uint16_t get16(const uint8_t *bytes)
{
    return (uint16_t)(bytes[0] | (unsigned)bytes[1] << 8);
}

static void lay_out(layout *parts, const ftk_forecaster *forecaster, uint8_t form)
{
    uint8_t *head = parts->head;
    for (size_t at = 0; at < sizeof parts->head; at++)
        head[at] = 0;
    put(head, UINT32_C(0x434B5446), 4); /* FTKC */
    head[AT_VERSION] = form ? FTK_CHECKPOINT_VERSION : 1;
    head[AT_FORM] = form;
    put(head + AT_ID, forecaster->inputs, 4);
    head[AT_STATUS] = forecaster->status;
    head[AT_FROZEN] = forecaster->frozen;
    put(head + AT_ANOMALY, forecaster->anomaly, 2);
    head[AT_BLAME] = forecaster->blame;
    head[AT_FURTHEST] = forecaster->furthest;

    parts->words[WINDOW] = parts->words[LEARNER] = parts->words[TRIAL] = 0;
    if (ftk_has_model(forecaster)) {
        const ftk_predictor *predictor = forecaster->predictor;
        head[AT_MODEL] = 1;
        put(head + AT_ID, predictor->model->id, 4);
        put(head + AT_SEEN, predictor->seen, 2);
        parts->starts[WINDOW] = predictor->history;
        parts->words[WINDOW] = predictor->size;
        parts->starts[TRIAL] = FTK_TRIALS ? (int32_t *)forecaster->trial : NULL;
        parts->words[TRIAL] = form >= FULL_FORM ? ftk_trial_size(forecaster) : 0;
    }
    if (ftk_learns(forecaster)) {
        const ftk_learner *learner = forecaster->learner;
        const ftk_learner_state *state = &forecaster->state;
        int32_t *start = form ? (int32_t *)state->surges : (int32_t *)state->progress + ADDED_FIELDS;
        head[AT_METHOD] = learner->method->code;
        head[AT_SIZES] = FTK_CHANNELS(learner);
        head[AT_SIZES + 1] = FTK_LAGS(learner);
        head[AT_SIZES + 2] = FTK_DELAY(learner);
        head[AT_SIZES + 3] = FTK_CENTERS(learner);
        parts->starts[LEARNER] = start;
        parts->words[LEARNER] = (size_t)(state->buffers.state - start) + learner->method->lasting(learner);
    }
    parts->starts[OUTPUTS] = form == OWN_FORM ? (int32_t *)forecaster->outputs : NULL;
    parts->words[OUTPUTS] = (size_t)form * FTK_OUTPUTS(forecaster);
    parts->size = sizeof parts->head + 4;
    for (int array = 0; array < ARRAYS; array++)
        parts->size += 4 * parts->words[array];
}

/* Where the byte at `offset` lies in memory. NULL in the CRC, and in an array that is passed over. */
static uint8_t *locate(layout *parts, size_t offset)
{
    static const union {
        uint32_t word;
        uint8_t lowest; /* which byte of a word lies first: 0, or 3 on a big-endian core */
    } order = {0x03020100};
    if (offset < sizeof parts->head)
        return parts->head + offset;
    offset -= sizeof parts->head;
    for (int array = 0; array < ARRAYS; offset -= 4 * parts->words[array++])
        if (offset < 4 * parts->words[array])
            return parts->starts[array] ? (uint8_t *)parts->starts[array] + (offset ^ order.lowest) : NULL;
    return NULL;
}

/* Lay out the checkpoint that `header` begins, if it can be one for this forecaster. */
static ftk_restoration read_header(layout *parts, const ftk_forecaster *forecaster, const uint8_t *header,
                                   size_t count)
{
    lay_out(parts, forecaster, count > AT_FORM ? header[AT_FORM] : 0);
    for (size_t at = 0; at < HEADER_BYTES; at++) {
        if (at == count)
            return FTK_CHECKPOINT_DAMAGED;
        if (header[at] == parts->head[at])
            continue;
        if (at == AT_VERSION && header[at] > FTK_CHECKPOINT_VERSION)
            return FTK_CHECKPOINT_NEWER;
        return at > AT_VERSION ? FTK_CHECKPOINT_MISMATCH : FTK_CHECKPOINT_DAMAGED;
    }
    return FTK_INCOMPLETE;
}

/* Version 1 packed three fields in the word that is now `mode`. */
static void migrate(ftk_progress *progress)
{
    int packed = (int)progress->mode & 255;
    progress->expects_glitch = packed & 1;
    progress->mode = packed >> 1 & 3;
    progress->timeout = packed >> 3;
}

/* A CRC shows only that nothing changed by accident. Make any words safe to compute with. */
static void resume(ftk_forecaster *forecaster)
{
    if (ftk_has_model(forecaster)) {
        ftk_predictor_confine(forecaster->predictor);
        if (FTK_TRIALS)
            ftk_trial_confine(forecaster);
    }
    if (ftk_learns(forecaster)) {
        ftk_learner_confine(&forecaster->state);
        if (!forecaster->received_form)
            migrate(forecaster->state.progress);
    }
    for (int index = 0; index < FTK_OUTPUTS(forecaster); index++) {
        ftk_output *output = forecaster->outputs + index;
        ftk_fallback_confine(&output->fallback);
        ftk_detector_confine(&output->detector);
        ftk_intervals_confine(&output->intervals);
    }
    if (forecaster->blame >= FTK_CHANNELS(forecaster))
        forecaster->blame = 0;
    forecaster->received = 0;
    ftk_forecaster_prepare(forecaster);
}

FTK_SHARED size_t ftk_checkpoint_size(const ftk_forecaster *forecaster)
{
    layout parts;
    lay_out(&parts, forecaster, OWN_FORM);
    return parts.size;
}

FTK_SHARED void ftk_checkpoint_save(const ftk_forecaster *forecaster, size_t offset, uint8_t *bytes,
                                    size_t count)
{
    layout parts;
    uint32_t crc = 0;
    uint8_t end[4];
    lay_out(&parts, forecaster, OWN_FORM);
    size_t covered = parts.size - 4;
    for (; count && offset < covered; count--)
        *bytes++ = *locate(&parts, offset++);
    for (size_t at = 0; count && at < covered; at++)
        crc = ftk_crc32(crc, locate(&parts, at), 1);
    put(end, crc, 4);
    for (; count && offset < parts.size; count--)
        *bytes++ = end[offset++ - covered];
}

FTK_SHARED ftk_restoration ftk_checkpoint_restore(ftk_forecaster *forecaster, const uint8_t *bytes,
                                                  size_t size)
{
    layout parts;
    ftk_restoration header = read_header(&parts, forecaster, bytes, size);
    if (header == FTK_CHECKPOINT_NEWER)
        return header;
    if (header == FTK_INCOMPLETE && parts.head[AT_FORM] < OWN_FORM && size > parts.size)
        size = parts.size; /* the caller read as many bytes as this build saves */
    if (ftk_crc32(0, bytes, size) != FTK_CRC_RESIDUE)
        return FTK_CHECKPOINT_DAMAGED;
    if (header != FTK_INCOMPLETE)
        return header;
    return size == parts.size ? ftk_checkpoint_receive(forecaster, 0, bytes, size) : FTK_CHECKPOINT_DAMAGED;
}

FTK_SHARED ftk_restoration ftk_checkpoint_receive(ftk_forecaster *forecaster, size_t offset,
                                                  const uint8_t *bytes, size_t count)
{
    layout parts;
    if (!offset) {
        ftk_restoration header = read_header(&parts, forecaster, bytes, count);
        if (header == FTK_INCOMPLETE || forecaster->received) /* what an older form lacks starts afresh */
            ftk_forecaster_reset(forecaster);
        if (header != FTK_INCOMPLETE)
            return header;
        forecaster->received_form = bytes[AT_FORM];
        forecaster->received_crc = 0;
    } else if (!forecaster->received) {
        return FTK_CHECKPOINT_DAMAGED;
    }
    lay_out(&parts, forecaster, forecaster->received_form);
    if (offset == forecaster->received) {
        size_t left = parts.size - offset;
        if (count > left && forecaster->received_form < OWN_FORM)
            count = left;
        if (count <= left) {
            forecaster->received_crc = ftk_crc32(forecaster->received_crc, bytes, count);
            forecaster->received += count;
            for (; count; count--, bytes++) {
                uint8_t *place = locate(&parts, offset++);
                if (place)
                    *place = *bytes;
            }
            forecaster->status = parts.head[AT_STATUS];
            forecaster->frozen = parts.head[AT_FROZEN] != 0;
            forecaster->anomaly = get16(parts.head + AT_ANOMALY);
            forecaster->blame = parts.head[AT_BLAME];
            forecaster->furthest = parts.head[AT_FURTHEST];
            if (ftk_has_model(forecaster))
                forecaster->predictor->seen = get16(parts.head + AT_SEEN);
            if (offset < parts.size)
                return FTK_INCOMPLETE;
            if (forecaster->received_crc == FTK_CRC_RESIDUE) {
                resume(forecaster);
                return FTK_RESTORED;
            }
        }
    }
    ftk_forecaster_reset(forecaster);
    return FTK_CHECKPOINT_DAMAGED;
}
