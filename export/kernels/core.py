"""What the generator needs to know about a core.

A kernel is a function of (window, rows, stream). One register walks through the stream. The values lie on
the stack, above a few locals.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from export.kernels.output import Listing, Stream
from export.model import Ints
from export.program import Program, Sums

# The locals, by their offsets from the stack pointer. SPARE and the four words after it are the core's own.
ROWS, TABLE, OUT, OUT_END, INPUT_END, SPARE = range(0, 24, 4)
LOCALS = 40

# sweep(offset, fresh): multiply each input, read `offset` bytes further on, into the accumulators.
# If `fresh`, the first product replaces what they hold.
Sweep = Callable[[int, bool], None]


class Core(ABC):
    condition: str  # for the C preprocessor
    instruction_bytes: float  # on average
    value_bytes = 4  # of a value on the stack
    lanes = 1  # the values in a column, which one multiplication takes
    reach: int  # the furthest offset from the stack pointer that loads a column
    base_reach: int  # the same from `base`
    batch = 1  # results that are stored together
    doubles = False  # whether a monomial's second factor is held doubled

    # How much code to spend, in multiplications.
    straight = 0  # the most in blocks that are written out one by one
    unrolled: int  # the most in a block without a loop
    looped: int  # the most in the body of a block's loop
    effort: float  # the instructions that one takes

    # Registers. A string may name several. `window`, `rows` and `stream` are the arguments. While summing,
    # `base` points at inputs that are out of reach, and may be one of `weights`. Afterwards `out` points at
    # the results, and `scratch` is free.
    window: str
    rows: str
    stream: str
    base: str
    out: str
    scratch: str
    accumulators: Sequence[str]
    unsaved = 99  # the first so many of those cost nothing to use
    inputs: Sequence[str]  # the columns that are loaded together
    weights: Sequence[str]
    gathered: Sequence[str]  # carry words from the window to the stack
    factors: Sequence[str]  # hold values while monomials are formed
    fuses = True  # whether every register can be a factor or a weight

    def __init__(self, compact: bool) -> None:
        self.emit, self.data = Listing(), Stream()
        if compact:
            self.straight, self.unrolled, self.looped, self.accumulators = 0, 6, 6, self.accumulators[:3]

    @classmethod
    def for_program(cls, program: Program) -> type["Core"]:
        """This description, or a more general one if it cannot take the program's weights."""
        return cls

    def place(self, value: int) -> int:
        return LOCALS + value * self.value_bytes

    @abstractmethod
    def cycles(self, instruction: str) -> float:
        """For each in turn, from the core's manual, with no wait states."""

    # Control and pointers.

    @abstractmethod
    def wrap(self, body: Listing, frame: int) -> int:
        """Write `body` as a function with `frame` bytes of stack, and return what it takes in all."""

    def label(self, number: int) -> None:
        self.emit(f"{number}:")

    @abstractmethod
    def jump_back(self, label: int) -> None: ...

    @abstractmethod
    def repeat(self, pointer: str, label: int) -> None:
        """Go back to `label`, unless `pointer` has reached `scratch`."""

    @abstractmethod
    def leave(self, pointer: str, label: int) -> None:
        """Go on to `label`, if `pointer` has reached `scratch`."""

    @abstractmethod
    def save(self, register: str, local: int) -> None: ...

    @abstractmethod
    def restore(self, register: str, local: int) -> None: ...

    @abstractmethod
    def point(self, register: str, offset: int) -> None:
        """Set it to the stack pointer plus `offset`."""

    @abstractmethod
    def advance(self, register: str, offset: int) -> None:
        """Add `offset` to it. This may use `scratch`."""

    @abstractmethod
    def read(self, pointer: str, registers: Sequence[str]) -> None:
        """Load words, and move the pointer past them."""

    def take(self, registers: Sequence[str], words: Ints) -> Sequence[str]:
        """Load constants through the stream, and return the operands that stand for them."""
        registers = " ".join(registers).split()[: words.shape[-1]]
        self.data.put(words)
        self.read(self.stream, registers)
        return registers

    @abstractmethod
    def write_words(self, registers: Sequence[str]) -> None:
        """Store words at `out`, and move it past them."""

    def write(self, registers: Sequence[str]) -> None:
        """The same for values, in the form that the stack holds them in."""
        self.write_words(registers)

    # Dense layers, a block of neurons at a time.

    def begin(self, stage: Sums) -> None:  # noqa: B027
        """Work out what a layer's blocks share. If there are several, its inputs are on the stack."""

    def layout(self, stage: Sums) -> tuple[Ints, Ints]:
        """`(neurons, limbs, columns, words)` of weights, where a limb has an accumulator to itself, and
        `(neurons, words)` of biases."""
        weight = np.pad(stage.weight, ((0, 0), (0, -stage.weight.shape[1] % self.lanes)))
        return weight.reshape(len(weight), 1, -1, self.lanes), stage.bias[:, None]

    def table(self, table: Ints) -> Ints:
        return table

    def start(self, stage: Sums, biases: Ints, sweep: Sweep) -> None:
        """Leave each neuron's sum in its accumulators."""
        self.take(self.accumulators, biases.reshape(*biases.shape[:-2], -1))
        sweep(0, False)

    def take_weights(self, registers: Sequence[str], words: Ints) -> Sequence[str]:
        return self.take(registers, words)

    @abstractmethod
    def load_inputs(self, registers: Sequence[str], base: str, offset: int) -> None: ...

    def pass_inputs(self, size: int) -> None:
        """Move `base` past the inputs that were loaded from it."""
        self.advance(self.base, size)

    @abstractmethod
    def multiply(self, accumulator: str, weights: Sequence[str], column: str, fresh: bool) -> None: ...

    @abstractmethod
    def prepare(self, stage: Sums, neurons: int) -> None:
        """Do what `finish` needs done once for a whole block."""

    @abstractmethod
    def finish(self, stage: Sums, neuron: int) -> str:
        """Turn a neuron's sum into its output, and return the register that holds it."""

    # Monomials.

    @abstractmethod
    def load_factor(self, factor: str, offset: int, doubled: bool) -> None: ...

    def save_factor(self, factor: str, offset: int) -> None:
        self.save(factor, offset)

    def write_factor(self, factor: str) -> None:
        self.write([factor])

    @abstractmethod
    def product(self, result: str, a: str, b: str) -> None:
        """Multiply two factors into a third, which may be one of them."""

    def join(self, factors: Sequence[str], spare: str) -> str:
        """Make a column of values in registers."""
        return " ".join(factors)


def packed(low: Ints, high: Ints) -> Ints:
    """Two signed halves in one word."""
    return high << 16 | low & 0xFFFF


def split(biases: Ints) -> Ints:
    """The low and the high word of each."""
    return np.stack([biases & 0xFFFFFFFF, biases >> 32], axis=1)
