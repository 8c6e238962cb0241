"""The stages of `portable` in machine integers, which allocate nothing.

A viper integer has 32 bits on a chip and 64 on a PC, where nothing wraps and `ptr32` loads are unsigned.
`x << spare >> spare` gives the signed low 32 bits on both. A 64-bit product is built from 16-bit halves, in
line, because a call would box its arguments. One rule serves throughout: with `m` the sum of the upper half
of `al * bl` and `ah * bl`, the high word of `a * b` is
`ah * bh + (m >> 16) + (al * bh + (m & 0xFFFF) >> 16)`.

Two compilers' faults shape the code. MicroPython 1.26 and 1.27 on RV32 overwrite an index that lies in a
register, as a function's first three variables do, so none of those is ever an index. Up to 1.25, a branch on
Xtensa reaches only 2 KiB, so no loop is longer.
"""

import micropython
from micropython import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .emitters import ptr16, ptr32

_HALF = const(0xFFFF)
_BITS = const(0)  # two of the plan's fields, which `predictor` lists
_SUMS = const(14)


@micropython.viper
def gather(words: object, memory: ptr32, plan: ptr32, at: int):
    source = plan[at]
    target = plan[at + 1]
    for place in range(plan[at + 4], plan[at + 4] + plan[at + 2]):
        memory[target] = memory[source + plan[place]]
        target += plan[at + 3]


@micropython.viper
def scale(words: object, memory: ptr32, plan: ptr32, at: int) -> int:
    one = 1
    spare = 32 if one << 31 > 0 else 0
    status = 0
    index = 0
    scaling = plan[at + 4]
    for _ in range(plan[at + 2]):
        low = plan[scaling] << spare >> spare
        high = plan[scaling + 1] << spare >> spare
        a = memory[plan[at] + index] << spare >> spare
        if a == (0 - one) << 31:
            status |= 4
        else:
            if a < low or a > high:
                status |= 1
                a = low if a < low else high
            a -= plan[scaling + 2] << spare >> spare
            b = plan[scaling + 3] << spare >> spare
            m = ((a & _HALF) * (b & _HALF) >> 16 & _HALF) + (a >> 16) * (b & _HALF)
            high = (a >> 16) * (b >> 16) + (m >> 16) + ((a & _HALF) * (b >> 16) + (m & _HALF) >> 16)
            low = a * b
            shift = plan[scaling + 4] - 1  # the bit that rounds
            if shift >= 32:
                low = (high >> shift - 31) + (high >> shift - 32 & 1)
            elif shift >= 0:
                low = (high << 31 - shift | low >> shift >> 1 & (one << 31 - shift) - 1) + (low >> shift & 1)
            memory[plan[at + 1] + index] = plan[scaling + 5] + low
        index += plan[at + 3]
        scaling += plan[at + 5]
    return status


@micropython.viper
def offset(words: object, memory: ptr32, plan: ptr32, at: int):
    one = 1
    spare = 32 if one << 31 > 0 else 0
    largest = (one << 31) - 1
    level = memory[plan[at]] << spare >> spare
    if plan[at + 4]:
        level = 0 - level
    low = 0 - largest - level if level < 0 else 0 - largest
    high = largest - level if level > 0 else largest
    index = plan[at + 1]
    for _ in range(plan[at + 2]):
        value = memory[index] << spare >> spare
        memory[index] = level + (low if value < low else high if value > high else value)
        index += plan[at + 3]


@micropython.viper
def products(words: object, memory: ptr32, plan: ptr32, at: int):
    one = 1
    spare = 32 if one << 31 > 0 else 0
    for target in range(plan[at], plan[at + 1]):
        at += 2
        a = memory[plan[at]] << spare >> spare
        b = memory[plan[at + 1]] << spare >> spare
        if plan[_BITS] == 16:
            memory[target] = a * b >> 15
        elif spare:
            memory[target] = a * b >> 32 << 1
        else:
            m = ((a & _HALF) * (b & _HALF) >> 16 & _HALF) + (a >> 16) * (b & _HALF)
            memory[target] = (a >> 16) * (b >> 16) + (m >> 16) + (
                (a & _HALF) * (b >> 16) + (m & _HALF) >> 16
            ) << 1


@micropython.viper
def dense16(words: ptr16, memory: ptr32, plan: ptr32, at: int):
    one = 1
    spare = 32 if one << 31 > 0 else 0
    first = plan[at]
    stop = first + plan[at + 1]
    weight = plan[at + 4]
    shift = plan[at + 5]
    table = plan[at + 6] << spare >> spare
    bottom = plan[at + 7] << spare >> spare
    top = plan[at + 8]
    for output in range(plan[at + 3]):
        total = plan[at + 9 + output]
        source = first
        while source < stop:
            total += ((words[weight] ^ 0x8000) - 0x8000) * memory[source]
            weight += 1
            source += 1
        total = total << spare >> spare
        if table < 0:
            total >>= shift
            total = bottom if total < bottom else top if total > top else total
        else:
            position = (0 if total < 0 else top if total > top else total) >> shift - 16
            left = words[table + (position >> 16)] ^ 0x8000
            right = words[table + (position >> 16) + 1] ^ 0x8000
            total = left - 0x8000 + ((right - left) * (position & _HALF) >> 16)
        memory[plan[at + 2] + output] = total


