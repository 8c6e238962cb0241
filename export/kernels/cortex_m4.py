"""Thumb-2 with the DSP extension: Cortex-M4, M7 and M33."""

from collections.abc import Sequence

import numpy as np

from export.kernels.core import TABLE, Layout
from export.kernels.thumb import Thumb
from export.program import Sums, word_limit


class CortexM4(Thumb):
    condition = f"{Thumb.condition} && defined(__ARM_FEATURE_DSP) && defined(__ARM_FEATURE_UNALIGNED)"
    instruction_bytes = 3.4
    unrolled, looped, effort = 96, 60, 1.2
    inputs = ("r1", "r2")
    weights = ("r3", "r4", "r5", "r6", "r7")
    gathered = ("r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11")
    branches_far = True

    def cycles(self, instruction: str) -> float:
        return 1 if instruction.startswith(("str", "beq")) else super().cycles(instruction)

    def enter(self, frame: int) -> None:
        self.emit(".syntax unified; push {r4, r5, r6, r7, r8, r9, r10, r11, lr}")
        self._add("sp", "sp", -frame)

    def leave(self, frame: int) -> None:
        self._add("sp", "sp", frame)
        self.emit("pop {r4, r5, r6, r7, r8, r9, r10, r11, pc}")

    def jump_back(self, number: int) -> None:
        self.emit(f"b {number}b")

    def branch(self, condition: str, a: str, b: str, target: str) -> None:
        self.emit(f"cmp {a}, {b}; b{condition} {target}")

    def point(self, register: str, offset: int) -> None:
        self._add(register, "sp", offset)

    def advance(self, register: str, offset: int) -> None:
        self._add(register, register, offset)

    def _add(self, register: str, source: str, offset: int) -> None:
        for part in filter(None, (abs(offset) & ~0xFFF, abs(offset) & 0xFFF)):
            self.emit(f"{'add' if offset > 0 else 'sub'} {register}, {source}, #{part}")
            source = register

    # The wide LDM and STM are undefined for a single register.

    def write_words(self, registers: Sequence[str]) -> None:
        if len(registers) == 1:
            self.emit(f"str {registers[0]}, [r2], #4")
        else:
            super().write_words(registers)

    def read(self, pointer: str, registers: Sequence[str]) -> None:
        if len(registers) == 1:
            self.emit(f"ldr {registers[0]}, [{pointer}], #4")
        else:
            super().read(pointer, registers)

    def _load(self, instruction: str, register: str, offset: int) -> None:
        if offset > 0xFFF:
            self.point(register, offset & ~0xFFF)
        self.emit(f"{instruction} {register}, [{register if offset > 0xFFF else 'sp'}, #{offset & 0xFFF}]")


class Short(CortexM4):
    """Two 16-bit values a word, and two products an instruction."""

    value_bytes, doubles = 2, True
    factors = ("r1", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "lr")

    def write(self, registers: Sequence[str]) -> None:
        if len(registers) == 1:
            return self.emit(f"strh {registers[0]}, [r2], #2")
        for low, high in zip(registers[::2], registers[1::2], strict=False):
            self.emit(f"pkhbt {low}, {low}, {high}, lsl #16")
        self.write_words(registers[::2])

    def layout(self, stage: Sums) -> Layout:
        before = stage.source % 2
        weight = np.pad(stage.weight, ((0, 0), (before, (before + stage.weight.shape[1]) % 2)))
        pairs = np.ascontiguousarray(weight, "<i2").view("<i4")
        return Layout(pairs[:, None], stage.bias[:, None].astype("<i4"), stage.source - before, 4)

    def multiply(self, accumulator: str, weight: str, value: str, fresh: bool) -> None:
        self.emit(f"smlad {accumulator}, {weight}, {value}, {accumulator}")

    def prepare(self, stage: Sums) -> None:
        if stage.table is not None:
            self.restore("r1", TABLE)

    def finish(self, stage: Sums, neuron: int, neurons: int) -> str:
        def shifted(shift: int) -> str:
            return self.accumulators[neuron] + (f", asr #{shift}" if shift else "")

        if stage.table is None:
            self.emit(f"ssat r4, #16, {shifted(stage.shift)}; cmn r4, #32768; it eq; addeq r4, #1")
            return "r4"
        bits = stage.index_bits + 16
        self.emit(f"usat r4, #{bits}, {shifted(stage.shift - bits)}; lsrs r5, r4, #16; uxth r4, r4")
        # One unaligned load fetches both knots. Their difference goes to the top half of r6.
        self.emit("ldr r5, [r1, r5, lsl #1]; sub r6, r5, r5, lsl #16; smlawt r4, r4, r6, r5")
        return "r4"

    def load_factor(self, factor: str, offset: int, doubled: bool) -> None:
        self._load("ldrsh", factor, offset)
        if doubled:
            self.emit(f"add {factor}, {factor}")

    def product(self, a: str, b: str, place: int) -> str:
        self.emit(f"smulwb r3, {b}, {a}")
        return "r3"


class Long(CortexM4):
    """A pair of registers for each 64-bit sum."""

    value_bytes, batch = 4, 3
    factors = ("r1", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "lr")
    accumulators = ("r8 r9", "r10 r11", "r12 lr")

    def layout(self, stage: Sums) -> Layout:
        return Layout(stage.weight[:, None].astype("<i4"), stage.bias[:, None].astype("<i8"), stage.source, 4)

    def multiply(self, accumulator: str, weight: str, value: str, fresh: bool) -> None:
        self.emit(f"smlal {accumulator.replace(' ', ', ')}, {weight}, {value}")

    def prepare(self, stage: Sums) -> None:
        if stage.table is None:
            self.emit(f"movw r1, #{word_limit(16)}; lsls r7, r1, #16; lsls r1, r1, #{stage.shift - 16}")
        else:
            self.restore("r1", TABLE)

    def finish(self, stage: Sums, neuron: int, neurons: int) -> str:
        low, high = self.accumulators[neuron].split()
        if stage.table is None:
            self._bits(low, high, low, stage.shift)
            self.emit(f"add r5, r1, {high}; cmp r5, r1, lsl #1")
            self.emit(f"itt hs; eorhs {low}, r7, {high}, asr #31; subhs {low}, {low}, {high}, asr #31")
            return low
        segment_bits = stage.shift - stage.index_bits
        self.emit(f"usat r4, #{stage.shift}, {high}")
        self._bits("r3", "r4", low, segment_bits)
        self.emit(f"eor r3, r3, #0x80000000; lsrs r4, r4, #{segment_bits}; add r4, r1, r4, lsl #4")
        self.emit("ldmia r4, {r4, r5, r6, r7}; smlawt r6, r7, r3, r6; smlawt r5, r6, r3, r5")
        self.emit(f"smmla {low}, r5, r3, r4")
        return low

    def _bits(self, result: str, high: str, low: str, shift: int) -> None:
        if shift == 32:
            self.emit(f"mov {result}, {high}")
        else:
            self.emit(f"lsrs {result}, {low}, #{shift}; orr {result}, {result}, {high}, lsl #{32 - shift}")

    def load_factor(self, factor: str, offset: int, doubled: bool) -> None:
        self._load("ldr", factor, offset)

    def product(self, a: str, b: str, place: int) -> str:
        result = f"r{3 + place}"
        self.emit(f"smmul {result}, {a}, {b}; lsls {result}, {result}, #1")
        return result
