/* Internal: one channel's fault detector. docs/design/detector.md gives the reasons for its rules.
 *
 * It keeps exponential moving averages of the one-step forecast error, of that error's size and of the signal,
 * each at three time scales, and scores each against a limit. Training gives the limits, or it finds its own.
 *
 * With FTK_COMPACT it keeps only the first four averages, and does not look at the signal itself. */
#ifndef FTK_DETECTOR_H
#define FTK_DETECTOR_H

#include "ftk_novelty.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The score of an average that lies on its limit. The alarm is on while the score is at least this. */
#define FTK_ALARM_SCORE 128

/* A calibration is the detector's first four fields, the ten averages' limits, `level_shift` and `origin`. */
#define FTK_CALIBRATION_WORDS 16

#if FTK_COMPACT
#define FTK_AVERAGES 4
#define FTK_DETECTOR_WORDS (9 + 3 * FTK_AVERAGES)
#else
#define FTK_AVERAGES 10
#define FTK_DETECTOR_WORDS (12 + 3 * FTK_AVERAGES + FTK_NOVELTY_WORDS)
#endif

typedef struct {
    int32_t mean;
    int32_t limit; /* on the mean's magnitude */
    int32_t peak;  /* the largest magnitude in this epoch of self-calibration */
} ftk_average;

/* It holds only int32_t, so that it can lie in a forecaster's memory. */
typedef struct {
    int32_t clip;         /* the most that one error counts for in an average */
    int32_t usual;        /* the healthy error's mean size, from which sizes are measured */
    int32_t shift;        /* an error's word = the error / 2^shift */
    FTK_SHORT(gap_shift); /* after one missing sample, errors are divided by 2^gap_shift */
    FTK_SHORT(epochs);    /* of self-calibration, counted only while they matter */
    FTK_SHORT(damping);   /* while forecasts read a gap, errors are divided by 2^damping */
    FTK_SHORT(lasting);   /* the last score, without the single samples' part */
    FTK_SHORT(elapsed);   /* samples in this epoch */
    FTK_SHORT(spoiled);   /* samples until forecasts read no more of the last gap */
    ftk_average averages[FTK_AVERAGES];
#if !FTK_COMPACT
    ftk_novelty novelty;
    int32_t level_shift, origin; /* a sample's word = (sample - origin) / 2^level_shift */
    int32_t previous;            /* sample */
#endif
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
