"""The kernel for an 8-bit AVR with a multiplier.

Its few registers hold one sum, and its weights lie in another address space, so the generator's blocks of
neurons do not suit it. Z walks through the stream in flash, X reads values on the stack, and Y writes them.

Where it pays, a layer uses Winograd's inner product, which takes one multiply for two weights:

    w0·x0 + w1·x1 = (x0 + w1)·(x1 + w0) - w0·w1 - x0·x1

The weights' term goes into the bias, and the values' term is the same for every neuron. Terms may overflow,
but the sum does not, so arithmetic that wraps gives it exactly.
"""

from collections.abc import Callable, Collection
from functools import partial

import numpy as np

from export.kernels.avr.assembly import INNER, POINTERS, ZERO, Assembly, registers
from export.kernels.avr.words import TOP, Exact, Short, Truncating, Words
from export.kernels.generator import Kernel
from export.model import Ints
from export.program import Products, Program, Sums

CONDITION = "defined(__AVR_HAVE_MUL__) && defined(__AVR_HAVE_LPMX__)"
REACH = 65_280  # the bytes of flash that Z can address, less the vectors
_STREAM = "1f"  # the template puts the stream at this label
_ENTRY = 24  # instructions with which a compiler makes a frame, frees it and passes the arguments


def generate(program: Program) -> Kernel:
    """The body of an `asm` statement, which finds the window at X, the rows at Z and the frame at r24."""
    draft = _Writer(program, shared=()).emit
    writer = _Writer(program, shared=[name for name, uses in draft.uses.items() if uses > 1])
    emit, lines, saves = writer.emit, writer.emit.listing(), 2 * _saved(program)
    stream = np.frombuffer(writer.stream + bytes(-len(writer.stream) % 4), "<i4").astype(np.int64)
    code = sum(line[0] != "/" and line[-1] != ":" for line in lines) + saves + _ENTRY
    return Kernel(
        CONDITION,
        lines,
        stream,
        instructions=round(emit.instructions) + saves + _ENTRY,
        cycles=round(emit.cycles) + 2 * saves + _ENTRY,
        flash=2 * code + 4 * len(stream),
        stack=_stack_bytes(program),
    )


def frame_bytes(program: Program) -> int:
    """The values, and after them the term that a layer's neurons share."""
    return (program.last.target + 2) * program.bits // 8


def _stack_bytes(program: Program) -> int:
    """With two pointers that the kernel pushes, and the return addresses of it and a routine."""
    return frame_bytes(program) + _saved(program) + 2 * 2 + 2 * 3


def changed_registers(program: Program) -> list[str]:
    """Besides those of the arguments. The compiler saves the ones that its callers rely on."""
    return [*registers(2, 4 if program.bits == 16 else 14), *registers(16, 8)]


def _saved(program: Program) -> int:
    return len({*changed_registers(program), *POINTERS["Y"]} - {*registers(18, 6)})


