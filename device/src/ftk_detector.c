#include "ftk_detector.h"

#include "ftk_fixed.h"

enum { SELF_CALIBRATED, ACCEPTED, TRAINED }; /* the modes */
enum { LEVEL = 0, ERROR = 3, SIZE = 6 };     /* where each quantity's averages start, fastest first */

#define WORD_LIMIT FTK_BIT(25)  /* keeps a limit with its margins, and any distance from it, under 2^30 */
#define FINEST_SHIFT (-12)      /* gives an average of raw counts 12 bits of fraction */
#define LEAST_RANGE FTK_BIT(13) /* a glitch is clipped, rather than scale the normal range below this */
#define LEAST_MARGIN FTK_BIT(12) /* one count at the finest shift: less than this is rounding */
#define MOST_SCORE 4095
#define RELEASE_SCORE 96 /* an alarm holds down to this. Lower flickers less, and outlasts the fault more. */
#define MOST_DAMPING 24

/* Self-calibration. Ages are in octaves: 7 is 128 samples. */
#define FIRST_OCTAVE 2   /* the averages mean little before this */
#define WARMUP_OCTAVE 7  /* no alarm comes before this */
#define MATURE_OCTAVE 11 /* from here on, errors that raise the alarm are not learned as normal */
#define LAST_OCTAVE 13
#define EPOCH 512        /* samples between revisions of the normal ranges */
#define FORGETTING 4     /* each revision takes 2^-this off a range that was not used */
#define MUTED_SAMPLES 64 /* novelty this soon after an alarm belongs to the same event */

/* An average spans 2^this samples: 1, 8 and 64, or for the error's size 8, 64 and 256. */
static int time_scale(int index)
{
    return index < ERROR ? 3 * index : index < SIZE ? 3 * (index - ERROR) : index == SIZE ? 3 : 2 * index - 8;
}

