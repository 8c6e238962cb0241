"""Maps, differential equations, delay equations and driven plants, as sources of samples."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.polynomial import chebyshev

from export.errors import UserError
from export.model import Floats

Seed = int | Sequence[int]
TOLERANCE = 1e-12  # of the integrators, per step: a thousandth of a 32-bit word's last bit


@dataclass(frozen=True, eq=False)
class System(ABC):
    """Equations and a start in the basin of their attractor.

    `rule(x, **parameters)` gets the state's components as a sequence and returns as many. They are floats or
    equally long arrays, so write it with arithmetic and numpy's functions.
    """

    name: str
    rule: Callable[..., Sequence[Any]]
    start: Sequence[float]
    parameters: Mapping[str, float] = field(default_factory=dict)
    sampling_time: float = 1.0  # in the equations' unit of time
    time_unit: float | None = None  # that unit in seconds, if it has a physical meaning
    lags: tuple[int, ...] = (0,)  # the past samples that determine the next
    transient: int = 300  # calls of `advance` that bring a start onto the attractor
    training_samples: int = 10_000

    def __post_init__(self) -> None:
        if not self.sampling_time > 0:
            raise UserError(f"the sampling time must be positive, not {self.sampling_time}.")
        size = len(self.start)
        try:
            shapes = [np.shape(part) for part in self._apply(np.column_stack([self.start, self.start]) + 0.0)]
        except (TypeError, ValueError, IndexError) as error:
            raise UserError(f"the rule of {self.name} fails on {size} arrays: {error}") from error
        if shapes != [(2,)] * size:
            raise UserError(f"given {size} arrays of two values, the rule of {self.name} returned {shapes}.")

    @property
    def channels(self) -> tuple[str, ...]:
        return tuple(f"x{number}" for number in range(1, len(self.start) + 1))

    @property
    def inputs(self) -> tuple[str, ...]:
        """The channels that drive it."""
        return ()

    @property
    def components(self) -> int:
        """The numbers in a state."""
        return len(self.start)

    @property
    def dt(self) -> float | None:
        """Seconds between samples."""
        return None if self.time_unit is None else self.sampling_time * self.time_unit

    @property
    def stride(self) -> float:
        """The time that one call of `advance` covers."""
        return self.sampling_time

    def with_parameters(self, **changes: float) -> Self:
        if unknown := changes.keys() - self.parameters.keys():
            raise UserError(f"{self.name} has no {min(unknown)!r}; it has {', '.join(self.parameters)}.")
        return replace(self, parameters={**self.parameters, **changes})

    @abstractmethod
    def advance(self, states: Floats) -> Floats:
        """`(components, count)` states, one `stride` later."""

    @abstractmethod
    def _follow(self, state: Floats, samples: int) -> Floats:
        """The `(samples, channels)` that come after one state."""

    def trajectory(self, samples: int, seed: Seed = 0, after: Floats | None = None) -> Floats:
        """`(samples, channels)` on the attractor from a random start, or those that follow `after`."""
        skipped = round(self.transient * self.stride / self.sampling_time) if after is None else 0
        state = self._starts(1, seed)[:, 0] if after is None else np.asarray(after, float)
        try:
            with np.errstate(all="ignore"):
                return self._finite(self._follow(state, skipped + samples)[skipped:])
        except OverflowError:
            raise self._diverged() from None

    def settled(self, count: int, seed: Seed = 0) -> Floats:
        """`(components, count)` unrelated states on the attractor."""
        states = self._starts(count, seed)
        with np.errstate(all="ignore"):
            for _ in range(self.transient):
                states = self._finite(self.advance(states))
        return states

    def stretches(self, count: int, length: int, seed: Seed = 0) -> Floats:
        """`(count, length, channels)`: many trajectories side by side, far faster than one long one."""
        rows = [self.settled(count, seed)]
        with np.errstate(all="ignore"):
            for _ in range(length - 1):
                rows.append(self._finite(self.advance(rows[-1])))
        return np.stack(rows).transpose(2, 0, 1)

    def _apply(self, state: Any) -> Sequence[Any]:
        return self.rule(state, **self.parameters)

    def _starts(self, count: int, seed: Seed) -> Floats:
        start = np.array(self.start, float)[:, None]
        jitter = np.random.default_rng(seed).uniform(-1e-3, 1e-3, (len(start), count))
        return start + jitter * np.where(start == 0, 1, start)

    def _finite(self, values: Floats) -> Floats:
        if not np.isfinite(values).all():
            raise self._diverged()
        return values

    def _diverged(self) -> UserError:
        return UserError(f"{self.name} runs off to infinity from {tuple(self.start)}. Try another start.")


class Map(System):
    """`rule` gives the next state."""

    def advance(self, states: Floats) -> Floats:
        return np.array(self._apply(states))

    def _follow(self, state: Floats, samples: int) -> Floats:
        rows, row = np.empty((samples, len(state))), state.tolist()
        for index in range(samples):
            rows[index] = row = self._apply(row)
        return rows


class Flow(System):
    """`rule` gives the state's derivative in time."""

    def advance(self, states: Floats) -> Floats:
        from scipy.integrate import DOP853

        def slope(_: float, flat: Floats) -> Floats:
            return np.concatenate(self._apply(flat.reshape(states.shape)))

        slack = TOLERANCE * np.abs(states).max()
        solver = DOP853(slope, 0, states.ravel(), self.sampling_time, rtol=TOLERANCE, atol=slack)
        while solver.status == "running":
            solver.step()
        if solver.status == "failed":
            raise self._diverged()
        return solver.y.reshape(states.shape)

    def _follow(self, state: Floats, samples: int) -> Floats:
        from scipy.integrate import odeint

        rule = partial(self.rule, **self.parameters)
        rows, report = odeint(
            lambda x, _: rule(x.tolist()),
            state,
            np.arange(samples + 1) * self.sampling_time,
            rtol=TOLERANCE,
            atol=TOLERANCE * np.abs(state).max(),
            mxstep=100_000,
            full_output=True,
        )
        if report["message"] != "Integration successful.":
            raise self._diverged()
        return rows[1:]


