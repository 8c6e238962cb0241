#include "ftk_centers.h"

/* 1 - 3/2 r^2 + 3/4 r^3 up to r = 1, then (2 - r)^3 / 4. */
FTK_SHARED_TABLE const int16_t ftk_spline[129] FTK_ROM = {
    32767, 31367, 30079, 28865, 27709, 26605, 25547, 24530, 23551, 22609, 21701, 20824, 19979, 19163, 18375,
    17615, 16880, 16172, 15488, 14827, 14191, 13577, 12985, 12415, 11866, 11338, 10831, 10343,  9875,  9426,
     8996,  8585,  8192,  7817,  7458,  7116,  6790,  6477,  6179,  5893,  5620,  5359,  5109,  4869,  4640,
     4421,  4211,  4009,  3817,  3632,  3456,  3287,  3125,  2970,  2821,  2679,  2543,  2413,  2288,  2169,
     2055,  1946,  1842,  1742,  1647,  1556,  1469,  1385,  1306,  1231,  1158,  1090,  1024,   962,   902,
      845,   792,   740,   692,   646,   602,   561,   521,   484,   449,   416,   384,   355,   327,   301,
      276,   253,   231,   211,   192,   174,   158,   142,   128,   115,   103,    91,    81,    72,    63,
       55,    48,    41,    35,    30,    25,    21,    18,    14,    12,     9,     7,     6,     4,     3,
        2,     1,     1,     1,     0,     0,     0,     0,     0,
};

#define RECEPTIVE_FIELD (9 * FTK_BIT(22)) /* 1.5 knot lengths, where a basis has fallen to 1/32 */
/* A relocated centre's knot length, Q8. Narrower ones learn more slowly, and the first has no neighbour. */
#define SHORTEST_KNOT 96
#define LONGEST_KNOT 256

/* Raise the counters of the centres that the sample missed, and clear the others. Returns the first of the
 * highest. */
FTK_INLINE int32_t *count_misses(int32_t *counter, const int32_t *radius2, const int32_t *end, int mu)
{
    int32_t *highest = counter;
    do {
        int32_t count = *radius2++ < RECEPTIVE_FIELD ? 0 : *counter + mu;
        *counter = count = count < FTK_CERTAIN ? count : FTK_CERTAIN;
        if (count > *highest)
            highest = counter;
        counter++;
    } while (radius2 != end);
    return highest;
}

FTK_SHARED int ftk_choose_idle(int32_t *counters, const int32_t *radii2, int centers, int mu, int nu,
                               int eagerness)
{
    int random = (int)(((unsigned)*counters * 20077u + 12345u) & 0x7FFFu);
    *counters++ = random;
    int32_t *highest = count_misses(counters, radii2, radii2 + centers, mu);
    /* The threshold is uniform on 1/2 ... 1. From 0, it would keep evicting centres that are in use. */
    if ((*highest - FTK_CERTAIN / 2) * eagerness >> 8 <= random)
        return -1;
    *highest = 0;
    for (int32_t *counter = counters; centers; centers--, counter++)
        *counter = *counter < nu ? 0 : *counter - nu;
    return (int)(highest - counters);
}

/* From the inputs to a centre: Q16, or anything from `enough` up. */
FTK_INLINE int32_t squared_distance(const int32_t *input, const int32_t *position, int axes, int32_t enough)
{
    int32_t distance2 = 0; /* under 2^22 an axis */
    for (; axes && distance2 < enough; axes--) {
        int offset = ftk_offset(*input++, *position++);
        distance2 += (int32_t)offset * offset >> 8;
    }
    return distance2;
}

FTK_SHARED int32_t ftk_relocate(int32_t *positions, int centers, int axes, int chosen, const int32_t *inputs)
{
    int32_t nearest2 = (int32_t)LONGEST_KNOT * LONGEST_KNOT;
    for (int i = 0; i < centers; i++, positions += axes) {
        if (i != chosen) {
            ftk_lower(&nearest2, squared_distance(inputs, positions, axes, nearest2));
            continue;
        }
        for (int k = 0; k < axes; k++)
            positions[k] = inputs[k] >> 8;
    }
    int length = 0; /* the square root, a bit at a time */
    for (int bit = LONGEST_KNOT; bit; bit >>= 1)
        if ((int32_t)(length + bit) * (length + bit) <= nearest2)
            length += bit;
    return FTK_BIT(28) / (length < SHORTEST_KNOT ? SHORTEST_KNOT : length);
}
