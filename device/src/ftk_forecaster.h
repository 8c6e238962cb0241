/* A trained predictor, a learner, or a predictor that a learner corrects: push samples, forecast steps.
 *
 *     static const ftk_learner learner = {&ftk_adaptive, 1, 6, 1, 24};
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

#include "ftk_learner.h"
#include "ftk_predictor.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The anomaly score of an error of the usual size. */
#define FTK_USUAL_ERROR 16u

typedef struct {
    ftk_predictor *predictor;
    const ftk_learner *learner;
    int32_t *memory;
    size_t received;   /* bytes so far of a checkpoint that is arriving in pieces */
    uint16_t anomaly;  /* the newest sample's forecast error, against FTK_USUAL_ERROR; 0 with no learner */
    ftk_status status; /* what the last push returned */
    uint8_t frozen;
    uint8_t step;  /* rows handed out since the last rewind, up to 2 */
    uint8_t stale; /* later steps have overwritten what the first left in the predictor and the method */
} ftk_forecaster;

/* `predictor` is initialised already, and from now on takes its samples through the forecaster. Either it or
 * `learner` may be NULL; `memory` is the learner's. All three must last as long as the forecaster. */
void ftk_forecaster_init(ftk_forecaster *forecaster, ftk_predictor *predictor, const ftk_learner *learner,
                         int32_t *memory);

/* Score the newest sample against its forecast, learn from it, and add it to the window. */
ftk_status ftk_forecaster_push(ftk_forecaster *forecaster, const int32_t *sample);

/* Write the next `horizon` samples to `forecast`, one row of channels a step. Forecasting changes nothing
 * that is learned. */
ftk_status ftk_forecaster_forecast(ftk_forecaster *forecaster, uint16_t horizon, int32_t *forecast);

/* The same, a step at a time and with no buffer: rewind, then call next once for each step. Push rewinds. */
void ftk_forecaster_rewind(ftk_forecaster *forecaster);
void ftk_forecaster_next(ftk_forecaster *forecaster, int32_t *row);

/* While frozen, the learner forecasts and scores anomalies, and learns nothing. */
void ftk_forecaster_freeze(ftk_forecaster *forecaster, int frozen);

/* Forget every sample and all that was learned, and thaw. */
void ftk_forecaster_reset(ftk_forecaster *forecaster);

#ifdef __cplusplus
}
#endif
#endif
