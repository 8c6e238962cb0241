"""Radial cubic B-spline bases, and the relocation of idle ones: `ftk_centers`, which explains the formats."""

from array import array

from .fixed import compiled, inlined, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .fixed import Words

FARTHEST = 1 << 22
MIN_INVERSE_WIDTH = 1 << 16
MAX_INVERSE_WIDTH = (1 << 25) - 1
SUPPORT = 1 << 26
RECEPTIVE_FIELD = 9 << 22
CERTAIN = 1 << 16

SPLINE = array("i", (
    32767, 31367, 30079, 28865, 27709, 26605, 25547, 24530, 23551, 22609, 21701, 20824, 19979, 19163, 18375,
    17615, 16880, 16172, 15488, 14827, 14191, 13577, 12985, 12415, 11866, 11338, 10831, 10343,  9875,  9426,
     8996,  8585,  8192,  7817,  7458,  7116,  6790,  6477,  6179,  5893,  5620,  5359,  5109,  4869,  4640,
     4421,  4211,  4009,  3817,  3632,  3456,  3287,  3125,  2970,  2821,  2679,  2543,  2413,  2288,  2169,
     2055,  1946,  1842,  1742,  1647,  1556,  1469,  1385,  1306,  1231,  1158,  1090,  1024,   962,   902,
      845,   792,   740,   692,   646,   602,   561,   521,   484,   449,   416,   384,   355,   327,   301,
      276,   253,   231,   211,   192,   174,   158,   142,   128,   115,   103,    91,    81,    72,    63,
       55,    48,    41,    35,    30,    25,    21,    18,    14,    12,     9,     7,     6,     4,     3,
        2,     1,     1,     1,     0,     0,     0,     0,     0,
))  # fmt: skip


@inlined
def slope(radius2: int) -> int:
    return SPLINE[radius2 >> 19] - SPLINE[(radius2 >> 19) + 1]


@inlined
def basis(radius2: int) -> int:
    left = SPLINE[radius2 >> 19]
    return left - ((left - SPLINE[(radius2 >> 19) + 1]) * (radius2 & 0x7FFFF) >> 19)


@compiled
def choose_idle(counters: "Words", radii2: "Words", centers: int, mu: int, nu: int, eagerness: int) -> int:
    """`counters[0]` is the random generator. Returns the centre to relocate, or -1."""
    highest = chosen = 0
    for index in range(1, 1 + centers):
        if radii2[index - 1] < RECEPTIVE_FIELD:
            counters[index] = 0
        else:
            counters[index] = min(counters[index] + mu, CERTAIN)
            if counters[index] > highest:
                highest, chosen = counters[index], index
    counters[0] = (counters[0] * 20077 + 12345) & 0x7FFF
    if (highest - CERTAIN // 2) * eagerness >> 8 <= counters[0]:
        return -1
    for index in range(1, 1 + centers):
        counters[index] = 0 if index == chosen else max(counters[index] - nu, 0)
    return chosen - 1


@compiled
def relocate(positions: "Words", centers: int, axes: int, chosen: int, inputs: "Words") -> int:
    """Move a centre to the inputs. Returns the inverse width that puts a knot at its nearest neighbour."""
    nearest2 = 1 << 16
    for center in range(centers):
        distance2 = 0
        for axis in range(axes):
            offset = (inputs[axis] >> 10) - (positions[center * axes + axis] >> 8)
            distance2 += offset * offset >> 8
        if center != chosen and distance2 < nearest2:
            nearest2 = distance2
    for axis in range(axes):
        positions[chosen * axes + axis] = inputs[axis] >> 2
    distance = 0
    for power in range(8, -1, -1):
        farther = distance + (1 << power)
        if farther * farther <= nearest2:
            distance = farther
    return (1 << 28) // within(distance, 96, 256)
