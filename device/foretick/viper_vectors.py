"""The loops of `vectors` in machine integers. `viper` explains `spare`, the wide products, and why no
function's first three variables are an index. Storing a word wraps it.
"""

# ruff: noqa: RUF046 (in viper, `len` gives an object)

import micropython
from micropython import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .emitters import ptr32

_HALF = const(0xFFFF)


@micropython.viper
def dot(a: ptr32, b: ptr32, start: int, count: int) -> int:
    """The sum is kept as multiples of 2**32, of 2**16 and of 1."""
    one = 1
    spare = 32 if one << 31 > 0 else 0
    high = 0
    middle = 0
    low = 0
    for j in range(count):
        x = a[start + j] << spare >> spare
        y = b[j] << spare >> spare
        n = (x & _HALF) * (y & _HALF)
        low += n & _HALF
        m = (n >> 16 & _HALF) + (x >> 16) * (y & _HALF)
        n = (x & _HALF) * (y >> 16) + (m & _HALF)
        middle += n & _HALF
        high += (x >> 16) * (y >> 16) + (m >> 16) + (n >> 16)
    middle += low >> 16
    high += middle >> 16
    return (
        -1 << 25 if high < -1 << 17 else (1 << 25) - 1 if high >= 1 << 17 else high << 8 | middle >> 8 & 255
    )


@micropython.viper
def add_scaled(sums: ptr32, source: ptr32, first: int, stop: int, start: int, factor: int):
    one = 1
    spare = 32 if one << 31 > 0 else 0
    for j in range(first, stop):
        x = source[start - first + j] << spare >> spare
        sums[j] = sums[j] + (x >> 16) * factor + ((x & _HALF) * factor >> 16)


@micropython.viper
def add_saturating(target: ptr32, source: ptr32, start: int, count: int, factor: int, shift: int):
    one = 1
    spare = 32 if one << 31 > 0 else 0
    largest = (one << 31) - 1
    most = largest - 2 >> shift
    for j in range(count):
        x = source[j] << spare >> spare
        x = (x >> 16) * factor + ((x & _HALF) * factor >> 16)
        x = most if x > most else 0 - most if x < 0 - most else x
        change = (x << shift) + 2 >> 2
        x = target[start + j] << spare >> spare
        if change > 0:
            target[start + j] = x + change if x < largest - change else largest
        else:
            target[start + j] = x + change if x > -1 - largest - change else -1 - largest


@micropython.viper
def shear_column(
    triangle: ptr32,
    values: ptr32,
    size: int,
    column: int,
    factor: int,
    shift: int,
    back_factor: int,
    back_shift: int,
):
    one = 1
    spare = 32 if one << 31 > 0 else 0
    stride = size - 2
    at = column - 1
    for i in range(column):
        entry = triangle[at] << spare >> spare
        value = values[i] << spare >> spare
        change = ((value >> 16) * factor + ((value & _HALF) * factor >> 16) << shift) + 1
        triangle[at] = entry + (change << spare >> spare + 1)
        values[i] = value + (
            (entry >> 16) * back_factor + ((entry & _HALF) * back_factor >> 16) << back_shift
        )
        at += stride - i


@micropython.viper
def squared_distances(distances, point: ptr32, positions, scales):
    one = 1
    spare = 32 if one << 31 > 0 else 0
    totals = ptr32(distances)
    coordinates = ptr32(positions)
    factors = ptr32(scales)
    axes = int(len(positions) // len(distances))
    shared = int(len(scales)) < int(len(positions))
    for row in range(int(len(distances))):
        total = 0
        k = 0
        while k < axes and total >> 26 == 0:
            at = row * axes + k
            offset = (point[k] << spare >> spare + 10) - (coordinates[at] << spare >> spare + 8)
            if shared:
                at = row
            offset = offset * (factors[at] >> 10) >> 10
            total += 1 << 26 if offset < -8192 or offset > 8192 else offset * offset
            k += 1
        totals[row] = total


@micropython.viper
def approach(positions: ptr32, point: ptr32, start: int, count: int, factor: int, shift: int):
    one = 1
    spare = 32 if one << 31 > 0 else 0
    half = one << shift - 1
    for k in range(count):
        x = positions[start + k] << spare >> spare
        x += factor * ((point[k] << spare >> spare + 10) - (x >> 8)) + half >> shift
        positions[start + k] = -0x400000 if x < -0x400000 else 0x3FFFFF if x > 0x3FFFFF else x
