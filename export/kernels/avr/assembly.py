"""Writing AVR assembly and counting what it costs: loops, calls, and numbers that span several registers."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import count

Registers = Sequence[str]  # a number's bytes, lowest first

ZERO, SCRATCH = "r2", "r18"
INNER, OUTER, OUTERMOST = "r16", "r17", "r3"  # loop counters
POINTERS = {"X": ("r26", "r27"), "Y": ("r28", "r29"), "Z": ("r30", "r31")}

# On an ATmega328P. Any other instruction takes one cycle, and a branch one more if it is taken.
_CYCLES = {"lpm": 3, "rcall": 3, "ret": 4} | dict.fromkeys(
    ("ld", "st", "push", "pop", "rjmp", "mul", "muls", "mulsu", "fmul", "fmuls", "fmulsu"), 2
)
# In lines. A branch reaches 63 words, which leaves room for calls that turn out to take two.
_BRANCH_REACH, _CALL_REACH = 50, 2047


def registers(first: int, size: int) -> list[str]:
    return [f"r{first + byte}" for byte in range(size)]


class Assembly:
    """A routine is written in place, unless its name is among the `shared`."""

    def __init__(self, shared: Collection[str]) -> None:
        self.lines: list[str] = []
        self._routines: dict[str, list[str]] = {}
        self.uses: Counter[str] = Counter()
        self.instructions = self.cycles = 0.0
        self._shared, self._times, self._labels = shared, 1.0, count(10)

    def __call__(self, text: str) -> None:
        """Add the instructions of `text`, which semicolons separate."""
        for instruction in map(str.strip, text.split(";")):
            self.lines.append(instruction)
            self.instructions += self._times
            self.cycles += self._times * _CYCLES.get(instruction.split()[0], 1)

    def listing(self) -> list[str]:
        """The code, and then its routines."""
        routines = [line for routine in self._routines.values() for line in routine]
        lines = [*self.lines, "rjmp 2f", *routines, "2:"] if routines else self.lines
        return lines if len(lines) < _CALL_REACH else [line.replace("rcall", "call") for line in lines]

    # Control.

    @contextmanager
    def _taken(self, times: float) -> Iterator[None]:
        outside, self._times = self._times, self._times * times
        yield
        self._times = outside

    @contextmanager
    def unless(self, branch: str, share: float = 0.5) -> Iterator[None]:
        """Code that `branch` skips, and that runs about this `share` of the time."""
        label = next(self._labels)
        self(f"{branch} {label}f")
        self.cycles += self._times * (1 - share)
        with self._taken(share):
            yield
        self.lines.append(f"{label}:")

    @contextmanager
    def counting_down(self, counter: str, times: float) -> Iterator[None]:
        """A loop whose `counter` is already set."""
        top, start = next(self._labels), len(self.lines)
        self.lines.append(f"{top}:")
        with self._taken(times):
            yield
            self(f"dec {counter}")
            if len(self.lines) - start < _BRANCH_REACH:
                self(f"brne {top}b")
                self.cycles += self._times * (1 - 1 / times)
            else:
                with self.unless("breq", 1 - 1 / times):
                    self(f"rjmp {top}b")

    @contextmanager
    def repeat(self, times: int) -> Iterator[None]:
        """An outer loop. A counter that starts from 0 counts 256."""
        rounds = -(-times // 256)
        if times == 1:
            yield
        elif rounds == 1:
            self.set([OUTER], times)
            with self.counting_down(OUTER, times):
                yield
        else:
            self.set([OUTER, OUTERMOST], rounds << 8 | times & 255)
            with self.counting_down(OUTERMOST, rounds), self.counting_down(OUTER, times / rounds):
                yield

    def call(self, name: str, write: Callable[[], None]) -> None:
        """Run a routine that calls no other."""
        self.uses[name] += 1
        if name not in self._shared:
            return write()
        caller, self.lines = self.lines, [f"/* {name} */", f"{next(self._labels)}:"]
        write()
        self("ret")
        routine, self.lines = self._routines.setdefault(name, self.lines), caller
        self(f"rcall {routine[1].rstrip(':')}f")

    # Numbers.

    def load(self, number: Registers, pointer: str) -> None:
        """Z points into flash, and X into RAM."""
        for byte in number:
            self(f"{'lpm' if pointer == 'Z' else 'ld'} {byte}, {pointer}+")

    def store(self, number: Registers, pointer: str) -> None:
        for byte in number:
            self(f"st {pointer}+, {byte}")

    def advance(self, pointer: str, offset: int) -> None:
        low, high = POINTERS[pointer]
        if offset:
            self(f"subi {low}, {-offset & 255}; sbci {high}, {-offset >> 8 & 255}")

    def set(self, number: Registers, value: int) -> None:
        """This leaves the flags alone."""
        for place, register in enumerate(number):
            byte = value >> 8 * place & 255
            if int(register[1:]) >= 16:
                self(f"ldi {register}, {byte}")
            else:
                self(f"mov {register}, {self._constant(byte)}")

    def copy(self, to: Registers, source: Registers) -> None:
        """`to` may overlap `source` from below."""
        moves = [(int(a[1:]), int(b[1:])) for a, b in zip(to, source, strict=True) if a != b]
        while moves:
            a, b = moves.pop(0)
            if a % 2 == b % 2 == 0 and moves[:1] == [(a + 1, b + 1)]:
                self(f"movw r{a}, r{b}")
                moves.pop(0)
            else:
                self(f"mov r{a}, r{b}")

    def add(self, number: Registers, addend: Registers) -> None:
        """The carry goes on to the top of `number`."""
        for place, byte in enumerate(number):
            self(f"{'adc' if place else 'add'} {byte}, {addend[place] if place < len(addend) else ZERO}")

    def subtract(self, number: Registers, other: Registers) -> None:
        for place, (a, b) in enumerate(zip(number, other, strict=True)):
            self(f"{'sbc' if place else 'sub'} {a}, {b}")

    def add_from(self, number: Registers, pointer: str, instructions: str = "add adc") -> None:
        first, later = instructions.split()
        for place, byte in enumerate(number):
            self.load(["r0"], pointer)
            self(f"{later if place else first} {byte}, r0")

    def clamp(self, number: Registers, low: int, high: int) -> None:
        """For `low` <= 0 < `high`."""
        beyond = high + high % 2  # of the two bounds that will do, the one with more zeros at its end

        def saturate() -> None:
            self(f"tst {number[-1]}")
            self.set(number, high)
            with self.unless("brpl"):
                self.set(number, low)

        if low:
            self._compare(number, low)
            with self.unless("brge", 0):
                self.set(number, low)
            self._compare(number, beyond)
            with self.unless("brlt", 0):
                self.set(number, high)
        else:
            self._compare(number, beyond)  # without a sign, so that a negative number is beyond it too
            with self.unless("brlo", 0.1):
                saturate()

    def field(self, number: Registers, start: int, size: int) -> Registers:
        """Shift `size` bytes' worth of bits, from bit `start` on, into whole registers, and return those.

        Bits above the `number` are 0. If `start` is negative, so are those below, and it takes r19 to r21.
        """
        below = registers(19, 3)[: max(0, -(start // 8))]
        first, bits = divmod(start + 8 * len(below), 8)
        span = [*below, *number][first : first + size + 1]
        self.set(below, 0)
        if bits > 4 and len(span) > size:
            for _ in range(8 - bits):
                self("; ".join([f"lsl {span[0]}", *(f"rol {byte}" for byte in span[1:])]))
            return span[1:]
        for _ in range(bits):
            self("; ".join([f"lsr {span[-1]}", *(f"ror {byte}" for byte in span[-2::-1])]))
        return span[:size]

    def _compare(self, number: Registers, value: int) -> None:
        """For "less than" and its opposite, which the zero bytes at the end of `value` cannot change."""
        first = next(place for place in range(len(number)) if value >> 8 * place & 255)
        for place in range(first, len(number)):
            byte = self._constant(value >> 8 * place & 255)
            self(f"{'cpc' if place > first else 'cp'} {number[place]}, {byte}")

    def _constant(self, byte: int) -> str:
        if byte:
            self(f"ldi {SCRATCH}, {byte}")
        return SCRATCH if byte else ZERO
