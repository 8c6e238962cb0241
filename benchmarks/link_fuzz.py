"""Fuzz the firmware's frame decoder and server under libFuzzer, with the sanitisers."""

import argparse
import subprocess
from pathlib import Path

from export.base.installed import require
from export.learner import choose
from hil.firmware import Firmware

ROOT = Path(__file__).parents[1]


def fuzz(folder: Path, runs: int) -> "subprocess.CompletedProcess[str]":
    """An Uno's firmware, whose buffers are the smallest. A case that fails is left in `folder`."""
    sources = Firmware("uno", 2, None, choose("rlms", 2, centers=2, lags=1, inputs=2)).sources()
    del sources["bench.c"]
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in sources.items():
        (folder / name).write_text(text, "utf-8")
    flags = ["-g", "-O1", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all", "-I."]
    files = [
        str(ROOT / "tests/device/firmware/fuzz_line.c"),
        *(name for name in sources if name.endswith(".c")),
    ]
    subprocess.run([require("clang"), *flags, f"-I{ROOT / 'device/boards'}", *files], cwd=folder, check=True)
    command = ["./a.out", f"-runs={runs}", "-seed=1", "-max_len=200", "-len_control=20"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10_000_000)
    done = fuzz(Path("out/link-fuzz"), parser.parse_args().runs)
    print(*done.stderr.splitlines()[-60 if done.returncode else -2 :], sep="\n")
    return done.returncode


if __name__ == "__main__":
    raise SystemExit(main())
