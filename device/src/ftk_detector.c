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

#define CALIBRATED_FIELDS 4
#define ERROR_AVERAGES (FTK_COMPACT ? FTK_AVERAGES : REPEATS)

FTK_APART void restart(ftk_detector *detector)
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
    for (int32_t *word = &detector->clip; word < &detector->clip + CALIBRATED_FIELDS; word++)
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
    static const ftk_bounds fields[] FTK_ROM = {
        {0, WORD_LIMIT, 2}, {FINEST_SHIFT, MOST_SHIFT, 1}, {0, MOST_SHIFT, 3}, {0, INT16_MAX, 3}, {0, 0, 0}};
    static const ftk_bounds average[] FTK_ROM = {{-WORD_LIMIT, WORD_LIMIT, 1}, {0, MOST_LIMIT, 2}, {0, 0, 0}};
    ftk_confine_all(&detector->clip, fields);
    for (int i = 0; i < FTK_AVERAGES; i++)
        ftk_confine_all(&detector->averages[i].mean, average);
#if !FTK_COMPACT
    ftk_novelty_confine(&detector->novelty, WORD_LIMIT);
    detector->level_shift = ftk_within(detector->level_shift, FINEST_SHIFT, MOST_SHIFT);
    detector->origin = ftk_within(detector->origin, -INT32_MAX, INT32_MAX);
#endif
}

/* difference / 2^shift. It may lie beyond WORD_LIMIT, and is then not exact. */
FTK_INLINE int32_t scaled(int32_t difference, int shift)
{
    if (shift >= 0)
        return ftk_shift(difference, (uint8_t)shift);
    return ftk_limit(difference, ftk_shift(2 * WORD_LIMIT, (uint8_t)-shift)) * FTK_BIT(-shift);
}

/* A difference of samples as a word. While the detector calibrates itself, the words from `first` to `end` grow
 * coarser until it fits. Once it is mature, a glitch is clipped before it can round the first's limit away. */
FTK_INLINE int32_t to_word(uint8_t epochs, int32_t difference, int32_t *shift, ftk_average *first,
                           const int32_t *end)
{
    for (;; ++*shift) {
        int32_t word = scaled(difference, (int)*shift);
        if (word >= -WORD_LIMIT && word <= WORD_LIMIT)
            return word;
        if (epochs == TRAINED || (epochs == MATURE && first->limit < 4 * LEAST_LIMIT))
            return word < 0 ? -WORD_LIMIT : WORD_LIMIT;
        for (int32_t *kept = &first->mean; kept < end; kept++)
            *kept >>= 1;
    }
}

/* Whether what passes an average's limit is a fault, and not to be learned. A signal whose errors are as they
 * were may move to a new level. */
static inline int guarded(uint8_t epochs, uint8_t index)
{
    return epochs == TRAINED || (epochs == MATURE && index < LEVEL_1);
}

/* Move an average that spans 2^scale samples towards `word`. Returns its score, or `score` if that is higher. */
FTK_OUTLINE int judge(ftk_detector *detector, uint8_t epochs, uint8_t index, uint8_t scale, int32_t word, int score)
{
    ftk_average *average = detector->averages + index;
    int32_t size = ftk_magnitude(ftk_approach(&average->mean, word, scale < epochs ? scale : epochs));
    int32_t limit = average->limit + LEAST_LIMIT;
    int over = size >= limit;
    if (over && guarded(epochs, index)) {
        /* Kept near its limit, it falls back soon after a fault, however large that was. */
        average->mean = ftk_limit(average->mean, limit + ftk_shift(limit, 2));
    } else if (epochs != TRAINED) {
        ftk_raise(&average->peak, size);
    }
    uint32_t point = (uint32_t)ftk_shift(limit, 7) + 1; /* of score: under 2^20 + 34, so the product fits */
    if ((uint32_t)size <= point * (unsigned)score)
        return score; /* which spares most divisions */
    uint32_t own = (uint32_t)size / point;
    return over && own > MOST_SCORE ? MOST_SCORE : (int)own;
}

FTK_APART void end_epoch(ftk_detector *detector)
{
    uint8_t epochs = (uint8_t)detector->epochs;
    for (uint8_t i = 0; i < FTK_AVERAGES; i++) {
        ftk_average *average = detector->averages + i;
        if (detector->lasting < FTK_ALARM_SCORE || !guarded(epochs, i)) {
            uint8_t margin = i == SIZE_64 ? NOISE_MARGIN : i < LEVEL_1 ? MARGIN : LEVEL_MARGIN;
            /* A learner's first errors say nothing of its later ones. */
            average->limit -= ftk_shift(average->limit, epochs < WARMUP_EPOCHS && i < REPEATS ? 0 : FORGETTING);
            ftk_raise(&average->limit, average->peak * margin);
            ftk_lower(&average->limit, MOST_LIMIT);
        }
        average->peak = 0;
    }
    detector->elapsed = 0;
    /* A signal that has not moved yet has shown nothing of what is normal. */
    if (epochs < WARMUP_EPOCHS || (epochs < MATURE && detector->averages[ERROR_1].limit))
        detector->epochs++;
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
    detector->spoiled = (int)context;
}

