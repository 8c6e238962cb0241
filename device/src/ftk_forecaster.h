/* A trained predictor, a learner, or a predictor that a learner corrects: push samples, forecast steps. Each
 * comes with a fault detector, intervals that follow the signal, and a fall-back to the last value.
 *
 *     static const ftk_learner learner = {&ftk_adaptive, 1, 6, 1, 24, 0};
 *     static int32_t memory[FTK_ADAPTIVE_MEMORY(1, 6, 1, 24)];
 *     static ftk_forecaster forecaster;
 *
 *     ftk_forecaster_init(&forecaster, NULL, &learner, memory);
 *     ftk_forecaster_push(&forecaster, &sample);
 *     ftk_forecaster_forecast(&forecaster, 10, forecast);
 *
 * A sample is one int32_t per channel. A learner finds the offset and scale by itself. */
#ifndef FTK_FORECASTER_H
#define FTK_FORECASTER_H

#include "ftk_fallback.h"
#include "ftk_learner_state.h"
#include "ftk_predictor.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The unit of the anomaly score. The alarm is on from FTK_ALARM_SCORE. */
#define FTK_USUAL_ERROR 16u

typedef struct ftk_trial ftk_trial;

typedef struct {
    /* These may be read. */
    uint16_t anomaly;  /* the newest sample's score */
    uint8_t blame;     /* the channel that has it */
    ftk_status status; /* what the last push returned */
    uint8_t frozen;
    uint8_t channels;
    uint32_t inputs; /* bit c is set if channel c is an input */
    ftk_predictor *predictor;
    const ftk_learner *learner;
    size_t received; /* bytes so far of a checkpoint that is arriving in pieces */

    /* Internal. */
    uint32_t received_crc;
    uint8_t received_form; /* that checkpoint's words for each output */
    uint8_t output_count;
    uint8_t gain;       /* of the learner's first step, on its best channel: see ftk_trust.h */
    uint8_t testing;    /* trials are running */
    uint8_t plain;      /* every step is the model's own */
    uint8_t furthest;   /* of the later steps handed out, up to 255: the intervals try that one too */
    uint16_t step;      /* rows handed out since the last rewind */
    uint16_t reach;     /* steps that the learner forecasts or corrects */
    int32_t *row;       /* the memory: rows of scratch, and then the parts below */
    ftk_output *outputs;
    ftk_trial *trial;
    ftk_learner_state state;
} ftk_forecaster;

/* `predictor` is initialised already, and from now on takes its samples through the forecaster. Either it or
 * `learner` may be NULL. ftk_learner.h gives the size of `memory`. All must last as long as the
 * forecaster. */
void ftk_forecaster_init(ftk_forecaster *forecaster, ftk_predictor *predictor, const ftk_learner *learner,
                         int32_t *memory);

/* Score the newest sample against its forecast, learn from it, and add it to the window. */
ftk_status ftk_forecaster_push(ftk_forecaster *forecaster, const int32_t *sample);

/* Write the next `horizon` samples to `forecast`, one row of channels a step, if the inputs follow a plan:
 * for each step, one sample of each input channel. No forecast changes any later forecast or score. */
ftk_status ftk_forecaster_plan(ftk_forecaster *forecaster, uint16_t horizon, const int32_t *inputs,
                               int32_t *forecast);

/* The same, with any inputs at their last values. */
ftk_status ftk_forecaster_forecast(ftk_forecaster *forecaster, uint16_t horizon, int32_t *forecast);

/* The same, a step at a time and with no buffer: rewind, then call next or step once for each. Push rewinds.
 * `inputs` may be NULL. */
void ftk_forecaster_rewind(ftk_forecaster *forecaster);
void ftk_forecaster_step(ftk_forecaster *forecaster, const int32_t *inputs, int32_t *row);
void ftk_forecaster_next(ftk_forecaster *forecaster, int32_t *row);

/* Half the width of the 90% interval around the forecast for `step` (from 1), or FTK_NO_SAMPLE for an input
 * and while there is none yet. */
int32_t ftk_forecaster_interval(const ftk_forecaster *forecaster, uint16_t step, uint8_t channel);

/* End the alarm, and take the signal as it now is for normal. */
void ftk_forecaster_accept(ftk_forecaster *forecaster);

/* While frozen, the learner forecasts and learns nothing. Scores, alarms and intervals go on. */
void ftk_forecaster_freeze(ftk_forecaster *forecaster, int frozen);

/* Forget every sample and all that was learned, and thaw. */
void ftk_forecaster_reset(ftk_forecaster *forecaster);

/* Internal. Decide from the evidence which steps are whose, and rewind. */
void ftk_forecaster_prepare(ftk_forecaster *forecaster);

static inline int ftk_has_model(const ftk_forecaster *forecaster)
{
    return FTK_WITH_MODEL && (!FTK_WITH_LEARNER_ALONE || forecaster->predictor);
}

static inline int ftk_learns(const ftk_forecaster *forecaster)
{
    return FTK_WITH_LEARNER && (!FTK_WITH_MODEL || forecaster->learner);
}

#ifdef __cplusplus
}
#endif
#endif
