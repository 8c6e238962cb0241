/* The network's layers in portable C, for generated models to call.
 *
 * Export proves that each sum, and every partial sum, fits its 32 or 64 bits for any input. */
#ifndef FTK_LAYERS_H
#define FTK_LAYERS_H

#include "ftk.h"

/* A function that is all assembly. Stack canaries and profiling would add code that it has no frame for. */
#if defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 11)
#define FTK_NAKED __attribute__((naked, noinline, no_instrument_function, no_stack_protector))
#else
#define FTK_NAKED __attribute__((naked, noinline, no_instrument_function, optimize("no-stack-protector")))
#endif

/* Keeps a model's pass a function of its own, which a profiler or the bench can find. */
#ifdef __GNUC__
#define FTK_NOINLINE __attribute__((noinline))
#else
#define FTK_NOINLINE
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The tables that these point to lie in FTK_ROM. A layer whose `table` is NULL only clips its sums: from 0, if it
 * `rectifies`. */
typedef struct {
    const int16_t *weights; /* a row for each output */
    const int32_t *biases;
    const int16_t *table; /* 2^index_bits + 1 knots, which span the sums from 0 to 2^shift */
    uint16_t inputs, outputs;
    uint8_t shift, index_bits, rectifies;
} ftk_dense16;

typedef struct {
    const int32_t *weights;
    const int32_t *biases; /* the low and the high word of each; for truncated sums, only the high */
    const int32_t *table;  /* 2^index_bits cubics or quadratics, which span the high words from 0 to 2^shift */
    uint16_t inputs, outputs;
    uint8_t shift, index_bits, rectifies;
} ftk_dense32;

void ftk_sums16(const ftk_dense16 *layer, const int16_t *in, int16_t *out);
void ftk_sums32(const ftk_dense32 *layer, const int32_t *in, int32_t *out);

/* Each product keeps only its high word, and the table holds quadratics. */
void ftk_truncated_sums32(const ftk_dense32 *layer, const int32_t *in, int32_t *out);

/* out[i] is the product of the two `values` that pairs[2 * i] and pairs[2 * i + 1] name. */
void ftk_products16(const int16_t *pairs, uint16_t count, const int16_t *values, int16_t *out);
void ftk_products32(const int16_t *pairs, uint16_t count, const int32_t *values, int32_t *out);

#ifdef __cplusplus
}
#endif
#endif
