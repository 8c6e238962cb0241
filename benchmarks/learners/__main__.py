"""Measure the on-chip learners. Each part prints a Markdown table."""

import argparse
from pathlib import Path

from benchmarks.learners import accuracy, changes, cost, drift, host_speed
from benchmarks.markdown import print_table


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.learners", description=__doc__)
    parts = parser.add_subparsers(dest="part", required=True)
    parts.add_parser("accuracy").add_argument("data", type=Path, help="a folder of CSV recordings")
    parts.add_parser("drift").add_argument("model", type=Path, help="a folder that holds a Lorenz model")
    trained = parts.add_parser("changes")
    trained.add_argument("data", type=Path, help="a folder of CSV recordings")
    trained.add_argument("models", type=Path, help="holds a trained folder named after each")
    speed = parts.add_parser("host")
    speed.add_argument("model", type=Path, help="a folder that holds a Lorenz model from release 0.2.0")
    speed.add_argument("release", type=Path, help="a checkout of that release")
    for name in ("mackey-glass", "bursts", "cost"):
        parts.add_parser(name)
    args = parser.parse_args()
    rows = {
        "mackey-glass": accuracy.mackey_glass,
        "accuracy": lambda: accuracy.recordings(args.data),
        "bursts": accuracy.bursts,
        "drift": lambda: drift.table(args.model),
        "changes": lambda: changes.table(args.data, args.models),
        "cost": cost.table,
        "host": lambda: host_speed.table(args.model, args.release),
    }[args.part]()
    print_table(next(rows), rows)


if __name__ == "__main__":
    main()