@micropython.viper
def dense32(words: ptr32, memory: ptr32, plan: ptr32, at: int):
    one = 1
    spare = 32 if one << 31 > 0 else 0
    first = plan[at]
    stop = first + plan[at + 1]
    weight = plan[at + 4]
    shift = plan[at + 5]
    table = plan[at + 6] << spare >> spare
    bottom = plan[at + 7] << spare >> spare
    top = plan[at + 8]
    for output in range(plan[at + 3]):
        total = plan[at + 9 + output] << spare >> spare
        source = first
        if spare:  # one integer holds a product
            while source < stop:
                total += (words[weight] << 32 >> 32) * (memory[source] << 32 >> 32) >> 32
                weight += 1
                source += 1
        while source < stop:  # a weight is within ±2^30, so with its low half signed the middle terms fit
            ah = words[weight] + 0x8000 >> 16
            al = words[weight] << 16 >> 16
            bh = memory[source] >> 16
            bl = memory[source] & _HALF
            total += ah * bh + (ah * bl + al * bh + (al * bl >> 16) >> 16)
            weight += 1
            source += 1
        total = bottom if total < bottom else top if total > top else total
        if table < 0:
            total <<= shift
        else:
            segment = table + 3 * (total >> shift)
            fraction = total << 31 - shift >> 13 & 0x3FFFF
            # Each step is `a * fraction >> 19`, with `a` cut into 13, 6 and 13 bits.
            a = words[segment + 2] << spare >> spare
            m = (a >> 13 & 63) * fraction + ((a & 0x1FFF) * fraction >> 13)
            a = words[segment + 1] + (a >> 19) * fraction + (m >> 6) << spare >> spare
            m = (a >> 13 & 63) * fraction + ((a & 0x1FFF) * fraction >> 13)
            total = words[segment] + (a >> 19) * fraction + (m >> 6)
        memory[plan[at + 2] + output] = total


@micropython.viper
def dense64(words: ptr32, memory: ptr32, plan: ptr32, at: int):
    one = 1
    spare = 32 if one << 31 > 0 else 0
    first = plan[at]
    stop = first + plan[at + 1]
    weight = plan[at + 4]
    shift = plan[at + 5]
    table = plan[at + 6] << spare >> spare
    top = plan[at + 8]
    sums = plan[_SUMS]
    for output in range(plan[at + 3]):
        high = plan[at + 10 + 2 * output]
        low = plan[at + 9 + 2 * output]
        source = first
        if spare:  # one integer holds the whole sum
            low |= high << 32
            while source < stop:
                low += (words[weight] << 32 >> 32) * (memory[source] << 32 >> 32)
                weight += 1
                source += 1
            high = low >> 32
        # Otherwise it is high * 2^32 + middle * 2^16 + low, and each term adds under 2^16 to the last two.
        middle = low >> 16 & _HALF
        low &= _HALF
        while source < stop:
            al = words[weight]
            bl = memory[source]
            ah = al >> 16
            bh = bl >> 16
            al &= _HALF
            bl &= _HALF
            n = al * bl
            low += n & _HALF
            m = (n >> 16 & _HALF) + ah * bl
            n = al * bh + (m & _HALF)
            middle += n & _HALF
            high += ah * bh + (m >> 16) + (n >> 16)
            weight += 1
            source += 1
        middle += low >> 16
        memory[sums + 2 * output] = middle << 16 | low & _HALF
        memory[sums + 2 * output + 1] = high + (middle >> 16)
    for output in range(plan[at + 3]):
        low = memory[sums + 2 * output]
        high = memory[sums + 2 * output + 1] << spare >> spare
        if table >= 0:
            high = 0 if high < 0 else top if high > top else high
            segment = table + 4 * (high >> shift)
            fine = high << 1 << 31 - shift | low >> shift & (one << 1 << 31 - shift) - 1
            bh = (fine >> 16 & _HALF) - 0x8000
            bl = fine & _HALF
            a = words[segment + 3] << spare >> spare
            a = words[segment + 2] + (a >> 16) * bh + ((a & _HALF) * bh >> 16) << spare >> spare
            a = words[segment + 1] + (a >> 16) * bh + ((a & _HALF) * bh >> 16) << spare >> spare
            m = ((a & _HALF) * bl >> 16 & _HALF) + (a >> 16) * bl
            total = words[segment] + (a >> 16) * bh + (m >> 16) + ((a & _HALF) * bh + (m & _HALF) >> 16)
        else:
            if shift >= 32:
                total = high >> shift - 32
            else:
                total = (
                    (high << 1 << 31 - shift | low >> shift & (one << 1 << 31 - shift) - 1) << spare >> spare
                )
                if high >> shift != total >> 31:  # it does not fit a word
                    total = top if high >= 0 else 0 - top
            total = top if total > top else 0 - top if total < 0 - top else total
        memory[plan[at + 2] + output] = total


STAGES = products, dense16, dense32, dense64, gather, scale, offset
