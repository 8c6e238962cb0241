/* A check that a compiler and a chip give the host's bits. */
#ifndef FTK_SELF_TEST_H
#define FTK_SELF_TEST_H

#include "ftk_forecaster.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Reset `forecaster`, replay `samples` of a synthetic signal through it, and reset it again. Returns a checksum
 * of all that it gave and learned. `ranges`, in FTK_ROM, holds each channel's middle and 1/128 of its amplitude.
 * `rows` is room for two samples. */
uint32_t ftk_replay(ftk_forecaster *forecaster, const int32_t *ranges, uint16_t samples, int32_t *rows);

#ifdef __cplusplus
}
#endif
#endif
