"""Measure one pass of several networks on each core, for Foretick and for its peers."""

import argparse
import sys
from collections.abc import Iterable, Sequence
from dataclasses import astuple
from itertools import product
from pathlib import Path
from typing import Any

from benchmarks.kernels.contender import Figures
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


def details(rows: list[Row]) -> str:
    cells = [[row.who, *astuple(row.figures)[:-1], f"{row.figures.error:.1e}", row.how] for row in rows]
    return table(";Instructions;Cycles;Flash;RAM;Error;Built as", cells)


def leads(ours: Row, peers: list[Row]) -> list[object]:
    """Our figures; how many times more the best peer of at least that word length needs; and our flash
    over that of the library of the same word length with the fewest instructions."""
    rivals = [row.figures for row in peers if row.bits >= ours.bits]
    libraries = [row.figures for row in peers if row.bits >= ours.bits and row.is_library]
    mine = ours.figures

    def lead(others: list[Figures]) -> str:
        instructions, cycles = min(f.instructions for f in others), min(f.cycles for f in others)
        return f"{instructions / mine.instructions:.2f} / {cycles / mine.cycles:.2f}"

    alike = [row.figures for row in peers if row.bits == ours.bits and row.is_library]
    flash = mine.flash / min(alike or rivals, key=lambda figures: figures.instructions).flash
    return [
        ours.bits,
        mine.instructions,
        mine.cycles,
        lead(libraries or rivals),
        lead(rivals),
        f"{flash:.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--core", nargs="+", choices=CORES, default=CORES)
    parser.add_argument(
        "--out", type=Path, default=Path("out/kernels.md"), help="for every contender's figures"
    )
    args = parser.parse_args()

    summary, sections = [], ""
    for core, shape in product(args.core, args.shape):
        race = Race(random_model(**SHAPES[shape]), core)
        if core != "avr" or race.model.weights <= UNO_WEIGHTS:
            print(f"{shape} on {core}", file=sys.stderr)
            ours, peers = list(race.ours()), list(race.rivals())
            summary += [[core, shape, *leads(row, peers)] for row in ours if "compact" not in row.who]
            sections += f"\n## {shape} on {core}\n\n{details(ours + peers)}"
    overview = table("Core;Network;Bits;Instructions;Cycles;Lead over libraries;Lead over all;Flash", summary)
    write_file(args.out, overview + sections)
    print(f"{overview}\nA lead is in instructions / in cycles. Every contender's figures are in {args.out}.")


if __name__ == "__main__":
    main()
