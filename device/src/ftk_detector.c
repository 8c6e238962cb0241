#include "ftk_detector.h"

#include "ftk_fixed.h"

/* The averages, each named for what it takes in and for the samples that it spans. REPEATS is a count. */
enum { ERROR_1, SIZE_8, ERROR_8, SIZE_64, ERROR_64, SIZE_256, REPEATS, LEVEL_1, LEVEL_8, LEVEL_64 };

#define WORD_LIMIT FTK_BIT(25)  /* so that limits, and differences of words, stay under 2^30 */
#define MOST_LIMIT FTK_BIT(27)  /* no word comes near it */
#define FINEST_SHIFT (-12)      /* gives an average of raw counts 12 bits of fraction */
#define MOST_SHIFT 24           /* more than any difference of samples needs */
#define LEAST_LIMIT FTK_BIT(12) /* added to every limit: one count at the finest shift, which may be rounding */
#define REPEAT 512              /* the word for one repeated sample, so LEAST_LIMIT allows eight */
#define MOST_SCORE 4095         /* 32 times the limit */
#define RELEASE_SCORE 112       /* an alarm holds down to this: lower flickers less, and ends later */
#define LONG_GAP_SHIFT 6        /* the most that a gap's length adds to the damping */

/* Self-calibration. Epoch n lasts 2^n samples, up to 2^LONGEST_EPOCH. */
#define LONGEST_EPOCH 9 /* longer sees more of a slow cycle at once, and follows a change later */
#define WARMUP_EPOCHS 7 /* no alarm comes in these 127 samples */
#define MATURE 10       /* after these 1,023, an error that raises the alarm is not learned as normal */
#define TRAINED 11      /* stands for the count of epochs when the limits came from training */
#define MARGIN 3        /* a limit is this many times the peak: more gives fewer alarms, true and false */
#define NOISE_MARGIN 2  /* likewise for SIZE_64, which is steady, and is what finds a change of noise */
#define LEVEL_MARGIN 4  /* likewise for levels, which wander more than errors do */
#define FORGETTING 3    /* each epoch takes 2^-this off a limit that was not needed */

#define ERROR_AVERAGES (FTK_COMPACT ? FTK_AVERAGES : REPEATS)

static void restart(ftk_detector *detector)
{
    ftk_fill(&detector->clip, &detector->clip + FTK_DETECTOR_WORDS, 0);
    detector->shift = FINEST_SHIFT;
    detector->gap_shift = 1;
    detector->clip = WORD_LIMIT;
#if !FTK_COMPACT
    detector->level_shift = FINEST_SHIFT;
#endif
}

FTK_SHARED void ftk_detector_reset(ftk_detector *detector, const int32_t *calibration)
{
    restart(detector);
    if (!calibration)
        return;
    for (int32_t *word = &detector->clip; word < &detector->epochs; word++)
        *word = ftk_rom32(calibration++);
    for (int i = 0; i < FTK_AVERAGES; i++)
        detector->averages[i].limit = ftk_rom32(calibration++);
    detector->epochs = TRAINED;
#if !FTK_COMPACT
    detector->level_shift = ftk_rom32(calibration);
    detector->origin = ftk_rom32(calibration + 1);
    detector->novelty.age = -1;
#endif
}

FTK_SHARED void ftk_detector_accept(ftk_detector *detector)
{
#if FTK_COMPACT
    restart(detector);
#else
    int had_model = detector->novelty.age < 0;
    restart(detector);
    detector->novelty.age = -had_model;
#endif
}

FTK_SHARED void ftk_detector_confine(ftk_detector *detector)
{
    int32_t *word = ftk_confine(&detector->clip, &detector->shift, 0, WORD_LIMIT);
    word = ftk_confine(word, &detector->gap_shift, FINEST_SHIFT, MOST_SHIFT);
    word = ftk_confine(word, &detector->lasting, 0, MOST_SHIFT);
    word = ftk_confine(word, &detector->averages->mean, 0, INT16_MAX);
    for (int i = 0; i < FTK_AVERAGES; i++) {
        word = ftk_confine(word, word + 1, -WORD_LIMIT, WORD_LIMIT);
        word = ftk_confine(word, word + 2, 0, MOST_LIMIT);
    }
#if !FTK_COMPACT
    ftk_novelty_confine(&detector->novelty, WORD_LIMIT);
    detector->level_shift = ftk_within(detector->level_shift, FINEST_SHIFT, MOST_SHIFT);
    detector->origin = ftk_within(detector->origin, -INT32_MAX, INT32_MAX);
#endif
}

