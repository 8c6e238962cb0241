"""Exact 64-bit sums on RV32IM without a carry for each product.

The high words and the low words of n products are summed apart, which loses a carry of up to n. To find it
again, the weights are multiplied by an odd m above n. The true sum S is then the one whose m·S has that low
word, and lies just above that high word:

    low(S)  = low sum / m, modulo 2^32
    high(S) = (high sum - high(m · low(S)) + carry) / m, exactly

The low sum wraps, so Winograd's inner product (see `rv32im.Short`) gives it with one multiplication for two
weights. That pays in a layer whose neurons are many enough to share the sum of x·y.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from export.kernels import rv32im
from export.kernels.core import SPARE, Core
from export.model import Ints
from export.program import Program, Sums


class _Factor(NamedTuple):
    m: int
    reciprocal: int  # 2^32 / m, rounded
    offset: int  # makes up for the largest carry, and for that rounding


def _factor(stage: Sums) -> _Factor | None:
    """The smallest that works, unless the weights or the high sum would then overflow."""
    inputs, magnitudes = stage.weight.shape[1], np.abs(stage.weight)
    largest_high = int((magnitudes.sum(axis=1) / 2 + np.abs(stage.bias) / 2**32).max()) + 3
    for m in range(max(inputs, 2) + 1 | 1, 4 * inputs + 8, 2):
        if m * max(largest_high, int(magnitudes.max())) >= 2**31:
            break
        reciprocal = round(2**32 / m)
        error = m * largest_high * abs(m * reciprocal - 2**32) / 2**32
        offset = inputs + math.ceil(error)
        if offset + error < m:
            return _Factor(m, reciprocal, offset)
    return None


class Long(rv32im.Long):
    lanes, inputs, weights = 2, ("a1 a6",), ("a3", "a7")
    instruction_bytes = 3.2
    unrolled, looped, effort = 160, 80, 10
    _winograd = False  # in the present layer

    @classmethod
    def for_program(cls, program: Program) -> type[Core]:
        return (
            cls if all(_factor(stage) for stage in program.stages if isinstance(stage, Sums)) else rv32im.Long
        )

    def begin(self, stage: Sums) -> None:
        outputs, inputs = stage.weight.shape
        # An odd last input is paired with the value after it, which must not change between blocks.
        overwritten = inputs % 2 == 1 and stage.target == stage.source + inputs
        self._winograd = min(outputs, inputs) > len(self.accumulators) and not overwritten
        if not self._winograd:
            return
        self.emit("li t0, 0")
        for value in range(stage.source, stage.source + inputs, 2):
            self._load("a6", "sp", self.place(value))
            self._load("a7", "sp", self.place(value + 1))
            self._accumulate("mul", "t0", "a6", "a7")
        self._defer("")
        self.save("t0", SPARE)

    def layout(self, stage: Sums) -> tuple[Ints, Ints]:
        factor = _factor(stage)
        assert factor
        weights, biases = factor.m * super().layout(stage)[0], factor.m * stage.bias
        low = biases - weights.prod(axis=-1).sum(axis=(1, 2)) if self._winograd else biases
        return weights, np.stack([low & 0xFFFFFFFF, (biases >> 32) + factor.offset], axis=1)

    def take_weights(self, registers: Sequence[str], words: Ints) -> Sequence[str]:
        if words[..., 1].any():
            return self.take(registers, words)
        return [*self.take(registers, words[..., :1]), "zero"]  # as for the last of an odd number of inputs

    def multiply(self, accumulator: str, weights: Sequence[str], column: str, fresh: bool) -> None:
        (low, high), (v, w), (x, y) = accumulator.split(), weights, column.split()
        if self._winograd:
            self._accumulate("mulh", high, v, x)
            self.emit(f"add {v}, {v}, {y}")
            if w != "zero":
                self._accumulate("mulh", high, w, y)
                self.emit(f"add {w}, {w}, {x}")
            self._accumulate("mul", low, v, x if w == "zero" else w)
            return
        for weight, value in (v, x), (w, y):
            if weight != "zero":
                self._accumulate("mulh", high, weight, value)
                self._accumulate("mul", low, weight, value)

    def prepare(self, stage: Sums, neurons: int) -> None:
        factor, sums = _factor(stage), [pair.split() for pair in self.accumulators[:neurons]]
        assert factor
        self._constant("a3", pow(factor.m, -1, 2**32))
        self._constant("a6", factor.m)
        self._constant("a7", factor.reciprocal)
        if self._winograd:
            self.restore("a4", SPARE)
        for low, _ in sums:
            if self._winograd:
                self.emit(f"sub {low}, {low}, a4")
            self.emit(f"mul {low}, {low}, a3")
        for low, high in sums:
            product = next(self._products)
            self.emit(f"mulhu {product}, {low}, a6")
            self._defer(f"sub {high}, {high}, {product}")
        self._defer("")
        for _, high in sums:
            self.emit(f"mulh {high}, {high}, a7")
        super().prepare(stage, neurons)
