/* Between samples and the network's words. Generated models inline these, so that their sizes are constants.
 *
 * Long shifts are by whole bytes, since an AVR makes any other one bit at a time. */
#ifndef FTK_SCALING_H
#define FTK_SCALING_H

#include "ftk_fixed.h"

/* One channel. A relative one is scaled as its difference from the newest sample, so its `middle` is 0. */
typedef struct {
    int32_t low, high; /* the model's range */
    int32_t middle;    /* the sample that maps to word 0 */
    int32_t gain;      /* word = (sample - middle) * 2^headroom * gain / 2^(62 - bits), rounded */
    int32_t span;      /* sample = middle + word * span / 2^(bits - 1), rounded */
    uint8_t headroom;  /* the bits of an int32_t that the range leaves unused */
} ftk_scaling;

/* product / 2^(32 - spare), rounded, for `spare` from 1 to 7. A macro keeps that a constant under -Os. */
#define FTK_ROUNDED(product, spare)                                                                            \
    (ftk_high(product) * (1 << (spare)) + (((uint8_t)((uint32_t)(product) >> 24) + (128 >> (spare))) >> (8 - (spare))))

/* The word of a distance from the middle, which is within the range and has been `raised` by the headroom. */
static inline int32_t ftk_scale_raised(uint32_t raised, int32_t gain, int bits)
{
    int32_t high;
    if (bits != 16) {
        int64_t scaled = ftk_product((int32_t)raised, gain);
        return FTK_ROUNDED(scaled, 2);
    }
#if defined(__ARM_FEATURE_DSP) && defined(__GNUC__) && !defined(FTK_PORTABLE)
    __asm__("smmla %0, %1, %2, %3" : "=r"(high) : "r"(raised), "r"(gain), "r"(8192));
#else
    high = ftk_high(ftk_product((int32_t)raised, gain)) + 8192;
    FTK_OPAQUE(high); /* or the shifts below bring in the product's low word */
#endif
    return (int32_t)((uint32_t)high << 2) >> 16;
}

static inline int32_t ftk_scale(const ftk_scaling *scaling, int bits, int32_t distance)
{
    return ftk_scale_raised((uint32_t)distance << scaling->headroom, scaling->gain, bits);
}

static inline int32_t ftk_unscale(const ftk_scaling *scaling, int bits, int32_t word)
{
    int32_t distance;
    if (bits == 16 && !FTK_LONG_MULTIPLY) { /* span <= 2^30 + 2^16, so twice it has two unsigned halves */
        uint32_t twice = (uint32_t)scaling->span * 2;
        distance = ((int16_t)word * (int32_t)(uint16_t)twice + INT32_C(32768)) >> 16;
        distance += (int16_t)word * (int32_t)(uint16_t)(twice >> 16);
    } else {
        int64_t scaled = ftk_product(word * (bits == 16 ? INT32_C(65536) : 1), scaling->span);
        distance = FTK_ROUNDED(scaled, 1);
    }
    return scaling->middle + distance;
}

/* A sample as the window holds it: the `relative` channels unscaled. A missing value leaves its word as it is. */
static inline ftk_status ftk_to_words(const ftk_scaling *scaling, int channels, int bits, uint32_t relative,
                                      const int32_t *sample, int32_t *words)
{
    ftk_status status = FTK_OK;
    for (const ftk_scaling *end = scaling + channels; scaling != end; scaling++, words++, relative >>= 1) {
        int32_t value = *sample++;
        int32_t low = relative & 1 ? 1 - INT32_MAX : scaling->low;
        int32_t high = relative & 1 ? INT32_MAX - 1 : scaling->high;
        if ((uint32_t)value - (uint32_t)low > (uint32_t)high - (uint32_t)low) {
            if (value == FTK_NO_SAMPLE) {
                status |= FTK_MISSING;
                continue;
            }
            status |= FTK_SATURATED;
            value = value < low ? low : high;
        }
        *words = relative & 1 ? value : ftk_scale(scaling, bits, value - scaling->middle);
    }
    return status;
}

static inline void ftk_to_sample(const ftk_scaling *scaling, int channels, int bits, uint32_t relative,
                                 const int32_t *words, int32_t *sample)
{
    for (const ftk_scaling *end = scaling + channels; scaling != end; scaling++, words++, relative >>= 1)
        *sample++ = relative & 1 ? *words : ftk_unscale(scaling, bits, *words);
}

/* A relative channel's scaling about one level, in the form that takes least time for each value. */
typedef struct {
    int32_t low, gain;
    uint32_t range;
    uint32_t factor, lowest; /* 2^headroom, and `low`'s difference from the level times that */
} ftk_relative;

FTK_INLINE int32_t ftk_relative_word(const ftk_relative *scaling, int bits, int32_t value)
{
    uint32_t height = (uint32_t)value - (uint32_t)scaling->low;
    if (FTK_RARE(height > scaling->range)) {
        FTK_OPAQUE(value);
        height = value < scaling->low ? 0 : scaling->range;
    }
    return ftk_scale_raised(scaling->lowest + height * scaling->factor, scaling->gain, bits);
}

FTK_UNUSED FTK_APART void ftk_gather_relative(const ftk_scaling *scaling, int bits, int32_t level,
                                              const int32_t *window, const int16_t *places, int count,
                                              int32_t *FTK_RESTRICT words)
{
    ftk_relative about;
    about.low = ftk_add(level, scaling->low);
    about.gain = scaling->gain;
    about.range = (uint32_t)ftk_add(level, scaling->high) - (uint32_t)about.low;
    about.factor = UINT32_C(1) << scaling->headroom;
    about.lowest = ((uint32_t)about.low - (uint32_t)level) * about.factor;
    FTK_OPAQUE(about.factor); /* a product and a sum are one instruction, and a shift and a sum are two */
    for (; FTK_FOR_SPEED && count >= 4; count -= 4, places += 4, words += 4) {
        FTK_OPAQUE(places);
        FTK_OPAQUE(words);
        FTK_UNROLL(4)
        for (int i = 0; i < 4; i++)
            words[i] = ftk_relative_word(&about, bits, window[ftk_rom16(places + i)]);
    }
    for (; count; count--)
        *words++ = ftk_relative_word(&about, bits, window[ftk_rom16(places++)]);
}

/* Copy the window's values at `count` places, which are in FTK_ROM. With a `relative` channel's scaling, they
 * become the words of their differences from `level`. */
static inline void ftk_gather(const ftk_scaling *relative, int bits, int32_t level, const int32_t *window,
                              const int16_t *places, int count, int32_t *FTK_RESTRICT words)
{
    if (relative)
        ftk_gather_relative(relative, bits, level, window, places, count, words);
    else
        for (const int16_t *end = places + count; places != end; places++)
            *words++ = window[ftk_rom16(places)];
}

/* The way back: `count` words, `stride` apart, go to a column of rows of `width`. */
static inline void ftk_scatter(const ftk_scaling *relative, int bits, int32_t level, const int32_t *words,
                               int stride, int count, int32_t *FTK_RESTRICT column, int width)
{
    for (int i = 0; i < count; i++) {
        int32_t value = words[i * stride];
        if (relative)
            value = ftk_within(ftk_add(level, ftk_unscale(relative, bits, value)), -INT32_MAX, INT32_MAX);
        column[i * width] = value;
    }
}

#endif
