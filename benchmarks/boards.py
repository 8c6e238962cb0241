"""Build and bench a trained model on every board: sizes, stack, and how long each step takes."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from device import boards
from hil import flash, options


def timed(*arguments: object) -> tuple[str, str]:
    """A command's output, and its seconds by the clock and on the processor."""
    began, before = time.monotonic(), os.times()
    output = subprocess.check_output([sys.executable, "-m", *map(str, arguments)], text=True)
    wall, after = time.monotonic() - began, os.times()
    used = after.children_user + after.children_system - before.children_user - before.children_system
    return output, f"{wall:.1f} ({used:.1f})"


def measure(name: str, folder: Path, system: str, scratch: Path) -> list[object]:
    board = "--board", name
    _, building = timed("hil.flash", folder, *board, "--port", "none", "--dry-run", "--out", scratch / name)
    firmware = options.firmware_from(flash.parser().parse_args([str(folder), *board]))
    image = firmware.build()
    samples = 1000 if image.board.core == "avr" else 10_000
    signal = "--system", system, "--samples", samples
    output, benching = timed("hil", folder, *board, *signal, "--report", scratch / "bench.html", "--json")
    result = json.loads(output)
    peak = result["ram_bytes"] - image.static_bytes
    counts = image.flash_bytes, image.static_bytes, image.stack_bytes, peak, samples, result["mismatches"]
    learner = firmware.learner.method if firmware.learner else "off"
    return [f"`{name}`", learner, *(f"{count:,}" for count in counts), building, benching]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what host.train wrote")
    parser.add_argument("--system", default="lorenz")
    args = parser.parse_args()

    print("| Board | Learner | Flash | Data | Stack bound | Peak stack | Samples | Mismatches |", end="")
    print(" First build | Bench |")
    print("|---" * 10 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FORETICK_CACHE"] = scratch
        for name in boards.NAMES:
            cells = measure(name, args.folder, args.system, Path(scratch))
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
