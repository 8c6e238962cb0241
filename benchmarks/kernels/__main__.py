"""Measure one pass of several networks on each core, for Foretick and for its peers."""

import argparse
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from benchmarks.kernels.race import Race, Row
from export.atomic import write_file
from tests.models import random_model

CORES = ("cortex-m4", "cortex-m0", "rv32im", "avr")
UNO_WEIGHTS = 5000  # as floats, these fill most of its flash

SHAPES: dict[str, dict[str, Any]] = {
    "3-30-30-30-3": {},
    "3-12-12-3": {"hidden": (12, 12)},
    "5-17-23-9-5": {"channels": 5, "hidden": (17, 23, 9)},
    "1-10-1": {"channels": 1, "hidden": (10,)},
    "10-100-100-100-10": {"channels": 10, "hidden": (100, 100, 100)},
    "64-32-25": {"channels": 1, "lags": range(63, -1, -1), "hidden": (32,), "steps": 25},
    "8-16-16-2-relu": {"channels": 2, "lags": range(3, -1, -1), "hidden": (16, 16), "activation": "relu"},
    "48-24-linear": {"channels": 1, "lags": range(47, -1, -1), "hidden": (), "steps": 24},
    "cubic-of-3": {"hidden": (), "degree": 3},
    "degree-8-of-3": {"hidden": (), "degree": 8},
}


def table(header: str, rows: Iterable[Sequence[object]]) -> str:
    cells = [[f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row] for row in rows]
    lines = [header.split(";"), ["---"] * len(header.split(";")), *cells]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def leads(ours: Row, peers: list[Row]) -> list[object]:
    """Our figures, and how many times more the best peer of at least that word length needs."""
    rivals = [row for row in peers if row.bits >= ours.bits]
    as_libraries = [row for row in rivals if "inlined" not in row.who and "plain" not in row.who]

    def lead(rows: list[Row], figure: str) -> str:
        best = min((getattr(row.figures, figure) for row in rows), default=None)
        return f"{best / getattr(ours.figures, figure):.2f}×" if best else ""

    ratios = [lead(rows, figure) for rows in (as_libraries, rivals) for figure in ("instructions", "cycles")]
    return [ours.bits, ours.figures.instructions, ours.figures.cycles, *ratios]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--core", nargs="+", choices=CORES, default=CORES)
    parser.add_argument(
        "--out", type=Path, default=Path("out/kernels.md"), help="for every contender's figures"
    )
    args = parser.parse_args()

    summary, details = [], ""
    for core in args.core:
        for shape in args.shape:
            race = Race(random_model(**SHAPES[shape]), core)
            if core == "avr" and race.model.weights > UNO_WEIGHTS:
                continue
            print(f"{shape} on {core}", file=sys.stderr)
            ours, peers = list(race.ours()), list(race.rivals())
            summary += [[core, shape, *leads(row, peers)] for row in ours if "compact" not in row.who]
            rows = [
                [row.who, f.instructions, f.cycles, f.flash, f.ram, f"{f.error:.1e}", row.how]
                for row in ours + peers
                for f in [row.figures]
            ]
            details += f"\n## {shape} on {core}\n\n" + table(
                ";Instructions;Cycles;Flash;RAM;Error;Built as", rows
            )
    header = "Core;Network;Bits;Instructions;Cycles;Lead over libraries;in cycles;Lead over all;in cycles"
    write_file(args.out, table(header, summary) + details)
    print(table(header, summary))


if __name__ == "__main__":
    main()
