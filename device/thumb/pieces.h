/* Machine code for MicroPython. The runtime, a learner and a model come in pieces, each loaded anywhere. */
#ifndef PIECES_H
#define PIECES_H

#include "ftk_forecaster.h"

/* The calls of an entry, which MicroPython makes through asm_thumb with three words. */
enum { PUSH, NEXT, REWIND, THAW, FREEZE, RESET, ATTACH, START, SIZE, SAVE, RESTORE, STEP, INTERVAL, ACCEPT };

/* Each piece starts with this. The first holds the entry, and its header collects what the others hold. */
typedef struct header {
    uint32_t entry; /* its offset */
    const ftk_model *model;
    ftk_learner learner;
    uint32_t words; /* of memory for the learner's own part */
    void *state;
    struct header *next;
    uint32_t number;
    /* The words that hold an offset into a piece, and are to hold an address: that piece's number in the top
     * byte, and below it the word's index in this one. Then 0. */
    uint32_t places[];
} header;

static inline void bind(header *from, const header *to)
{
    for (const uint32_t *place = from->places; *place; place++)
        if (*place >> 24 == to->number)
            ((uint32_t *)from)[*place & 0xFFFFFF] += (uint32_t)(uintptr_t)to;
}

/* Once for each piece, starting with the first. Until the last, no constant or other piece can be reached. */
static inline void attach(header *runtime, header *piece)
{
    for (header *earlier = runtime; earlier != piece; earlier = earlier->next) {
        bind(earlier, piece);
        bind(piece, earlier);
        if (!earlier->next)
            earlier->next = piece;
    }
    bind(piece, piece);
    if (piece->model)
        runtime->model = piece->model;
    if (piece->learner.method) {
        runtime->learner = piece->learner;
        runtime->words = piece->words;
    }
}

static inline uint32_t predictor_words(const ftk_model *model)
{
    if (!FTK_WITH_MODEL || !model)
        return 0;
    return FTK_PREDICTOR_MEMORY(model->width, (uint32_t)model->depth, model->steps);
}

#endif
