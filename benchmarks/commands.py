"""Time each feature as a command and through `import foretick`, on a log and on one ten times longer."""

import argparse
import os
import shlex
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import signal

import foretick
from benchmarks import resonator, timing
from benchmarks.markdown import print_table

HELP = ("host.train", "host.analyze", "export", "hil", "hil.flash", "hil.emulate", "hil.monitor")
HORIZON = 20


def write_logs(rows: int) -> None:
    """A sensor, a plant that a command drives, and the sensor with a fault in its last tenth."""
    rng = np.random.default_rng(rows)
    resonator.record(Path("sensor.csv"), rows)
    command = np.repeat(rng.uniform(0, 1, rows // 25), 25)
    level = signal.lfilter([0, 0, 0.02], [1, -1.6, 0.62], np.sqrt(command)) + rng.normal(0, 0.005, rows)
    pd.DataFrame({"u": command, "y": level}).to_csv("plant.csv", index=False)
    faulty = pd.read_csv("sensor.csv").assign(fault=np.arange(rows) * 10 // rows // 9)
    faulty["volts"] += faulty.fault * rng.normal(0, 0.3, rows)
    faulty.to_csv("faulty.csv", index=False)


def values(name: str) -> np.ndarray:
    return foretick.read(f"{name}.csv").values


def push_all(forecaster: foretick.Forecaster, name: str, steps: int, plan: list[float] | None = None) -> None:
    for row in values(name).tolist():
        forecaster.push(row)
        forecaster.forecast(steps, plan)


def forecast_all(name: str, plan: list[float] | None = None) -> None:
    """From every fiftieth row of the second half, with all the rows before it."""
    model, series = foretick.load(name), values(name)
    for row in range(len(series) // 2, len(series), 50):
        model.forecast(series[:row], HORIZON, plan)


# In order, since later ones use what earlier ones wrote. Training's time is the same either way.
FEATURES: dict[str, tuple[str | None, Callable[[], object] | None]] = {
    "Read, and analyse": ("host.analyze sensor.csv", lambda: foretick.read("sensor.csv")),
    "Train a forecaster": (f"host.train --data sensor.csv --horizon {HORIZON} --out sensor", None),
    "Train a plant to run free": ("host.train --data plant.csv --inputs u --free-run --out plant", None),
    "Export the forecaster": ("export sensor", lambda: foretick.load("sensor").export("sensor")),
    "Export the plant": ("export plant", lambda: foretick.load("plant").export("plant")),
    "Import its own ONNX file": ("export sensor/model.onnx --data sensor.csv --out imported", None),
    "Build firmware": ("hil.flash sensor --board stm32f4 --port none --dry-run", None),
    "Bench": ("hil sensor --data sensor.csv", lambda: foretick.bench("sensor", "sensor.csv")),
    "Bench 20 steps, with intervals": (
        f"hil sensor --data sensor.csv --horizon {HORIZON} --intervals --save f.csv",
        lambda: foretick.bench("sensor", "sensor.csv", horizon=HORIZON, intervals=True),
    ),
    "Bench alarms": (
        "hil sensor --data faulty.csv --labels fault --alarms a.csv",
        lambda: foretick.bench("sensor", "faulty.csv", labels="fault").alarm_score,
    ),
    "Bench 20-step plans": (
        f"hil plant --data plant.csv --horizon {HORIZON}",
        lambda: foretick.bench("plant", "plant.csv", horizon=HORIZON),
    ),
    "Bench a free run": (
        "hil plant --data plant.csv --free-run 50",
        lambda: foretick.bench("plant", "plant.csv", free_run=50),
    ),
    "Bench a learner alone": ("hil --data sensor.csv", lambda: foretick.bench(None, "sensor.csv")),
    "`model.forecast`, once for 100 rows": (None, lambda: forecast_all("sensor")),
    "The same with a plan": (None, lambda: forecast_all("plant", [0.5] * HORIZON)),
    "`push` and one step, for each row": (
        None,
        lambda: push_all(foretick.load("sensor").forecaster(), "sensor", 1),
    ),
    "The same with a 20-step plan": (
        None,
        lambda: push_all(foretick.load("plant").forecaster(), "plant", HORIZON, [0.5] * HORIZON),
    ),
    "One step for a learner alone": (None, lambda: push_all(foretick.learner(2), "sensor", 1)),
}


def measure(command: str | None, call: Callable[[], object] | None) -> list[str]:
    """The call goes first and twice, so that neither figure includes a build that the other finds cached."""
    cells = ["", ""]
    if call:
        call()
        with timing.stopwatch() as usage:
            call()
        cells[1] = f"{usage.cpu:.2f}"
    if command:
        usage = timing.python("-m", *shlex.split(command))
        cells[0] = f"{usage.cpu:.1f} ({usage.mib})"
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1000, help="of the short log (default: 1000)")
    parser.add_argument("--work", type=Path, metavar="DIR", help="keep the logs and models here")
    parser.add_argument("--only", default="", metavar="TEXT", help="with --work: just the features named so")
    args = parser.parse_args()
    sizes, found = (args.rows, 10 * args.rows), {name: [] for name in FEATURES if args.only in name}
    with tempfile.TemporaryDirectory() as scratch:
        for rows in sizes:
            os.makedirs(folder := Path(args.work or scratch, str(rows)), exist_ok=True)
            with chdir(folder):
                write_logs(rows)
                for name, cells in found.items():
                    cells.append(measure(*FEATURES[name]))
                    print(rows, name, *cells[-1], file=sys.stderr)
    headings = [f"{interface}, {rows:,} rows" for interface in ("Command", "Python") for rows in sizes]
    print_table(["Feature", *headings], ([name, a[0], b[0], a[1], b[1]] for name, (a, b) in found.items()))
    starts = {f"`{module} --help`": ("-m", module, "--help") for module in HELP}
    starts["`import foretick`"] = ("-c", "import foretick")
    print_table(
        ["Start", "CPU seconds"],
        ([name, f"{timing.python(*words).cpu:.2f}"] for name, words in starts.items()),
    )


if __name__ == "__main__":
    main()