/* A difference of samples as a word. While the detector calibrates itself, the words from `first` to `end` grow
 * coarser until it fits. Once it is mature, a glitch is clipped before it can round the first's limit away. */
static inline int32_t to_word(int epochs, int32_t difference, int32_t *shift, ftk_average *first, const int32_t *end)
{
    for (;; ++*shift) {
        int bits = (int)*shift, finer = bits < 0 ? -bits : 0;
        int32_t word = difference >> (bits + finer), most = WORD_LIMIT >> finer;
        int32_t clipped = ftk_within(word, -most, most);
        if (clipped == word || epochs == TRAINED || (epochs == MATURE && first->limit < 4 * LEAST_LIMIT))
            return clipped * FTK_BIT(finer);
        for (int32_t *kept = &first->mean; kept < end; kept++)
            *kept >>= 1;
    }
}

/* Whether what passes an average's limit is a fault, and not to be learned. A signal whose errors are as they
 * were may move to a new level. */
static int guarded(int epochs, int index)
{
    return epochs == TRAINED || (epochs == MATURE && index < LEVEL_1);
}

/* Move an average that spans 2^scale samples towards `word`. Returns its score, or `score` if that is higher. */
static inline int judge(ftk_detector *detector, int index, int scale, int32_t word, int score)
{
    ftk_average *average = detector->averages + index;
    int epochs = (int)detector->epochs;
    int32_t mean = average->mean + ((word - average->mean) >> (scale < epochs ? scale : epochs));
    int32_t size = ftk_magnitude(mean), limit = average->limit + LEAST_LIMIT;
    if (size >= limit && guarded(epochs, index)) {
        /* Kept near its limit, it falls back soon after a fault, however large that was. */
        int32_t most = limit + (limit >> 2);
        mean = ftk_within(mean, -most, most);
    } else if (size > average->peak) {
        average->peak = size;
    }
    average->mean = mean;
    uint32_t point = (uint32_t)(limit >> 7) + 1; /* of score: under 2^20 + 34, so the product fits */
    if ((uint32_t)size <= point * (unsigned)score)
        return score; /* which spares most divisions */
    return (int)ftk_within((int32_t)((uint32_t)size / point), 0, MOST_SCORE);
}

static void end_epoch(ftk_detector *detector)
{
    int epochs = (int)detector->epochs, fault = (int)detector->lasting >= FTK_ALARM_SCORE;
    for (int i = 0; i < FTK_AVERAGES; i++) {
        ftk_average *average = detector->averages + i;
        /* A learner's first errors say nothing of its later ones. */
        int forget = epochs < WARMUP_EPOCHS && i < REPEATS ? 0 : FORGETTING;
        int32_t wanted = average->peak * (i == SIZE_64 ? NOISE_MARGIN : i < LEVEL_1 ? MARGIN : LEVEL_MARGIN);
        if (!(fault && guarded(epochs, i)))
            average->limit = ftk_within(wanted, average->limit - (average->limit >> forget), MOST_LIMIT);
        average->peak = 0;
    }
    detector->elapsed = 0;
    /* A signal that has not moved yet has shown nothing of what is normal. */
    if (epochs < WARMUP_EPOCHS || (epochs < MATURE && detector->averages[ERROR_1].limit))
        detector->epochs = epochs + 1;
}

/* Each sample of a gap damps the errors after it by a further half. Each new gap undoes one of these. */
static void note_gap(ftk_detector *detector, uint16_t context)
{
    int least = (int)detector->gap_shift, damping = (int)detector->damping;
    if ((uint16_t)detector->spoiled != context)
        damping--;
    else if (damping < least + LONG_GAP_SHIFT)
        damping++;
    detector->damping = damping < least ? least : damping;
    detector->spoiled = context;
}

