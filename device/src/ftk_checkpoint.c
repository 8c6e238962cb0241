/* A checkpoint is little-endian 32-bit words: a header, the forecaster's flags, the predictor's window, the
 * learner's lasting state, and a CRC-32 of all those. docs/reference/learners.md gives the format. */
#include "ftk_checkpoint.h"

#include "ftk_crc.h"
#include "ftk_student.h"

enum { MAGIC, VERSION, SETTINGS, MODEL, FLAGS, SEEN, ARRAYS }; /* the first words */
#define HEADER_BYTES (4u * FLAGS)

typedef struct {
    const ftk_forecaster *forecaster;
    ftk_student student;
    size_t history; /* words of the predictor's window */
    size_t covered; /* bytes before the CRC */
} layout;

static void lay_out(layout *parts, const ftk_forecaster *forecaster)
{
    const ftk_predictor *predictor = forecaster->predictor;
    const ftk_learner *learner = forecaster->learner;
    ftk_student *student = &parts->student;
    size_t learned = 0;
    if (learner) {
        ftk_student_view(student, learner, forecaster->memory, predictor != NULL);
        learned = (size_t)(student->lesson.state - (int32_t *)student->progress) +
                  learner->method->lasting(learner);
    }
    parts->forecaster = forecaster;
    parts->history = predictor ? (size_t)predictor->model->depth * predictor->model->channels : 0;
    parts->covered = 4 * (ARRAYS + parts->history + learned);
}

static int32_t *array_word(const layout *parts, size_t index)
{
    index -= ARRAYS;
    if (index < parts->history)
        return parts->forecaster->predictor->history + index;
    return (int32_t *)parts->student.progress + (index - parts->history);
}

static uint32_t pack(uint8_t first, uint8_t second, uint8_t third, uint8_t fourth)
{
    return first | (uint32_t)second << 8 | (uint32_t)third << 16 | (uint32_t)fourth << 24;
}

static uint32_t get_word(const layout *parts, size_t index)
{
    const ftk_forecaster *forecaster = parts->forecaster;
    const ftk_predictor *predictor = forecaster->predictor;
    const ftk_learner *learner = forecaster->learner;
    if (index >= ARRAYS)
        return (uint32_t)*array_word(parts, index);
    if (index == MAGIC)
        return pack('F', 'T', 'K', 'C');
    if (index == VERSION)
        return pack(FTK_CHECKPOINT_VERSION, learner ? learner->method->code : 0, predictor != NULL, 0);
    if (index == SETTINGS)
        return learner ? pack(learner->channels, learner->lags, learner->delay, learner->centers) : 0;
    if (index == FLAGS)
        return pack(forecaster->status, forecaster->frozen, 0, 0) | (uint32_t)forecaster->anomaly << 16;
    return !predictor ? 0 : index == MODEL ? predictor->model->id : predictor->seen;
}

static uint8_t get_byte(const layout *parts, size_t offset)
{
    return (uint8_t)(get_word(parts, offset / 4) >> offset % 4 * 8);
}

static void set_byte(ftk_forecaster *forecaster, const layout *parts, size_t offset, uint8_t byte)
{
    size_t index = offset / 4;
    uint32_t word = get_word(parts, index) ^ (uint32_t)(get_byte(parts, offset) ^ byte) << offset % 4 * 8;
    if (index >= ARRAYS) {
        *(uint32_t *)array_word(parts, index) = word;
    } else if (index == FLAGS) {
        forecaster->status = (ftk_status)word;
        forecaster->frozen = (uint8_t)(word >> 8);
        forecaster->anomaly = (uint16_t)(word >> 16);
    } else if (forecaster->predictor) {
        forecaster->predictor->seen = (uint16_t)word;
    }
}

static uint32_t checksum(const layout *parts)
{
    uint32_t crc = 0;
    for (size_t index = 0; index < parts->covered / 4; index++) {
        uint32_t word = get_word(parts, index);
        uint8_t bytes[4] = {(uint8_t)word, (uint8_t)(word >> 8), (uint8_t)(word >> 16),
                            (uint8_t)(word >> 24)};
        crc = ftk_crc32(crc, bytes, 4);
    }
    return crc;
}

