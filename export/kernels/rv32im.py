"""RV32I with the M extension."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import cycle

import numpy as np

from export.kernels.core import TABLE, Core, Sweep, split
from export.kernels.output import Listing
from export.model import Ints
from export.program import FRACTION_MASK, Sums, word_limit

SAVED = ("ra", *(f"s{number}" for number in range(12)))
LATENCY = {"lw": 2, "lh": 3, "mul": 5, "mulh": 5}  # on a SiFive E31, whose multiplier does one job at a time


class RV32IM(Core):
    condition = "defined(__riscv_mul) && __riscv_xlen == 32 && !defined(__riscv_32e)"
    reach, base_reach = 2040, 2000
    window, rows, stream, out, scratch, base = "a0", "a1", "a2", "a1", "a3", "a0"
    inputs: Sequence[str] = ("a1",)
    weights: Sequence[str] = ("a3",)
    gathered = ("a4", "a5", "a6", "a7")
    factors = ("a0", "a4", "a5", "a6", "a7", "t0", "t1", "t2", "t3", "t4", "t5", "t6")

    def __init__(self, compact: bool) -> None:
        super().__init__(compact)
        # There is no load that moves its pointer, so offsets grow, and pointers catch up before each branch.
        self._behind: Counter[str] = Counter()
        # An instruction that waits for a product is deferred, until other work has covered the delay.
        self._products, self._deferred = cycle(("a4", "a5")), ""
        self._now, self._ready = 0, Counter[str]()

    def cycles(self, instruction: str) -> float:
        name, *operands = re.findall(r"\w+", instruction)
        results = operands[:1]
        if name.startswith("mul"):
            results.append("multiplier")
        before = self._now
        self._now = max([before, *(self._ready[used] for used in operands + results)])
        if name in LATENCY:
            for result in results:
                self._ready[result] = self._now + LATENCY[name]
        self._now += 1
        return self._now - before

    def _catch_up(self) -> None:
        self._defer("")
        for pointer in list(self._behind):
            self._add(pointer, pointer, self._behind.pop(pointer))

    def _defer(self, following: str) -> None:
        """Write the deferred instructions, and defer the `following` ones in their place."""
        if self._deferred:
            self.emit(self._deferred)
        self._deferred = following

    def _add(self, register: str, source: str, offset: int) -> None:
        while offset:
            part = max(-2032, min(2032, offset))
            self.emit(f"addi {register}, {source}, {part}")
            source, offset = register, offset - part

    def _constant(self, register: str, value: int) -> None:
        low = (value + 2048) % 4096 - 2048
        if low == value:
            return self.emit(f"li {register}, {value}")
        self.emit(f"lui {register}, {(value - low) >> 12 & 0xFFFFF}")
        if low:
            self.emit(f"addi {register}, {register}, {low}")

    def _move(self, instruction: str, register: str, pointer: str, size: int) -> None:
        if self._behind[pointer] > self.reach:
            self._add(pointer, pointer, self._behind.pop(pointer))
        self.emit(f"{instruction} {register}, {self._behind[pointer]}({pointer})")
        self._behind[pointer] += size

    def wrap(self, body: Listing, frame: int) -> int:
        words = set(re.findall(r"\w+", " ".join(line for line, _ in body.instructions)))
        saved = [register for register in SAVED if register in words]
        total = -(-(frame + 4 * len(saved)) // 16) * 16
        near = min(total, 2032)
        slots = [f"{register}, {near - 4 * number}(sp)" for number, register in enumerate(saved, 1)]
        self._add("sp", "sp", -near)
        for slot in slots:
            self.emit(f"sw {slot}")
        self._add("sp", "sp", near - total)
        self.emit.lines += body.lines
        self._add("sp", "sp", total - near)
        for slot in slots:
            self.emit(f"lw {slot}")
        self.emit(f"addi sp, sp, {near}; ret")
        return total

    def label(self, number: int) -> None:
        self._catch_up()
        super().label(number)

    def jump_back(self, label: int) -> None:
        self._catch_up()
        self.emit(f"j {label}b")

    def repeat(self, pointer: str, label: int) -> None:
        self._catch_up()
        near = self.emit.since(label) < 1000  # a conditional branch reaches 4 KiB
        self.emit(f"bne {pointer}, a3, {label}b" if near else f"beq {pointer}, a3, 1f; j {label}b; 1:")

    def leave(self, pointer: str, label: int) -> None:
        self._catch_up()
        self.emit(f"beq {pointer}, a3, {label}f")

    def save(self, register: str, local: int) -> None:
        self._add(register, register, self._behind.pop(register, 0))
        self.emit(f"sw {register}, {local}(sp)")

    def restore(self, register: str, local: int) -> None:
        del self._behind[register]
        self.emit(f"lw {register}, {local}(sp)")

    def point(self, register: str, offset: int) -> None:
        del self._behind[register]
        self._add(register, "sp", offset)

    def advance(self, register: str, offset: int) -> None:
        self._behind[register] += offset

    def read(self, pointer: str, registers: Sequence[str]) -> None:
        for register in registers:
            self._move("lw", register, pointer, 4)

    def write_words(self, registers: Sequence[str]) -> None:
        self._defer("")
        for register in registers:
            self._move("sw", register, self.out, 4)

    def start(self, stage: Sums, biases: Ints, sweep: Sweep) -> None:
        del self._behind[self.window], self._behind[self.out]
        super().start(stage, biases, sweep)
        self._defer("")
        del self._behind[self.base]

    def load_inputs(self, registers: Sequence[str], base: str, offset: int) -> None:
        for lane, register in enumerate(registers[0].split()):
            self.emit(f"lw {register}, {self._behind[base] + offset + 4 * lane}({base})")

    def _accumulate(self, instruction: str, accumulator: str, a: str, b: str) -> None:
        product = next(self._products)
        self.emit(f"{instruction} {product}, {a}, {b}")
        self._defer(f"add {accumulator}, {accumulator}, {product}")

    def load_factor(self, factor: str, offset: int, doubled: bool) -> None:
        del self._behind[factor]
        self._load(factor, "sp", offset)

    def _load(self, register: str, base: str, offset: int) -> None:
        far = max(0, offset - self.reach)
        self._add(register, base, far)
        self.emit(f"lw {register}, {offset - far}({register if far else base})")

    def _product(self, instruction: str, result: str, a: str, b: str) -> None:
        del self._behind[result]
        self.emit(f"{instruction} {result}, {a}, {b}")
        self._defer("")

    def product(self, result: str, a: str, b: str) -> None:
        self._product("mulh", result, a, b)
        self.emit(f"slli {result}, {result}, 1")

    def _clip(self, stage: Sums, totals: Sequence[str], low: int, high: int) -> None:
        """Every branch falls through while the sums are in range, which is what a core first predicts."""
        if stage.rectifies:  # half of these are negative
            for total in totals:
                self.emit(f"slti a3, {total}, 0; addi a3, a3, -1; and {total}, {total}, a3")
        self._constant("a4", high)
        if low:
            self.emit("neg a5, a4")
        for total in totals:
            self.emit(f"bgt {total}, a4, 2f; blt {total}, a5, 2f" if low else f"bgtu {total}, a4, 2f")
        self.emit("j 3f; 2:")
        for total in totals:
            for inside, bound in (("ble", "a4"), ("bge", "a5" if low else "zero")):
                self.emit.rarely(f"{inside} {total}, {bound}, 1f; mv {total}, {bound}; 1:")
        self.emit("3:")


class Short(RV32IM):
    """Winograd's inner product: v·x + w·y = (x + w)(y + v) - x·y - v·w, which is exact modulo 2^32.

    It halves the multiplications, and most weights fit in the ADDI that takes them. A block shares the sum
    of x·y, in t0, and the sum of v·w is in the bias.
    """

    lanes, inputs, weights = 2, ("a1 a6",), ("a3", "a7")
    accumulators, unsaved = ("t1", "t2", "t3", "t4", "t5", "t6", *SAVED), 6
    instruction_bytes, batch = 3.4, len(accumulators)
    straight, unrolled, looped, effort = 6000, 160, 100, 5

    def layout(self, stage: Sums) -> tuple[Ints, Ints]:
        weights, biases = super().layout(stage)
        return weights[..., ::-1], biases - weights.prod(axis=-1).sum(axis=-1)

    def start(self, stage: Sums, biases: Ints, sweep: Sweep) -> None:
        self.emit("li t0, 0")
        super().start(stage, biases, sweep)
        self.advance(self.stream, self.data.align())
        for total in self.accumulators[: biases.shape[-2]]:
            self.emit(f"sub {total}, {total}, t0")

    def load_inputs(self, registers: Sequence[str], base: str, offset: int) -> None:
        super().load_inputs(registers, base, offset)
        self.join(registers[0].split(), "")

    def join(self, factors: Sequence[str], spare: str) -> str:
        self._accumulate("mul", "t0", *factors)
        return super().join(factors, spare)

    def take_weights(self, registers: Sequence[str], words: Ints) -> Sequence[str]:
        operands = []
        for register, weight in zip(registers, np.moveaxis(words, -1, 0), strict=True):
            if weight.ndim == 0 and abs(weight) <= 2 * 2032:  # outside a loop, and within two ADDIs
                operands.append(str(weight))
            else:
                self.data.put(weight[..., None], "<i2")
                self._move("lh", register, self.stream, 2)
                operands.append(register)
        return operands

    def multiply(self, accumulator: str, weights: Sequence[str], column: str, fresh: bool) -> None:
        factors = list(self.weights)
        for lane, (weight, value) in enumerate(zip(weights, column.split(), strict=True)):
            if weight == "0":
                factors[lane] = value
            elif weight != factors[lane]:
                self._add(factors[lane], value, int(weight))
        for weight, value in zip(weights, column.split(), strict=True):  # last, as the loads take a while
            if weight in self.weights:
                self.emit(f"add {weight}, {weight}, {value}")
        self._accumulate("mul", accumulator, *factors)

    def prepare(self, stage: Sums, neurons: int) -> None:
        if stage.table is None:
            self._clip(stage, self.accumulators[:neurons], *(end << stage.shift for end in stage.bounds(16)))
        else:
            self._clip(stage, self.accumulators[:neurons], 0, (1 << stage.shift) - 1)
            self.restore("a0", TABLE)

    def finish(self, stage: Sums, neuron: int) -> str:
        total = self.accumulators[neuron]
        if stage.table is None:
            self.emit(f"srai {total}, {total}, {stage.shift}")
            return total
        self.emit(f"srli a3, {total}, {stage.segment_bits}; slli a3, a3, 1; add a3, a3, a0")
        self.emit(f"lh a5, 2(a3); slli {total}, {total}, {32 - stage.segment_bits}")
        self._defer(f"srai {total}, {total}, 16; add {total}, {total}, a4")
        self.emit(f"lh a4, 0(a3); srli {total}, {total}, 16; sub a5, a5, a4; mul {total}, {total}, a5")
        return total

    def product(self, result: str, a: str, b: str) -> None:
        self._product("mul", result, a, b)
        self.emit(f"srai {result}, {result}, 15")


class High(RV32IM):
    accumulators, unsaved = ("a7", "t0", "t1", "t2", "t3", "t4", "t5", "t6", *SAVED), 8
    instruction_bytes, batch = 3.3, len(accumulators)
    straight, unrolled, looped, effort = 400, 480, 300, 3

    def table(self, table: Ints) -> Ints:
        """A row for each power, so that a segment's place takes one shift."""
        return table.T

    def multiply(self, accumulator: str, weights: Sequence[str], column: str, fresh: bool) -> None:
        self._accumulate("mulh", accumulator, weights[0], column)

    def prepare(self, stage: Sums, neurons: int) -> None:
        if stage.table is None:
            self._clip(stage, self.accumulators[:neurons], *(end >> stage.shift for end in stage.bounds(32)))
        else:
            self._clip(stage, self.accumulators[:neurons], 0, (1 << stage.shift) - 1)
            self.restore("a0", TABLE)
            self._constant("a6", FRACTION_MASK)
            self._add("a0", "a0", 4 * len(stage.table))

    def finish(self, stage: Sums, neuron: int) -> str:
        total = self.accumulators[neuron]
        if stage.table is None:
            self.emit(f"slli {total}, {total}, {stage.shift}")
            return total
        row = 4 * len(stage.table)
        self.emit(f"srli a3, {total}, {stage.segment_bits}; slli a3, a3, 2; add a3, a3, a0")
        self._load("a4", "a3", row)
        self.emit(f"slli {total}, {total}, {31 - stage.segment_bits}; and {total}, {total}, a6")
        self.emit(f"mulh a4, a4, {total}")
        self._defer(f"add {total}, {total}, a5")
        self.emit(f"lw a5, -{row}(a3); lw a3, 0(a3); add a4, a4, a3; mulh {total}, {total}, a4")
        return total


