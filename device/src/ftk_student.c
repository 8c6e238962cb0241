#include "ftk_student.h"

#define EPOCH 1024
#define YOUNG_REACH (3 * FTK_BIT(21))            /* a young learner starts again for any word past 1.5 */
#define REACH (FTK_WORD_LIMIT - FTK_BIT(18) - 1) /* words past this were clipped */
#define STRAY 16                                 /* what a clipped sample adds to `outside` */
#define STRAYS 8                                 /* that many close together are no glitch */

enum { INSIDE_RANGE = 1, OUTSIDE_RANGE = 2 }; /* the flags of `doubt` */

FTK_SHARED void ftk_student_view(ftk_student *student, const ftk_learner *learner, int32_t *memory,
                                 int corrects)
{
    int count = learner->channels, depth = 1 + (learner->lags - 1) * learner->delay;
    student->learner = learner;
    student->count = count;
    student->depth = depth;
    student->corrects = corrects;
    student->base = memory;
    student->guess = memory += count;
    student->ahead = memory += count;
    student->lesson.inputs = memory += count * depth;
    student->lesson.outputs = memory += count * learner->lags;
    student->lesson.surprises = memory += count;
    student->progress = (ftk_progress *)(memory + count);
    student->channels = (ftk_channel *)(student->progress + 1);
    student->other = memory = (int32_t *)(student->channels + count);
    student->window = memory += count;
    student->lesson.state = memory + count * depth;
}

static void restart(const ftk_student *student)
{
    student->progress->age = student->progress->outside = 0;
    for (int c = 0; c < student->count; c++)
        ftk_channel_frame(student->channels + c);
    student->learner->method->start(student->learner, student->lesson.state);
}

FTK_SHARED void ftk_student_reset(const ftk_student *student)
{
    ftk_fill(student->base, student->lesson.state, 0);
    for (int c = 0; c < student->count; c++)
        student->channels[c].low = 1;
    restart(student);
}

FTK_SHARED void ftk_student_confine(const ftk_student *student)
{
    ftk_confine((int32_t *)student->progress, (int32_t *)student->channels, 0, 2 * EPOCH - 1);
    for (int c = 0; c < student->count; c++)
        ftk_channel_confine(student->channels + c);
    student->learner->method->confine(student->learner, student->lesson.state);
}

FTK_SHARED void ftk_student_guess(const ftk_student *student, const int32_t *window, int32_t *base,
                                  int32_t *guess)
{
    const ftk_learner *learner = student->learner;
    const ftk_channel *channels = student->channels;
    int count = student->count;
    int inputs = count * learner->lags, stride = count * learner->delay;
    for (int c = 0; c < count; c++) {
        int32_t *input = student->lesson.inputs + c, shift = channels[c].shift, middle = channels[c].middle;
        for (int i = 0, at = c; i < inputs; i += count, at += stride)
            input[i] = ftk_word(window[at], middle, shift);
        if (student->corrects)
            input[inputs - count] = ftk_word(base[c], middle, shift);
        else
            base[c] = learner->method->incremental ? window[c] : middle;
    }
    learner->method->predict(learner, &student->lesson);
    for (int c = 0; c < count; c++)
        guess[c] = ftk_channel_moved(channels + c, base[c], student->lesson.outputs[c]);
}

FTK_SHARED void ftk_student_extend(const ftk_student *student, int32_t *window, const int32_t *row)
{
    int32_t *to = window + student->count * student->depth;
    for (const int32_t *from = to - student->count; from != window;)
        *--to = *--from;
    for (row += student->count; to != window;)
        *--to = *--row;
}

/* How far the guess lay from the sample, over all channels. */
static uint32_t miss(const ftk_student *student, const int32_t *sample)
{
    uint32_t sum = 0;
    for (int c = 0; c < student->count; c++) {
        const ftk_channel *channel = student->channels + c;
        int32_t error = ftk_channel_word(channel, sample[c]) - ftk_channel_word(channel, student->guess[c]);
        if (sample[c] != FTK_NO_SAMPLE)
            sum += (uint32_t)(error < 0 ? -error : error);
    }
    return sum;
}

static void change_view(const ftk_student *student)
{
    for (int c = 0; c < student->count; c++) {
        int32_t newest = student->window[c];
        student->window[c] = student->other[c];
        student->other[c] = newest;
    }
    student->progress->spiky = !student->progress->spiky;
    ftk_student_guess(student, student->window, student->base, student->guess);
}

/* Was the last sample's anomaly real, or a glitch that its forecast should replace? Ask which view foretold
 * this sample better. Inside the range, the glitch must win by 16 times, since a chaotic signal's real
 * surprises often come close. Outside it, the glitch has the benefit of the doubt. */
