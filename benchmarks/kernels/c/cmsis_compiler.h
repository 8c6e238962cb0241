/* The few macros of CMSIS-Core that CMSIS-DSP's source distribution needs and lacks. */
#pragma once
#include <stdint.h>

#define __STATIC_INLINE static inline
#define __STATIC_FORCEINLINE static inline __attribute__((always_inline))
#define __ALIGNED(bytes) __attribute__((aligned(bytes)))
#define __WEAK __attribute__((weak))
#define __CLZ(x) ((x) ? __builtin_clz(x) : 32)

#ifdef __ARM_FEATURE_DSP
#include <arm_acle.h>
#define __SSAT __ssat
#define __SMLAD __smlad
#define __SMLALD __smlald

__STATIC_FORCEINLINE int32_t __SMMLA(int32_t a, int32_t b, int32_t sum)
{
    __asm__("smmla %0, %1, %2, %0" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}
#else
__STATIC_FORCEINLINE int32_t __SSAT(int32_t x, uint32_t bits)
{
    const int32_t most = (int32_t)((1u << (bits - 1)) - 1);
    return x > most ? most : x < -most - 1 ? -most - 1 : x;
}
#endif
