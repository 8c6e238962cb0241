"""Measure the detector and the intervals. Each part prints a Markdown table."""

import argparse
from pathlib import Path

from benchmarks.alarms import cost, public, simulated
from benchmarks.alarms.chip import Chip
from benchmarks.markdown import print_table

PUBLIC = {"nab": public.nab, "skab": public.skab, "mgab": public.mgab, "cwru": public.cwru}
SIMULATED = {"healthy": simulated.healthy, "faults": simulated.faults, "coverage": simulated.coverage}
SIMULATED["cost"] = lambda _: cost.table()


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.alarms", description=__doc__)
    parser.add_argument("part", choices=[*PUBLIC, *SIMULATED])
    parser.add_argument("data", type=Path, nargs="?", help="the folder of a public set's CSV files")
    parser.add_argument(
        "--board", default="stm32f4", help="an emulated board, or host for the same C, faster"
    )
    parser.add_argument("--learner", help="default: the bench's")
    parser.add_argument("--models", type=Path, help="keep trained models in this folder, and use them again")
    args = parser.parse_args()
    if (args.part in PUBLIC) != (args.data is not None):
        parser.error(f"a folder goes with {', '.join(PUBLIC)}, and with no other part")
    chip = Chip(args.board, args.learner, args.models)
    rows = PUBLIC[args.part](chip, args.data) if args.data else SIMULATED[args.part](chip)
    print_table(next(rows), rows)


if __name__ == "__main__":
    main()
