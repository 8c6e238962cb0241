"""The loops over `array("i")` that take most of a learner's time. `viper_vectors` has the same, faster.

A vector is an array and the index where it starts. A `factor` has 16 bits, and `scaled(x)` below is
`x * factor >> 16`.
"""

from .fixed import LARGEST, NO_SAMPLE, saturate, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .fixed import Words


def _wrapped(value: int) -> int:
    """Modulo 2**32, and signed. A call takes longer than a test of whether it is needed."""
    return (value - NO_SAMPLE & 0xFFFFFFFF) + NO_SAMPLE


def dot(a: "Words", b: "Words", start: int, count: int) -> int:
    """Of `a` from `start` on, and `b`: divided by 2**24, and saturated to ±2**25."""
    total = 0
    for j in range(count):
        total += a[start + j] * b[j]
    return saturate(total >> 24, 25)


def add_scaled(target: "Words", source: "Words", first: int, stop: int, start: int, factor: int) -> None:
    """Add `scaled(source)` from `start` on to `target` from `first` to `stop`, modulo 2**32."""
    for j in range(first, stop):
        total = target[j] + (source[start - first + j] * factor >> 16)
        target[j] = total if total >> 31 in (0, -1) else _wrapped(total)


def add_saturating(target: "Words", source: "Words", start: int, count: int, factor: int, shift: int) -> None:
    """Add `scaled(source) * 2**shift / 4`, rounded, to `target` from `start` on."""
    most = LARGEST - 2 >> shift
    for j in range(count):
        change = (within(source[j] * factor >> 16, -most, most) << shift) + 2 >> 2
        target[start + j] = saturate(target[start + j] + change, 31)


def shear_column(
    triangle: "Words",
    vector: "Words",
    size: int,
    column: int,
    factor: int,
    shift: int,
    back_factor: int,
    back_shift: int,
) -> None:
    """Add `scaled(vector) * 2**shift / 2` to a column of a strictly upper triangle that is kept row by row,
    and to the vector a multiple of the column as it was. Both wrap.
    """
    at, stride = column - 1, size - 2
    for i in range(column):
        entry, value = triangle[at], vector[i]
        change = (value * factor >> 16 << shift) + 1
        value += entry * back_factor >> 16 << back_shift
        entry += (change if change >> 31 in (0, -1) else _wrapped(change)) >> 1
        triangle[at] = entry if entry >> 31 in (0, -1) else _wrapped(entry)
        vector[i] = value if value >> 31 in (0, -1) else _wrapped(value)
        at += stride - i


def squared_distances(
    distances: "Words",
    point: "Words",
    positions: "Words",
    scales: "Words",
) -> None:
    """Q24, from a Q22 point to each Q20 position, with a Q20 scale for each position or each coordinate.

    From 2**26 on, a result says only that it is that far.
    """
    axes, shared = len(positions) // len(distances), len(scales) < len(positions)
    for row in range(len(distances)):
        total = 0
        for k in range(axes):
            at = row * axes + k
            offset = ((point[k] >> 10) - (positions[at] >> 8)) * (scales[row if shared else at] >> 10) >> 10
            total += offset * offset if -8192 < offset < 8192 else 1 << 26
            if total >> 26:
                break
        distances[row] = total


def approach(positions: "Words", point: "Words", start: int, count: int, factor: int, shift: int) -> None:
    """Move a Q20 position towards a Q22 point by `factor / 2**(8 + shift)` of the way, within ±4."""
    half = 1 << shift - 1
    for k in range(count):
        position = positions[start + k]
        offset = (point[k] >> 10) - (position >> 8)
        position += factor * offset + half >> shift
        positions[start + k] = position if position >> 22 in (0, -1) else saturate(position, 22)
