"""Time each command as a user runs it, at the usual size and at ten times that."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from scipy import signal

HELP = ("host.train", "host.analyze", "export", "hil", "hil.flash", "hil.emulate", "hil.monitor")
# In order: later commands use what earlier ones wrote, and the first builds fill the cache.
COMMANDS = (
    *(f"{module} --help" for module in HELP),
    "hil.monitor --port loop:// --seconds 0.001",
    "host.analyze 10000.csv",
    "host.analyze 100000.csv",
    "host.train --data 10000.csv --horizon 20 --out small",
    "host.train --data 100000.csv --horizon 20 --out large",
    "host.train --system lorenz",
    "export small",
    "export large",
    "export out/lorenz",
    "hil.flash out/lorenz --board stm32f4 --port none --dry-run",
    "hil out/lorenz --system lorenz",
    "hil out/lorenz --system lorenz --samples 100000",
    "hil.flash --board stm32f4 --port none --dry-run",
    "hil --system mackey-glass",
    "hil --system mackey-glass --samples 100000",
    "hil.flash small --board stm32f4 --port none --dry-run",
    "hil small --data 10000.csv",
    "hil small --data 100000.csv",
)


def record(path: Path, rows: int) -> None:
    """A resonator driven by noise, read through a sensor that saturates."""
    rng = np.random.default_rng(rows)
    ringing = signal.lfilter([1], [1, -1.8, 0.97], rng.normal(size=rows))
    volts = np.tanh(ringing / 15) + rng.normal(0, 0.01, rows)
    table = np.column_stack([np.arange(rows) / 100, volts])
    np.savetxt(path, table, "%.4f", ",", header="time (s),volts", comments="")


def measure(command: str, folder: str) -> tuple[float, float]:
    """Seconds by the clock, and the peak MiB of the main process."""
    began, peak, quiet = time.monotonic(), 0, subprocess.DEVNULL
    process = psutil.Popen([sys.executable, "-m", *command.split()], cwd=folder, stdout=quiet, stderr=quiet)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    if process.returncode != ("loop://" in command):  # a monitor that hears nothing exits with 1
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.monotonic() - began, peak / 2**20


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["FORETICK_CACHE"] = str(Path(folder, "cache"))
        for rows in (10_000, 100_000):
            record(Path(folder, f"{rows}.csv"), rows)
        print("| `python -m …` | Seconds | MiB |\n|---|--:|--:|")
        for command in COMMANDS:
            print("| `{}` | {:.2f} | {:.0f} |".format(command, *measure(command, folder)), flush=True)


if __name__ == "__main__":
    main()
