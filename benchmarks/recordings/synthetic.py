"""Series of many kinds, most of them traps for a flexible model: there is nothing nonlinear to learn."""

from collections.abc import Iterator

import numpy as np
from scipy.signal import lfilter

from export.model import Floats
from host.systems import SYSTEMS


def series(seed: int) -> Iterator[tuple[str, Floats, int]]:
    """Each one's name, `(rows, channels)` and horizon."""
    rng = np.random.default_rng(seed)
    noise, t = rng.normal, np.arange(5000)

    def resonance(rows: int) -> Floats:
        return lfilter([1], [1, -1.6, 0.8], noise(size=rows))

    def spoilt(values: Floats, share: float, by: float) -> Floats:
        """Some samples, though not the first or last, have `by` added."""
        values[1:-1][rng.random(len(values) - 2) < share] += by
        return values

    seasons = np.sin(2 * np.pi * t / 24) + 0.5 * np.sin(2 * np.pi * t / 168)
    lorenz = SYSTEMS["lorenz"].trajectory(5000, seed)[:, 0]
    kinds = {
        "white noise": (noise(size=3000), 8),
        "random walk": (np.cumsum(noise(size=3000)), 8),
        "AR(2)": (resonance(3000), 8),
        "AR(2), 200 rows": (resonance(200), 4),
        "AR(2), 1% missing": (spoilt(resonance(3000), 0.01, np.nan), 8),
        "AR(2), heavy tails": (lfilter([1], [1, -1.6, 0.8], rng.standard_t(2.5, 3000)), 8),
        "two seasons": (seasons + 0.5 * noise(size=5000), 24),
        "season and trend": (seasons[:2000] + t[:2000] / 100 + 0.3 * noise(size=2000), 12),
        "growth": (np.exp(t[:600] / 200) * (1 + 0.1 * seasons[:600] + 0.02 * noise(size=600)), 12),
        "spikes": (spoilt(seasons[:3000] + 0.1 * noise(size=3000), 0.005, 30), 8),
        "level shifts": (
            np.cumsum(noise(size=3000) * (rng.random(3000) < 0.005)) + 0.1 * noise(size=3000),
            8,
        ),
        "six coupled channels": (np.stack([resonance(1500) for _ in range(6)], 1) @ noise(size=(6, 6)), 8),
        "two pure tones": (np.sin(0.3 * t[:2000]) + np.sin(0.71 * t[:2000]), 16),
        "Hénon x": (SYSTEMS["henon"].trajectory(3000, seed)[:, 0], 8),
        "Lorenz x": (lorenz, 16),
        "Lorenz x, 5% noise": (lorenz + 0.05 * lorenz.std() * noise(size=5000), 16),
        "walking": (walking(5500, rng), 16),
    }
    for name, (values, horizon) in kinds.items():
        yield name, values.reshape(len(values), -1), horizon


def walking(rows: int, rng: np.random.Generator) -> Floats:
    """Like six channels of an IMU on a leg: strides of about 55 rows, each with its own pace and vigour.

    A smooth swing fills most of a stride. The heel's strike then rings for a few rows.
    """

    def wandering(memory: float, columns: int) -> Floats:
        return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(rows, columns)), axis=0)

    phase = np.cumsum((1 + 0.08 * wandering(0.98, 1)[:, 0]) / 55)
    harmonics = np.arange(1, 7)
    amplitudes = (rng.normal(size=(6, 6)) + 1j * rng.normal(size=(6, 6))) / harmonics[:, None]
    swing = (np.exp(2j * np.pi * np.outer(phase, harmonics)) @ amplitudes).real
    swing *= np.sin(np.pi * phase)[:, None] ** 2
    strikes = np.diff(np.floor(phase + 0.2), prepend=0) * rng.lognormal(0, 0.3, rows)
    ringing = np.outer(lfilter([1], [1, -0.6, 0.6], strikes), 2 * rng.normal(size=6))
    vigour = 1 + 0.15 * wandering(0.99, 1)
    return vigour * (swing + ringing) + 0.1 * wandering(0.9, 6) + 0.03 * rng.normal(size=(rows, 6))


def large(rows: int) -> Floats:
    """Six channels: noisy oscillations, and nonlinear functions of them."""
    rng = np.random.default_rng(0)
    slow = np.stack(
        [lfilter([1], [1, -2 * 0.99 * np.cos(w), 0.99**2], rng.normal(size=rows)) for w in (0.1, 0.2, 0.5)], 1
    )
    slow /= slow.std(axis=0)
    return np.hstack([slow, slow * np.roll(slow, 1, axis=1)]) + 0.05 * rng.normal(size=(rows, 6))
