/* Internal: one channel's fault detector. docs/design/detector.md gives the reasons for its rules.
 *
 * It keeps exponential moving averages of the signal, of its one-step forecast error and of that error's size,
 * each at three time scales, and scores them against limits. Training gives the limits, or it finds its own. */
#ifndef FTK_DETECTOR_H
#define FTK_DETECTOR_H

#include "ftk.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The score of an average that lies on its limit. The alarm is on while the score is at least this. */
#define FTK_ALARM_SCORE 128

#define FTK_AVERAGES 9
#define FTK_CELL_WORDS 22 /* 8 x 8 x 8 bits, at 24 to a word so that MicroPython needs no long integer */
#define FTK_CALIBRATION_WORDS (5 + 2 * FTK_AVERAGES)
#define FTK_DETECTOR_WORDS (13 + 5 * FTK_AVERAGES + FTK_CELL_WORDS)

typedef struct {
    int32_t mean;
    int32_t low, high;               /* the limits if trained, and otherwise the range that is normal */
    int32_t recent_low, recent_high; /* the range in this epoch */
} ftk_average;

/* It holds only int32_t, so that it can lie in a forecaster's memory. A calibration is the first five fields,
 * and then each average's `low` and `high`. */
typedef struct {
    int32_t origin;    /* of the signal, in samples' units */
    int32_t shifts[2]; /* word = value / 2^shift, for the signal and for its error */
    int32_t clip;      /* the most that one error counts for in an average */
    int32_t gap_shift; /* after one missing sample, errors are divided by 2^gap_shift */
    int32_t mode;
    int32_t age;     /* samples judged while calibrating itself */
    int32_t missing; /* samples in the present gap */
    int32_t spoiled; /* samples until forecasts read no more of the last gap */
    int32_t damping; /* until then, errors are divided by 2^damping */
    int32_t lasting; /* the last score, without the single samples' part */
    int32_t muted;   /* samples until novelty may raise the alarm again */
    int32_t octave;  /* floor(log2(age)) */
    ftk_average averages[FTK_AVERAGES];
    int32_t cells[FTK_CELL_WORDS]; /* which combinations of the signal's three averages have been seen */
} ftk_detector;

/* `calibration` is this channel's, in FTK_ROM. With NULL, the detector calibrates itself. */
void ftk_detector_reset(ftk_detector *detector, const int32_t *calibration);

/* Score a sample, given its one-step forecast. Either may be FTK_NO_SAMPLE. `context` is the number of samples
 * that a forecast reads, and so for how long a gap spoils forecasts. */
uint16_t ftk_detector_push(ftk_detector *detector, int32_t sample, int32_t forecast, uint16_t context);

/* End the alarm, and find new limits from the samples that follow. */
void ftk_detector_accept(ftk_detector *detector);

/* Bring words that came from a checkpoint into the ranges that the arithmetic needs. */
void ftk_detector_confine(ftk_detector *detector);

#ifdef __cplusplus
}
#endif
#endif
