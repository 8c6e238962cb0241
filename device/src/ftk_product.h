/* The 64-bit product of two words, and its high word. Where a core has no FTK_LONG_MULTIPLY, these are
 * much quicker than the compiler's own. */
#ifndef FTK_PRODUCT_H
#define FTK_PRODUCT_H

#include <stdint.h>

#if defined(__AVR_HAVE_MUL__) && !defined(FTK_PORTABLE)

#define FTK_LONG_MULTIPLY 0

/* gcc calls a loop for any 64-bit shift. */
typedef union {
    int64_t whole;
    uint32_t words[2];
} ftk_long;

static inline int32_t ftk_high(int64_t value)
{
    ftk_long parts;
    parts.whole = value;
    return (int32_t)parts.words[1];
}

/* Each turn adds a byte of `a` times `b` to the high word, and moves all down a byte. A negative factor is
 * taken as 2^32 more than it is, which is then made up for. */
static inline int64_t ftk_product(int32_t a, int32_t b)
{
    uint32_t low = (uint32_t)a, high = 0;
    uint16_t pair;
    uint8_t top, turns = 4;
    ftk_long parts;

    __asm__("1: mul %A[low], %A[b] $ movw %[pair], r0 $ mul %A[low], %C[b] $ clr %[top]\n"
            "add %A[high], %A[pair] $ adc %B[high], %B[pair] $ adc %C[high], r0 $ adc %D[high], r1 $ rol %[top]\n"
            "mul %A[low], %B[b] $ movw %[pair], r0 $ mul %A[low], %D[b]\n"
            "add %B[high], %A[pair] $ adc %C[high], %B[pair] $ adc %D[high], r0 $ adc %[top], r1\n"
            "mov %A[low], %B[low] $ mov %B[low], %C[low] $ mov %C[low], %D[low] $ mov %D[low], %A[high]\n"
            "mov %A[high], %B[high] $ mov %B[high], %C[high] $ mov %C[high], %D[high] $ mov %D[high], %[top]\n"
            "dec %[turns] $ brne 1b $ clr __zero_reg__"
            : [low] "+&r"(low), [high] "+&r"(high), [turns] "+&r"(turns), [pair] "=&r"(pair), [top] "=&r"(top)
            : [b] "r"(b));
    if (a < 0)
        high -= (uint32_t)b;
    if (b < 0)
        high -= (uint32_t)a;
    parts.words[0] = low, parts.words[1] = high;
    return parts.whole;
}

#else

static inline int32_t ftk_high(int64_t value)
{
    return (int32_t)(value >> 32);
}

/* Of the Xtensas, the ESP8266 has no long multiply, and only it has this calling convention by default. */
#if (defined(__thumb__) && !defined(__thumb2__)) || defined(__XTENSA_CALL0_ABI__)

#define FTK_LONG_MULTIPLY 0

/* On these cores, the compiler's call multiplies all 64 bits. */
static inline int64_t ftk_product(int32_t a, int32_t b)
{
    uint32_t a_low = (uint16_t)a, b_low = (uint16_t)b;
    int32_t inner = (a >> 16) * (int32_t)b_low + (int32_t)(a_low * b_low >> 16);
    int32_t outer = (b >> 16) * (int32_t)a_low + (uint16_t)inner;
    int32_t high = (a >> 16) * (b >> 16) + (inner >> 16) + (outer >> 16);
    return (int64_t)((uint64_t)(uint32_t)high << 32 | (uint32_t)a * (uint32_t)b);
}

#else

#define FTK_LONG_MULTIPLY 1

static inline int64_t ftk_product(int32_t a, int32_t b)
{
    return (int64_t)a * b;
}

#endif
#endif
#endif
