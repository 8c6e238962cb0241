/* What every part of the Foretick runtime shares. */
#ifndef FTK_H
#define FTK_H

#include <stddef.h>
#include <stdint.h>

#include "ftk_product.h"

/* A set of flags; FTK_OK when none is set. */
typedef uint8_t ftk_status;
#define FTK_OK 0u
#define FTK_SATURATED 1u /* the sample lay outside the model's range, and was clipped to it */
#define FTK_WARMING 2u   /* the window is not yet full, so forecasts are poor */
#define FTK_MISSING 4u   /* a channel held FTK_NO_SAMPLE */
#define FTK_ANOMALY 8u   /* the sample lay far from its forecast */

/* Stands in for a reading that did not arrive. */
#define FTK_NO_SAMPLE INT32_MIN

/* Marks the definition of a public function. Every exported folder carries the runtime, and this lets the
 * linker keep one copy when a program compiles several of them. */
#if defined(__GNUC__) && (defined(__ELF__) || defined(__APPLE__))
#define FTK_SHARED __attribute__((weak))
#else
#define FTK_SHARED
#endif

/* The sources compile as C++ too, where a constant is private by default and `restrict` is no keyword. */
#ifdef __cplusplus
#define FTK_SHARED_TABLE extern FTK_SHARED
#define FTK_RESTRICT
#else
#define FTK_SHARED_TABLE FTK_SHARED
#define FTK_RESTRICT restrict
#endif

/* Constant tables. An AVR keeps them in program memory, which takes its own instructions to read. */
#ifdef __AVR__
#include <avr/pgmspace.h>
#define FTK_ROM PROGMEM
#define ftk_rom16(address) ((int16_t)pgm_read_word(address))
#define ftk_rom32(address) ((int32_t)pgm_read_dword(address))
#else
#define FTK_ROM
#define ftk_rom16(address) (*(address))
#define ftk_rom32(address) (*(address))
#endif

/* Selects the forms of the detector and of the intervals that suit the smallest chips. */
#ifndef FTK_COMPACT
#ifdef __AVR__
#define FTK_COMPACT 1
#else
#define FTK_COMPACT 0
#endif
#endif

/* Declares a field that takes a word, and holds 0 to 32,767. An AVR then works on its lower half alone. */
#ifdef __AVR__
#define FTK_SHORT(name) __extension__ int32_t name : 16, name##_upper : 16
#else
#define FTK_SHORT(name) int32_t name
#endif

/* C99 leaves it to the compiler whether >> keeps the sign. The arithmetic needs that it does. */
typedef char ftk_shifts_keep_the_sign[(-3 >> 1) == -2 ? 1 : -1];

static inline int32_t ftk_within(int32_t value, int32_t low, int32_t high)
{
    return value < low ? low : value > high ? high : value;
}

#endif
