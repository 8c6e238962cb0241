"""The integer predictor: every number that a chip needs. `export.reference` says what they mean."""

import zlib
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np

from export.base import archive
from export.model import Floats, Ints
from export.model.window import Layout
from export.program.units import Units

T = TypeVar("T")

FILE = "program.ftk"
KIND = "Foretick program"
VERSION = 3

FRACTION_MASK = 0x7FFFE000  # the 18 bits of a place in a segment that a quadratic is evaluated at


def word_limit(bits: int) -> int:
    """The largest magnitude of a word. It is short of the type's, so that a product of two is a word too."""
    return 32767 << (bits - 16)


def limb_bits(inputs: int) -> int:
    """The width of a slice of 32-bit weights whose products with `inputs` half words sum within ±2^30."""
    return 16 - (inputs - 1).bit_length()


@dataclass(frozen=True, eq=False)
class Scaling:
    """Per channel, the fields of `ftk_scaling`. A relative channel's are for differences, about 0."""

    low: Ints
    high: Ints
    middle: Ints
    gain: Ints
    span: Ints
    shift: Ints


@dataclass(frozen=True, eq=False)
class Sums:
    """A dense layer. It reads its inputs from value `source` on, and writes from value `target` on.

    Without a table, an output is its sum shifted right by `shift`, and clipped. With one, the table spans the
    sums (if they have 64 bits, their high words) from 0 to `2**shift` in `2**index_bits` equal segments.

    A layer that `truncates` sums only the high word of each product, and so shifts left instead. Either all
    of a 32-bit program's layers do, or none. One that `rectifies` clips at 0; its sums have 32 bits.
    """

    kind: ClassVar = "sums"
    source: int
    target: int
    weight: Ints  # (outputs, inputs)
    bias: Ints
    shift: int
    table: Ints | None = None  # 16 bits: (segments + 1,) knots. 32 bits: (segments, 3 or 4) coefficients.
    truncates: bool = False
    rectifies: bool = False

    @cached_property
    def columns(self) -> Floats:
        return self.weight.T.astype(np.float64)

    @property
    def index_bits(self) -> int:
        assert self.table is not None
        return len(self.table).bit_length() - 1

    @property
    def segment_bits(self) -> int:
        return self.shift - self.index_bits

    @property
    def flat_ends(self) -> bool:
        """Whether the table's first and last segments are constant."""
        assert self.table is not None
        return not (np.diff(self.table) if self.table.ndim == 1 else self.table[:, 1:])[[0, -1]].any()

    def bounds(self, bits: int) -> tuple[int, int]:
        """What the outputs are clipped to, without a table."""
        return (0, 2 ** (bits - 1) - 1) if self.rectifies else (-word_limit(bits), word_limit(bits))


@dataclass(frozen=True, eq=False)
class Products:
    """Monomials: value `target + i` is the product of the two values that `pairs[i]` names."""

    kind: ClassVar = "products"
    target: int
    pairs: Ints

    @cached_property
    def waves(self) -> list[tuple[int, int, Ints, Ints]]:
        """Runs of products that do not depend on each other: their start, stop and factors."""
        starts = [0]
        for index, latest in enumerate(self.pairs.max(axis=1).tolist()):
            if latest >= self.target + starts[-1]:
                starts.append(index)
        runs = pairwise([*starts, len(self.pairs)])
        return [(self.target + a, self.target + b, self.pairs[a:b, 0], self.pairs[a:b, 1]) for a, b in runs]


Stage = Sums | Products
STAGES = {stage.kind: stage for stage in (Sums, Products)}


@dataclass(frozen=True, eq=False)
class Program(Layout):
    """A pass copies its taps to the start of an array of values, then runs the stages.

    The last stage is a `Sums` without a table, and what it writes is the forecast.
    """

    name: str
    channels: tuple[str, ...]
    bits: int
    lags: tuple[int, ...]  # falling
    units: Units
    scaling: Scaling
    stages: tuple[Stage, ...]
    horizon: int
    interval: Ints | None  # (horizon, channels) half-widths, in samples' units
    source: str  # the fingerprint of the model that it was compiled from
    inputs: tuple[str, ...] = ()
    observed: tuple[str, ...] = ()
    relative: tuple[str, ...] = ()  # the window holds these channels' samples, and the others' words
    shared: bool = False
    states: int = 0
    warmup: int = 0
    taps: Ints | None = None  # in the order of their places or, if it `gathers`, a column at a time
    calibration: Ints | None = None  # the detector's

    @property
    def gathers(self) -> bool:
        """Whether the taps are copied out of the window before the chain reads them."""
        return bool(self.relative or self.shared)

    @property
    def scatters(self) -> bool:
        """Whether the chain's outputs are not whole rows, and so are moved to their columns."""
        return bool(self.gathers or self.inputs or self.states)

    @property
    def offsets(self) -> Ints:
        """Where the chain finds each value that it reads. They rise."""
        return np.arange(self.reads) if self.gathers else self.places

    @property
    def last(self) -> Sums:
        assert isinstance(self.stages[-1], Sums)
        return self.stages[-1]

    @property
    def truncates(self) -> bool:
        return self.last.truncates

    def by_sums(self, short: T, high_words: T, whole: T) -> T:
        """The one that suits its sums: of 16-bit words, of products' high words, or of 64 bits."""
        if self.bits == 16:
            return short
        return high_words if self.truncates else whole

    @property
    def sum_bits(self) -> int:
        return 32 if self.bits == 16 or self.truncates else 64

    @property
    def steps(self) -> int:
        return len(self.last.bias) // len(self.written)

    @property
    def values(self) -> int:
        """The length of the array of values. The last stage's outputs end it."""
        return self.last.target + len(self.last.bias)

    @cached_property
    def id(self) -> int:
        """A CRC-32 of everything that decides a forecast. Firmware reports it in the handshake."""
        parts: list[Any] = [self.bits, self.lags, self.units.fraction_bits, self.interval]
        for holder in (self.scaling, *self.stages):
            parts += asdict(holder).values()
        if self.scatters or self.observed or self.warmup or self.taps is not None:
            parts += [self.mask(names) for names in (self.inputs, self.observed, self.relative)]
            parts += [self.shared, self.states, self.warmup, self.taps]
        parts.append(self.calibration)
        numbers = np.concatenate([np.ravel(part) for part in parts if part is not None and part is not False])
        return zlib.crc32(numbers.astype("<i8").tobytes() + self.units.origin.astype("<f8").tobytes())


def pack(program: Program) -> bytes:
    stages = [{"kind": stage.kind} | asdict(stage) for stage in program.stages]
    return archive.pack(KIND, VERSION, asdict(program) | {"stages": stages})


def load(folder: Path) -> Program:
    return archive.unpack(folder / FILE, KIND, VERSION, _build)


def _build(fields: dict[str, Any]) -> Program:
    stages = []
    for stage in fields["stages"]:
        kind = stage.pop("kind", "products" if "pairs" in stage else "sums")  # stored from version 3 on
        stages.append(STAGES[kind](**stage))
    fields |= {"units": Units(**fields["units"]), "scaling": Scaling(**fields["scaling"]), "stages": stages}
    fields |= {name: tuple(value) for name, value in fields.items() if isinstance(value, list)}
    return Program(**fields)