#if !FTK_COMPACT
/* The signal as a word. */
FTK_INLINE int32_t level_of(ftk_detector *detector, uint8_t epochs, int32_t sample)
{
    const int32_t *end = &detector->novelty.age; /* the extremes are in the level's words too */
    if (!epochs)
        detector->origin = sample;
    return to_word(epochs, ftk_subtract(sample, detector->origin), &detector->level_shift,
                   detector->averages + LEVEL_1, end);
}

FTK_INLINE int32_t count_repeats(ftk_detector *detector, int32_t sample)
{
    int32_t repeats = sample == detector->previous ? detector->averages[REPEATS].mean + REPEAT : 0;
    detector->previous = sample;
    return repeats < WORD_LIMIT ? repeats : WORD_LIMIT;
}

FTK_INLINE int novel(ftk_detector *detector, int alarm)
{
    const ftk_average *averages = detector->averages;
    int32_t means[3] = {averages[LEVEL_1].mean, averages[LEVEL_8].mean, averages[LEVEL_64].mean};
    return ftk_novelty_push(&detector->novelty, means, alarm);
}
#endif

/* Move every average, and return the sample's score. `score` is that of the single samples, and `lasting` that of
 * the longer averages. */
FTK_INLINE int judge_all(ftk_detector *detector, uint8_t epochs, int32_t sample, int32_t error)
{
    ftk_average *averages = detector->averages;
    error = to_word(epochs, error, &detector->shift, averages, &averages->mean + 3 * ERROR_AVERAGES);
    int score = judge(detector, epochs, ERROR_1, 0, ftk_shift(error, (uint8_t)detector->damping), 0);
    error = ftk_limit(averages[ERROR_1].mean, detector->clip);
    int lasting = judge(detector, epochs, ERROR_8, 3, error, 0);
    int32_t size = ftk_magnitude(error) - ftk_shift(detector->usual, (uint8_t)detector->damping);
    lasting = judge(detector, epochs, SIZE_8, 3, size, lasting);
    lasting = judge(detector, epochs, SIZE_64, 6, size, lasting);
#if FTK_COMPACT
    (void)sample;
#else
    lasting = judge(detector, epochs, SIZE_256, 8, size, lasting);
    lasting = judge(detector, epochs, ERROR_64, 6, error, lasting);
    score = judge(detector, epochs, LEVEL_1, 0, level_of(detector, epochs, sample), score);
    lasting = judge(detector, epochs, LEVEL_8, 3, averages[LEVEL_1].mean, lasting);
    lasting = judge(detector, epochs, LEVEL_64, 6, averages[LEVEL_1].mean, lasting);
    lasting = judge(detector, epochs, REPEATS, 0, count_repeats(detector, sample), lasting);
#endif
    if (epochs < WARMUP_EPOCHS)
        score = lasting = 0;
    if (lasting >= RELEASE_SCORE && lasting < FTK_ALARM_SCORE && detector->lasting >= FTK_ALARM_SCORE)
        lasting = FTK_ALARM_SCORE;
    detector->lasting = lasting;
    return score > lasting ? score : lasting;
}

FTK_SHARED uint16_t ftk_detector_push(ftk_detector *detector, int32_t sample, int32_t forecast, uint16_t context)
{
    uint8_t epochs = (uint8_t)detector->epochs;
    if (sample == FTK_NO_SAMPLE)
        note_gap(detector, context);
    if (sample == FTK_NO_SAMPLE || forecast == FTK_NO_SAMPLE)
        return (uint16_t)detector->lasting;
    if (detector->spoiled)
        detector->spoiled--;
    else
        detector->damping = 0;

    int32_t error = ftk_subtract(sample, forecast);
    if (FTK_FOR_SPEED && epochs == TRAINED) /* a copy in which that is a constant takes a third less time */
        return (uint16_t)judge_all(detector, TRAINED, sample, error);
    int score = judge_all(detector, epochs, sample, error);
    if (epochs == TRAINED)
        return (uint16_t)score;
#if !FTK_COMPACT
    if (detector->novelty.age >= 0 && novel(detector, score >= FTK_ALARM_SCORE) && score < FTK_ALARM_SCORE)
        score = FTK_ALARM_SCORE;
#endif
    detector->elapsed++;
    if ((unsigned)detector->elapsed >> (epochs < LONGEST_EPOCH ? epochs : LONGEST_EPOCH))
        end_epoch(detector);
    return (uint16_t)score;
}
