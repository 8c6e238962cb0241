"""The module that tells the package what was exported."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from export.learner import METHODS, Settings, choose, roles, selftest
from export.program import Program
from export.program.units import Units
from export.protocol.description import Description, labels
from export.protocol.identity import Identity, capacity_for

# Requests on their way must fit the port's input buffer: 256 bytes or more on most, and 64 on a micro:bit.
WINDOW, SMALL_WINDOW = 224, 56


@dataclass(frozen=True)
class Contents:
    """`learner` is the one that runs by default, where None is off. The others come too."""

    program: Program | None
    learner: Settings | None
    channels: int

    @property
    def inputs(self) -> int:
        """A bit for each input channel."""
        return roles(self.program, self.learner)[1]

    @property
    def learners(self) -> dict[str, Settings | None]:
        """By name, the default first."""
        default = {self.learner.method if self.learner else "off": self.learner}
        inputs = self.inputs
        usual = {
            method: choose(method, self.channels, program=self.program, inputs=inputs) for method in METHODS
        }
        return default | usual | ({"off": None} if self.program else {}) | default

    def identity(self, learner: Settings | None, window: int = WINDOW) -> Identity:
        model = self.program.id if self.program else None
        capacity = max(2 * window, capacity_for(self.channels, 0))  # replies need no room in the port
        return Identity("micropython", self.channels, model, learner, capacity, window, inputs=self.inputs)

    def constants(self, learners: Mapping[str, Settings | None], window: int) -> dict[str, object]:
        program, inputs = self.program, self.inputs
        description = Description.of(program, self.channels, inputs)
        fields = description.fields()
        del fields["fraction_bits"]  # a learner alone gets them from the user's limit
        answers = {name: selftest.answers(program, own) for name, own in learners.items()}
        return {
            "CHANNELS": self.channels,
            "INPUTS": inputs,
            "TARGETS": sum(1 << channel for channel in description.targets),
            "HORIZON": program.horizon if program else 0,
            "UNITS": measured_units(program.units) if program else (),
            "LABELS": tuple(labels(description.channels)),
            "DESCRIPTION": json.dumps(fields, separators=(",", ":"))[1:-1],
            "LEARNERS": tuple(learners),
            "SIZES": {name: (own.lags, own.delay, own.centers) for name, own in learners.items() if own},
            "IDENTITIES": {name: self.identity(own, window).pack() for name, own in learners.items()},
            "RANGES": selftest.ranges(program, self.channels),
            "CHECKSUMS": {name: tuple(map(tuple, both)) for name, both in answers.items()},
        }


def measured_units(units: Units) -> tuple[tuple[int, float, int], ...]:
    """As `foretick.measured` takes them."""
    channels = zip(units.origin.tolist(), units.fraction_bits.tolist(), strict=True)
    return tuple((round(origin), origin - round(origin) or 0, bits) for origin, bits in channels)


def assignments(constants: Mapping[str, object]) -> str:
    return "".join(f"{name} = {value!a}\n" for name, value in constants.items())
