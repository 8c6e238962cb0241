"""The loops over `array("i")` that take most of a learner's time. `viper_vectors` has the same, faster.

A vector is an array and the index where it starts. A `factor` has 16 bits, and `scaled(x)` below is
`x * factor >> 16`.
"""

from .fixed import LARGEST, NO_SAMPLE, saturate, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableSequence, Sequence


def _wrap(value: int) -> int:
    """Modulo 2**32, and signed."""
    return value if value >> 31 in (0, -1) else (value - NO_SAMPLE & 0xFFFFFFFF) + NO_SAMPLE


def dot(a: "Sequence[int]", b: "Sequence[int]", start: int, count: int) -> int:
    """Of `a` from `start` on, and `b`."""
    total = 0
    for j in range(count):
        total += a[start + j] * b[j]
    return total


def add_scaled(
    target: "MutableSequence[int]", source: "Sequence[int]", first: int, start: int, factor: int
) -> None:
    """Add `scaled(source)` from `start` on to all of `target` from `first` on, modulo 2**32."""
    for j in range(first, len(target)):
        target[j] = _wrap(target[j] + (source[start - first + j] * factor >> 16))


def add_saturating(
    target: "MutableSequence[int]", source: "Sequence[int]", start: int, count: int, factor: int, shift: int
) -> None:
    """Add `scaled(source) * 2**shift / 4`, rounded, to `target` from `start` on."""
    most = LARGEST - 2 >> shift
    for j in range(count):
        change = (within(source[j] * factor >> 16, -most, most) << shift) + 2 >> 2
        target[start + j] = saturate(target[start + j] + change, 31)


def shear_column(
    triangle: "MutableSequence[int]",
    vector: "MutableSequence[int]",
    column: int,
    factor: int,
    shift: int,
    back_factor: int,
    back_shift: int,
) -> None:
    """Add `scaled(vector) * 2**shift / 2` to a column of a strictly upper triangle that is kept row by row,
    and to the vector a multiple of the column as it was. Both wrap.
    """
    at, stride = column - 1, len(vector) - 2
    for i in range(column):
        entry, value = triangle[at], vector[i]
        triangle[at] = _wrap(entry + (_wrap((value * factor >> 16 << shift) + 1) >> 1))
        vector[i] = _wrap(value + (entry * back_factor >> 16 << back_shift))
        at += stride - i


def squared_distances(
    distances: "MutableSequence[int]",
    point: "Sequence[int]",
    positions: "Sequence[int]",
    scales: "Sequence[int]",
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


def approach(
    positions: "MutableSequence[int]", point: "Sequence[int]", start: int, count: int, factor: int, shift: int
) -> None:
    """Move a Q20 position towards a Q22 point by `factor / 2**(8 + shift)` of the way, within ±4."""
    half = 1 << shift - 1
    for k in range(count):
        position = positions[start + k]
        offset = (point[k] >> 10) - (position >> 8)
        positions[start + k] = saturate(position + (factor * offset + half >> shift), 22)
