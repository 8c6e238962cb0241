"""The module that tells the package what was exported."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from export.learner import METHODS, Settings, choose, roles
from export.program import Program
from export.protocol.description import labels
from export.protocol.identity import Identity, least_capacity

# Requests on their way must fit the port's input buffer: 256 bytes or more on most, and 64 on a micro:bit.
WINDOW, SMALL_WINDOW = 224, 56


@dataclass(frozen=True)
class Contents:
    """`learner` is the one that runs by default, where None is off. The others come too."""

    program: Program | None
    learner: Settings | None
    channels: int

    @property
    def learners(self) -> dict[str, Settings | None]:
        """By name, the default first."""
        default = {self.learner.method if self.learner else "off": self.learner}
        usual = {method: choose(method, self.channels, corrects=bool(self.program)) for method in METHODS}
        return default | usual | ({"off": None} if self.program else {}) | default

    def identity(self, learner: Settings | None, window: int = WINDOW) -> Identity:
        model, capacity = (
            self.program.id if self.program else None,
            max(2 * window, least_capacity(self.channels)),
        )
        return Identity("micropython", self.channels, model, learner, capacity, window)

    def constants(self, learners: Mapping[str, Settings | None], window: int) -> dict[str, object]:
        program = self.program
        names = program.channels if program else [f"x{c + 1}" for c in range(self.channels)]
        origin = program.units.origin.tolist() if program else [0] * self.channels
        return {
            "CHANNELS": self.channels,
            "INPUTS": roles(program, self.learner)[1],
            "HORIZON": program.horizon if program else 0,
            "INTERVALS": 0 if program is None or program.interval is None else len(program.interval),
            "UNITS": _units(program) if program else (),
            "LABELS": tuple(labels(names)),
            "DESCRIPTION": json.dumps({"channels": names, "origin": origin}, separators=(",", ":"))[1:-1],
            "LEARNERS": tuple(learners),
            "SIZES": {name: (own.lags, own.delay, own.centers) for name, own in learners.items() if own},
            "IDENTITIES": {name: self.identity(own, window).pack() for name, own in learners.items()},
        }


def _units(program: Program) -> tuple[tuple[int, float, int], ...]:
    units = zip(program.units.origin.tolist(), program.units.fraction_bits.tolist(), strict=True)
    return tuple((round(origin), origin - round(origin) or 0, bits) for origin, bits in units)


def assignments(constants: Mapping[str, object]) -> str:
    return "".join(f"{name} = {value!a}\n" for name, value in constants.items())