class Delayed(System):
    """`dx/dt = rule(x(t - delay)) - decay * x`, with `delay` and `decay` among the parameters.

    This is the method of steps. A state is the last `delay` of the signal at Chebyshev points, so the forcing
    of the next is known, and collocation solves for it with an error that falls geometrically in `POINTS`.
    """

    POINTS = 128

    @property
    def components(self) -> int:
        return self.POINTS

    @property
    def stride(self) -> float:
        return self.parameters["delay"]

    def advance(self, states: Floats) -> Floats:
        (forcing,) = self._apply([states])
        return self._solver @ np.concatenate([states[-1:], forcing[1:]])

    def trajectory(self, samples: int, seed: Seed = 0, after: Floats | None = None) -> Floats:
        if after is not None:
            raise UserError(f"{self.name} has a delay, so one row is not enough to continue it from.")
        return super().trajectory(samples, seed)

    def stretches(self, count: int, length: int, seed: Seed = 0) -> Floats:
        return self.trajectory(count * length, seed).reshape(count, length, 1)

    def _apply(self, state: Any) -> Sequence[Any]:
        own = {name: value for name, value in self.parameters.items() if name not in ("delay", "decay")}
        return self.rule(state, **own)

    def _starts(self, count: int, seed: Seed) -> Floats:
        return np.repeat(super()._starts(count, seed), self.POINTS, axis=0)

    def _follow(self, state: Floats, samples: int) -> Floats:
        piece, phase = np.divmod(np.arange(samples) * (self.sampling_time / self.stride), 1)
        states = np.empty((int(piece[-1]) + 1, self.POINTS))
        for index in range(len(states)):
            states[index] = state = self.advance(state)
        rows = np.empty((samples, 1))
        for first in range(0, samples, 4096):
            block = slice(first, first + 4096)
            series = self._to_series @ states[piece[block].astype(np.int64)].T
            rows[block, 0] = chebyshev.chebval(2 * phase[block] - 1, series, tensor=False)
        return rows

    @cached_property
    def _to_series(self) -> Floats:
        """Values at the points to coefficients of Chebyshev polynomials."""
        values = chebyshev.chebvander(chebyshev.chebpts2(self.POINTS), self.POINTS - 1)
        return np.linalg.inv(values).astype(float)

    @cached_property
    def _solver(self) -> Floats:
        """The first value, then the forcing at the other points, to the values at all of them."""
        slopes = chebyshev.chebval(chebyshev.chebpts2(self.POINTS), chebyshev.chebder(self._to_series)).T
        equations = slopes * 2 / self.stride + self.parameters["decay"] * np.eye(self.POINTS)
        equations[0] = np.eye(self.POINTS)[0]
        return np.linalg.inv(equations)


