/* One line a sample, of label:value pairs in the signal's own units, as the Arduino Serial Plotter reads. */
#ifndef TEXT_H
#define TEXT_H

#include "ftk_stream.h"

/* In place of ftk_stream_send. */
void text_send(const ftk_stream *stream, const int32_t *sample, const int32_t *plan);

#endif
