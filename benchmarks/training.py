"""How long training takes beside another release's, and the errors of both models on later rows."""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import chaos
from benchmarks.markdown import print_table
from benchmarks.recordings import peers, problems
from benchmarks.timing import python
from export import modelfile
from export.base.command import Arguments, command, count
from export.model import Floats
from export.quantise import quantise
from export.recording import read
from host.training.split import Part

HERE = Path(__file__).parent.parent

Problem = tuple[str, Floats, int, int]  # a name, the rows, how many of them to train on, and the horizon


def _measure(release: Path, values: Floats, known: int, horizon: int) -> tuple[float, float]:
    """The CPU seconds of the whole command, and the integer reference's error on the other rows."""
    os.environ["PYTHONPATH"] = str(release)
    with tempfile.TemporaryDirectory() as scratch:
        header = ",".join(f"x{number + 1}" for number in range(values.shape[1]))
        np.savetxt(Path(scratch, "log.csv"), values[:known], delimiter=",", header=header, comments="")
        usage = python("-m", "host.train", "--data", "log.csv", "--horizon", horizon, cwd=scratch)
        program = quantise(modelfile.load(Path(scratch, "out", "log")))
    test = Part(values, problems.test_origins(values, known, horizon), horizon)
    return usage.cpu, peers.error(test.forecasts(program), values, test.origins)


def _problems(args: argparse.Namespace) -> Iterator[Problem]:
    if args.series:
        for name, values, horizon in problems.measured(args.series):
            yield name, values, problems.training_rows(values), horizon
    if args.chaos:
        for name in list(chaos.published(args.chaos))[:: args.every]:
            yield name, read(args.chaos / f"{name}.csv").values, chaos.TRAINED, chaos.HORIZON


@command
def main(argv: Arguments) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.training", description=__doc__)
    parser.add_argument("release", type=Path, help="a checkout of the other release")
    parser.add_argument("--series", type=Path, metavar="DIR", help="the data of benchmarks.recordings")
    parser.add_argument("--chaos", type=Path, metavar="DIR", help="the data of benchmarks.chaos")
    parser.add_argument("--every", type=count(100), default=8, metavar="N", help="every Nth chaotic system")
    args = parser.parse_args(argv)

    def row(name: str, values: Floats, known: int, horizon: int) -> list[str]:
        before, error_before = _measure(args.release.resolve(), values, known, horizon)
        after, error_after = _measure(HERE, values, known, horizon)
        times = [f"{figure:.1f}" for figure in (before, after, before / after)]
        return [name, *times, f"{error_before:.3g}", f"{error_after:.3g}"]

    headings = ["Series", "Other release, CPU s", "This one", "Times faster", "Other's error", "This one's"]
    print_table(headings, (row(*problem) for problem in _problems(args)))
    return 0


if __name__ == "__main__":
    sys.exit(main())