/* This and the next return the single sample's score, and raise `*lasting` to that of the longer averages. */
static int judge_error(ftk_detector *detector, int32_t difference, int *lasting)
{
    ftk_average *first = detector->averages;
    int damping = (int)detector->damping;
    const int32_t *end = &first->mean + 3 * ERROR_AVERAGES;
    int32_t error = to_word((int)detector->epochs, difference, &detector->shift, first, end);
    int score = judge(detector, ERROR_1, 0, error >> damping, 0);
    error = ftk_within(first->mean, -detector->clip, detector->clip);
    int32_t size = ftk_magnitude(error) - (detector->usual >> damping);
    *lasting = judge(detector, SIZE_8, 3, size, *lasting);
    *lasting = judge(detector, ERROR_8, 3, error, *lasting);
    *lasting = judge(detector, SIZE_64, 6, size, *lasting);
#if !FTK_COMPACT
    *lasting = judge(detector, ERROR_64, 6, error, *lasting);
    *lasting = judge(detector, SIZE_256, 8, size, *lasting);
#endif
    return score;
}

#if !FTK_COMPACT
static int judge_signal(ftk_detector *detector, int32_t sample, int score, int *lasting)
{
    ftk_average *first = detector->averages + LEVEL_1;
    int32_t repeats = sample == detector->previous ? detector->averages[REPEATS].mean + REPEAT : 0;
    detector->previous = sample;
    if (!detector->epochs)
        detector->origin = sample;
    int32_t difference = ftk_add(sample, -detector->origin);
    const int32_t *end = &detector->novelty.age; /* the extremes are in the level's words too */
    int32_t level = to_word((int)detector->epochs, difference, &detector->level_shift, first, end);
    score = judge(detector, LEVEL_1, 0, level, score);
    *lasting = judge(detector, LEVEL_8, 3, first->mean, *lasting);
    *lasting = judge(detector, LEVEL_64, 6, first->mean, *lasting);
    *lasting = judge(detector, REPEATS, 0, repeats < WORD_LIMIT ? repeats : WORD_LIMIT, *lasting);
    return score;
}

static int novel(ftk_detector *detector, int alarm)
{
    const ftk_average *averages = detector->averages;
    int32_t means[3] = {averages[LEVEL_1].mean, averages[LEVEL_8].mean, averages[LEVEL_64].mean};
    return ftk_novelty_push(&detector->novelty, means, alarm);
}
#endif

FTK_SHARED uint16_t ftk_detector_push(ftk_detector *detector, int32_t sample, int32_t forecast, uint16_t context)
{
    int epochs = (int)detector->epochs, lasting = 0;
    if (sample == FTK_NO_SAMPLE)
        note_gap(detector, context);
    if (sample == FTK_NO_SAMPLE || forecast == FTK_NO_SAMPLE)
        return (uint16_t)detector->lasting;
    if (detector->spoiled)
        detector->spoiled--;
    else
        detector->damping = 0;

    int score = judge_error(detector, ftk_add(sample, -forecast), &lasting);
#if !FTK_COMPACT
    score = judge_signal(detector, sample, score, &lasting);
#endif
    if (epochs < WARMUP_EPOCHS)
        score = lasting = 0;
    if (lasting >= RELEASE_SCORE && lasting < FTK_ALARM_SCORE && (int)detector->lasting >= FTK_ALARM_SCORE)
        lasting = FTK_ALARM_SCORE;
    detector->lasting = lasting;
    if (score < lasting)
        score = lasting;
#if !FTK_COMPACT
    if (detector->novelty.age >= 0 && novel(detector, score >= FTK_ALARM_SCORE) && score < FTK_ALARM_SCORE)
        score = FTK_ALARM_SCORE;
#endif

    unsigned elapsed = (unsigned)detector->elapsed + (epochs != TRAINED);
    detector->elapsed = (int32_t)elapsed;
    if (elapsed >> (epochs < LONGEST_EPOCH ? epochs : LONGEST_EPOCH))
        end_epoch(detector);
    return (uint16_t)score;
}
