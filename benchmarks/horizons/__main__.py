"""Reproduce the predictor paper, and measure Foretick's horizons on the chip beside reservoirpy's.

Each model and result is kept under --out as it is finished, and is not made again. Delete `results` there to
measure the same models again, or the whole folder to train them again too.
"""

import argparse
import io
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.horizons import chip, figures, paper, peers
from benchmarks.horizons.published import PUBLISHED
from benchmarks.horizons.store import Store
from benchmarks.markdown import print_table
from export.atomic import write_file
from export.base.command import Arguments, command, count
from host.training import Options, one_thread

NOISE = 0.01
BUDGETS = (300, 900, 2000)  # cycles a pass

Row = tuple[str, Iterable[Any]]


def _table(title: str, heads: Iterable[str], rows: Iterable[Row]) -> None:
    print(title, end="\n\n")
    print_table(["", *heads], ([label, *cells] for label, cells in rows))


def _paper(store: Store, names: list[str], seeds: int) -> None:
    published = [PUBLISHED[name] for name in names]
    both = list(zip((paper.attractor(store, name) for name in names), published, strict=True))
    _table(
        "Table 1: computed here (published)",
        names,
        [
            ("Sampling time", (f"{a['sampling time']:.3g} ({p.sampling_time})" for a, p in both)),
            ("Largest exponent", (f"{a['exponents'][0]:.3g} ({p.exponent})" for a, p in both)),
            ("Lyapunov time", (f"{1 / a['exponents'][0]:.2f} ({1 / p.exponent:.2f})" for a, p in both)),
            ("Kaplan–Yorke dimension", (f"{a['dimension']:.2f} ({p.dimension:.2f})" for a, p in both)),
            ("Next exponents", (", ".join(f"{e:.3f}" for e in a["exponents"][1:]) for a, _ in both)),
        ],
    )
    results = {name: paper.reproduced(store, name) for name in names}
    both = list(zip(results.values(), published, strict=True))
    _table(
        "The paper's recipe, in floating point: here (published)",
        names,
        [
            ("Network", ("-".join(map(str, r["widths"])) for r, _ in both)),
            ("Samples", (f"{r['samples']:,} ({p.samples:,})" for r, p in both)),
            ("Learning rate", (f"{r['rate']} ({p.rate})" for r, p in both)),
            ("Batch", (f"{r['batch']} (128)" for r, _ in both)),
            ("One-step R²", (f"{r['r2']:.6f}" for r, _ in both)),
            ("Horizon", (f"{r['horizon']:.2f} ({p.horizon})" for r, p in both)),
            (f"R² at {paper.LYAPUNOV_TIMES} LT", (np.mean(r["r2 by step"][-1]) for r, _ in both)),
            ("Median local horizon", (np.median(r["local horizons"]) for r, _ in both)),
        ],
    )
    for file, draw in (("figure-2.png", figures.r2_by_horizon), ("figure-3.png", figures.local_horizons)):
        image = io.BytesIO()
        draw(results).savefig(image, format="png", dpi=90)
        write_file(store.folder / file, image.getvalue())


def _chip(store: Store, names: list[str], seeds: int) -> None:
    for family in ("paper", "auto"):
        runs = [
            [chip.measured(store, name, Options(family, seed=seed)) for seed in range(seeds)]
            for name in names
        ]

        def spread(field: str, runs: list[list[dict[str, Any]]] = runs) -> Iterator[str]:
            for values in ([run[field] for run in each] for each in runs):
                yield f"{np.mean(values):.2f} ({min(values):.2f}–{max(values):.2f})"

        losses = (max(run["float horizon"] - run["horizon"] for run in each) for each in runs)
        _table(
            f"--model {family} on the emulated stm32f4: mean (range) over {seeds} seeds",
            names,
            [
                ("Horizon", spread("horizon")),
                ("Horizon at R² = 0.9", spread("horizon at 0.9")),
                ("Most lost to fixed point", losses),
                ("Model (seed 0)", (each[0]["model"] for each in runs)),
                ("Instructions a pass (seed 0)", (f"{each[0]['instructions']:,.0f}" for each in runs)),
                ("Samples", (f"{each[0]['samples']:,}" for each in runs)),
                ("Longest training, CPU s", (f"{max(run['seconds'] for run in each):.1f}" for each in runs)),
            ],
        )


def _peers(store: Store, names: list[str], seeds: int) -> None:
    def peer(method: str, name: str, noise: float) -> dict[str, Any]:
        return store.result(f"{name}_{method}_noise-{noise}", partial(peers.measure, method, name, noise))

    for noise in (0.0, NOISE):
        rows = {"Foretick, on the chip": [chip.measured(store, name, Options(noise=noise)) for name in names]}
        rows |= {
            f"{method}, float64": [peer(method, name, noise) for name in names] for method in ("ESN", "NVAR")
        }
        cells = {
            label: [f"{r['horizon']:.2f} ({r['horizon at 0.9']:.2f})" for r in row]
            for label, row in rows.items()
        }
        _table(
            f"Beside reservoirpy, with {noise:.0%} noise, seed 0: horizon (at R² = 0.9)", names, cells.items()
        )


def _budgets(store: Store, names: list[str], seeds: int) -> None:
    rows: list[Row] = []
    for cycles in BUDGETS:
        run = chip.measured(store, "lorenz", Options(board="stm32f4", max_cycles=cycles))
        sizes = (f"{run[field]:,.0f}" for field in ("instructions", "cycles", "flash", "ram"))
        rows.append((f"--max-cycles {cycles}", [run["model"], run["horizon"], run["float horizon"], *sizes]))
    _table(
        "Lorenz within a budget, on the emulated stm32f4",
        ["Model", "Horizon", "In float", "Instructions", "Estimated cycles", "Flash", "RAM"],
        rows,
    )


PARTS: dict[str, Callable[[Store, list[str], int], None]] = {
    "paper": _paper,
    "chip": _chip,
    "peers": _peers,
    "budgets": _budgets,
}


@command
def main(argv: Arguments) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.horizons", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--systems", nargs="+", choices=PUBLISHED, default=list(PUBLISHED))
    parser.add_argument("--seeds", type=count(100), default=3)
    parser.add_argument("--out", type=Path, default=Path("out", "horizons"))
    args = parser.parse_args(argv)
    with one_thread():
        for part in args.parts:
            PARTS[part](Store(args.out), args.systems, args.seeds)
    return 0


if __name__ == "__main__":
    sys.exit(main())
