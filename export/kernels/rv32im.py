"""RV32I with the M extension."""

from collections import Counter
from collections.abc import Sequence
from itertools import cycle

from export.kernels.core import LOCALS, TABLE, Core, Layout, Sweep
from export.program import Sums, word_limit


class RV32IM(Core):
    condition = "defined(__riscv_mul) && __riscv_xlen == 32 && !defined(__riscv_32e)"
    pushed = 0
    value_bytes, reach = 4, 2044
    stream, window, rows, out, scratch, base = "a0", "a1", "a2", "a2", "a3", "a1"
    inputs, weights = ("a2",), ("a3",)
    gathered = ("t0", "t1", "t2", "t3")
    factors = ("a1", "a4", "a5", "a6", "a7", "t0", "t1", "t2", "t3", "t4", "t5", "t6")

    def __init__(self) -> None:
        super().__init__()
        # There is no load that moves its pointer, so offsets grow, and pointers catch up before each branch.
        self._behind: Counter[str] = Counter()
        # A product is added while the next one is in the multiplier.
        self._products, self._owed = cycle(("a4", "a5")), ""

    def cycles(self, instruction: str) -> float:
        """A SiFive E31 takes five cycles a product, during which about two other instructions run."""
        return 3.2 if instruction.startswith("mul") else 1

    def _settle(self) -> None:
        self._pay("")
        for pointer in list(self._behind):
            self._add(pointer, pointer, self._behind.pop(pointer))

    def _pay(self, next_owed: str) -> None:
        if self._owed:
            self.emit(self._owed)
        self._owed = next_owed

    def _add(self, register: str, source: str, offset: int) -> None:
        while offset:
            part = max(-2032, min(2032, offset))
            self.emit(f"addi {register}, {source}, {part}")
            source, offset = register, offset - part

    def _move(self, instruction: str, register: str, pointer: str, size: int) -> None:
        if self._behind[pointer] > self.reach:
            self._add(pointer, pointer, self._behind.pop(pointer))
        self.emit(f"{instruction} {register}, {self._behind[pointer]}({pointer})")
        self._behind[pointer] += size

    def enter(self, frame: int) -> None:
        self._add("sp", "sp", -frame)
        self.save("ra", LOCALS - 4)

    def leave(self, frame: int) -> None:
        self.restore("ra", LOCALS - 4)
        self._add("sp", "sp", frame)
        self.emit("ret")

    def label(self, number: int) -> None:
        self._settle()
        super().label(number)

    def jump_back(self, number: int) -> None:
        self._settle()
        self.emit(f"j {number}b")

    def branch(self, condition: str, a: str, b: str, target: str) -> None:
        self._settle()
        self.emit(f"b{condition} {a}, {b}, {target}")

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
        for register in registers:
            self._move("sw", register, self.out, 4)

    def start(self, stage: Sums, neurons: int, sweep: Sweep) -> None:
        del self._behind[self.window], self._behind[self.out]
        super().start(stage, neurons, sweep)
        self._pay("")

    def load_inputs(self, registers: Sequence[str], base: str, offset: int) -> None:
        self.emit(f"lw {registers[0]}, {self._behind[base] + offset}({base})")

    def load_factor(self, factor: str, offset: int, doubled: bool) -> None:
        del self._behind[factor]
        far = max(0, offset - self.reach)
        self._add(factor, "sp", far)
        self.emit(f"lw {factor}, {offset - far}({factor if far else 'sp'})")

    def _saturate(self, register: str, bits: int) -> None:
        """Clamp to 0…2^bits - 1."""
        self.emit(f"srli a3, {register}, {bits}; beqz a3, 1f")
        self.emit.rarely(f"not {register}, {register}; srai {register}, {register}, 31")
        self.emit.rarely(f"srli {register}, {register}, {32 - bits}; 1:")


