"""64-bit sums in Thumb-1, which has no long multiply."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from export.kernels.core import SPARE, TABLE, Sweep
from export.kernels.cortex_m0 import CortexM0, common_zeros
from export.model import Ints
from export.program import Sums, limb_bits, word_limit


class Long(CortexM0):
    """Values are kept as two signed halves, and weights are cut into limbs so narrow that no sum of products
    needs a carry. One sweep takes the low halves, and a second the high.
    """

    value_bytes = 8
    factors = ("r0 r5", "r6 r7")
    REWIND, LOW_BITS = SPARE, SPARE + 4

    def write(self, registers: Sequence[str]) -> None:
        for value in registers:
            self._halve(value, "r3", "r4")
            self.write_words(["r3", "r4"])

    def _halve(self, value: str, low: str, high: str) -> None:
        self.emit(f"sxth {low}, {value}; subs {high}, {value}, {low}; asrs {high}, {high}, #16")

    def layout(self, stage: Sums) -> tuple[Ints, Ints]:
        places, limbs = _limbs(stage)
        biases = np.stack([stage.bias >> 16 & (1 << places[-1]) - 1, stage.bias >> 16 + places[-1]], axis=1)
        return limbs[..., None], biases

    def table(self, table: Ints) -> Ints:
        return table[:, ::-1] >> [common_zeros(table[:, 3]), 0, 0, 0]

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

    def start(self, stage: Sums, biases: Ints, sweep: Sweep) -> None:
        self.save(self.stream, self.REWIND)
        sweep(0, True)
        for neuron in range(biases.shape[-2]):
            sums = self._sums(stage, neuron)
            self._carry(sums, "r0", "r1" if _needs_low_bits(stage) else None)
            if _needs_low_bits(stage):
                self.save("r1", self.LOW_BITS + 4 * neuron)
            self.take(["r1", "r3"], biases[..., neuron, :])
            self.emit(f"adds r0, r1; mov {sums[0][1]}, r0; mov {sums[-1][1]}, r3")
            for _, accumulator in sums[1:-1]:
                self.emit(f"movs r0, #0; mov {accumulator}, r0")
        self.restore(self.stream, self.REWIND)
        with self.data.collected():  # the same weights again
            sweep(4, False)
        self.advance(self.stream, 8 * biases.shape[-2])

    def prepare(self, stage: Sums, neurons: int) -> None:
        if stage.table is None:
            self._constant("r0", word_limit(16))
            self.emit(f"lsls r7, r0, #16; lsls r0, r0, #{stage.shift - 16}")

    def finish(self, stage: Sums, neuron: int) -> str:
        # r5 is the sum's high word, and r6 its bits 16 to 47.
        self._carry(self._sums(stage, neuron), "r5", "r6")
        shift = stage.shift if stage.table is None else stage.segment_bits
        if stage.table is not None:
            self._saturate("r5", stage.shift)
        self.emit("lsls r6, r6, #16")
        if _needs_low_bits(stage):
            self.restore("r3", self.LOW_BITS + 4 * neuron)
            self.emit("uxth r3, r3; orrs r6, r3")
        self.emit(f"lsrs r6, r6, #{shift}; lsls r3, r5, #{32 - shift}; orrs r6, r3")
        if stage.table is None:
            self.emit("adds r3, r5, r0; lsrs r3, r3, #1; cmp r3, r0; blo 1f")
            self.emit.rarely("asrs r5, r5, #31; movs r6, r7; eors r6, r5; subs r6, r5; 1:")
            return "r6"
        self.emit(f"lsrs r5, r5, #{shift}; lsls r5, r5, #4; ldr r0, [sp, #{TABLE}]; adds r0, r5")
        self.emit("movs r7, #1; lsls r7, r7, #31; eors r7, r6; asrs r7, r7, #16; uxth r6, r6")
        self.emit(
            f"ldmia r0!, {{r3, r5}}; muls r3, r7, r3; asrs r3, r3, #{16 - common_zeros(stage.table[:, 3])}"
        )
        self.emit("adds r5, r3; uxth r3, r5; muls r3, r7, r3; asrs r3, r3, #16; asrs r5, r5, #16")
        self.emit("muls r5, r7, r5; adds r5, r3; ldr r3, [r0]; adds r5, r3")
        # |r5| < 2^30, so the two middle products fit one word together.
        self._halve("r5", "r3", "r5")
        self.emit("movs r4, r6; muls r4, r3, r4; asrs r4, r4, #16")
        self.emit("muls r3, r7, r3; adds r4, r3; muls r6, r5, r6; adds r4, r6; asrs r4, r4, #16")
        self.emit("muls r5, r7, r5; adds r5, r4; ldr r3, [r0, #4]; adds r5, r3")
        return "r5"

    def product(self, result: str, a: str, b: str) -> None:
        (a_low, a_high), (b_low, b_high) = a.split(), b.split()
        self.emit(f"movs r4, {a_low}; muls r4, {b_low}, r4; asrs r4, r4, #16")
        for x, y in ((a_low, b_high), (a_high, b_low)):
            self.emit(f"movs r3, {x}; muls r3, {y}, r3; adds r4, r3")
        self.emit(f"asrs r4, r4, #16; movs r3, {a_high}; muls r3, {b_high}, r3; adds r4, r3; lsls r4, r4, #1")
        self._halve("r4", *result.split())

    def write_factor(self, factor: str) -> None:
        self.write_words([factor])


def _needs_low_bits(stage: Sums) -> bool:
    return stage.table is not None and stage.segment_bits < 16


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
