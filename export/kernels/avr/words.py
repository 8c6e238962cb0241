"""The AVR's arithmetic for each kind of program, from products of bytes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import product

from export.kernels.avr.assembly import INNER, SCRATCH, ZERO, Assembly, Registers, registers
from export.model import Ints
from export.program import FRACTION_MASK, Sums

PRODUCT = registers(0, 2)  # where a multiply leaves it
STREAM, SAVED_STREAM = registers(30, 2), registers(4, 2)
TOP = registers(22, 4)  # a sum, or the high word of one


class Words(ABC):
    """A multiply may destroy its factors, `a` and `b`."""

    size: int  # in bytes
    sum: Registers
    a: Registers
    b: Registers
    # The cycles of one turn of a loop over single weights, and over pairs of them if that is exact.
    single_cycles: int
    pair_cycles: int | None

    def __init__(self, emit: Assembly) -> None:
        self.emit = emit

    @abstractmethod
    def multiply(self) -> None:
        """Add `a` times `b` to the sum."""

    @abstractmethod
    def multiply_unsigned(self) -> None:
        """The same for factors that have no sign."""

    @abstractmethod
    def monomial(self) -> Registers:
        """The word that is `a` times `b`."""

    @abstractmethod
    def table(self, table: Ints) -> Ints:
        """As it lies in flash."""

    @abstractmethod
    def locate(self, stage: Sums) -> Registers:
        """Take a clamped sum's place in its segment for `interpolate`, and return the segment's number."""

    @abstractmethod
    def interpolate(self) -> None:
        """From the segment that Z points at, to the highest bytes of TOP."""

    def clipped(self, stage: Sums) -> Registers:
        """The output of a neuron that has no table."""
        low, high = stage.bounds(8 * self.size)
        self.emit.clamp(self.sum, low << stage.shift, high << stage.shift)
        return self.emit.field(self.sum, stage.shift, self.size)

    def activated(self, stage: Sums, address: str) -> Registers:
        """The output of a neuron whose table lies at `address`."""
        assert stage.table is not None
        emit = self.emit
        emit.clamp(TOP, 0, (1 << stage.shift) - 1)
        segment = self.locate(stage)
        emit(f"ldi {SCRATCH}, {self.size * stage.table[0].size}; mul {segment[0]}, {SCRATCH}")
        emit.copy(SAVED_STREAM, STREAM)
        emit(f"movw r30, r0; subi r30, lo8(-({address})); sbci r31, hi8(-({address}))")
        for high in segment[1:]:
            emit(f"mul {high}, {SCRATCH}; add r31, r0")
        emit.call("interpolation", self.interpolate)
        emit.copy(STREAM, SAVED_STREAM)
        return TOP[-self.size :]

    def _split(self, stage: Sums, start: int, size: int) -> tuple[Registers, Registers]:
        """From bit `start` of the sum: `size` bytes of the place in a segment, and the segment's number."""
        bits = self.emit.field(self.sum, start, size + (stage.index_bits + 7) // 8)
        return bits[:size], bits[size:]


class Short(Words):
    """16-bit words. A multiply with a signed factor leaves its product's sign in the carry."""

    size, sum, a, b = 2, TOP, ("r18", "r20"), ("r19", "r21")
    single_cycles, pair_cycles = 34, 54

    def multiply(self) -> None:
        for high, low in (("r20", "r19"), ("r21", "r18")):
            self.emit(f"mulsu {high}, {low}; sbc r25, {ZERO}")
            self.emit.add(TOP[1:], PRODUCT)
        self._add_ends("muls")

    def multiply_unsigned(self) -> None:
        for high, low in (("r20", "r19"), ("r21", "r18")):
            self.emit(f"mul {high}, {low}")
            self.emit.add(TOP[1:], PRODUCT)
        self._add_ends("mul")

    def _add_ends(self, multiply_high: str) -> None:
        self.emit(f"mul r18, r19; movw r18, r0; {multiply_high} r20, r21")
        self.emit.add(TOP, ["r18", "r19", *PRODUCT])

    def monomial(self) -> Registers:
        """The fractional multiplies double their products."""
        self.emit(f"fmuls r20, r21; movw r24, r0; fmul r18, r19; adc r24, {ZERO}; mov r23, r1")
        for high, low in (("r20", "r19"), ("r21", "r18")):
            self.emit(f"fmulsu {high}, {low}; sbc r25, {ZERO}")
            self.emit.add(TOP[1:], PRODUCT)
        return TOP[2:]

    def table(self, table: Ints) -> Ints:
        return table.astype("<i2")

    def locate(self, stage: Sums) -> Registers:
        fraction, segment = self._split(stage, stage.segment_bits - 16, 2)
        self.emit.copy(TOP[:2], fraction)
        return segment

    def interpolate(self) -> None:
        emit, left, rise = self.emit, TOP[2:], registers(18, 2)
        emit.load([*left, *rise], "Z")
        emit.subtract(rise, left)
        emit("mul r18, r22; mov r20, r1; mul r18, r23")
        emit.add(["r20", *left], PRODUCT)
        emit(f"mulsu r19, r22; sbc r25, {ZERO}")
        emit.add(["r20", *left], PRODUCT)
        emit("mulsu r19, r23")
        emit.add(left, PRODUCT)


class _Long(Words):
    """32-bit words. A negative factor is multiplied as 2^32 more than it is, which is then made up for."""

    size, a, b = 4, registers(12, 4), registers(8, 4)

    def multiply(self) -> None:
        self._correct_signs()
        self.multiply_unsigned()

    def monomial(self) -> Registers:
        self.emit.set(TOP, 0)
        self._correct_signs()
        self._add_high_word()
        self.emit.add(TOP, TOP)
        return TOP

    def table(self, table: Ints) -> Ints:
        return table[:, ::-1].astype("<i4")

    def _correct_signs(self, zeros: int = 0, signed: bool = True) -> None:
        """The lowest `zeros` bytes of `b` count as 0, and it may be known not to be negative."""
        corrections = [(self.a, self.b[zeros:])]
        if signed:
            corrections.append((self.b, self.a))
        for negative, other in corrections:
            self.emit(f"tst {negative[-1]}")
            with self.emit.unless("brpl"):
                self.emit.subtract(TOP[-len(other) :], other)

    def _add_high_word(self, zeros: int = 0) -> None:
        """To TOP. This keeps `b`.

        r18 to r21 collect bytes 2 to 5 of the lower products. The three lowest of all add under 2^25, so
        they are left out unless they could carry into the high word.
        """
        emit, a, b, lower = self.emit, self.a, self.b, registers(18, 4)

        def column(place: int) -> list[str]:
            return [f"mul {a[place - j]}, {b[j]}" for j in range(zeros, 4) if 0 <= place - j < 4]

        def add_each(multiplies: Sequence[str], to: Registers) -> None:
            for multiply in multiplies:
                emit(multiply)
                emit.add(to, PRODUCT)

        emit(f"{column(2)[0]}; movw r18, r0; clr r20; clr r21")
        add_each(column(2)[1:], lower[:3])
        add_each(column(3), lower[1:])
        add_each(column(4), TOP)
        add_each(column(5), TOP[1:])
        if column(1):
            emit("cpi r19, 254")
            with emit.unless("brlo", 2 / 256):
                emit(f"{column(1)[0]}; mov {a[1]}, r0")  # which is no longer needed, and so holds byte 1
                emit.add(lower, ["r1"])
                add_each(column(1)[1:], [a[1], *lower])
                for multiply in column(0):
                    emit(multiply)
                    emit.add([a[1], *lower], ["r1"])
        emit(column(6)[0])
        emit.add(TOP, [*lower[2:], *PRODUCT])

    def _horner(self, steps: int, zeros: int, signed: bool) -> None:
        """Replace TOP by the next coefficient, plus the high word of TOP times `b`."""
        self.emit.set([INNER], steps)
        with self.emit.counting_down(INNER, steps):
            self.emit.copy(self.a, TOP)
            self.emit.load(TOP, "Z")
            self._correct_signs(zeros, signed)
            self._add_high_word(zeros)


class Truncating(_Long):
    sum = TOP
    single_cycles, pair_cycles = 105, None

    def multiply_unsigned(self) -> None:
        self._add_high_word()

    def clipped(self, stage: Sums) -> Registers:
        low, high = stage.bounds(32)
        self.emit.clamp(TOP, low >> stage.shift, high >> stage.shift)
        return self.emit.field(TOP, -stage.shift, 4)

    def locate(self, stage: Sums) -> Registers:
        """The fraction ends one bit below a byte's top, so that it is not negative."""
        emit = self.emit
        fraction, segment = self._split(stage, stage.segment_bits - 24, 3)
        emit(f"lsr {fraction[2]}; ror {fraction[1]}; ror {fraction[0]}")
        emit(f"andi {fraction[0]}, {FRACTION_MASK >> 8 & 255}")
        emit.copy(self.b[1:], fraction)
        return segment

    def interpolate(self) -> None:
        self.emit.load(TOP, "Z")
        self._horner(2, zeros=1, signed=False)


class Exact(_Long):
    sum = (*registers(4, 4), *TOP)
    single_cycles, pair_cycles = 121, 149

    def multiply_unsigned(self) -> None:
        """Two products that lie side by side share one run of carries."""
        for i, j in product(range(4), range(2)):
            self.emit(f"mul {self.a[i]}, {self.b[j]}; movw r18, r0; mul {self.a[i]}, {self.b[j + 2]}")
            self.emit.add(self.sum[i + j :], ["r18", "r19", *PRODUCT])

    def locate(self, stage: Sums) -> Registers:
        """The fraction runs from the middle of the segment."""
        fraction, segment = self._split(stage, stage.segment_bits, 4)
        self.emit(f"ldi {SCRATCH}, 128; eor {fraction[-1]}, {SCRATCH}")
        self.emit.copy(self.b, fraction)
        return segment

    def interpolate(self) -> None:
        self.emit.load(TOP, "Z")
        self._horner(2, zeros=2, signed=True)
        self._horner(1, zeros=0, signed=True)