static int32_t least(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

static int32_t most(int32_t a, int32_t b)
{
    return a > b ? a : b;
}

static void restart(ftk_detector *detector, int mode)
{
    ftk_fill(&detector->origin, &detector->origin + FTK_DETECTOR_WORDS, 0);
    detector->shifts[0] = detector->shifts[1] = FINEST_SHIFT;
    detector->clip = WORD_LIMIT;
    detector->gap_shift = 1;
    detector->mode = mode;
}

FTK_SHARED void ftk_detector_reset(ftk_detector *detector, const int32_t *calibration)
{
    restart(detector, calibration ? TRAINED : SELF_CALIBRATED);
    if (!calibration)
        return;
    for (int32_t *word = &detector->origin; word < &detector->mode; word++)
        *word = ftk_rom32(calibration++);
    for (ftk_average *average = detector->averages; average < detector->averages + FTK_AVERAGES; average++) {
        average->low = ftk_rom32(calibration++);
        average->high = ftk_rom32(calibration++);
        average->mean = (average->low + average->high) >> 1;
    }
    detector->octave = LAST_OCTAVE;
}

FTK_SHARED void ftk_detector_accept(ftk_detector *detector)
{
    restart(detector, detector->mode == SELF_CALIBRATED ? SELF_CALIBRATED : ACCEPTED);
}

FTK_SHARED void ftk_detector_confine(ftk_detector *detector)
{
    ftk_confine(&detector->origin, detector->shifts, -INT32_MAX, INT32_MAX);
    ftk_confine(detector->shifts, &detector->clip, FINEST_SHIFT, MOST_DAMPING);
    ftk_confine(&detector->clip, detector->cells, -2 * WORD_LIMIT, 2 * WORD_LIMIT);
    ftk_confine(&detector->clip, &detector->averages->mean, 0, WORD_LIMIT);
    ftk_confine(&detector->octave, &detector->averages->mean, 0, LAST_OCTAVE);
    ftk_confine(&detector->damping, &detector->lasting, 0, MOST_DAMPING);
    ftk_confine(&detector->lasting, &detector->muted, 0, MOST_SCORE);
}

/* value - from, as a word of the quantity whose averages start at `first`. While the detector calibrates itself,
 * the words grow coarser until the difference fits. */
static int32_t to_word(ftk_detector *detector, int first, int32_t value, int32_t from)
{
    int32_t *shift = detector->shifts + (first != LEVEL), difference = ftk_add(value, -from);
    ftk_average *average = detector->averages + first;
    for (;; ++*shift) {
        int finer = *shift < 0 ? (int)-*shift : 0;
        int32_t word = difference >> (*shift + finer), limit = WORD_LIMIT >> finer;
        int32_t clipped = ftk_within(word, -limit, limit), range = average->high - average->low;
        int too_coarse = range && range < LEAST_RANGE && detector->octave >= MATURE_OCTAVE;
        if (clipped == word || detector->mode == TRAINED || too_coarse)
            return clipped * FTK_BIT(finer);
        int32_t *end = first == LEVEL ? &detector->averages[ERROR].mean : detector->cells;
        for (int32_t *kept = &average->mean; kept < end; kept++)
            *kept >>= 1;
    }
}

static int32_t judge(ftk_detector *detector, int index, int32_t word)
{
    ftk_average *average = detector->averages + index;
    int octave = (int)detector->octave, scale = time_scale(index), rate = scale < octave ? scale : octave;
    int trained = detector->mode == TRAINED;
    int32_t mean = average->mean + ((word - average->mean + (FTK_BIT(rate) >> 1)) >> rate);
    int32_t low = average->low, high = average->high, score = 0;
    average->mean = mean;
    if (octave < FIRST_OCTAVE)
        average->low = average->high = average->recent_low = average->recent_high = mean;
    int guarded = trained || (octave >= MATURE_OCTAVE && index >= ERROR);
    if (octave >= WARMUP_OCTAVE && octave > scale) {
        if (!trained) {
            int32_t margin = index < SIZE ? high - low : most(high - low, high >> 1);
            margin += (margin >> (octave - WARMUP_OCTAVE)) + LEAST_MARGIN;
            high += margin;
            low = index < SIZE ? low - margin : most((low >> 3) - LEAST_MARGIN, 0);
        }
        int32_t center = (low + high) >> 1;
        if (index >= SIZE)
            center = least(center, 2 * low);
        int32_t reach = most(mean < center ? center - low : high - center, 0);
        score = ftk_magnitude(mean - center) / ((reach >> 7) + 1);
        reach += reach >> 1;
        if (guarded)
            average->mean = ftk_within(mean, center - reach, center + reach);
    }
    if (!guarded || (!trained && score < FTK_ALARM_SCORE)) {
        average->recent_low = least(average->recent_low, mean);
        average->recent_high = most(average->recent_high, mean);
    }
    return score;
}

static int seen(const ftk_detector *detector, unsigned row, unsigned columns)
{
    return (detector->cells[row / 3] >> 8 * (row % 3) & (int32_t)(columns & 255)) != 0;
}

static int novel(ftk_detector *detector, const int32_t *lows, const int32_t *highs)
{
    int cell[3], record = 0, near = 0;
    for (int i = 0; i < 3; i++) {
        int32_t mean = detector->averages[i].mean, range = most(highs[i] - lows[i], 0);
        int32_t margin = (range >> 7) + (range >> most(detector->octave - 4, 0));
        record |= mean < lows[i] - margin || mean > highs[i] + margin;
        cell[i] = (int)ftk_within((mean - lows[i]) / ((range >> 3) + 1), 0, 7);
    }
    unsigned row = (unsigned)(8 * cell[0] + cell[1]);
    if (seen(detector, row, 1u << cell[2]))
        return record;
    for (int a = cell[0] - 1; a <= cell[0] + 1; a++)
        for (int b = cell[1] - 1; b <= cell[1] + 1; b++)
            if ((unsigned)(a | b) < 8)
                near |= seen(detector, (unsigned)(8 * a + b), 7u << cell[2] >> 1);
    detector->cells[row / 3] |= FTK_BIT(8 * (row % 3) + (unsigned)cell[2]);
    return record || !near;
}

static void end_epoch(ftk_detector *detector)
{
    int fault = detector->lasting >= FTK_ALARM_SCORE && detector->octave >= MATURE_OCTAVE;
    for (int i = 0; i < FTK_AVERAGES; i++) {
        ftk_average *average = detector->averages + i;
        int32_t above = average->recent_high - average->high, below = average->low - average->recent_low;
        if (i < ERROR || !fault) {
            average->high += above > 0 ? above : above >> FORGETTING;
            average->low -= below > 0 ? below : below >> FORGETTING;
        }
        average->recent_low = average->recent_high = ftk_within(average->mean, average->low, average->high);
    }
}

static void grow_older(ftk_detector *detector)
{
    int32_t age = ++detector->age;
    int doubled = age >> detector->octave > 1;
    if (doubled || age % EPOCH == 0)
        end_epoch(detector);
    int flat = detector->octave >= WARMUP_OCTAVE && detector->averages->low == detector->averages->high;
    if (doubled && (flat || detector->octave == LAST_OCTAVE))
        detector->age >>= 1;
    else
        detector->octave += doubled;
}

FTK_SHARED uint16_t ftk_detector_push(ftk_detector *detector, int32_t sample, int32_t forecast, uint16_t context)
{
    ftk_average *averages = detector->averages;
    if (forecast == FTK_NO_SAMPLE)
        return (uint16_t)detector->lasting;
    if (sample == FTK_NO_SAMPLE) {
        int32_t damping = detector->gap_shift;
        detector->missing += detector->missing < EPOCH;
        for (int32_t rest = detector->missing >> 1; rest; rest >>= 1)
            damping++;
        detector->damping = ftk_within(damping, detector->damping, MOST_DAMPING);
        detector->spoiled = context;
        return (uint16_t)detector->lasting;
    }
    detector->missing = 0;
    if (detector->spoiled)
        detector->spoiled--;
    else
        detector->damping = 0;
    if (!(detector->age | detector->octave))
        detector->origin = sample;
    int damping = detector->octave < WARMUP_OCTAVE ? 0 : (int)detector->damping;
    int32_t level = to_word(detector, LEVEL, sample, detector->origin);
    int32_t error = to_word(detector, ERROR, sample, forecast);
    int32_t lows[3], highs[3], lasting = 0;
    for (int i = 0; i < 3; i++) {
        lows[i] = least(averages[i].low, averages[i].recent_low);
        highs[i] = most(averages[i].high, averages[i].recent_high);
    }
    int32_t score = most(judge(detector, LEVEL, level), judge(detector, ERROR, error >> damping));
    int32_t clipped = ftk_within(averages[ERROR].mean, -detector->clip, detector->clip);
    int32_t usual = (averages[FTK_AVERAGES - 1].low + averages[FTK_AVERAGES - 1].high) >> 1;
    int32_t size = ftk_magnitude(clipped) + usual - (usual >> damping);
    for (int i = 1; i < FTK_AVERAGES; i++)
        if (i != ERROR)
            lasting = most(lasting, judge(detector, i, i < ERROR ? averages->mean : i < SIZE ? clipped : size));
    if (detector->lasting >= FTK_ALARM_SCORE && lasting >= RELEASE_SCORE)
        lasting = most(lasting, FTK_ALARM_SCORE);
    detector->lasting = lasting = least(lasting, MOST_SCORE);
    score = ftk_within(score, lasting, MOST_SCORE);
    if (detector->mode == SELF_CALIBRATED) {
        int strange = novel(detector, lows, highs) && detector->octave >= WARMUP_OCTAVE;
        if (strange && !detector->muted)
            score = most(score, FTK_ALARM_SCORE);
        detector->muted = strange || score >= FTK_ALARM_SCORE ? MUTED_SAMPLES : most(detector->muted - 1, 0);
    }
    if (detector->mode != TRAINED)
        grow_older(detector);
    return (uint16_t)score;
}
