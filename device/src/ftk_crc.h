/* The CRC-32 of zlib and Ethernet. */
#ifndef FTK_CRC_H
#define FTK_CRC_H

#include "ftk.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Start with `crc` 0, and pass each result back in to cover more bytes. */
uint32_t ftk_crc32(uint32_t crc, const uint8_t *bytes, size_t count);

#ifdef __cplusplus
}
#endif
#endif
