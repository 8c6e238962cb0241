/* Internal: radial cubic B-spline bases, and Saranli and Baykal's relocation of the idle ones.
 *
 * A centre is `axes` Q20 coordinates and a Q20 inverse width, one over its knot length: one for all axes,
 * or one each. Every product here fits 31 bits. */
#ifndef FTK_CENTERS_H
#define FTK_CENTERS_H

#include "ftk_method.h"

#define FTK_POSITION_BITS 22
#define FTK_INVERSE_WIDTH_BITS 25
#define FTK_MIN_INVERSE_WIDTH FTK_BIT(16)
#define FTK_MAX_INVERSE_WIDTH (FTK_BIT(FTK_INVERSE_WIDTH_BITS) - 1)
#define FTK_SUPPORT FTK_BIT(26) /* the squared radius, Q24 in knot lengths, from which a basis is 0 */
#define FTK_CERTAIN FTK_BIT(16) /* a probability counter at 1 */

/* The basis at 129 even steps of the squared radius, Q15 less one part in 32,768. */
extern const int16_t ftk_spline[129] FTK_ROM;

/* From a centre to an input along one axis: Q12, under 2^15. */
static inline int ftk_offset(int32_t input, int32_t position)
{
    return (int)(input >> 16) - (int)(position >> 8);
}

/* An inverse width as Q10, under 2^15. */
static inline int ftk_coarse_inverse(int32_t inverse_width)
{
    return (int)ftk_quick_shift(inverse_width, 10);
}

static inline int32_t ftk_inverse_width_within(int32_t inverse_width)
{
    inverse_width = ftk_saturate(inverse_width, FTK_INVERSE_WIDTH_BITS);
    return inverse_width < FTK_MIN_INVERSE_WIDTH ? FTK_MIN_INVERSE_WIDTH : inverse_width;
}

/* An offset in knot lengths: Q12, and under 2^13 inside the support. */
static inline int32_t ftk_knots(int offset, int inverse)
{
    return ftk_quick_shift((int32_t)offset * inverse, 10);
}

/* Add one more axis to a squared radius that is still inside the support. */
static inline int32_t ftk_farther(int32_t radius2, int32_t knots)
{
#ifdef __ARM_FEATURE_SAT
    knots = ftk_saturate(knots, 14);
#else
    if ((uint32_t)(knots + FTK_BIT(14)) >= (uint32_t)FTK_BIT(15))
        return FTK_SUPPORT;
#endif
    return radius2 + (int32_t)(int)knots * (int)knots;
}

/* The entry of the table at or below a squared radius, which is inside the support. */
static inline const int16_t *ftk_knot_before(int32_t radius2)
{
    return ftk_spline + ((int)(radius2 >> 16) >> 3);
}

/* Minus twice the basis's derivative by the squared radius, which is inside the support: Q9, under 3. */
static inline int ftk_slope(int32_t radius2)
{
    const int16_t *knot = ftk_knot_before(radius2);
    return ftk_rom16(knot) - ftk_rom16(knot + 1);
}

/* The basis, inside the support: Q15. */
static inline int ftk_basis(int32_t radius2)
{
    int fall = (int)(ftk_slope(radius2) * (radius2 & 0x7FFFF) >> 16) >> 3;
    return ftk_rom16(ftk_knot_before(radius2)) - fall;
}

/* Count one sample: `counters[0]` is the random generator, and one probability counter a centre follows it.
 * Those of the centres that the sample missed rise by `mu`. Returns the centre to relocate, having lowered
 * the other counters by `nu`, or -1. An `eagerness` under 256 makes that less likely. */
int ftk_choose_idle(int32_t *counters, const int32_t *radii2, int centers, int mu, int nu, int eagerness);

/* Move centre `chosen` to the inputs. Returns the inverse width that puts its first knot at its nearest
 * neighbour. */
int32_t ftk_relocate(int32_t *positions, int centers, int axes, int chosen, const int32_t *inputs);

#endif
