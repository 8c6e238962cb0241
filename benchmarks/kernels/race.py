"""Every contender on one network and one core, each at its best."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np

from benchmarks.kernels import peers
from benchmarks.kernels.contender import Contender, Figures
from benchmarks.kernels.ours import foretick
from export.model import Floats, Model, Monomials, lagged, scoring
from export.quantise import quantise
from export.quantise.chain import compile_chain
from export.quantise.precision import TWO_LIMBS

Builds = Sequence[tuple[str, ...]]

KINDS = ("library", "plain", "inlined")  # only a library is compiled without knowing the network's sizes
_UNROLL = "-DARM_MATH_LOOPUNROLL"
_COMPILERS = [("gcc", "-O3", "-ffast-math"), ("zig", "-O3", "-ffast-math"), ("gcc", "-O2", "-ffast-math")]
_CMSIS_BUILDS = [(*build, *unroll) for unroll in ([_UNROLL], []) for build in _COMPILERS]
# Without an FPU, floats spend their time in the compiler's library, so the flags hardly matter.
_FLOAT_BUILDS: dict[str, Builds] = {
    "cortex-m4": [*_COMPILERS, (*_COMPILERS[0], "-funroll-loops")],
    "cortex-m0": _COMPILERS[:2],
    "rv32im": _COMPILERS[:2],
    "avr": _COMPILERS[::2],
}


@dataclass(frozen=True)
class Row:
    who: str
    bits: int  # the word length whose accuracy it has; float counts as 32
    how: str
    figures: Figures

    @property
    def kind(self) -> str:
        return next((kind for kind in KINDS if kind in self.who), "library")


@dataclass(frozen=True)
class Race:
    model: Model
    core: str

    @property
    def counted(self) -> int:
        """Passes to count, since soft floats and ELU's branch depend on the input."""
        return int(np.clip(4000 // self.model.weights, 1, 8))

    @property
    def windows(self) -> Floats:
        """All of the examples, which set the peers' formats. The first few are the trials."""
        examples, depth = self.model.examples, self.model.depth
        ends = np.random.default_rng(0).permutation(scoring.origins(examples, depth, 1))
        return scoring.windows(examples, ends, depth)

    def ours(self) -> Iterator[Row]:
        """What export chooses at each word length, its compact form, and the 64-bit sums that it may need."""
        model = replace(self.model, headroom=False)  # as for an accurate model: these weights are random
        programs = {f"{bits}-bit": quantise(model, bits, self.core) for bits in (16, 32)}
        if programs["32-bit"].truncates:
            programs["32-bit, whole sums"] = compile_chain(model, TWO_LIMBS)
        for form, program in programs.items():
            for compact in (False, True)[: 1 + (self.core != "avr" and "whole" not in form)]:
                contender = foretick(self.model, program, self.windows, self.core, compact)
                yield from self._best(f"Foretick {form}{', compact' * compact}", program.bits, [contender])

    def rivals(self) -> Iterator[Row]:
        model, inputs = self.model, lagged(self.model.scaled(self.windows), self.model.lags)
        builds = _FLOAT_BUILDS[self.core]
        yield from self._best("plain float C", 32, [peers.plain(model, inputs, build) for build in builds])
        if self.core == "avr":
            return
        if len(model.layers) > 1 and not isinstance(model.layers[0], Monomials):  # it runs nothing else
            yield from self._best("emlearn", 32, [peers.emlearn(model, inputs, build) for build in builds])
        for word, inlined in product((peers.Q15, peers.Q31), (False, True)):
            yield from self._cmsis(inputs, word, inlined, _CMSIS_BUILDS)
        if self.core == "cortex-m4":
            for inlined in (False, True):
                yield from self._cmsis(inputs, peers.F32, inlined, _CMSIS_BUILDS)
        else:
            yield from self._cmsis(inputs, peers.F32, False, _CMSIS_BUILDS[:2])

    def _cmsis(self, inputs: Floats, word: peers.Word, inlined: bool, builds: Builds) -> Iterator[Row]:
        """Every routine with the flags that CMSIS-DSP recommends, then the leaders with every build."""
        make = partial(peers.cmsis, self.model, inputs, word, inlined)
        routines = {make(routine, builds[0]): routine for routine in word.routines}
        leaders = [routines[leader] for leader in self._leaders(list(routines))]
        built = [make(routine, build) for routine in leaders for build in builds]
        yield from self._best(f"CMSIS-DSP {word.name}{', inlined' * inlined}", word.bits or 32, built)

    def _leaders(self, contenders: Sequence[Contender]) -> dict[Contender, Figures]:
        """The one with the fewest instructions and, if it is another, the one with the fewest cycles."""
        found = {contender: contender.measure(self.core, self.counted) for contender in contenders}
        shortest = min(found, key=lambda contender: found[contender].instructions)
        quickest = min(found, key=lambda contender: found[contender].cycles)
        return {shortest: found[shortest], quickest: found[quickest]}

    def _best(self, who: str, bits: int, contenders: Sequence[Contender]) -> list[Row]:
        return [
            Row(who, bits, leader.label, figures) for leader, figures in self._leaders(contenders).items()
        ]