class Long(RV32IM):
    """Each product's low word is added with its carry."""

    accumulators = (
        *("t0 t1", "t2 t3", "t4 t5", "t6 ra"),
        *(f"s{number} s{number + 1}" for number in range(0, 12, 2)),
    )
    unsaved, instruction_bytes = 3, 3.1
    unrolled, looped, effort = 160, 80, 7

    def layout(self, stage: Sums) -> tuple[Ints, Ints]:
        return super().layout(stage)[0], split(stage.bias)

    def multiply(self, accumulator: str, weights: Sequence[str], column: str, fresh: bool) -> None:
        low, high = accumulator.split()
        self.emit(f"mul a4, {weights[0]}, {column}")
        self._defer(f"add {high}, {high}, a5")
        self.emit(f"mulh a5, {weights[0]}, {column}")
        self.emit(f"add {low}, {low}, a4; sltu a4, {low}, a4; add {high}, {high}, a4")

    def prepare(self, stage: Sums, neurons: int) -> None:
        if stage.table is None:
            self.emit(f"lui a4, {word_limit(32) >> 12}; srli a0, a4, {32 - stage.shift}")
        else:
            highs = [pair.split()[1] for pair in self.accumulators[:neurons]]
            self._clip(stage, highs, 0, (1 << stage.shift) - 1)
            self.restore("a0", TABLE)
            self.emit("lui a6, 0x80000; lui a7, 0xFFFF0")

    def finish(self, stage: Sums, neuron: int) -> str:
        low, high = self.accumulators[neuron].split()
        shift = stage.shift if stage.table is None else stage.segment_bits
        if shift == 32:
            self.emit(f"mv {low}, {high}")
        else:
            self.emit(f"srli {low}, {low}, {shift}; slli a3, {high}, {32 - shift}; or {low}, {low}, a3")
        if stage.table is None:
            self.emit(f"add a3, {high}, a0; srli a3, a3, 1; bltu a3, a0, 1f")
            self.emit.rarely(f"srai a3, {high}, 31; xor {low}, a4, a3; sub {low}, {low}, a3; 1:")
            return low
        self.emit(f"srli a3, {high}, {shift}; slli a3, a3, 4; add a3, a3, a0; lw a4, 12(a3)")
        self.emit(f"xor {low}, {low}, a6; and {high}, {low}, a7")
        for coefficient, fraction in ((8, high), (4, high), (0, low)):
            self.emit(f"mulh a4, a4, {fraction}; lw a5, {coefficient}(a3); add a4, a4, a5")
        return "a4"
