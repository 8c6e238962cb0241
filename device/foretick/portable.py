"""The stages of a pass in plain Python, whose integers have no width. `predictor` describes the plan."""

from . import MISSING, SATURATED
from .fixed import LARGEST, NO_SAMPLE, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

BITS = 0  # the plan's first field
DENSE_16, DENSE_32, DENSE_64 = range(1, 4)  # kinds of stage


def gather(words: "array[int]", memory: "array[int]", plan: "array[int]", at: int) -> None:
    """Copy values from listed places, which count from `source`."""
    source, target, count, stride, places = plan[at : at + 5]
    for index in range(count):
        memory[target + index * stride] = memory[source + plan[places + index]]


def scale(words: "array[int] | None", memory: "array[int]", plan: "array[int]", at: int) -> int:
    """Clip and rescale values, each by the next scaling or all by one. Returns the status flags.

    A missing value leaves its target as it is.
    """
    source, target, count, stride, scaling, advance = plan[at : at + 6]
    status = 0
    for index in range(0, count * stride, stride):
        low, high, middle, gain, shift, offset = plan[scaling : scaling + 6]
        scaling += advance
        value = memory[source + index]
        if not low <= value <= high:
            if value == NO_SAMPLE:
                status |= MISSING
                continue
            status |= SATURATED
            value = low if value < low else high
        memory[target + index] = offset + ((value - middle) * gain + (1 << shift >> 1) >> shift)
    return status


def offset(words: "array[int]", memory: "array[int]", plan: "array[int]", at: int) -> None:
    """Add a level to values, or subtract it, and saturate."""
    level, target, count, stride, subtracts = plan[at : at + 5]
    level = -memory[level] if subtracts else memory[level]
    for index in range(target, target + count * stride, stride):
        memory[index] = within(memory[index] + level, -LARGEST, LARGEST)


def products(words: "array[int]", memory: "array[int]", plan: "array[int]", at: int) -> None:
    """Its fields are the start and the end of the targets, then pairs of factors."""
    narrow = plan[BITS] == 16
    for target in range(plan[at], plan[at + 1]):
        at += 2
        product = memory[plan[at]] * memory[plan[at + 1]]
        memory[target] = product >> 15 if narrow else product >> 32 << 1


def dense(words: "array[int]", memory: "array[int]", plan: "array[int]", at: int) -> None:
    """A layer at 16 bits, with sums of high words, or with 64-bit sums.

    No table is -1; with one, `shift` is the bits of a segment. `low` and `high` bound what is clipped. The
    biases follow the fields, those of 64 bits as a low and a high word.
    """
    kind, source, inputs, target, outputs, weight, shift, table, low, high = plan[at - 1 : at + 9]
    at += 9
    values = memory[source : source + inputs]
    for output in range(target, target + outputs):
        total = (plan[at + 1] << 32) + (plan[at] & 0xFFFFFFFF) if kind == DENSE_64 else plan[at]
        at += 2 if kind == DENSE_64 else 1
        if kind == DENSE_32:
            for value in values:
                total += words[weight] * value >> 32
                weight += 1
        else:
            for value in values:
                total += words[weight] * value
                weight += 1
        if table < 0:
            total = (
                within(total, low, high) << shift if kind == DENSE_32 else within(total >> shift, low, high)
            )
        elif kind == DENSE_16:
            position = within(total, 0, high) >> shift - 16
            knot = table + (position >> 16)
            total = words[knot] + ((words[knot + 1] - words[knot]) * (position & 0xFFFF) >> 16)
        elif kind == DENSE_32:
            position = within(total, 0, high) << 18 >> shift
            total = _quadratic(words, table + 3 * (position >> 18), position & 0x3FFFF)
        else:
            position = (within(total >> 32, 0, high) << 32 | total & 0xFFFFFFFF) >> shift
            total = _cubic(words, table + 4 * (position >> 32), (position & 0xFFFFFFFF) - (1 << 31))
        memory[output] = total


def _quadratic(words: "array[int]", at: int, fraction: int) -> int:
    return words[at] + ((words[at + 1] + (words[at + 2] * fraction >> 19)) * fraction >> 19)


def _cubic(words: "array[int]", at: int, fine: int) -> int:
    coarse = fine >> 16
    slope = words[at + 1] + ((words[at + 2] + (words[at + 3] * coarse >> 16)) * coarse >> 16)
    return words[at] + (slope * fine >> 32)


STAGES = products, dense, dense, dense, gather, scale, offset
