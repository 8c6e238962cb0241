#include "ftk_crc.h"

#define POLYNOMIAL UINT32_C(0xEDB88320) /* reflected */

#ifdef __OPTIMIZE_SIZE__ /* a bit at a time, which spares the table's kilobyte */

FTK_SHARED uint32_t ftk_crc32(uint32_t crc, const uint8_t *bytes, size_t count)
{
    for (crc = ~crc; count; count--) {
        crc ^= *bytes++;
        for (uint8_t bit = 8; bit; bit--) {
            const uint8_t odd = crc & 1;

            crc >>= 1;
            if (odd)
                crc ^= POLYNOMIAL;
        }
    }
    return ~crc;
}

#else

/* The remainders of a byte's bits. A byte's is the XOR of those of its bits. */
#define BIT0 UINT32_C(0x77073096)
#define BIT1 UINT32_C(0xEE0E612C)
#define BIT2 UINT32_C(0x076DC419)
#define BIT3 UINT32_C(0x0EDB8832)
#define BIT4 UINT32_C(0x1DB71064)
#define BIT5 UINT32_C(0x3B6E20C8)
#define BIT6 UINT32_C(0x76DC4190)
#define BIT7 POLYNOMIAL

/* Each lists `x` XOR every combination of its bits. */
#define TWO_BITS(x, a, b) x, x ^ a, x ^ b, x ^ a ^ b
#define FOUR_BITS(x, a, b, c, d) \
    TWO_BITS(x, a, b), TWO_BITS(x ^ c, a, b), TWO_BITS(x ^ d, a, b), TWO_BITS(x ^ c ^ d, a, b)
#define LOW_FOUR(x) FOUR_BITS(x, BIT0, BIT1, BIT2, BIT3)
#define LOW_SIX(x) LOW_FOUR(x), LOW_FOUR(x ^ BIT4), LOW_FOUR(x ^ BIT5), LOW_FOUR(x ^ BIT4 ^ BIT5)

static const uint32_t remainders[256] FTK_ROM = {
    LOW_SIX(0), LOW_SIX(BIT6), LOW_SIX(BIT7), LOW_SIX(BIT6 ^ BIT7),
};

FTK_SHARED uint32_t ftk_crc32(uint32_t crc, const uint8_t *bytes, size_t count)
{
    for (crc = ~crc; count; count--)
        crc = crc >> 8 ^ (uint32_t)ftk_rom32(remainders + (uint8_t)(crc ^ *bytes++));
    return ~crc;
}

#endif
