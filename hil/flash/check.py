"""A short bench of a board that has just been flashed, which needs no recording."""

from pathlib import Path

import numpy as np

from export import modelfile
from hil import bench
from hil.firmware import Firmware
from hil.target import Target

SAMPLES = 600  # enough for a learner to start, in under a minute on the slowest board
HORIZON = 3


def check(firmware: Firmware, port: str, folder: Path | None) -> bool:
    """Print whether the board on `port` gives the host's bits, on the model's examples or on sine waves."""
    if folder:
        series = np.resize(modelfile.load(folder).examples, (SAMPLES, firmware.channels))
    else:
        phases = np.arange(SAMPLES)[:, None] + 10 * np.arange(firmware.channels)
        series = np.sin(phases / 5) + 0.3 * np.sin(phases / 1.7)
    target = Target(firmware.board, port)
    with target.connect(firmware.channels, firmware.program) as connection:
        result = bench.check(connection, series, HORIZON)
        connection.device.reset()
    print(f"Checked   {SAMPLES} samples, {HORIZON} steps ahead of each: {result.mismatches:,} mismatches")
    if result.mismatches:
        print(f"First     {result.first_mismatch}")
    if micros := result.cost.microseconds_per_sample:
        print(f"Time      {micros:,.0f} microseconds a sample, by the chip's timer")
    return not result.mismatches