class _Writer:
    def __init__(self, program: Program, shared: Collection[str]) -> None:
        self.program, self.stream = program, bytearray()
        self.emit = emit = Assembly(shared)
        kinds: tuple[type[Words], ...] = Short, Truncating, Exact
        self.words = program.by_sums(*kinds)(emit)
        self._term = program.last.target * self.words.size
        self._places = dict.fromkeys("XY", 0)  # where in the frame each points

        emit("push r28; push r29; push r31; push r30; movw r28, r24")
        emit(f"clr {ZERO}; ldi r30, lo8({_STREAM}); ldi r31, hi8({_STREAM})")
        self._gather()
        for stage in program.stages:
            if isinstance(stage, Products):
                self._products(stage)
            else:
                self._sums(stage)
        emit("pop r29; pop r28; clr r1")

    def _aim(self, pointer: str, place: int, then: int = 0) -> None:
        """Point at `place` in the frame, for code that leaves the pointer `then` bytes further on."""
        self.emit.advance(pointer, place - self._places[pointer])
        self._places[pointer] = place + then

    def _follow(self) -> None:
        """Move X by the stream's next two bytes."""
        self.emit.add_from(POINTERS["X"], "Z")

    def _gather(self) -> None:
        emit, size, offsets = self.emit, self.words.size, self.program.offsets
        gaps = np.diff(4 * offsets, prepend=-size) - size
        sparse = offsets[-1] >= len(offsets)
        emit.lines.append("/* the window */")
        with emit.repeat(len(offsets)):
            if sparse:
                self._follow()
                self.stream += gaps.astype("<i2").tobytes()
            emit.load(TOP[:size], "X")
            emit.store(TOP[:size], "Y")
            emit.advance("X", 0 if sparse else 4 - size)
        emit("movw r26, r28")
        self._places = dict.fromkeys("XY", len(offsets) * size)

    def _products(self, stage: Products) -> None:
        emit, words, size = self.emit, self.words, self.words.size
        places = stage.pairs.ravel() * size
        self.stream += (np.diff(places, prepend=self._places["X"] - size) - size).astype("<i2").tobytes()
        self._places["X"] = int(places[-1]) + size
        emit.lines.append(f"/* {len(stage.pairs)} monomials */")
        self._aim("Y", stage.target * size, len(stage.pairs) * size)
        with emit.repeat(len(stage.pairs)):
            for factor in (words.a, words.b):
                self._follow()
                emit.load(factor, "X")
            emit.store(words.monomial(), "Y")

    def _sums(self, stage: Sums) -> None:
        emit, words, size = self.emit, self.words, self.words.size
        (outputs, inputs), start = stage.weight.shape, stage.source * size
        pairs, table = self._pairs(outputs, inputs), f"{_STREAM} + {len(self.stream)}"
        emit.lines.append(f"/* dense, {inputs} to {outputs} */")
        if stage.table is not None:
            self.stream += words.table(stage.table).tobytes()
            emit.advance("Z", stage.table.size * size)
        self.stream += self._rows(stage, pairs).tobytes()
        if pairs:
            emit.set(words.sum, 0)
            self._aim("X", start, 2 * pairs * size)
            self._sweep("products of values", self._two_values, pairs)
            self._aim("X", self._term, len(words.sum))
            emit.store(words.sum, "X")
        if stage is self.program.last:
            emit("pop r28; pop r29")
        else:
            self._aim("Y", stage.target * size, outputs * size)

        home = self._term if pairs else start
        self._aim("X", home)
        with emit.repeat(outputs):
            emit.load(words.sum, "Z")
            if pairs:
                self._aim("X", self._term, len(words.sum))
                emit.add_from(words.sum, "X", "sub sbc")
            self._aim("X", start, inputs * size)
            self._sweep("pairs of weights", self._two_weights, pairs)
            self._sweep("single weights", self._one_weight, inputs - 2 * pairs)
            self._aim("X", home)
            output = words.clipped(stage) if stage.table is None else words.activated(stage, table)
            emit.store(output, "Y")
            if stage is self.program.last and size == 2:
                emit(f"lsl {output[-1]}; sbc r0, r0; st Y+, r0; st Y+, r0")

    def _pairs(self, outputs: int, inputs: int) -> int:
        """The pairs of inputs that take Winograd's form: all, or none."""
        words, pairs = self.words, inputs // 2
        if words.pair_cycles is None:
            return 0
        # For the shared term, and a call for the odd input.
        overhead = 3 * len(words.sum) + 4 + 8 * (inputs % 2)
        gain = pairs * (2 * words.single_cycles - words.pair_cycles) - overhead
        return pairs if outputs * gain > (pairs + 1) * words.single_cycles else 0

    def _rows(self, stage: Sums, pairs: int) -> Ints:
        """The bytes of each neuron's bias and weights."""
        weight, even, odd = stage.weight.copy(), np.s_[:, : 2 * pairs : 2], np.s_[:, 1 : 2 * pairs : 2]
        weight[even], weight[odd] = stage.weight[odd], stage.weight[even]
        bias = stage.bias - (weight[even] * weight[odd]).sum(axis=1)
        parts = bias[:, None].astype(f"<i{len(self.words.sum)}"), weight.astype(f"<i{self.words.size}")
        return np.hstack([part.view(np.uint8) for part in parts])

    def _sweep(self, name: str, turn: Callable[[], None], turns: int) -> None:
        def loop(times: int) -> None:
            with self.emit.counting_down(INNER, times):
                turn()

        for done in range(0, turns, 256):
            times = min(turns - done, 256)
            self.emit.set([INNER], times)
            self.emit.call(name, partial(loop, times))

    def _one_weight(self) -> None:
        self.emit.load(self.words.a, "X")
        self.emit.load(self.words.b, "Z")
        self.words.multiply()

    def _two_values(self) -> None:
        self.emit.load([*self.words.a, *self.words.b], "X")
        self.words.multiply()

    def _two_weights(self) -> None:
        """A factor has one bit more than a word: its sign, which the addition leaves in flag S, bit 4."""
        emit, words = self.emit, self.words
        high = words.sum[words.size :]
        emit.load(words.a, "X")
        emit.add_from(words.a, "Z")
        emit("in r1, __SREG__")
        emit.load(words.b, "X")
        emit.add_from(words.b, "Z")
        with emit.unless("brge"):
            emit.subtract(high, words.a)
        emit("bst r1, 4")
        with emit.unless("brtc"):
            emit.subtract(high, words.b)
        words.multiply_unsigned()
