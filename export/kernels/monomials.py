"""Forming monomials with their factors in registers."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from export.kernels.core import Core
from export.model import Ints
from export.program import Products, Program

Factor = tuple[int, bool]  # a value, and whether it is doubled


def depth_first(program: Program) -> Program:
    """The same program, with each monomial as soon after its factors as can be."""
    moved, stages = np.arange(program.values), []
    for stage in program.stages:
        if isinstance(stage, Products):
            order = _order(stage)
            moved[order + stage.target] = stage.target + np.arange(len(order))
            stage = replace(stage, pairs=moved[stage.pairs[order]])
        else:
            read = moved[stage.source :][: stage.weight.shape[1]]
            stage = replace(stage, weight=stage.weight[:, np.argsort(read)])
        stages.append(stage)
    return replace(program, stages=tuple(stages))


def _order(stage: Products) -> Ints:
    waiting = [{factor for factor in pair if factor >= 0} for pair in (stage.pairs - stage.target).tolist()]
    users = defaultdict(list)
    for product, factors in enumerate(waiting):
        for factor in factors:
            users[factor].append(product)
    order, ready = [], [product for product, factors in enumerate(waiting) if not factors]
    while ready:
        order.append(ready.pop())
        for user in users[order[-1]]:
            waiting[user].remove(order[-1])
            if not waiting[user]:
                ready.append(user)
    return np.array(order)


def write(core: Core, stage: Products) -> None:
    """Put every monomial on the stack."""
    core.point(core.out, core.place(stage.target))
    values = range(stage.target, stage.target + len(stage.pairs))
    cache = _Cache(
        core, core.factors, (factor for value in values for factor in _factors(core, stage, value))
    )
    for value in values:
        core.write_factor(cache.product(value, _factors(core, stage, value)))


def columns(core: Core, stage: Products, values: range, registers: Sequence[str]) -> Iterator[list[str]]:
    """Bring `values` into registers, a column at a time. Monomials reach the stack only to make room."""
    groups = [values[start : start + core.lanes] for start in range(0, len(values), core.lanes)]
    uses: list[Factor] = []
    for group in groups:
        uses += [factor for value in group for factor in _factors(core, stage, value)]
        uses += [(value, False) for value in group]
    cache = _Cache(core, registers, uses)
    for group in groups:
        for value in group:
            if factors := _factors(core, stage, value):
                cache.product(value, factors)
                cache.unsaved.add(value)
        held = cache.hold([(value, False) for value in group])
        yield (held * core.lanes)[: core.lanes]  # the last column's spare lane has no weight


def _factors(core: Core, stage: Products, value: int) -> list[Factor]:
    if value < stage.target:
        return []
    a, b = stage.pairs[value - stage.target].tolist()
    return [(a, False), (b, core.doubles)]


class _Cache:
    """Registers that hold factors. The one that is needed last gives way."""

    def __init__(self, core: Core, registers: Sequence[str], uses: Iterable[Factor]) -> None:
        self._core, self._registers = core, registers
        self._held: dict[Factor, str] = {}
        self._uses: dict[Factor, deque[int]] = defaultdict(deque)
        for time, factor in enumerate(uses):
            self._uses[factor].append(time)
        self.unsaved: set[int] = set()

    def hold(self, factors: Sequence[Factor]) -> list[str]:
        for value, doubled in factors:
            if (value, doubled) not in self._held:
                self._save(value)
                self._core.load_factor(self._claim((value, doubled)), self._core.place(value), doubled)
        for factor in factors:
            self._uses[factor].popleft()
        return [self._held[factor] for factor in factors]

    def product(self, value: int, factors: Sequence[Factor]) -> str:
        a, b = self.hold(factors)
        result = self._claim((value, False))
        self._core.product(result, a, b)
        return result

    def _claim(self, factor: Factor) -> str:
        last = max(self._held, key=self._next_use, default=None)
        if last is None or (self._uses[last] and len(self._held) < len(self._registers)):
            self._held[factor] = self._registers[len(self._held)]
        else:
            value, doubled = last
            if not doubled and (self._uses[last] or self._uses[value, True]):
                self._save(value)
            self._held[factor] = self._held.pop(last)
        return self._held[factor]

    def _next_use(self, factor: Factor) -> float:
        return self._uses[factor][0] if self._uses[factor] else math.inf

    def _save(self, value: int) -> None:
        if value in self.unsaved:
            self.unsaved.remove(value)
            self._core.save_factor(self._held[value, False], self._core.place(value))
