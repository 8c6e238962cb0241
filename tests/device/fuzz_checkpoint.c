/* A libFuzzer target for the checkpoint loader. The first byte picks a forecaster and a way in. Each has an input
 * and a target, and the model has a state. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "ftk_checkpoint.h"
#include "ftk_crc.h"
#include "model.h"

#define HEADER 16
#define KINDS 5

typedef struct {
    ftk_forecaster forecaster;
    ftk_predictor predictor;
    int32_t *memory;
    size_t bytes, size; /* of the memory, and of a checkpoint */
    uint8_t *valid;
} subject;

static void set_up(subject *it, int kind)
{
    static const ftk_learner rlms = {&ftk_rlms, 2, 2, 2, 2, 1}, adaptive = {&ftk_adaptive, 2, 2, 1, 2, 1};
    static const int32_t samples[] = {0, 900, -700, 300, 500, -200, 800};
    size_t words = FTK_CHANNELS_MEMORY(2, 1), window = kind == 4 ? 0 : kind & 1 ? 4 : 6;
    if (kind < 4)
        words += kind & 1 ? FTK_ADAPTIVE_WORDS(2, 2, 1, 2) : FTK_RLMS_WORDS(2, 2, 2, 2);
    if (kind >= 2)
        words += FTK_TRIAL_MEMORY(1u, model_model.width, model_model.depth, model_model.steps, window);
    it->bytes = 4 * words;
    it->memory = calloc(it->bytes, 1);
    ftk_predictor_init(&it->predictor, &model_model, malloc(4 * MODEL_MEMORY));
    const ftk_learner *learners[KINDS] = {&rlms, &adaptive, &rlms, &adaptive, NULL};
    ftk_forecaster_init(&it->forecaster, kind < 2 ? NULL : &it->predictor, learners[kind], it->memory);
    for (int i = 0; i < 6; i++)
        ftk_forecaster_push(&it->forecaster, samples + i);
    it->size = ftk_checkpoint_size(&it->forecaster);
    it->valid = malloc(it->size);
    ftk_checkpoint_save(&it->forecaster, 0, it->valid, it->size);
}

/* Whatever was restored, the forecaster must work. */
static void use(subject *it, const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < 2; i++) {
        int32_t sample[2] = {0, 0}, rows[4];
        if (size >= 16)
            memcpy(sample, data + size - 16 + 8 * i, 8);
        ftk_forecaster_push(&it->forecaster, sample);
        ftk_forecaster_plan(&it->forecaster, 2, sample, rows);
        assert(rows[1] != FTK_NO_SAMPLE && rows[3] != FTK_NO_SAMPLE);
        assert(ftk_forecaster_interval(&it->forecaster, 2, 0) == FTK_NO_SAMPLE);
        ftk_forecaster_interval(&it->forecaster, 2, 1);
    }
}

static ftk_restoration whole(subject *it, const uint8_t *data, size_t size)
{
    uint8_t before[2048];
    memcpy(before, it->memory, it->bytes);
    ftk_restoration result = ftk_checkpoint_restore(&it->forecaster, data, size);
    assert(result == FTK_RESTORED || (result != FTK_INCOMPLETE && !memcmp(before, it->memory, it->bytes)));
    return result;
}

static ftk_restoration in_pieces(subject *it, const uint8_t *data, size_t size, size_t piece)
{
    ftk_restoration result = FTK_INCOMPLETE;
    for (size_t at = 0; at < size && result == FTK_INCOMPLETE; at += piece)
        result =
            ftk_checkpoint_receive(&it->forecaster, at, data + at, size - at < piece ? size - at : piece);
    return result;
}

/* Chance would seldom pass the CRC. So lay the input over a valid checkpoint's state, and seal that. */
static void sealed(subject *it, const uint8_t *data, size_t size)
{
    uint8_t *bytes = malloc(it->size);
    size_t room = it->size - HEADER - 4;
    memcpy(bytes, it->valid, it->size);
    memcpy(bytes + HEADER, data, size < room ? size : room);
    uint32_t crc = ftk_crc32(0, bytes, it->size - 4);
    memcpy(bytes + it->size - 4, &crc, 4);
    assert(whole(it, bytes, it->size) == FTK_RESTORED);
    use(it, data, size);
    free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static subject subjects[KINDS];
    if (size < 1)
        return 0;
    int kind = *data % KINDS, way = *data / KINDS;
    subject *it = subjects + kind;
    if (!it->valid)
        set_up(it, kind);
    data++, size--;
    if (way % 4 == 0) {
        sealed(it, data, size);
    } else {
        ftk_restoration result = way % 2 ? whole(it, data, size) : in_pieces(it, data, size, (size_t)way + 8);
        if (result == FTK_RESTORED || result == FTK_INCOMPLETE)
            use(it, data, size);
    }
    return 0;
}
