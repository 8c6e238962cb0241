"""What the generator needs to know about a core.

A kernel is a function of (stream, window, rows). The stream holds every table, weight and bias in the order
of use, so one register walks through it. The values lie on the stack, above a few locals.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from export.model import Ints
from export.program import Sums

# The locals, by their offsets from the stack pointer. SPARE and the five words after it are the core's own.
ROWS, TABLE, OUT, OUT_END, INPUT_END, SPARE = range(0, 24, 4)
LOCALS = 48

# sweep(offset, fresh): multiply each input, read `offset` bytes further on, into the accumulators.
# If `fresh`, the first product replaces what they hold.
Sweep = Callable[[int, bool], None]


@dataclass(frozen=True)
class Layout:
    """A dense layer as a core streams it. The types of the arrays are those of the stream."""

    weights: Ints  # (neurons, limbs, columns); a limb has an accumulator to itself
    biases: Ints  # (neurons, words)
    first: int  # the value that column 0 starts at
    column_bytes: int
    biases_first: bool = True  # whether a block's biases come before its weights


@dataclass
class Listing:
    """Lines of assembly, each with the number of times that it runs in a pass."""

    lines: list[tuple[str, float]] = field(default_factory=list)
    times: float = 1

    def __call__(self, text: str) -> None:
        """Add the statements of `text`, which semicolons separate."""
        self.lines += [(statement.strip(), self.times) for statement in text.split(";")]

    def rarely(self, text: str) -> None:
        """Add statements that only a value out of range reaches."""
        self.lines += [(statement.strip(), 0) for statement in text.split(";")]


class Core(ABC):
    condition: str  # for the C preprocessor
    pushed: int  # bytes of saved registers
    instruction_bytes: float  # on average
    value_bytes: int  # of a value on the stack
    reach: int  # the furthest offset from the stack pointer that loads an input
    accumulators: Sequence[str]
    unrolled: int  # the most products in a row without a loop
    looped: int  # the most products in a loop's body
    effort: float  # instructions for one product
    batch = 1  # results that are stored together
    doubles = False  # whether a monomial's second factor is held doubled
    branches_far = False  # whether a conditional branch spans a whole block

    # Registers. `window` and `rows` are arguments. While summing, `base` points at inputs that are out of
    # reach, and may be one of `weights`. Afterwards `out` points at the results, and `scratch` is free.
    stream: str
    window: str
    rows: str
    base: str
    out: str
    scratch: str
    inputs: Sequence[str]
    weights: Sequence[str]
    gathered: Sequence[str]  # carry words from the window to the stack
    factors: Sequence[str]  # hold values while monomials are formed

    def __init__(self) -> None:
        self.emit = Listing()

    @abstractmethod
    def cycles(self, instruction: str) -> float:
        """From the core's manual, with no wait states."""

    # Control and pointers.

    @abstractmethod
    def enter(self, frame: int) -> None: ...

    @abstractmethod
    def leave(self, frame: int) -> None: ...

    def label(self, number: int) -> None:
        self.emit(f"{number}:")

    @abstractmethod
    def jump_back(self, number: int) -> None: ...

    @abstractmethod
    def branch(self, condition: str, a: str, b: str, target: str) -> None:
        """Go to `target` if `a` and `b` are "eq" or "ne"."""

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

    @abstractmethod
    def write_words(self, registers: Sequence[str]) -> None:
        """Store words at `out`, and move it past them."""

    def write(self, registers: Sequence[str]) -> None:
        """The same for values, in the form that the stack holds them in."""
        self.write_words(registers)

    # Dense layers, a block of neurons at a time.

    def layout(self, stage: Sums) -> Layout:
        return Layout(stage.weight[:, None].astype("<i4"), stage.bias[:, None].astype("<i4"), stage.source, 4)

    def table(self, table: Ints) -> Ints:
        """An activation's table as the core streams it."""
        return table.astype("<i2" if table.ndim == 1 else "<i4")

    def start(self, stage: Sums, neurons: int, sweep: Sweep) -> None:
        """Leave each neuron's sum in its accumulators."""
        self.read(self.stream, " ".join(self.accumulators[:neurons]).split())
        sweep(0, False)

    def read_weights(self, registers: Sequence[str]) -> None:
        self.read(self.stream, registers)

    @abstractmethod
    def load_inputs(self, registers: Sequence[str], base: str, offset: int) -> None: ...

    @abstractmethod
    def multiply(self, accumulator: str, weight: str, value: str, fresh: bool) -> None: ...

    @abstractmethod
    def prepare(self, stage: Sums) -> None:
        """Load what `finish` needs for a whole block."""

    @abstractmethod
    def finish(self, stage: Sums, neuron: int, neurons: int) -> str:
        """Turn a neuron's sum into its output, and return the register that holds it."""

    def unread(self, neuron: int, neurons: int) -> int:
        """The bytes of a block's stream that are left once `neuron` is finished."""
        return 0

    # Monomials.

    @abstractmethod
    def load_factor(self, factor: str, offset: int, doubled: bool) -> None: ...

    @abstractmethod
    def product(self, a: str, b: str, place: int) -> str:
        """Multiply two factors, keep both, and return the register of the batch's result number `place`."""
