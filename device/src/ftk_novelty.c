#include "ftk_novelty.h"

#include "ftk_fixed.h"

#if !FTK_COMPACT

#define WARMUP 128       /* samples before anything counts as novel */
#define RECORD_SHIFT 7   /* a record must pass the last by 2^-this of the range, which noise seldom does... */
#define YOUNG_MARGIN 24  /* ...and by this / age of it, since a short past has missed much */
#define EPOCH 512        /* samples between revisions of the extremes */
#define FORGETTING 4     /* each takes 2^-this off what was not reached, so one outlier does not mask all others */
#define REGRID_SHIFT 2   /* once the range leaps 2^this times, the cells no longer mean what they did */
#define MUTED_SAMPLES 64 /* the slowest average's span: what is novel this soon after is the same event */
#define BALANCE_SCALE 5  /* the balance spans 2^this samples: half of what it is compared with */
#define BALANCE_SHIFT 2  /* it must leave its extremes by 2^-this of their range... */
#define YOUNG_BALANCE 64 /* ...and by this / age of it */
#define WHOLE FTK_BIT(20) /* the balance when every sample lies above */
#define OLD 8192         /* the age counts no further than twice this */

/* Whether any of `columns`, a set of bits, has been seen in one of the grid's 64 rows. */
static int seen(const ftk_novelty *novelty, unsigned row, unsigned columns)
{
    return (novelty->cells[row / 2] >> 8 * (row % 2) & (int32_t)(columns & 255)) != 0;
}

/* Mark a cell as seen. Returns whether neither it nor any cell beside it was. */
static int visit(ftk_novelty *novelty, const int *cell)
{
    unsigned row = (unsigned)(8 * cell[0] + cell[1]);
    int near = 0;
    if (seen(novelty, row, 1u << cell[2]))
        return 0;
    for (int a = cell[0] - 1; a <= cell[0] + 1; a++)
        for (int b = cell[1] - 1; b <= cell[1] + 1; b++)
            if (a >= 0 && a < 8 && b >= 0 && b < 8)
                near |= seen(novelty, (unsigned)(8 * a + b), 7u << cell[2] >> 1);
    novelty->cells[row / 2] |= FTK_BIT(8 * (row % 2) + (unsigned)cell[2]);
    return !near;
}

static void cover_recent(ftk_extremes *extremes, int32_t value)
{
    ftk_lower(&extremes->recent_low, value);
    ftk_raise(&extremes->recent_high, value);
}

/* Widen the extremes to hold `mean`. Returns whether it passed them by the margin. */
static int cover(ftk_extremes *extremes, int32_t mean, int32_t age)
{
    int32_t range = extremes->high - extremes->low, excess = 0;
    cover_recent(extremes, mean);
    if (mean < extremes->low) {
        excess = extremes->low - mean;
        extremes->low = mean;
    } else if (mean > extremes->high) {
        excess = mean - extremes->high;
        extremes->high = mean;
    }
    return excess && excess > (range >> RECORD_SHIFT) + range / age * YOUNG_MARGIN;
}

/* Which eighth of the range holds `mean`. Without a divider, three comparisons are quicker. */
static int bin(const ftk_extremes *extremes, int32_t mean)
{
    int32_t width = ((extremes->high - extremes->low) >> 3) + 1, rest = mean - extremes->low;
#if defined(__ARM_FEATURE_IDIV) || defined(__riscv_div)
    return (int)(rest / width);
#else
    int index = 0;
    for (int bit = 4; bit; bit >>= 1) {
        if (rest >= bit * width) {
            rest -= bit * width;
            index += bit;
        }
    }
    return index;
#endif
}

static void forget(ftk_extremes *extremes, int32_t mean)
{
    extremes->low += (extremes->recent_low - extremes->low) >> FORGETTING;
    extremes->high -= (extremes->high - extremes->recent_high) >> FORGETTING;
    extremes->recent_low = extremes->recent_high = mean;
}

/* Whether the signal has kept to one side of its slow average as never before. The balance moves too little in
 * a sample to break a record by a margin, so its extremes are widened only at events and at epochs' ends. */
static int unbalanced(ftk_novelty *novelty, int above, int32_t age)
{
    ftk_extremes *extremes = &novelty->balances;
    int32_t balance = novelty->balance + (((above ? WHOLE : -WHOLE) - novelty->balance) >> BALANCE_SCALE);
    int32_t range = ftk_magnitude(extremes->high - extremes->low);
    int32_t excess = balance < extremes->low ? extremes->low - balance : balance - extremes->high;
    int novel = excess > 0 && excess > (range >> BALANCE_SHIFT) + range / age * YOUNG_BALANCE;
    novelty->balance = balance;
    cover_recent(extremes, balance);
    if (novel || novelty->muted || age < WARMUP || age % EPOCH == 0) {
        cover(extremes, extremes->recent_low, age);
        cover(extremes, extremes->recent_high, age);
    }
    if (age % EPOCH == 0)
        forget(extremes, balance);
    return novel;
}

FTK_SHARED int ftk_novelty_push(ftk_novelty *novelty, const int32_t *means, int alarm)
{
    int32_t age = novelty->age + 1, muted = novelty->muted;
    int32_t range = novelty->extremes->high - novelty->extremes->low;
    int cell[3], novel = 0;
    for (int i = 0; i < 3; i++) {
        ftk_extremes *extremes = novelty->extremes + i;
        if (means[i] < extremes->recent_low || means[i] > extremes->recent_high) /* those lie within the others */
            novel |= cover(extremes, means[i], age);
        cell[i] = bin(extremes, means[i]);
        if (age % EPOCH == 0)
            forget(extremes, means[i]);
    }
    if ((novelty->extremes->high - novelty->extremes->low) >> REGRID_SHIFT > range)
        ftk_fill(novelty->cells, novelty->cells + FTK_CELL_WORDS, 0);
    novel |= visit(novelty, cell);
    novel |= unbalanced(novelty, means[0] > means[2], age);
    novel &= age >= WARMUP;
    novelty->age = age < 2 * OLD ? age : OLD;
    novelty->muted = novel || alarm ? MUTED_SAMPLES : muted - (muted > 0);
    return novel && !muted;
}

FTK_SHARED void ftk_novelty_confine(ftk_novelty *novelty, int32_t most)
{
    for (ftk_extremes *extremes = novelty->extremes; extremes < novelty->extremes + 3; extremes++) {
        extremes->low = ftk_limit(extremes->low, most);
        extremes->high = ftk_within(extremes->high, extremes->low, most);
        extremes->recent_low = ftk_within(extremes->recent_low, extremes->low, extremes->high);
        extremes->recent_high = ftk_within(extremes->recent_high, extremes->low, extremes->high);
    }
    novelty->age = ftk_within(novelty->age, -1, 2 * OLD);
    ftk_confine(&novelty->balance, &novelty->muted, -WHOLE, WHOLE);
    ftk_confine(&novelty->muted, novelty->cells + FTK_CELL_WORDS, 0, UINT16_MAX);
}

#endif
