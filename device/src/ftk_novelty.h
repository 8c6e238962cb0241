/* Internal: whether a signal does what it has not done before. The detector asks this when it has no model's
 * limits to go by. */
#ifndef FTK_NOVELTY_H
#define FTK_NOVELTY_H

#include "ftk.h"

#ifdef __cplusplus
extern "C" {
#endif

#define FTK_CELL_WORDS 32 /* 8 x 8 x 8 bits, at 16 to a word so that MicroPython needs no long integer */
#define FTK_NOVELTY_WORDS (19 + FTK_CELL_WORDS)

typedef struct {
    int32_t low, high;               /* of all that is remembered */
    int32_t recent_low, recent_high; /* in this epoch */
} ftk_extremes;

/* All zeros is the start, for a signal that starts at 0. */
typedef struct {
    ftk_extremes extremes[3];      /* of each of the signal's averages */
    int32_t age;                   /* in samples; -1 turns it off */
    int32_t balance;               /* the recent share of samples above the slowest average, less that below */
    ftk_extremes balances;
    int32_t muted;                 /* samples until the next event can begin */
    int32_t cells[FTK_CELL_WORDS]; /* the combinations of the three averages that have been seen */
} ftk_novelty;

/* Learn the signal's three averages. Returns whether they begin a novel event. While the `alarm` is on for
 * another reason, and soon after, what is novel belongs to that event. */
int ftk_novelty_push(ftk_novelty *novelty, const int32_t *means, int alarm);

/* Bring words that came from a checkpoint into range, for averages within +-`most`. */
void ftk_novelty_confine(ftk_novelty *novelty, int32_t most);

#ifdef __cplusplus
}
#endif
#endif
