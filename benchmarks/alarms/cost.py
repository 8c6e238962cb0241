"""What one channel's detector and intervals take on each core."""

from importlib.resources import files

import numpy as np

from benchmarks import probe
from benchmarks.alarms.chip import Table
from device.foretick import detector, intervals

SAMPLES, SETTLED = 1570, 1500  # those between are counted, and take in the end of an epoch
CALLS = {
    "detector": ("reset", "push", "accept", "confine"),
    "intervals": ("reset", "push", "width", "confine"),
}
TRAINED = [
    2**20,
    209_000,
    0,
    1,
    *(2**14 * n for n in (80, 16, 24, 6, 8, 4, 1, 96, 28, 10)),
    0,
    0,
]  # as for this noise


def table() -> Table:
    """Instructions a sample, as the mean and the most. Flash includes the compiler's helpers."""
    yield [
        "Core",
        "Detector, trained",
        "Self-calibrated",
        "First step's interval",
        "Flash, bytes",
        "RAM, bytes a channel",
    ]
    runtime = {path.name: path.read_text("utf-8") for path in (files("device") / "src").iterdir()}
    noise = np.random.default_rng(0).normal(0, 2**18, SAMPLES).astype(np.int32)
    for core in "cortex-m4", "cortex-m0", "rv32im", "avr":
        compact = core == "avr"
        entries = [f"ftk_{part}_{call}" for part, calls in CALLS.items() for call in calls]
        flags = ["-Os", "-mcall-prologues", "-mstrict-X"] if compact else []
        chip = probe.build(runtime, core, entries, flags=flags)
        counts = [_detector(chip, noise, TRAINED, compact), _detector(chip, noise, None, compact)]
        counts.append(_intervals(chip, noise[SETTLED:]))
        words = sum(part.COMPACT_WORDS if compact else part.WORDS for part in (detector, intervals))
        cells = [f"{np.mean(each):,.0f}, {max(each):,}" for each in counts]
        yield [core, *cells, chip.flash, 4 * words]


def _detector(
    chip: probe.Probe, samples: np.ndarray, calibration: list[int] | None, compact: bool
) -> list[int]:
    settled = detector.Detector(calibration, 0, compact)
    for sample in samples[:SETTLED].tolist():
        settled.push(sample, 0, 8)
    state, samples = np.array(settled.words, np.int32), samples[SETTLED:]
    return [chip.call("ftk_detector_push", state, sample, np.int32(0), 8).instructions for sample in samples]


def _intervals(chip: probe.Probe, samples: np.ndarray) -> list[int]:
    state = np.zeros(intervals.WORDS, np.int32)
    chip.call("ftk_intervals_reset", state, 0, 0)
    return [chip.call("ftk_intervals_push", state, sample, np.int32(0), 8).instructions for sample in samples]
