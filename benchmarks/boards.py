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
from export.bundle import load_program
from hil.firmware import Firmware, Learner


def timed(*arguments: object) -> tuple[str, str]:
    """A command's output, and its seconds by the clock and on the processor."""
    began, before = time.monotonic(), os.times()
    output = subprocess.check_output([sys.executable, "-m", *map(str, arguments)], text=True)
    wall, after = time.monotonic() - began, os.times()
    used = after.children_user + after.children_system - before.children_user - before.children_system
    return output, f"{wall:.1f} ({used:.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what host.train wrote")
    parser.add_argument("--system", default="lorenz")
    parser.add_argument("--samples", type=int, default=10_000)
    args = parser.parse_args()
    program = load_program(args.folder)
    channels = len(program.channels)

    print("| Board | Flash | Data | Stack, bound | Stack, peak | First build | Bench | Mismatches |")
    print("|---|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FORETICK_CACHE"] = scratch
        for name in boards.NAMES:
            _, building = timed(
                "hil.flash",
                args.folder,
                "--board",
                name,
                "--port",
                "none",
                "--dry-run",
                "--out",
                Path(scratch, name),
            )
            image = Firmware(name, channels, program, Learner().settings(name, channels, program)).build()
            signal = "--system", args.system, "--samples", args.samples
            output, benching = timed("hil", args.folder, "--board", name, *signal, "--no-report", "--json")
            result = json.loads(output)
            sizes = (
                image.flash_bytes,
                image.static_bytes,
                image.stack_bytes,
                result["ram_bytes"] - image.static_bytes,
            )
            cells = name, *(f"{size:,}" for size in sizes), building, benching, result["mismatches"]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
