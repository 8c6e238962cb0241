/* Internal: radial cubic B-spline bases, and Saranli and Baykal's relocation of the idle ones.
 *
 * A centre is `axes` Q20 coordinates and a Q20 sharpness, the inverse of its knot length: one for all axes,
 * or one each. Every product here fits 31 bits. */
#ifndef FTK_CENTERS_H
#define FTK_CENTERS_H

#include "ftk_method.h"

#define FTK_POSITION_BITS 22
#define FTK_BLUNTEST FTK_BIT(16)
#define FTK_SHARPEST (FTK_BIT(25) - 1)
#define FTK_SUPPORT FTK_BIT(26) /* the squared radius, Q24 in knot lengths, from which a basis is 0 */
#define FTK_CERTAIN FTK_BIT(16) /* a probability counter at 1 */

/* The basis at 129 even steps of the squared radius, Q15 less one part in 32,768. */
extern const int16_t ftk_spline[129] FTK_ROM;

/* From a centre to an input along one axis: Q12, under 2^15. */
static inline int32_t ftk_offset(int32_t input, int32_t position)
{
    return (input >> 10) - (position >> 8);
}

/* The same in knot lengths: Q12, and cut short at the edge of the support. */
static inline int32_t ftk_knots(int32_t offset, int32_t sharpness)
{
    return ftk_saturate(offset * (sharpness >> 10) >> 10, 13);
}

/* Minus twice the basis's derivative by the squared radius, which is inside the support: Q9, under 3. */
static inline int32_t ftk_slope(int32_t radius2)
{
    const int16_t *knot = ftk_spline + (radius2 >> 19);
    return ftk_rom16(knot) - ftk_rom16(knot + 1);
}

/* The basis, inside the support: Q15. */
static inline int32_t ftk_basis(int32_t radius2)
{
    return ftk_rom16(ftk_spline + (radius2 >> 19)) - (ftk_slope(radius2) * (radius2 & 0x7FFFF) >> 19);
}

/* Count one sample: `counters[0]` is the random generator, and one probability counter a centre follows it.
 * Those of the centres that the sample missed rise by `mu`. Returns the centre to relocate, having lowered
 * the other counters by `nu`, or -1. An `eagerness` under 256 makes that less likely. */
int ftk_choose_idle(int32_t *counters, const int32_t *radii2, int centers, int32_t mu, int32_t nu,
                    int32_t eagerness);

/* Move centre `chosen` to the inputs. Returns the sharpness that puts its first knot at its nearest
 * neighbour. */
int32_t ftk_relocate(int32_t *positions, int centers, int axes, int chosen, const int32_t *inputs);

#endif
