"""Thumb-1: Cortex-M0 and M0+, and any Cortex-M without the DSP extension.

Only r0 to r7 can be loaded or multiplied, so the sums live in the high registers.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from export.kernels.core import SPARE, TABLE, Layout, Sweep
from export.kernels.thumb import Thumb
from export.model import Ints
from export.program import Sums, limb_bits, word_limit


class CortexM0(Thumb):
    instruction_bytes = 2
    unrolled, looped, effort = 192, 42, 2.2
    inputs, weights = ("r1",), ("r2", "r3", "r4", "r5", "r6", "r7")
    gathered = ("r4", "r5", "r6", "r7")

    def enter(self, frame: int) -> None:
        self.emit(".syntax unified; push {r4, r5, r6, r7, lr}")
        self.emit("mov r4, r8; mov r5, r9; mov r6, r10; mov r7, r11; push {r4, r5, r6, r7}")
        self._move_stack(-frame)

    def leave(self, frame: int) -> None:
        self._move_stack(frame)
        self.emit("pop {r4, r5, r6, r7}; mov r8, r4; mov r9, r5; mov r10, r6; mov r11, r7")
        self.emit("pop {r4, r5, r6, r7, pc}")

    def _move_stack(self, offset: int) -> None:
        if abs(offset) <= 508:
            self.emit(f"{'add' if offset > 0 else 'sub'} sp, #{abs(offset)}")
        else:
            self._constant("r3", offset)
            self.emit("add sp, r3")

    def _constant(self, register: str, value: int) -> None:
        if value < 0:
            self._constant(register, -value)
            return self.emit(f"rsbs {register}, {register}, #0")
        if value <= 255:
            return self.emit(f"movs {register}, #{value}")
        zeros = (value & -value).bit_length() - 1
        shift = zeros if value >> zeros <= 255 else 8
        self._constant(register, value >> shift)
        self.emit(f"lsls {register}, {register}, #{shift}")
        if value % (1 << shift):
            self.emit(f"adds {register}, #{value & 255}")

    def jump_back(self, number: int) -> None:
        # B reaches 2 KiB. BL overwrites lr, whose sum is finished.
        body = len(self.emit.lines) - [line for line, _ in self.emit.lines].index(f"{number}:")
        self.emit(f"{'b' if body < 1000 else 'bl'} {number}b")

    def branch(self, condition: str, a: str, b: str, target: str) -> None:
        self.emit(f"cmp {a}, {b}")
        if condition == "ne":
            return self.emit(f"bne {target}")
        self.emit("bne 1f")  # a conditional branch reaches only 256 bytes
        self.emit.rarely(f"b {target}; 1:")

    def point(self, register: str, offset: int) -> None:
        if offset <= self.reach:
            self.emit(f"add {register}, sp, #{offset}")
        else:
            self._constant(register, offset)
            self.emit(f"add {register}, sp")

    def advance(self, register: str, offset: int) -> None:
        if offset > 255:
            self._constant("r3", offset)
            self.emit(f"adds {register}, r3")
        elif offset:
            self.emit(f"adds {register}, #{offset}")

    def multiply(self, accumulator: str, weight: str, value: str, fresh: bool) -> None:
        self.emit(f"muls {weight}, {value}, {weight}; {'mov' if fresh else 'add'} {accumulator}, {weight}")

    def load_factor(self, factor: str, offset: int, doubled: bool) -> None:
        registers, base = factor.split(), "sp"
        if offset + self.value_bytes > self.reach:
            base = registers[-1]
            self.point(base, offset & ~63)
            offset &= 63
        for word, register in enumerate(registers):
            self.emit(f"ldr {register}, [{base}, #{offset + 4 * word}]")

    def _saturate(self, register: str, bits: int, spare: str) -> None:
        """Clamp to 0…2^bits - 1."""
        self.emit(f"lsrs {spare}, {register}, #{bits}; beq 1f")
        self.emit.rarely(f"mvns {register}, {register}; asrs {register}, {register}, #31")
        self.emit.rarely(f"lsrs {register}, {register}, #{32 - bits}; 1:")


class Short(CortexM0):
    """A word for each weight and value, so that LDM feeds the multiplier directly."""

    value_bytes = 4
    factors = ("r1", "r4", "r5", "r6", "r7")

    def layout(self, stage: Sums) -> Layout:
        return Layout(
            stage.weight[:, None].astype("<i4"), stage.bias[:, None].astype("<i4"), stage.source, 4, False
        )

    def start(self, stage: Sums, neurons: int, sweep: Sweep) -> None:
        sweep(0, True)

    def prepare(self, stage: Sums) -> None:
        if stage.table is None:
            self._constant("r1", word_limit(16))
            self.emit("rsbs r4, r1, #0")
        else:
            self.restore("r1", TABLE)
            self.emit("adds r4, r1, #2")

    def finish(self, stage: Sums, neuron: int, neurons: int) -> str:
        if neuron % 2 == 0:
            self.read("r0", ("r6", "r7")[: neurons - neuron])
        total = ("r6", "r7")[neuron % 2]
        self.emit(f"add {total}, {self.accumulators[neuron]}")
        if stage.table is None:
            if stage.shift:
                self.emit(f"asrs {total}, {total}, #{stage.shift}")
            for bound, inside in (("r1", "ble"), ("r4", "bge")):
                self.emit(f"cmp {total}, {bound}; {inside} 1f")
                self.emit.rarely(f"movs {total}, {bound}; 1:")
            return total
        segment_bits = stage.shift - stage.index_bits
        self._saturate(total, stage.shift, "r3")
        self.emit(
            f"lsrs r3, {total}, #{segment_bits}; lsls r3, r3, #1; ldrsh r5, [r1, r3]; ldrsh r3, [r4, r3]"
        )
        self.emit(f"subs r3, r5; lsls {total}, {total}, #{32 - segment_bits}; lsrs {total}, {total}, #16")
        self.emit(f"muls r3, {total}, r3; asrs r3, r3, #16; adds r3, r5")
        return "r3"

    def unread(self, neuron: int, neurons: int) -> int:
        return 4 * max(0, neurons - (neuron | 1) - 1)

    def product(self, a: str, b: str, place: int) -> str:
        self.emit(f"movs r3, {a}; muls r3, {b}, r3; asrs r3, r3, #15")
        return "r3"


class Long(CortexM0):
    """There is no long multiply. Values are kept as two signed halves, and weights are cut into limbs so
    narrow that no sum of products needs a carry. One sweep takes the low halves, and a second the high.
    """

    value_bytes = 8
    factors = ("r1 r5", "r6 r7")
    REWIND, SIGN, LOW_BITS = SPARE, SPARE + 4, SPARE + 8

    def enter(self, frame: int) -> None:
        super().enter(frame)
        self._constant("r3", 1 << 31)
        self.save("r3", self.SIGN)

    def write(self, registers: Sequence[str]) -> None:
        for value in registers:
            self.emit(f"sxth r3, {value}; subs r4, {value}, r3; asrs r4, r4, #16; stmia r2!, {{r3, r4}}")

    def layout(self, stage: Sums) -> Layout:
        places, limbs = _limbs(stage)
        biases = np.stack([stage.bias >> 16 & (1 << places[-1]) - 1, stage.bias >> 16 + places[-1]], axis=1)
        return Layout(limbs.astype("<i4"), biases.astype("<i4"), stage.source, 8, False)

    def table(self, table: Ints) -> Ints:
        return (table[:, ::-1] >> [_cubic_zeros(table), 0, 0, 0]).astype("<i4")

    def _sums(self, stage: Sums, neuron: int) -> list[tuple[int, str]]:
        """A neuron's accumulators, each with the bit that its limb starts at."""
        places, _ = _limbs(stage)
        return list(zip(places, self.accumulators[neuron * len(places) :], strict=False))

    def _carry(self, sums: list[tuple[int, str]], high: str, low: str | None) -> None:
        """`high` is the limbs' total without its last 16 bits, and `low` the total's last 32 bits."""
        self.emit(f"mov {high}, {sums[0][1]}")
        if low:
            self.emit(f"movs {low}, {high}")
        for (below, _), (place, accumulator) in pairwise(sums):
            self.emit(f"asrs {high}, {high}, #{place - below}; add {high}, {accumulator}")
            if low:
                self.emit(f"mov r3, {accumulator}; lsls r3, r3, #{place}; adds {low}, r3")
        if sums[-1][0] < 16:
            self.emit(f"asrs {high}, {high}, #{16 - sums[-1][0]}")

    def start(self, stage: Sums, neurons: int, sweep: Sweep) -> None:
        self.save("r0", self.REWIND)
        sweep(0, True)
        for neuron in range(neurons):
            sums = self._sums(stage, neuron)
            self._carry(sums, "r1", "r2" if _needs_low_bits(stage) else None)
            if _needs_low_bits(stage):
                self.save("r2", self.LOW_BITS + 4 * neuron)
            self.emit(f"ldmia r0!, {{r2, r3}}; adds r1, r2; mov {sums[0][1]}, r1; mov {sums[-1][1]}, r3")
            for _, accumulator in sums[1:-1]:
                self.emit(f"movs r1, #0; mov {accumulator}, r1")
        self.restore("r0", self.REWIND)
        sweep(4, False)
        self.advance("r0", 8 * neurons)

    def prepare(self, stage: Sums) -> None:
        if stage.table is None:
            self._constant("r1", word_limit(16))
            self.emit(f"lsls r7, r1, #16; lsls r1, r1, #{stage.shift - 16}")

    def finish(self, stage: Sums, neuron: int, neurons: int) -> str:
        self._carry(
            self._sums(stage, neuron), "r5", "r6"
        )  # r5 is the sum's high word, and r6 its bits 16 to 47
        shift = stage.shift if stage.table is None else stage.shift - stage.index_bits
        if stage.table is not None:
            self._saturate("r5", stage.shift, "r3")
        self.emit("lsls r6, r6, #16")
        if _needs_low_bits(stage):
            self.restore("r3", self.LOW_BITS + 4 * neuron)
            self.emit("uxth r3, r3; orrs r6, r3")
        self.emit(f"lsrs r6, r6, #{shift}; lsls r3, r5, #{32 - shift}; orrs r6, r3")
        if stage.table is None:
            self.emit("adds r3, r5, r1; lsrs r3, r3, #1; cmp r3, r1; blo 1f")
            self.emit.rarely("asrs r5, r5, #31; movs r6, r7; eors r6, r5; subs r6, r5; 1:")
            return "r6"
        self.emit(f"lsrs r5, r5, #{shift}; lsls r5, r5, #4; ldr r1, [sp, #{TABLE}]; adds r1, r5")
        self.emit(f"ldr r7, [sp, #{self.SIGN}]; eors r7, r6; asrs r7, r7, #16; uxth r6, r6")
        self.emit(f"ldmia r1!, {{r3, r5}}; muls r3, r7, r3; asrs r3, r3, #{16 - _cubic_zeros(stage.table)}")
        self.emit("adds r5, r3; uxth r3, r5; muls r3, r7, r3; asrs r3, r3, #16; asrs r5, r5, #16")
        self.emit("muls r5, r7, r5; adds r5, r3; ldr r3, [r1]; adds r5, r3")
        # |r5| < 2^30, so the two middle products fit one word together.
        self.emit(
            "sxth r3, r5; subs r5, r3; asrs r5, r5, #16; movs r4, r6; muls r4, r3, r4; asrs r4, r4, #16"
        )
        self.emit("muls r3, r7, r3; adds r4, r3; muls r6, r5, r6; adds r4, r6; asrs r4, r4, #16")
        self.emit("muls r5, r7, r5; adds r5, r4; ldr r3, [r1, #4]; adds r5, r3")
        return "r5"

    def product(self, a: str, b: str, place: int) -> str:
        (a_low, a_high), (b_low, b_high) = a.split(), b.split()
        self.emit(f"movs r4, {a_low}; muls r4, {b_low}, r4; asrs r4, r4, #16")
        for x, y in ((a_low, b_high), (a_high, b_low)):
            self.emit(f"movs r3, {x}; muls r3, {y}, r3; adds r4, r3")
        self.emit(f"asrs r4, r4, #16; movs r3, {a_high}; muls r3, {b_high}, r3; adds r4, r3; lsls r4, r4, #1")
        return "r4"


def _cubic_zeros(table: Ints) -> int:
    """The low bits that the quantiser cleared in every cubic coefficient, so that the rest is a half word."""
    together = int(np.bitwise_or.reduce(table[:, 3])) | 1 << 15
    return (together & -together).bit_length() - 1


def _needs_low_bits(stage: Sums) -> bool:
    return stage.table is not None and stage.shift - stage.index_bits < 16


@lru_cache(maxsize=1)
def _limbs(stage: Sums) -> tuple[list[int], Ints]:
    """The bit that each limb starts at, and `(neurons, limbs, inputs)` signed limbs: two if they suffice."""
    width = limb_bits(stage.weight.shape[1])
    for places in ([0, width], [0, min(width, 8), min(2 * width, 16)]):
        rest, limbs = stage.weight, []
        for bits in np.diff(places):
            limbs.append((rest + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1))
            rest = (rest - limbs[-1]) >> bits
        if (np.abs(rest).sum(axis=1) * 2**15 + np.abs(stage.bias >> 16 + places[-1])).max() < 0.95 * 2**30:
            return places, np.stack([*limbs, rest], axis=1)
    raise AssertionError("the quantiser keeps weights within three limbs")
