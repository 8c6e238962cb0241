#include "ftk_layers.h"

#define LIMIT16 INT32_C(32767)
#define LIMIT32 (LIMIT16 << 16)

static int32_t clamp(int32_t value, int32_t low, int32_t high)
{
    return value < low ? low : value > high ? high : value;
}

static int16_t finish16(const ftk_dense16 *layer, int32_t sum)
{
    if (!layer->table)
        return (int16_t)clamp(sum >> layer->shift, -LIMIT16, LIMIT16);
    int32_t position = clamp(sum, 0, (INT32_C(1) << layer->shift) - 1) >> (layer->shift - layer->index_bits - 16);
    const int16_t *knot = layer->table + (position >> 16);
    int16_t left = ftk_rom16(knot), rise = (int16_t)(ftk_rom16(knot + 1) - left);
    return (int16_t)(left + ((int32_t)rise * (uint16_t)position >> 16));
}

FTK_SHARED void ftk_sums16(const ftk_dense16 *layer, const int16_t *in, int16_t *out)
{
    const int16_t *weight = layer->weights, *end = in + layer->inputs;
    for (uint16_t i = 0; i < layer->outputs; i++) {
        int32_t sum = ftk_rom32(&layer->biases[i]);
        for (const int16_t *value = in; value != end; value++, weight++)
            sum += (int32_t)ftk_rom16(weight) * *value;
        out[i] = finish16(layer, sum);
    }
}

/* The high word of a product. */
static int32_t high_product(int32_t a, int32_t b)
{
    return (int32_t)((int64_t)a * b >> 32);
}

/* Bits `shift` to `shift + 31` of a 64-bit number, for a shift from 1 to 32. */
static uint32_t bits_from(int32_t high, uint32_t low, uint8_t shift)
{
    return (uint32_t)high << (32 - shift) | low >> (shift - 1) >> 1;
}

static int32_t finish32(const ftk_dense32 *layer, int32_t high, uint32_t low)
{
    if (!layer->table) {
        int32_t bound = LIMIT16 << (layer->shift - 16);
        return high >= bound ? LIMIT32 : high < -bound ? -LIMIT32 : (int32_t)bits_from(high, low, layer->shift);
    }
    uint8_t segment_bits = (uint8_t)(layer->shift - layer->index_bits);
    high = clamp(high, 0, (INT32_C(1) << layer->shift) - 1);
    const int32_t *cubic = layer->table + 4 * (high >> segment_bits);
    int32_t fine = (int32_t)(bits_from(high, low, segment_bits) ^ UINT32_C(0x80000000));
    int32_t coarse = fine & -INT32_C(65536);
    int32_t value = ftk_rom32(cubic + 2) + high_product(ftk_rom32(cubic + 3), coarse);
    value = ftk_rom32(cubic + 1) + high_product(value, coarse);
    return ftk_rom32(cubic) + high_product(value, fine);
}

FTK_SHARED void ftk_sums32(const ftk_dense32 *layer, const int32_t *in, int32_t *out)
{
    const int32_t *weight = layer->weights, *bias = layer->biases, *end = in + layer->inputs;
    for (uint16_t i = 0; i < layer->outputs; i++, bias += 2) {
        int64_t sum = ftk_rom32(bias + 1) * (INT64_C(1) << 32) + (uint32_t)ftk_rom32(bias);
        for (const int32_t *value = in; value != end; value++, weight++)
            sum += (int64_t)ftk_rom32(weight) * *value;
        out[i] = finish32(layer, (int32_t)(sum >> 32), (uint32_t)sum);
    }
}

/* No word reaches the end of its type's range, so a product of two is a word again. */
FTK_SHARED void ftk_products16(const int16_t *pairs, uint16_t count, const int16_t *values, int16_t *out)
{
    for (; count; count--, pairs += 2)
        *out++ = (int16_t)((int32_t)values[ftk_rom16(pairs)] * values[ftk_rom16(pairs + 1)] >> 15);
}

FTK_SHARED void ftk_products32(const int16_t *pairs, uint16_t count, const int32_t *values, int32_t *out)
{
    for (; count; count--, pairs += 2)
        *out++ = 2 * high_product(values[ftk_rom16(pairs)], values[ftk_rom16(pairs + 1)]);
}
