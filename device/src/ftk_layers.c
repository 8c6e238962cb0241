#include "ftk_layers.h"

#define LIMIT16 INT32_C(32767)
#define LIMIT32 (LIMIT16 << 16)
#define FRACTION_MASK UINT32_C(0x7FFFE000)

static inline int32_t high_product(int32_t a, int32_t b)
{
    return ftk_high(ftk_product(a, b));
}

/* Add term(i) to `sum` for each of a neuron's inputs, and move `weight` past its weights. Up to `rest` it takes
 * four at a time, since the vendors' usual flags unroll no loop. Without a long multiply, four 32-bit products
 * would not fit in the registers. */
#define ACCUMULATE(sum, term)                                               \
    do {                                                                    \
        for (value = in; value != rest; value += 4, weight += 4)            \
            sum += term(0), sum += term(1), sum += term(2), sum += term(3); \
        for (; value != end; value++, weight++)                             \
            sum += term(0);                                                 \
    } while (0)

#define HALF_WORDS(i) ((int32_t)ftk_rom16(weight + (i)) * value[i])
#define HIGH_WORD(i) high_product(ftk_rom32(weight + (i)), value[i])
#define WHOLE_PRODUCT(i) ftk_product(ftk_rom32(weight + (i)), value[i])

/* Interpolate between two knots. `position` counts segments in its high half. */
static int16_t line(const int16_t *table, int32_t position)
{
    const int16_t *knot = table + (position >> 16);
    int16_t left = ftk_rom16(knot), rise = (int16_t)(ftk_rom16(knot + 1) - left);
    return (int16_t)(left + ((int32_t)rise * (uint16_t)position >> 16));
}

FTK_SHARED void ftk_sums16(const ftk_dense16 *layer, const int16_t *in, int16_t *out)
{
    const int16_t *weight = layer->weights, *table = layer->table;
    const int16_t *value, *end = in + layer->inputs, *rest = end - layer->inputs % 4;
    int shift = table ? layer->shift - layer->index_bits - 16 : layer->shift;
    int32_t low = table || layer->rectifies ? 0 : -LIMIT16;
    int32_t high = table ? (INT32_C(65536) << layer->index_bits) - 1 : LIMIT16;

    for (uint16_t i = 0; i < layer->outputs; i++) {
        int32_t sum = ftk_rom32(&layer->biases[i]);
        ACCUMULATE(sum, HALF_WORDS);
        sum = ftk_within(sum >> shift, low, high);
        out[i] = table ? line(table, sum) : (int16_t)sum;
    }
}

/* Evaluate a segment's quadratic. `fraction` runs through the segment from 0 to 2^31. */
static int32_t quadratic(const int32_t *terms, uint32_t fraction)
{
    int32_t place = (int32_t)(fraction & FRACTION_MASK);
    int32_t slope = ftk_rom32(terms + 1) + high_product(ftk_rom32(terms + 2), place);
    return ftk_rom32(terms) + high_product(slope, place);
}

FTK_SHARED void ftk_truncated_sums32(const ftk_dense32 *layer, const int32_t *in, int32_t *out)
{
    const int32_t *weight = layer->weights, *table = layer->table;
    const int32_t *value, *end = in + layer->inputs, *rest = FTK_LONG_MULTIPLY ? end - layer->inputs % 4 : in;
    int shift = layer->shift - layer->index_bits;
    int32_t low = table || layer->rectifies ? 0 : -LIMIT32 >> shift;
    int32_t high = table ? (INT32_C(1) << layer->shift) - 1 : (layer->rectifies ? INT32_MAX : LIMIT32) >> shift;

    for (uint16_t i = 0; i < layer->outputs; i++) {
        int32_t sum = ftk_rom32(&layer->biases[i]);
        ACCUMULATE(sum, HIGH_WORD);
        sum = ftk_within(sum, low, high);
        if (table)
            out[i] = quadratic(table + 3 * (sum >> shift), (uint32_t)sum << (31 - shift));
        else
            out[i] = (int32_t)((uint32_t)sum << shift);
    }
}

/* Evaluate a segment's cubic. `fraction` runs through the segment from 0 to 2^32. */
static int32_t cubic(const int32_t *terms, uint32_t fraction)
{
    int32_t fine = (int32_t)(fraction ^ UINT32_C(0x80000000)), coarse = fine & -INT32_C(65536);
    int32_t value = ftk_rom32(terms + 2) + high_product(ftk_rom32(terms + 3), coarse);
    value = ftk_rom32(terms + 1) + high_product(value, coarse);
    return ftk_rom32(terms) + high_product(value, fine);
}

/* Bits `shift` to `shift + 31` of a 64-bit number, for a shift from 1 to 32. */
static uint32_t bits_from(int32_t high, uint32_t low, int shift)
{
    return (uint32_t)high << (32 - shift) | low >> 1 >> (shift - 1);
}

FTK_SHARED void ftk_sums32(const ftk_dense32 *layer, const int32_t *in, int32_t *out)
{
    const int32_t *weight = layer->weights, *bias = layer->biases, *table = layer->table;
    const int32_t *value, *end = in + layer->inputs, *rest = FTK_LONG_MULTIPLY ? end - layer->inputs % 4 : in;
    int shift = layer->shift - layer->index_bits;
    int32_t bound = table ? INT32_C(1) << layer->shift : LIMIT16 << (shift - 16); /* of the high word */

    for (uint16_t i = 0; i < layer->outputs; i++, bias += 2) {
        int64_t sum = ftk_rom32(bias + 1) * (INT64_C(1) << 32) + (uint32_t)ftk_rom32(bias);
        ACCUMULATE(sum, WHOLE_PRODUCT);
        int32_t high = ftk_high(sum);
        if (table) {
            high = ftk_within(high, 0, bound - 1);
            out[i] = cubic(table + 4 * (high >> shift), bits_from(high, (uint32_t)sum, shift));
        } else if (high >= bound || high < -bound) {
            out[i] = high < 0 ? -LIMIT32 : LIMIT32;
        } else {
            out[i] = (int32_t)bits_from(high, (uint32_t)sum, shift);
        }
    }
}

/* No word reaches the negative end of its type's range, so a product of two is a word again. */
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
