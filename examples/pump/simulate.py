"""Write two logs of a simulated pump: a healthy one to train on, and one with two labelled faults.

python examples/pump/simulate.py out/pump-logs
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

RATE = 1000  # samples a second
SHAFT_HZ = 24.6
BEARING_HZ = 3.58 * SHAFT_HZ  # how often a ball passes a pit in the outer race


def pump(rows: int, seed: int) -> pd.DataFrame:
    rng, time = np.random.default_rng(seed), np.arange(rows) / RATE
    angle = 2 * np.pi * SHAFT_HZ * time
    pressure = 3.0 + 0.10 * np.sin(5 * angle) + rng.normal(0, 0.01, rows)  # five vanes
    vibration = np.sin(angle) + 0.4 * np.sin(2 * angle + 1) + rng.normal(0, 0.05, rows)
    return pd.DataFrame({"time": time, "pressure": pressure, "vibration": vibration})


def with_faults(log: pd.DataFrame) -> pd.DataFrame:
    """Neither fault takes its signal far from the healthy range, so a threshold would miss both."""
    worn, stuck = log["time"].between(1.5, 2.5), log["time"].between(4.0, 5.0)
    log.loc[worn, "vibration"] += 0.2 * np.sin(2 * np.pi * BEARING_HZ * log["time"])
    log.loc[stuck, "pressure"] = 3.02
    return log.assign(fault=(worn | stuck).astype(int))


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    pump(5000, seed=0).round(4).to_csv(folder / "pump.csv", index=False)
    with_faults(pump(6000, seed=1)).round(4).to_csv(folder / "faulty.csv", index=False)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
