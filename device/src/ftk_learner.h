/* The settings of a learner, and the memory that it needs. */
#ifndef FTK_LEARNER_H
#define FTK_LEARNER_H

#include "ftk.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ftk_method ftk_method;
extern const ftk_method ftk_rlms, ftk_adaptive;

typedef struct {
    const ftk_method *method;
    uint8_t channels, lags, delay, centers;
} ftk_learner;

#define FTK_RLMS_MEMORY(channels, lags, delay, centers) 100
#define FTK_ADAPTIVE_MEMORY(channels, lags, delay, centers) 100

#ifdef __cplusplus
}
#endif
#endif