class Driven(System):
    """A plant with the input `u` and the output `y`, which is its state's first component.

    `rule(x, u, **parameters)` gives the state's derivative in time. The input is smoothed noise with the
    deviation `drive`, one of the parameters. It is held between samples, as a controller holds it.
    """

    SUBSTEPS = 4  # of Runge-Kutta in a sample: more follow stiffer plants, and take longer
    SMOOTHING = 0.7  # the input's correlation from one sample to the next

    @property
    def channels(self) -> tuple[str, ...]:
        return "u", "y"

    @property
    def inputs(self) -> tuple[str, ...]:
        return ("u",)

    def advance(self, states: Floats) -> Floats:
        """With no input."""
        return self._step(states, 0.0)

    def trajectory(self, samples: int, seed: Seed = 0, after: Floats | None = None) -> Floats:
        if after is not None:
            raise UserError(f"{self.name} has a hidden state, so one row is not enough to continue it from.")
        from scipy.signal import lfilter

        noise = np.random.default_rng(seed).normal(size=self.transient + samples)
        gain = self.parameters["drive"] * np.sqrt(1 - self.SMOOTHING**2)
        return self.response(lfilter([gain], [1, -self.SMOOTHING], noise))[self.transient :]

    def response(self, inputs: Floats, state: Floats | None = None) -> Floats:
        """A row `(u, y)` for each of `inputs`, from `state` or the start. An input acts on later rows."""
        rows, now = np.column_stack([inputs, inputs]) + 0.0, list(self.start if state is None else state)
        for row in rows:
            row[1] = now[0]
            now = self._step(now, float(row[0])).tolist()
        return self._finite(rows)

    def stretches(self, count: int, length: int, seed: Seed = 0) -> Floats:
        return self.trajectory(count * length, seed).reshape(count, length, 2)

    def _apply(self, state: Any, u: float = 0.0) -> Sequence[Any]:
        own = {name: value for name, value in self.parameters.items() if name != "drive"}
        return self.rule(state, u, **own)

    def _follow(self, state: Floats, samples: int) -> Floats:
        return self.response(np.zeros(samples), state)

    def _step(self, state: Any, u: float) -> Floats:
        def slope(along: Sequence[Any], time: float) -> Sequence[Any]:
            return self._apply([x + time * dx for x, dx in zip(state, along, strict=True)], u)

        time = self.sampling_time / self.SUBSTEPS
        for _ in range(self.SUBSTEPS):
            a = self._apply(state, u)
            b = slope(a, time / 2)
            c = slope(b, time / 2)
            d = slope(c, time)
            state = [
                x + time / 6 * (p + 2 * q + 2 * r + s)
                for x, p, q, r, s in zip(state, a, b, c, d, strict=True)
            ]
        return np.array(state)
