"""Train on each plant's log with a user's commands, and run the emulated chip free on its test."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.markdown import print_table
from benchmarks.plants import simulated
from export import modelfile
from export.model import Floats, Model

# Each set's test files, the rows of a test whose output the model is given, and the unit of its error.
SETS = {
    "silverbox": (("test", "test_arrow"), 50, "mV", 1e-3),
    "wienerhammerstein": (("test",), 50, "mV", 1e-3),
    "boucwen": (("test",), 50, "10⁻⁵ m", 1e-5),
    "tanks": (("test",), 50, "V", 1),
    "emps": (("test",), 20, "mm", 1e-3),
}


def command(*arguments: object) -> dict:
    done = subprocess.run(
        [sys.executable, "-m", *map(str, arguments), "--json"], capture_output=True, text=True
    )
    if not done.stdout:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout)


def train(data: Path, inputs: str, folder: Path, seed: int) -> tuple[dict, float]:
    """What the command says, and its seconds of CPU."""
    before = os.times().children_user
    told = command(
        "host.train", "--data", data, "--inputs", inputs, "--free-run", "--seed", seed, "--out", folder
    )
    return told, os.times().children_user - before


def published_sets(data: Path, names: list[str], seeds: list[int], folder: Path) -> Iterator[list[object]]:
    for name in names:
        tests, known, unit, size = SETS[name]
        for seed in seeds:
            model = folder / f"{name}-{seed}"
            told, seconds = train(data / f"{name}_train.csv", "u", model, seed)
            for test in tests:
                file, saved = data / f"{name}_{test}.csv", folder / "forecasts.csv"
                options = "--board", "stm32f4", "--learner", "off", "--horizon", 1, "--no-report"
                run = command("hil", model, "--data", file, "--free-run", known, "--save", saved, *options)
                sample, step, forecast = np.loadtxt(saved, delimiter=",", skiprows=1).T
                rows = (sample + step).astype(int)
                errors = (forecast - np.loadtxt(file, delimiter=",", skiprows=1)[rows, 1])[rows >= known]
                error = f"{np.sqrt(np.mean(errors**2)) / size:.3f} {unit}"
                cost = round(run["instructions_per_sample"]), run["mismatches"], round(seconds)
                yield [file.stem, seed, error, told["chosen"], told["weights"], *cost]


def simulated_plants(seeds: list[int], folder: Path) -> Iterator[list[object]]:
    def trained(log: Floats, inputs: int) -> Model:
        names = [f"u{n}" for n in range(inputs)] + [f"y{n}" for n in range(log.shape[1] - inputs)]
        np.savetxt(folder / "log.csv", log, delimiter=",", header=",".join(names), comments="")
        train(folder / "log.csv", ",".join(names[:inputs]), folder / "model", 0)
        return modelfile.load(folder / "model")

    for name, plant in simulated.PLANTS.items():
        test = plant.log(99, 2000, noisy=False)
        errors = [
            simulated.free_run_error(trained(plant.log(seed), plant.inputs), test, 300) for seed in seeds
        ]
        yield [name, *(f"{error:.1%}" for error in errors)]
    for draught in 0.5, 2:
        errors = [
            simulated.step_error(trained(simulated.heater(3000, seed, draught=draught), 1)) for seed in seeds
        ]
        yield [f"heater under feedback, draught of {draught} °C", *(f"{error:.1%}" for error in errors)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, nargs="?", help="the folder of the sets; without it, simulated plants"
    )
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the models here")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        if args.data:
            headings = "Test", "Seed", "RMS error", "Model", "Weights", "Instructions", "Mismatches", "CPU, s"
            print_table(headings, published_sets(args.data, args.sets, args.seeds, folder))
        else:
            print_table(
                ["Plant", *(f"Seed {seed}" for seed in args.seeds)], simulated_plants(args.seeds, folder)
            )


if __name__ == "__main__":
    main()
