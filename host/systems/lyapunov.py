"""Lyapunov exponents of a system, and the dimension of its attractor."""

from dataclasses import dataclass

import numpy as np

from export.model import Floats
from host.systems.dynamics import Seed, System

NUDGE = 1e-7  # of the attractor's size: small enough to be linear, and far above rounding
ALIGNING = 60  # steps for the directions to turn into place, which are not counted


def spectrum(
    system: System, count: int | None = None, orbits: int = 100, steps: int = 400, seed: Seed = 0
) -> Floats:
    """The `count` largest exponents per unit of time, falling; by default, up to 32.

    Each of `orbits` trajectories carries a frame of nudged neighbours. Their growth is read off a QR
    factorisation at every step, which also makes the frame orthonormal again.
    """
    states = system.settled(orbits, seed)
    size = system.components
    count = count or min(size, 32)
    nudge = NUDGE * (states.std(axis=1) + 1e-3 * np.abs(states).max())[:, None, None]
    frames = np.linalg.qr(np.random.default_rng(seed).normal(size=(orbits, size, count))).Q
    growth = np.zeros(count)
    for step in range(ALIGNING + steps):
        cloud = np.concatenate([states[..., None], states[..., None] + nudge * frames.swapaxes(0, 1)], axis=2)
        cloud = system.advance(cloud.reshape(size, -1)).reshape(cloud.shape)
        states = cloud[..., 0]
        frames, stretch = np.linalg.qr(((cloud[..., 1:] - cloud[..., :1]) / nudge).swapaxes(0, 1))
        if step >= ALIGNING:
            growth += np.log(np.abs(stretch.diagonal(axis1=1, axis2=2)).clip(min=1e-300)).mean(axis=0)
    return -np.sort(-growth) / (steps * system.stride)


def kaplan_yorke(exponents: Floats) -> float:
    """How many exponents, interpolated, add up to zero. If even all of them do not, their number."""
    sums = np.concatenate([[0], np.cumsum(exponents)])
    whole = int(np.flatnonzero(sums >= 0)[-1])
    return float(whole if whole == len(exponents) else whole + sums[whole] / -exponents[whole])


@dataclass(frozen=True)
class Attractor:
    lyapunov_time: float | None  # in samples; None if the system is not chaotic
    dimension: float


def attractor(system: System) -> Attractor:
    """A quick estimate, good to a few per cent, from only as many exponents as the dimension needs."""
    steps, size = 200, system.components
    exponents = spectrum(system, min(size, 3), 60, steps)
    if exponents.sum() > 0 and size > 3:
        exponents = spectrum(system, orbits=60, steps=steps)
    chaotic = exponents[0] * system.stride * steps > 2  # neighbours on a cycle drift apart too, but less
    lyapunov_time = float(1 / (exponents[0] * system.sampling_time)) if chaotic else None
    return Attractor(lyapunov_time, kaplan_yorke(exponents))
