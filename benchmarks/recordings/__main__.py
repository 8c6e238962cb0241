"""Train with no settings on the first 70% of each series, and score the emulated chip on the rest."""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from benchmarks.markdown import print_table
from benchmarks.recordings import peers, problems, synthetic
from benchmarks.timing import python, stopwatch
from export import modelfile
from export.base.command import Arguments, command, count
from export.errors import UserError
from export.model import Floats, Ints
from export.model.scoring import futures, origins
from export.quantise import quantise
from export.recording import Recording, read
from hil import bench
from host.training import Options, one_thread, train
from host.training.intervals import coverage


def _problem(values: Floats, horizon: int) -> tuple[Floats, int, Ints]:
    """The series in standard deviations, its first test row, and the rows to forecast from."""
    cut = problems.training_rows(values)
    series = (values - np.nanmean(values[:cut], axis=0)) / np.nanstd(values[:cut], axis=0)
    return series, cut, problems.test_origins(values, cut, horizon)


def _foretick(values: Floats, horizon: int, seed: int, folder: Path | None) -> dict[str, str]:
    series, cut, rows = _problem(values, horizon)
    channels = tuple(f"x{number + 1}" for number in range(values.shape[1]))
    known = values[: origins(values[:cut], 1, 0)[-1] + 1]
    with stopwatch() as usage:
        model = train(Recording(channels, known), Options(horizon=horizon, seed=seed)).model
    program = quantise(model)
    if folder:
        modelfile.save(model, folder)

    first = cut - model.context
    result = bench.run(values[first:], program, "off", horizon=horizon)
    forecasts = result.forecasts[np.searchsorted(result.origins, rows - first)]
    error, linear = peers.error(forecasts, values, rows), peers.autoregression(series, cut, rows, horizon)
    assert model.interval is not None
    return {
        "Last value": f"{peers.error(np.repeat(values[rows, None], horizon, axis=1), values, rows):.3g}",
        "Linear AR": f"{linear:.3g}",
        "Foretick": f"{error:.3g}",
        "Over AR": f"{error / linear:.3g}",
        "Coverage": f"{coverage(forecasts - futures(values, rows, horizon), model.interval):.1%}",
        "Chosen": model.notes["chosen"],
        "Weights": f"{model.weights:,}",
        "Bits": str(program.bits),
        "Instructions a pass": f"{result.cost.instructions_per_pass:,.0f}",
        "Passes": str(-(-horizon // model.steps)),
        "Mismatches": str(result.mismatches),
        "CPU s": f"{usage.cpu:.0f}",
    }


def _large(rows: int) -> None:
    """The whole command, from the CSV file to the exported model."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.csv")
        np.savetxt(path, synthetic.large(rows), "%.5f", ",", header="a,b,c,d,e,f", comments="")
        usage = python("-m", "host.train", "--data", path, "--export", "--out", Path(folder, "model"))
    print(f"{usage.output}{rows:,} rows: {usage.cpu:.0f} s of CPU, {usage.mib / 1024:.2f} GiB at most")


def _series(args: argparse.Namespace) -> Iterator[tuple[str, Floats, int]]:
    if args.files:
        return ((path.stem, read(path).values, args.horizon) for path in args.files)
    return problems.measured(args.data) if args.data else synthetic.series(args.seed)


@command
def main(argv: Arguments) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.recordings", description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--data", type=Path, help=f"the folder with {'.csv, '.join(problems.HORIZONS)}.csv")
    source.add_argument("--files", type=Path, nargs="+", metavar="FILE", help="any recordings")
    source.add_argument("--synthetic", action="store_true", help="generated series of many kinds")
    source.add_argument(
        "--large", type=count(10**7, 1000), metavar="ROWS", help="time a file of six channels"
    )
    parser.add_argument("--horizon", type=count(1000), default=16, help="with --files (default: 16)")
    peer = parser.add_mutually_exclusive_group()
    peer.add_argument("--esn", action="store_true", help="score reservoirpy instead")
    peer.add_argument("--network", action="store_true", help="score a plain network instead")
    parser.add_argument(
        "--only", nargs="+", default=[""], metavar="TEXT", help="series with this in the name"
    )
    parser.add_argument("--seed", type=count(2**31, 0), default=0, help="of training and of generated series")
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep each model in a folder here")
    args = parser.parse_args(argv)
    if args.large:
        _large(args.large)
        return 0
    wanted = (each for each in _series(args) if any(text in each[0] for text in args.only))

    def measure(name: str, values: Floats, horizon: int) -> dict[str, str]:
        if not (args.esn or args.network):
            return _foretick(values, horizon, args.seed, args.out and args.out / name)
        peer = peers.echo_state_network if args.esn else peers.plain_network
        with one_thread():
            error = peer(*_problem(values, horizon), horizon, args.seed)
        return {"Tuned ESN" if args.esn else "Plain network": f"{error:.3g}"}

    rows = ({"Series": name, "H": str(h)} | measure(name, values, h) for name, values, h in wanted)
    if not (first := next(rows, None)):
        raise UserError(f"no series has {' or '.join(args.only)} in its name.")
    print_table(list(first), (row.values() for row in chain([first], rows)))
    return 0


if __name__ == "__main__":
    sys.exit(main())