class Short(RV32IM):
    accumulators = ("a6", "a7", "t0", "t1", "t2", "t3", "t4", "t5", "t6", "ra")
    instruction_bytes = 3.3
    unrolled, looped, effort = 320, 160, 3

    def layout(self, stage: Sums) -> Layout:
        return Layout(stage.weight[:, None].astype("<i2"), stage.bias[:, None].astype("<i4"), stage.source, 4)

    def read_weights(self, registers: Sequence[str]) -> None:
        self._move("lh", registers[0], self.stream, 2)

    def multiply(self, accumulator: str, weight: str, value: str, fresh: bool) -> None:
        product = next(self._products)
        self.emit(f"mul {product}, {weight}, {value}")
        self._pay(f"add {accumulator}, {accumulator}, {product}")

    def prepare(self, stage: Sums) -> None:
        if stage.table is None:
            del self._behind["a1"]
            self.emit("lui a1, 8; addi a1, a1, -1; neg a4, a1")
        else:
            self.restore("a1", TABLE)

    def finish(self, stage: Sums, neuron: int, neurons: int) -> str:
        total = self.accumulators[neuron]
        if stage.table is None:
            self.emit(f"srai {total}, {total}, {stage.shift}")
            for bound, inside in (("a1", "ble"), ("a4", "bge")):
                self.emit(f"{inside} {total}, {bound}, 1f")
                self.emit.rarely(f"mv {total}, {bound}; 1:")
            return total
        segment_bits = stage.shift - stage.index_bits
        self._saturate(total, stage.shift)
        self.emit(
            f"srli a3, {total}, {segment_bits}; slli a3, a3, 1; add a3, a3, a1; lh a4, 0(a3); lh a3, 2(a3)"
        )
        self.emit(f"slli a5, {total}, {32 - segment_bits}; srli a5, a5, 16")
        self.emit("sub a3, a3, a4; mul a3, a3, a5; srai a3, a3, 16; add a3, a3, a4")
        return "a3"

    def product(self, a: str, b: str, place: int) -> str:
        self.emit(f"mul a3, {a}, {b}; srai a3, a3, 15")
        return "a3"


class Long(RV32IM):
    accumulators = ("a6 a7", "t0 t1", "t2 t3", "t4 t5", "t6 ra")
    instruction_bytes = 3.1
    unrolled, looped, effort = 160, 80, 7

    def layout(self, stage: Sums) -> Layout:
        return Layout(stage.weight[:, None].astype("<i4"), stage.bias[:, None].astype("<i8"), stage.source, 4)

    def multiply(self, accumulator: str, weight: str, value: str, fresh: bool) -> None:
        low, high = accumulator.split()
        self.emit(f"mul a4, {weight}, {value}")
        self._pay(f"add {high}, {high}, a5")
        self.emit(
            f"mulh a5, {weight}, {value}; add {low}, {low}, a4; sltu a4, {low}, a4; add {high}, {high}, a4"
        )

    def prepare(self, stage: Sums) -> None:
        if stage.table is None:
            del self._behind["a1"]
            self.emit(f"lui a4, {word_limit(32) >> 12}; srli a1, a4, {32 - stage.shift}")
        else:
            self.restore("a1", TABLE)

    def finish(self, stage: Sums, neuron: int, neurons: int) -> str:
        low, high = self.accumulators[neuron].split()
        shift = stage.shift if stage.table is None else stage.shift - stage.index_bits
        if stage.table is not None:
            self._saturate(high, stage.shift)
        if shift == 32:
            self.emit(f"mv {low}, {high}")
        else:
            self.emit(f"srli {low}, {low}, {shift}; slli a3, {high}, {32 - shift}; or {low}, {low}, a3")
        if stage.table is None:
            self.emit(f"add a3, {high}, a1; srli a3, a3, 1; bltu a3, a1, 1f")
            self.emit.rarely(f"srai a3, {high}, 31; xor {low}, a4, a3; sub {low}, {low}, a3; 1:")
            return low
        self.emit(f"srli a3, {high}, {shift}; slli a3, a3, 4; add a3, a3, a1; lw a4, 12(a3)")
        self.emit(f"lui a5, 0x80000; xor {low}, {low}, a5; srli {high}, {low}, 16; slli {high}, {high}, 16")
        for coefficient, fraction in ((8, high), (4, high), (0, low)):
            self.emit(f"mulh a4, a4, {fraction}; lw a5, {coefficient}(a3); add a4, a4, a5")
        return "a4"

    def product(self, a: str, b: str, place: int) -> str:
        self.emit(f"mulh a3, {a}, {b}; slli a3, a3, 1")
        return "a3"