static void settle_doubt(const ftk_student *student, const int32_t *sample)
{
    const ftk_progress *progress = student->progress;
    uint32_t misses[2]; /* if real, and if a glitch */
    misses[progress->spiky != 0] = miss(student, sample);
    change_view(student);
    misses[progress->spiky] = miss(student, sample);
    int glitch = progress->doubt & OUTSIDE_RANGE ? misses[1] >> 1 < misses[0] : misses[1] < misses[0] >> 4;
    if (glitch != progress->spiky)
        change_view(student);
}

/* Score one channel's reading, and leave its error in the lesson. Returns the score, and sets `*stray` if the
 * reading calls the range into question. */
static int32_t assess(const ftk_student *student, int c, int32_t reading, int rate, int *stray)
{
    ftk_channel *channel = student->channels + c;
    int trusted = ftk_student_trusted(student, c, 0);
    int32_t word = ftk_channel_word(channel, reading), most = 2 * FTK_OUTLIER * channel->usual;
    int32_t error = word - ftk_channel_word(channel, student->guess[c]);
    int32_t surprise = ftk_channel_surprise(channel, &channel->usual, error, rate);
    student->lesson.outputs[c] = ftk_within(error, -most, most);
    student->lesson.surprises[c] = ftk_saturate(surprise, 7);
    if (student->corrects) {
        error = word - ftk_channel_word(channel, student->base[c]);
        error = ftk_channel_surprise(channel, &channel->usual_base, error, rate);
        surprise = trusted ? surprise : error;
    }
    if ((word < 0 ? -word : word) > (student->progress->age < FTK_YOUTH ? YOUNG_REACH : REACH))
        *stray = 1;
    return surprise < 0 ? -surprise : surprise;
}

/* Age the learner by a sample. Returns whether the signal has left its range, or shrunk within it. */
static int outgrown(const ftk_student *student, int stray)
{
    ftk_progress *progress = student->progress;
    int shrunk = 0;
    progress->outside += stray ? STRAY : -(progress->outside > 0);
    if (stray && (progress->age < FTK_YOUTH || progress->outside >= STRAYS * STRAY))
        return 1;
    if (++progress->age % EPOCH)
        return 0;
    progress->age = EPOCH;
    for (int c = 0; c < student->count; c++)
        shrunk |= ftk_channel_review(student->channels + c);
    return shrunk;
}

FTK_SHARED ftk_status ftk_student_take(const ftk_student *student, const int32_t *sample, int frozen,
                                       uint16_t *anomaly)
{
    ftk_progress *progress = student->progress;
    int32_t *row = student->ahead, score = 0;
    int young = progress->age < FTK_YOUTH, held = progress->hold > 0, stray = 0, fresh = 0, missing = 0;
    /* The usual error is a mean over 2^rate samples. After an anomaly it hastens, in case of a change. */
    int rate = frozen || held ? 0 : young ? 4 : progress->doubt ? 5 : 7, count = student->count;
    if (progress->doubt)
        settle_doubt(student, sample);
    progress->doubt = 0;
    for (int c = 0; c < count; c++) {
        ftk_channel *channel = student->channels + c;
        int32_t reading = sample[c], surprise;
        int32_t forecast = (ftk_student_trusted(student, c, 0) ? student->guess : student->base)[c];
        row[c] = student->other[c] = reading == FTK_NO_SAMPLE ? forecast : reading;
        if (reading == FTK_NO_SAMPLE) {
            student->lesson.outputs[c] = student->lesson.surprises[c] = 0;
            missing++;
        } else if (channel->low > channel->high) {
            for (int i = 0; i < student->depth; i++)
                student->window[i * count + c] = reading;
            channel->low = channel->high = reading;
            ftk_channel_frame(channel);
            fresh = 1;
        } else {
            surprise = assess(student, c, reading, rate, &stray);
            if (young || held)
                surprise = 0;
            if (surprise > score)
                score = surprise;
            if (surprise >= 16 * FTK_OUTLIER) {
                (progress->spiky ? row : student->other)[c] = forecast;
                int inside = channel->low <= reading && reading <= channel->high;
                progress->doubt |= inside ? INSIDE_RANGE : OUTSIDE_RANGE;
            }
            /* A lone anomaly says nothing about the range. */
            if (!frozen && (surprise < 16 * FTK_OUTLIER || progress->outside > STRAY))
                ftk_channel_cover(channel, reading);
        }
    }
    *anomaly = (uint16_t)(score < INT32_C(65535) ? score : INT32_C(65535));
    progress->hold = missing == count ? student->depth : progress->hold - held;
    if (!frozen && !fresh && missing < count) {
        if (outgrown(student, stray))
            restart(student);
        else if (!held)
            student->learner->method->learn(student->learner, &student->lesson);
    }
    ftk_student_extend(student, student->window, row);
    progress->seen += progress->seen < student->depth;
    return (ftk_status)((progress->seen < student->depth ? FTK_WARMING : 0) | (missing ? FTK_MISSING : 0) |
                        (progress->doubt ? FTK_ANOMALY : 0));
}
