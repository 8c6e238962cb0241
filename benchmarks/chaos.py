"""Gilpin's chaotic systems: train on 1,000 rows, and forecast the next 200 in one run."""

import argparse
import csv
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.markdown import print_table
from benchmarks.timing import stopwatch
from export import reference
from export.base.command import Arguments, command
from export.errors import UserError
from export.model import Floats
from export.quantise import quantise
from export.recording import Recording, read
from hil import bench
from host.training import Options, train

TRAINED, STEPS, HORIZON = 1000, 200, 50


def smape(forecast: Floats, truth: Floats) -> float:
    return float(200 * np.mean(np.abs(truth - forecast) / (np.abs(truth) + np.abs(forecast))))


def published(folder: Path) -> dict[str, float]:
    """For each system, the least sMAPE of the published models."""
    with (folder / "_published.csv").open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    return {name: min(float(score) for score in scores if score) for name, *scores in rows}


def _measure(recording: Recording, emulate: bool) -> tuple[float, str, float]:
    """The sMAPE of the integer forecast, the model, and the seconds that training took."""
    known, truth = recording.values[:TRAINED], recording.values[TRAINED : TRAINED + STEPS]
    with stopwatch() as usage:
        model = train(replace(recording, values=known), Options(horizon=HORIZON)).model
    program, window = quantise(model), known[-model.context :]
    (forecast,) = reference.forecast_values(program, window[None], STEPS)
    if emulate:
        result = bench.run(np.concatenate([window, truth[:1]]), program, "off", horizon=STEPS)
        if result.mismatches:
            raise RuntimeError(result.first_mismatch)
        (forecast,) = result.forecasts[result.origins == len(window) - 1]
    return smape(forecast, truth), model.notes["chosen"], usage.cpu


@command
def main(argv: Arguments) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chaos", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the systems' files and _published.csv")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="these systems")
    parser.add_argument("--emulate", action="store_true", help="the emulated chip, not the integer reference")
    args = parser.parse_args(argv)
    best = published(args.data)
    if unknown := set(args.only or ()) - best.keys():
        raise UserError(f"there is no system {min(unknown)}.")

    found: list[tuple[float, float, float]] = []

    def line(name: str) -> list[str]:
        error, chosen, seconds = _measure(read(args.data / f"{name}.csv"), args.emulate)
        found.append((error, best[name], seconds))
        return [name, f"{error:.3g}", f"{best[name]:.3g}", chosen, f"{seconds:.0f}"]

    print_table(["System", "sMAPE", "Best published", "Chosen", "CPU s"], map(line, args.only or best))
    ours, theirs, seconds = np.transpose(found)
    print(
        f"Median sMAPE {np.median(ours):.3g}, and {np.median(theirs):.3g} for the best published. "
        f"Ahead on {np.sum(ours < theirs)} of {len(ours)}. Median training {np.median(seconds):.1f} s of CPU."
    )
    return 0


if __name__ == "__main__":
    sys.exit(main())
