/* The CRC-32 of zlib and Ethernet. */
#ifndef FTK_CRC_H
#define FTK_CRC_H

#include "ftk.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The CRC of any bytes that end with their own CRC, low byte first. */
#define FTK_CRC_RESIDUE UINT32_C(0x2144DF1C)

/* Start with `crc` 0, and pass each result back in to cover more bytes. */
uint32_t ftk_crc32(uint32_t crc, const uint8_t *bytes, size_t count);

#ifdef __cplusplus
}
#endif
#endif
