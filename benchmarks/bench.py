"""How long the bench takes at horizon 200, beside another release's on the same models."""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks.markdown import print_table
from benchmarks.timing import Usage, python

HERE = Path(__file__).parent.parent


def seconds(usage: Usage) -> str:
    return f"{usage.seconds:.1f} ({usage.cpu:.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path, help="a checkout of the other release")
    parser.add_argument("lorenz", type=Path, help="the folder of a model of Lorenz, which both can open")
    parser.add_argument(
        "--recording", type=Path, nargs=2, metavar=("DIR", "FILE"), help="the same, and its log"
    )
    parser.add_argument("--samples", type=int, default=10_000, metavar="N", help="default: 10,000")
    args = parser.parse_args()
    signals = {
        "Learner alone": ("--system", "mackey-glass"),
        "Lorenz": (args.lorenz.resolve(), "--system", "lorenz"),
    }
    if args.recording:
        signals["Recording"] = args.recording[0].resolve(), "--data", args.recording[1].resolve()

    def row(name: str) -> list[str]:
        usages = []
        for source in args.release.resolve(), HERE:
            os.environ["PYTHONPATH"] = str(source)
            with tempfile.TemporaryDirectory() as scratch:
                bench = "-m", "hil", *signals[name], "--horizon", 200
                python(*bench, "--samples", 2, "--no-report", cwd=scratch)  # builds the image
                usages.append(python(*bench, "--samples", args.samples, "--report", "r.html", cwd=scratch))
        before, after = usages
        gain = f"{before.seconds / after.seconds:.1f} ({before.cpu / after.cpu:.1f})"
        return [name, seconds(before), seconds(after), gain]

    print_table(["Seconds (CPU)", "The other release", "This one", "Times faster"], map(row, signals))


if __name__ == "__main__":
    main()
