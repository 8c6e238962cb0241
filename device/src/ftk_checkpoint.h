/* Saving a forecaster, and restoring it to continue bit for bit. Any core restores any other's bytes.
 *
 * A checkpoint of version 1 is shorter, and bytes after its end are ignored. It has no fall-back, detector or
 * intervals, so those start afresh. So do they between an AVR and another core, whose forms of them
 * differ. */
#ifndef FTK_CHECKPOINT_H
#define FTK_CHECKPOINT_H

#include "ftk_forecaster.h"

#ifdef __cplusplus
extern "C" {
#endif

#define FTK_CHECKPOINT_VERSION 2

typedef enum {
    FTK_RESTORED,
    FTK_INCOMPLETE,         /* so far so good: send the next piece */
    FTK_CHECKPOINT_DAMAGED, /* not a checkpoint, cut short, or changed since it was saved */
    FTK_CHECKPOINT_NEWER,   /* saved in a later version of the format */
    FTK_CHECKPOINT_MISMATCH /* saved with another model, learner or settings */
} ftk_restoration;

/* The length in bytes, which never changes for a given model and learner. */
size_t ftk_checkpoint_size(const ftk_forecaster *forecaster);

/* Copy `count` bytes of the checkpoint, from `offset` on: all, or a piece. Push nothing between pieces. */
void ftk_checkpoint_save(const ftk_forecaster *forecaster, size_t offset, uint8_t *bytes, size_t count);

/* Restore a whole checkpoint. One that is refused leaves the forecaster as it was. */
ftk_restoration ftk_checkpoint_restore(ftk_forecaster *forecaster, const uint8_t *bytes, size_t size);

/* Restore in pieces, in order, where RAM has no room for a second copy. The first must hold the 16 bytes of
 * the header. Pieces overwrite the state as they come, so damage found after the header resets the
 * forecaster, and so does a push or a forecast before the last piece. Do not save meanwhile. */
ftk_restoration ftk_checkpoint_receive(ftk_forecaster *forecaster, size_t offset, const uint8_t *bytes,
                                       size_t count);

#ifdef __cplusplus
}
#endif
#endif