static ftk_restoration check_header(const layout *parts, size_t offset, uint8_t byte)
{
    if (byte == get_byte(parts, offset))
        return FTK_INCOMPLETE;
    if (offset > 4 * VERSION)
        return FTK_CHECKPOINT_MISMATCH;
    return offset == 4 * VERSION && byte > FTK_CHECKPOINT_VERSION ? FTK_CHECKPOINT_NEWER
                                                                  : FTK_CHECKPOINT_DAMAGED;
}

/* A CRC shows only that nothing changed by accident. Make any words safe to compute with. */
static ftk_restoration resume(ftk_forecaster *forecaster, const layout *parts)
{
    ftk_predictor *predictor = forecaster->predictor;
    if (predictor) {
        int32_t limit = predictor->model->bits == 16 ? 32767 : INT32_C(32767) << 16;
        ftk_confine(predictor->history, predictor->history + parts->history, -limit, limit);
    }
    if (forecaster->learner)
        ftk_student_confine(&parts->student);
    forecaster->received = 0;
    forecaster->stale = 1;
    ftk_forecaster_rewind(forecaster);
    return FTK_RESTORED;
}

FTK_SHARED size_t ftk_checkpoint_size(const ftk_forecaster *forecaster)
{
    layout parts;
    lay_out(&parts, forecaster);
    return parts.covered + 4;
}

FTK_SHARED void ftk_checkpoint_save(const ftk_forecaster *forecaster, size_t offset, uint8_t *bytes,
                                    size_t count)
{
    layout parts;
    lay_out(&parts, forecaster);
    for (; count && offset < parts.covered; count--)
        *bytes++ = get_byte(&parts, offset++);
    for (uint32_t crc = count ? checksum(&parts) : 0; count && offset < parts.covered + 4; count--)
        *bytes++ = (uint8_t)(crc >> offset++ % 4 * 8);
}

FTK_SHARED ftk_restoration ftk_checkpoint_restore(ftk_forecaster *forecaster, const uint8_t *bytes,
                                                  size_t size)
{
    ftk_restoration header = FTK_INCOMPLETE;
    layout parts;
    lay_out(&parts, forecaster);
    for (size_t offset = 0; offset < HEADER_BYTES && offset < size && header == FTK_INCOMPLETE; offset++)
        header = check_header(&parts, offset, bytes[offset]);
    if (header == FTK_CHECKPOINT_NEWER)
        return header;
    if (size < HEADER_BYTES || ftk_crc32(0, bytes, size) != FTK_CRC_RESIDUE)
        return FTK_CHECKPOINT_DAMAGED;
    if (header != FTK_INCOMPLETE)
        return header;
    if (size != parts.covered + 4)
        return FTK_CHECKPOINT_DAMAGED;
    for (size_t offset = HEADER_BYTES; offset < parts.covered; offset++)
        set_byte(forecaster, &parts, offset, bytes[offset]);
    return resume(forecaster, &parts);
}

FTK_SHARED ftk_restoration ftk_checkpoint_receive(ftk_forecaster *forecaster, size_t offset,
                                                  const uint8_t *bytes, size_t count)
{
    ftk_restoration result = FTK_INCOMPLETE;
    layout parts;
    lay_out(&parts, forecaster);
    if (offset == 0 && forecaster->received)
        ftk_forecaster_reset(forecaster);
    if (offset != forecaster->received || (offset == 0 && count < HEADER_BYTES))
        result = FTK_CHECKPOINT_DAMAGED;
    for (; offset < HEADER_BYTES && result == FTK_INCOMPLETE; count--)
        result = check_header(&parts, offset++, *bytes++);
    if (result == FTK_INCOMPLETE && count > parts.covered + 4 - offset)
        result = FTK_CHECKPOINT_DAMAGED;
    if (result == FTK_INCOMPLETE) {
        forecaster->received = offset + count;
        for (; count && offset < parts.covered; count--)
            set_byte(forecaster, &parts, offset++, *bytes++);
        for (uint32_t crc = count ? checksum(&parts) : 0; count; count--)
            if (*bytes++ != (uint8_t)(crc >> offset++ % 4 * 8))
                result = FTK_CHECKPOINT_DAMAGED;
    }
    if (result == FTK_INCOMPLETE)
        return offset == parts.covered + 4 ? resume(forecaster, &parts) : result;
    if (forecaster->received)
        ftk_forecaster_reset(forecaster);
    return result;
}
