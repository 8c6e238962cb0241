"""One build of one network, and what running it costs."""

import json
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import probe
from benchmarks.probe import cycles
from export.compilers import cache
from export.compilers.toolchain import Toolchain
from export.model import Floats

TRIALS = 32  # inputs over which the error is taken


@dataclass(frozen=True)
class Figures:
    """Means over the inputs. `error` is RMS against float64, where the signal spans ±1."""

    instructions: int
    cycles: int
    flash: int
    ram: int  # globals and stack
    error: float


@dataclass(frozen=True, eq=False)
class Contender:
    """C sources whose function `entry` takes an array of input words and one for the outputs."""

    label: str
    sources: dict[str, str]
    entry: str
    build: tuple[str, ...]  # the compiler, then its flags
    words: np.ndarray  # a row of inputs for each trial
    output_unit: float  # what an output of 1 stands for
    expected: Floats

    def measure(self, core: str, counted: int) -> Figures:
        """Count over the first `counted` inputs. The figures are cached, like the build."""
        problem = [self.words[:TRIALS].tolist(), self.expected[:TRIALS].tolist(), self.output_unit, counted]
        rules = [Toolchain(core, self.build[0]).identity, Path(cycles.__file__).read_text("utf-8")]

        def fill(folder: Path) -> None:
            (folder / "figures.json").write_text(json.dumps(asdict(self._run(core, counted))))

        folder = cache.cached(["figures", self.sources, self.build, problem, rules], fill)
        return Figures(**json.loads((folder / "figures.json").read_text()))

    def _run(self, core: str, counted: int) -> Figures:
        compiler, *flags = self.build
        build = partial(probe.build, self.sources, core, [self.entry], compiler, flags, "atmega328p")
        program, outputs = build(watched=False), np.zeros(self.expected[:TRIALS].shape, self.words.dtype)
        for x, y in zip(self.words, outputs, strict=False):
            program.call(self.entry, x, y)
        error = float(np.sqrt(np.mean((outputs * self.output_unit - self.expected[:TRIALS]) ** 2)))
        if not error < 0.01:
            raise RuntimeError(f"{self.label} on {core} computes something else: its error is {error:.2g}")
        program = build()
        calls = [program.call(self.entry, x, outputs[0]) for x in self.words[:counted]]
        return Figures(
            round(np.mean([call.instructions for call in calls])),
            round(np.mean([call.cycles for call in calls])),
            program.flash,
            program.ram + max(call.stack for call in calls),
            error,
        )
