/* Internal: the fixed-point arithmetic that the learners share. Qn means n fraction bits.
 *
 * A value that is known to fit 16 bits is an `int`, which spares an AVR half the work. */
#ifndef FTK_FIXED_H
#define FTK_FIXED_H

#include "ftk.h"

#define FTK_BIT(n) ((int32_t)1 << (n))

/* Keeps a function out of its caller, so that each has all the registers. */
#if defined(__GNUC__) && (!defined(__OPTIMIZE_SIZE__) || defined(__AVR__))
#define FTK_APART static __attribute__((noinline))
#else
#define FTK_APART static
#endif

/* For a function in a header that not every file calls, and for a condition that seldom holds. */
#ifdef __GNUC__
#define FTK_UNUSED __attribute__((unused))
#define FTK_RARE(condition) __builtin_expect(condition, 0)
#else
#define FTK_UNUSED
#define FTK_RARE(condition) (condition)
#endif

/* Whether a second copy of some code is worth its flash, if that copy is quicker. */
#if defined(__GNUC__) && !defined(__OPTIMIZE_SIZE__) && !defined(__AVR__)
#define FTK_FOR_SPEED 1
#else
#define FTK_FOR_SPEED 0
#endif

/* Inlines a function whatever its size, unless flash is short. */
#if FTK_FOR_SPEED
#define FTK_INLINE static inline __attribute__((always_inline))
#else
#define FTK_INLINE static inline
#endif

/* For a small function with several callers. An AVR's compiler underrates its size, and would inline it. */
#ifdef __AVR__
#define FTK_OUTLINE static __attribute__((noinline, unused))
#else
#define FTK_OUTLINE FTK_INLINE
#endif

/* Unrolls the next loop, which the vendors' usual flags never do. */
#if FTK_FOR_SPEED && (__GNUC__ >= 8 || __clang_major__ >= 12)
#define FTK_PRAGMA(words) _Pragma(#words)
#define FTK_UNROLL(times) FTK_PRAGMA(GCC unroll times)
#else
#define FTK_UNROLL(times)
#endif

/* Hides a variable's history from the compiler, which would otherwise rewrite a short loop's pointers as
 * bases and indices, or work out both sides of a branch. */
#if FTK_FOR_SPEED
#define FTK_OPAQUE(variable) __asm__ volatile("" : "+r"(variable))
#else
#define FTK_OPAQUE(variable) (void)0
#endif

#if defined(__AVR_HAVE_MUL__) && !defined(FTK_PORTABLE)

/* gcc shifts by anything but whole bytes in a loop, at 7 cycles a bit. */
static inline __attribute__((always_inline)) int32_t ftk_quick_shift(int32_t value, uint8_t bits)
{
    if (bits & 16)
        value >>= 16;
    if (bits & 8)
        value >>= 8;
    if (bits & 4)
        __asm__(".rept 4\n asr %D0\n ror %C0\n ror %B0\n ror %A0\n .endr" : "+r"(value));
    if (bits & 2)
        __asm__(".rept 2\n asr %D0\n ror %C0\n ror %B0\n ror %A0\n .endr" : "+r"(value));
    return bits & 1 ? value >> 1 : value;
}

/* A negative factor is taken as 2^32 or 2^16 more than it is, which is then made up for. */
static inline int32_t ftk_scaled(int32_t value, int factor)
{
    int32_t result;
    uint8_t below, zero;
    __asm__("clr %[z] $ mul %A[v], %A[f] $ mov %[b], r1\n"
            "mul %C[v], %A[f] $ movw %A[r], r0 $ mul %D[v], %B[f] $ movw %C[r], r0\n"
            "mul %B[v], %A[f] $ add %[b], r0 $ adc %A[r], r1\n"
            "adc %B[r], %[z] $ adc %C[r], %[z] $ adc %D[r], %[z]\n"
            "mul %A[v], %B[f] $ add %[b], r0 $ adc %A[r], r1\n"
            "adc %B[r], %[z] $ adc %C[r], %[z] $ adc %D[r], %[z]\n"
            "mul %B[v], %B[f] $ add %A[r], r0 $ adc %B[r], r1 $ adc %C[r], %[z] $ adc %D[r], %[z]\n"
            "mul %D[v], %A[f] $ add %B[r], r0 $ adc %C[r], r1 $ adc %D[r], %[z]\n"
            "mul %C[v], %B[f] $ add %B[r], r0 $ adc %C[r], r1 $ adc %D[r], %[z] $ clr __zero_reg__\n"
            "sbrs %D[v], 7 $ rjmp 1f $ sub %C[r], %A[f] $ sbc %D[r], %B[f]\n"
            "1: sbrs %B[f], 7 $ rjmp 2f\n"
            "sub %A[r], %A[v] $ sbc %B[r], %B[v] $ sbc %C[r], %C[v] $ sbc %D[r], %D[v]\n"
            "2:"
            : [r] "=&r"(result), [b] "=&r"(below), [z] "=&r"(zero)
            : [v] "r"(value), [f] "r"(factor));
    return result;
}

