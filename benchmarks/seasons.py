"""ETTh1 as the published forecasters are scored on it: 96 steps from every test row.

The forecasts are the integer reference's, and the emulated chip is checked against it.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.markdown import print_table
from benchmarks.timing import stopwatch
from export.base.command import Arguments, command, count
from export.quantise import quantise
from export.recording import read
from hil import bench
from host.training import Options, train
from host.training.split import Part

HORIZON = 96
STANDARDISED, TRAINED, TESTED = 8640, 11_520, 14_400  # the rows up to which each goes


@command
def main(argv: Arguments) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.seasons", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with ETTh1.csv")
    parser.add_argument("--every", type=count(1000), default=1, help="emulate every Nth forecast")
    args = parser.parse_args(argv)

    recording = read(args.data / "ETTh1.csv")
    values = recording.values
    with stopwatch() as usage:
        model = train(replace(recording, values=values[:TRAINED]), Options(horizon=HORIZON)).model
    program, first = quantise(model), TRAINED - model.context
    result = bench.run(values[first:TESTED], program, "off", horizon=HORIZON, every=args.every)
    test = Part(values, np.arange(TRAINED - 1, TESTED - HORIZON), HORIZON)
    errors = test.errors(program)
    row = {
        "Mean squared error": f"{np.mean((errors / values[:STANDARDISED].std(axis=0)) ** 2):.4f}",
        "Forecasts": len(errors),
        "Chosen": model.notes["chosen"],
        "Weights": model.weights,
        "Bits": program.bits,
        "Instructions a pass": round(result.cost.instructions_per_pass),
        "Emulated": len(result.origins),
        "Mismatches": result.mismatches,
        "CPU s": round(usage.cpu),
    }
    print_table(list(row), [row.values()])
    return 0


if __name__ == "__main__":
    sys.exit(main())
