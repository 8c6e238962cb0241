"""The predictor's loops in plain Python, whose integers have no width. `predictor` describes the plan."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array


def _mend(value: int) -> int:
    """MicroPython 1.9 loses the sign when it stores a long integer of one digit. A range makes it short."""
    return range(value, 0)[0] if -65536 < value < 0 else value


_storable = _mend if sys.implementation.version < (1, 10) else int


def copy(memory: "array[int]", target: int, source: int, count: int) -> None:
    """The target may overlap the source from below."""
    for index in range(count):
        memory[target + index] = memory[source + index]


def take(plan: "array[int]", memory: "array[int]", sample: "list[int]", target: int) -> int:
    """Write a sample's words from `target` on. Returns the status flags."""
    at = plan[9]
    for channel in range(plan[1]):
        memory[plan[at] + channel] = sample[channel]
    plan[at + 1] = target
    return scale(None, memory, plan, at)


def give(words: "array[int]", memory: "array[int]", plan: "array[int]", row: "list[int]") -> None:
    """The next row of the forecast, after a pass if none is left."""
    history, window, rows, end, at = plan[4:9]
    if not at or at == end:
        copy(memory, window, window + end - rows if at else history, rows - window)
        index = plan[13]
        while plan[index]:
            _STAGES[plan[plan[index]]](words, memory, plan, plan[index] + 1)
            index += 1
        if not at:
            copy(memory, plan[11], rows, plan[2])
            plan[12] = 1
        at = rows
    plan[8] = at + plan[2]
    plan[plan[10]] = at
    scale(words, memory, plan, plan[10])
    for channel in range(plan[1]):
        row[channel] = memory[plan[plan[10] + 1] + channel]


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
            if value == -2147483648:
                status |= 4
                continue
            status |= 1
            value = low if value < low else high
        memory[target + index] = _storable(offset + ((value - middle) * gain + (1 << shift >> 1) >> shift))
    return status


def offset(words: "array[int]", memory: "array[int]", plan: "array[int]", at: int) -> None:
    """Add a level to values, or subtract it, and saturate."""
    level, target, count, stride, subtracts = plan[at : at + 5]
    level = -memory[level] if subtracts else memory[level]
    for index in range(target, target + count * stride, stride):
        memory[index] = _storable(min(max(memory[index] + level, -2147483647), 2147483647))


def products(words: "array[int]", memory: "array[int]", plan: "array[int]", at: int) -> None:
    """Its kind is 0. Fields, from `plan[at]`: the start and the end of the targets, then pairs of factors."""
    narrow = plan[0] == 16
    for target in range(plan[at], plan[at + 1]):
        at += 2
        product = memory[plan[at]] * memory[plan[at + 1]]
        memory[target] = _storable(product >> 15 if narrow else product >> 32 << 1)


def dense(words: "array[int]", memory: "array[int]", plan: "array[int]", at: int) -> None:
    """Its kind is 1 at 16 bits, 2 for sums of high words, and 3 for 64-bit sums.

    No table is -1; with one, `shift` is the bits of a segment. `low` and `high` bound what is clipped. The
    biases follow the fields, those of 64 bits as a low and a high word.
    """
    kind, source, inputs, target, outputs, weight, shift, table, low, high = plan[at - 1 : at + 9]
    at += 9
    values = memory[source : source + inputs]
    for output in range(target, target + outputs):
        total = plan[at] if kind < 3 else (plan[at + 1] << 32) + (plan[at] & 0xFFFFFFFF)
        at += 1 if kind < 3 else 2
        if kind == 2:
            for value in values:
                total += words[weight] * value >> 32
                weight += 1
        else:
            for value in values:
                total += words[weight] * value
                weight += 1
        if table < 0:
            total = min(max(total, low), high) << shift if kind == 2 else min(max(total >> shift, low), high)
        elif kind == 1:
            position = min(max(total, 0), high) >> shift - 16
            knot = table + (position >> 16)
            total = words[knot] + ((words[knot + 1] - words[knot]) * (position & 0xFFFF) >> 16)
        elif kind == 2:
            position = min(max(total, 0), high) << 18 >> shift
            total = _quadratic(words, table + 3 * (position >> 18), position & 0x3FFFF)
        else:
            # Added, since in MicroPython 1.9 a long integer can be -0, and `|` then goes wrong.
            position = (min(max(total >> 32, 0), high) << 32) + (total & 0xFFFFFFFF) >> shift
            total = _cubic(words, table + 4 * (position >> 32), (position & 0xFFFFFFFF) - (1 << 31))
        memory[output] = _storable(total)


def _quadratic(words: "array[int]", at: int, fraction: int) -> int:
    return words[at] + ((words[at + 1] + (words[at + 2] * fraction >> 19)) * fraction >> 19)


def _cubic(words: "array[int]", at: int, fine: int) -> int:
    coarse = fine >> 16
    slope = words[at + 1] + ((words[at + 2] + (words[at + 3] * coarse >> 16)) * coarse >> 16)
    return words[at] + (slope * fine >> 32)


_STAGES = products, dense, dense, dense, gather, scale, offset
LOOPS = take, give, copy