#else

/* value / 2^bits, rounded down. On an AVR only inner loops are worth its flash: others call ftk_shift. */
static inline int32_t ftk_quick_shift(int32_t value, uint8_t bits)
{
    return value >> bits;
}

/* value * factor / 2^16, rounded down, for a factor of 16 bits. */
static inline int32_t ftk_scaled(int32_t value, int factor)
{
#if FTK_LONG_MULTIPLY
    return ftk_high(ftk_product(value, (int32_t)((uint32_t)factor << 16)));
#else
    return (value >> 16) * factor + ((int32_t)(uint16_t)value * factor >> 16);
#endif
}

#endif

/* value / 2^bits, to the nearest. Rounding down would make whatever accumulates it drift. */
#define ftk_round(value, bits) ftk_shift((value) + FTK_BIT((bits) - 1), bits)
#define ftk_quick_round(value, bits) ftk_quick_shift((value) + FTK_BIT((bits) - 1), bits)

/* To -2^bits ... 2^bits - 1, for a constant `bits`. */
#if defined(__ARM_FEATURE_SAT) && defined(__GNUC__)
#define ftk_saturate(value, bits) ((int32_t)__builtin_arm_ssat(value, (bits) + 1))
#elif defined(__AVR__)
#define ftk_saturate(value, bits) ftk_saturate_at(value, FTK_BIT(bits) - 1)
#else
static inline int32_t ftk_saturate(int32_t value, int bits)
{
    int32_t excess = value >> bits;
    FTK_OPAQUE(excess);
    if ((uint32_t)excess + 1 <= 1)
        return value;
    FTK_OPAQUE(value);
    return (value >> 31) ^ (FTK_BIT(bits) - 1);
}
#endif

/* The range of so many words in a row. A table of these, in FTK_ROM, ends with a count of 0. */
typedef struct {
    int32_t low, high;
    int16_t count;
} ftk_bounds;

/* Force words into their `bounds`, which a checkpoint's may not keep to. */
void ftk_confine_all(int32_t *word, const ftk_bounds *bounds);

/* Out of line on an AVR, where a 32-bit operation takes four instructions or more, and inline elsewhere. */
#if !defined(__AVR__)
#define FTK_HELPER static inline
#include "ftk_helpers.h"
#else
int32_t ftk_add(int32_t a, int32_t b);
int32_t ftk_subtract(int32_t a, int32_t b);
int32_t ftk_magnitude(int32_t value);
int32_t ftk_distance(int32_t a, int32_t b);
int32_t ftk_limit(int32_t value, int32_t most);
int32_t ftk_saturate_at(int32_t value, int32_t high);
int32_t ftk_shift(int32_t value, uint8_t bits);
int32_t ftk_times_power(int32_t value, int power);
int32_t ftk_approach(int32_t *mean, int32_t value, uint8_t rate);
void ftk_raise(int32_t *high, int32_t value);
void ftk_lower(int32_t *low, int32_t value);
void ftk_copy(int32_t *to, const int32_t *from, int count);
int32_t *ftk_fill(int32_t *word, const int32_t *end, int32_t value);
int32_t *ftk_confine(int32_t *word, const int32_t *end, int32_t low, int32_t high);
int32_t ftk_clamp(int32_t value, int32_t low, int32_t high);
#define ftk_within ftk_clamp
#endif

#endif
