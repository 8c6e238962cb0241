"""A forecaster in the signal's own units."""

from array import array
from math import frexp, ldexp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    Unit = tuple[
        int, float, int
    ]  # a channel's origin, as a whole number and a fraction, and its fraction bits

LARGEST = 0x7FFFFFFF
NO_SAMPLE = -LARGEST - 1
SATURATED, ANOMALY = 1, 8
USUAL_ERROR = 16


def units_for(limit: "float | None", channels: int) -> "tuple[Unit, ...]":
    """For a learner alone, whose signal stays within ±`limit`."""
    if limit is None or not 0 < limit < float("inf"):
        raise ValueError("give the signal's largest magnitude, as in load(limit=1023)")
    return ((0, 0, 30 - frexp(limit)[1]),) * channels


def as_row(values: "Any", count: int, what: str) -> "Any":
    """A number stands for a row of one, and None for a row of missing values."""
    if values is None:
        return (None,) * count
    if isinstance(values, (int, float)):
        values = (values,)
    if len(values) != count:
        raise ValueError(what + " has " + str(count) + " values, not " + str(len(values)))
    return values


def encode(value: "float | None", unit: "Unit") -> int:
    if value is None or value != value:
        return NO_SAMPLE
    # The origin's whole part goes first, so that a large integer loses nothing to a short float.
    scaled = ldexp(value - unit[0] - unit[1], unit[2])
    if -2147483647.5 < scaled < 2147483647.5:
        return round(scaled)
    return LARGEST if scaled > 0 else -LARGEST


class Measured:
    """A row of one channel is a number, and of several a sequence.

    `core` is the integer forecaster. Bit c of `targets` says that channel c is wanted in forecasts; by
    default all are but the inputs.
    """

    def __init__(self, core: "Any", units: "Sequence[Unit]", targets: "int | None" = None) -> None:
        self.core, self.units = core, units
        channels = range(core.channels)
        self.inputs = [c for c in channels if core.inputs >> c & 1]
        self.targets = [c for c in channels if (targets or ~core.inputs) >> c & 1]
        self.sample = array("i", channels)  # the newest, as integers
        self._row = getattr(core, "row", None) or array("i", channels)  # the core's own is not copied
        self._status = 0

    @property
    def anomaly(self) -> float:
        """The newest sample's anomaly score, where 1 is usual."""
        return self.core.anomaly / USUAL_ERROR

    @property
    def alarm(self) -> bool:
        """Whether the signal was judged abnormal at the last push."""
        return self._status & ANOMALY > 0

    @property
    def blame(self) -> int:
        """The channel that the score is due to."""
        return self.core.blame

    def push(self, values: "Any") -> int:
        """Add the newest sample, in which None or NaN is a missing value. Returns the status flags."""
        units, sample, status = self.units, self.sample, 0
        values = as_row(values, len(units), "a sample")
        for channel in range(len(units)):
            number = sample[channel] = encode(values[channel], units[channel])
            if abs(number) == LARGEST:
                status = SATURATED
        self._status = status | self.core.push(sample)
        return self._status

    def forecast(self, steps: int = 1, inputs: "Any" = None) -> "list[Any]":
        """The targets of the next `steps` samples, given a row of `inputs` for each. None holds the last."""
        plan = self.encode_plan(steps, inputs)
        self.core.rewind()
        advance, row, rows = self.core.next, self._row, []
        for step in range(steps):
            advance(row, plan[step] if plan else None)
            rows.append(self._targets_of(row, True))
        return rows

    def encode_plan(self, steps: int, inputs: "Any") -> "list[Any] | None":
        """The inputs as integers, a row for each step."""
        if inputs is None:
            return None
        if not self.inputs:
            raise ValueError("this forecaster has no inputs")
        if isinstance(inputs, (int, float)) or len(inputs) != steps:
            raise ValueError("inputs must have a row for each of the " + str(steps) + " steps")
        rows = [as_row(row, len(self.inputs), "a row of inputs") for row in inputs]
        return [
            array("i", [encode(row[at], self.units[c]) for at, c in enumerate(self.inputs)]) for row in rows
        ]

    def interval(self, step: int = 1) -> "Any":
        """Half the width of the targets' 90% interval for `step`, or None while there is none."""
        if not 1 <= step <= 0xFFFF:
            return None
        widths = {channel: self.core.interval(step, channel) for channel in self.targets}
        return None if NO_SAMPLE in widths.values() else self._targets_of(widths, False)

    def decode(self, number: int, channel: int, absolute: bool = True) -> float:
        """An integer sample as a value. A difference of samples is not `absolute`."""
        whole, fraction, bits = self.units[channel]
        value = ldexp(number, -bits)
        return value + fraction + whole if absolute else value

    def _targets_of(self, row: "Any", absolute: bool) -> "Any":
        targets = self.targets
        if len(targets) == 1:
            return self.decode(row[targets[0]], targets[0], absolute)
        return [self.decode(row[channel], channel, absolute) for channel in targets]

    def accept(self) -> None:
        """Take the signal as it is now for normal, which ends an alarm."""
        self.core.accept()
        self._status = 0

    def freeze(self, frozen: bool = True) -> None:
        self.core.freeze(frozen)

    def reset(self) -> None:
        self.core.reset()
        self._status = 0

    def checkpoints(self) -> "Any":
        """What has the `save` and `restore` for this core."""
        from .store import checkpoints

        return checkpoints(self.core)

    def save(self, path: str = "learned") -> None:
        """Keep the state in the file `path`.0 or `path`.1. A power cut leaves the previous one whole."""
        from .store import save

        save(self.checkpoints().save(self.core), path)

    def restore(self, path: str = "learned") -> bool:
        """Continue from the last whole save. False if there is none."""
        from .store import newest

        count, checkpoint = newest(path)
        if count:
            self.checkpoints().restore(self.core, checkpoint)
        return count > 0
