#include "ftk_crc.h"

/* The remainder of each four bits, for the reflected polynomial 0xEDB88320. */
static const int32_t remainders[16] FTK_ROM = {
    0x00000000, 0x1DB71064, 0x3B6E20C8, 0x26D930AC, 0x76DC4190, 0x6B6B51F4, 0x4DB26158, 0x5005713C,
    -0x12477CE0, -0x0FF06CBC, -0x29295C18, -0x349E4C74, -0x649B3D50, -0x792C2D2C, -0x5FF51D88, -0x42420DE4,
};

FTK_SHARED uint32_t ftk_crc32(uint32_t crc, const uint8_t *bytes, size_t count)
{
    crc = ~crc;
    while (count--) {
        crc ^= *bytes++;
        crc = crc >> 4 ^ (uint32_t)ftk_rom32(&remainders[crc & 15]);
        crc = crc >> 4 ^ (uint32_t)ftk_rom32(&remainders[crc & 15]);
    }
    return ~crc;
}
