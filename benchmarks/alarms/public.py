"""Four public sets of faults, each by its own protocol."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchmarks.alarms.chip import Chip, Table
from export.model import Floats
from host.alarms import runs, score

NAB_FALSE_ALARM = 0.11  # the standard profile's cost, where a miss costs 1
SKAB_ROWS, MGAB_ROWS, CWRU_ROWS = 400, 25_000, 30_000  # to train on


def _sigmoid(position: float) -> float:
    return -1.0 if position > 3 else 2 / (1 + np.exp(5 * position)) - 1


def nab_points(alarms: NDArray[np.bool_], labels: Floats) -> tuple[float, int, int, int]:
    """One file's points, its windows, those found, and its false alarms."""
    probation = min(int(0.15 * len(labels)), 750)
    onsets = [start for start, _ in runs(alarms) if start >= probation]
    windows = runs(labels)
    points, found = 0.0, 0
    for start, stop in windows:
        inside = [row for row in onsets if start <= row < stop]
        points += _sigmoid((inside[0] - stop) / (stop - start)) / _sigmoid(-1) if inside else -1
        found += bool(inside)
    outside = [row for row in onsets if not labels[row]]
    for row in outside:
        after = [(row - stop + 1) / (stop - start - 1) for start, stop in windows if stop <= row]
        points += NAB_FALSE_ALARM * (_sigmoid(after[-1]) if after else -1)
    return points, len(windows), found, len(outside)


def nab(chip: Chip, folder: Path) -> Table:
    """Files of `timestamp,value,label`, in a folder for each group. The learner runs alone."""
    yield ["Group", "Score", "Windows found", "False alarms"]
    groups = defaultdict(list)
    for path in sorted(folder.glob("*/*.csv")):
        table = pd.read_csv(path)
        alarms = chip.run(None, table[["value"]].to_numpy(float)).alarms
        groups[path.parent.name].append(nab_points(alarms, table["label"].to_numpy()))
    for name, files in [*groups.items(), ("All", [file for group in groups.values() for file in group])]:
        points, windows, found, false = np.sum(files, axis=0)
        scaled = f"{50 * (points + windows) / windows:.1f}" if windows else ""
        yield [name, scaled, f"{found:.0f} of {windows:.0f}", int(false)]


def skab(chip: Chip, folder: Path) -> Table:
    """Each labelled file has its own model. The other rows are pooled, and counted row by row."""
    yield ["Group", "F1", "False alarms", "Faulty rows in alarm", "Faults found"]
    groups = defaultdict(list)
    for path in sorted(folder.glob("*/*.csv")):
        table = pd.read_csv(path, sep=None, engine="python")
        if "anomaly" in table:
            values = table.drop(columns=["datetime", "anomaly", "changepoint"]).to_numpy(float)
            model = chip.train(f"skab-{path.parent.name}-{path.stem}", values[:SKAB_ROWS])
            rows = np.c_[chip.run(model, values).alarms, table["anomaly"]][SKAB_ROWS:]
            groups[path.parent.name].append(np.r_[rows, [[0, np.nan]]])  # so that no fault spans two files
    for name, files in [*groups.items(), ("All", [file for group in groups.values() for file in group])]:
        found = score(*np.concatenate(files).T)
        shares = f"{found.false_alarm_rate:.1%}", f"{found.held:.1%}"
        yield [name, f"{found.f1:.3f}", *shares, f"{found.found} of {found.faults}"]


def mgab(chip: Chip, folder: Path) -> Table:
    yield ["File", "Splices found", "False alarms", "Healthy rows in alarm", "Allowed by the rate"]
    for path in sorted(folder.glob("*.csv")):
        table = pd.read_csv(path)
        values, labels = table[["value"]].to_numpy(), table["is_anomaly"].to_numpy()[MGAB_ROWS:]
        alarms = chip.run(chip.train(path.stem, values[:MGAB_ROWS]), values[MGAB_ROWS:]).alarms
        found, healthy = score(alarms, labels), labels == 0
        counts = found.false_alarms, int(alarms[healthy].sum()), f"{1e-4 * healthy.sum():.1f}"
        yield [path.stem, f"{found.found} of {found.faults}", *counts]


def cwru(chip: Chip, folder: Path) -> Table:
    """Each faulty file follows the rows of `healthy.csv` that the model did not train on."""
    yield ["Fault", "Limits", "Healthy rows in alarm", "Delay, samples", "Held for"]
    healthy = pd.read_csv(folder / "healthy.csv").to_numpy()
    trained, before = chip.train("cwru", healthy[:CWRU_ROWS]), healthy[CWRU_ROWS:]
    for path in sorted(set(folder.glob("*.csv")) - {folder / "healthy.csv"}):
        for limits, model in ("Trained", trained), ("Its own", None):
            alarms = chip.run(model, np.r_[before, pd.read_csv(path).to_numpy()]).alarms
            false, true = np.split(alarms, [len(before)])
            delay = int(true.argmax())
            yield [path.stem, limits, f"{false.sum()} of {len(false):,}", delay, f"{true[delay:].mean():.2%}"]
