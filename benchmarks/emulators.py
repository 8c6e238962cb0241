"""The Pico and the nRF52 boards on emulators that owe nothing to this project: rp2040js and Renode."""

import argparse
import dataclasses
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.markdown import print_table
from device import boards
from export import c, cost, kernels
from export.errors import UserError
from export.program import Program
from export.quantise import quantise
from hil import bench
from hil.emulators import start
from hil.emulators.child_process import start_child
from hil.firmware import fit
from hil.image import Image, build
from tests.models import random_model

SAMPLES, HORIZON = 500, 3
NETWORKS = {"3-12-12-3": (12, 12), "3-30-30-30-3": (30, 30, 30)}
SOURCES = Path(__file__).parent / "emulated"


@contextmanager
def renode(image: Image) -> Iterator[str]:
    """Yields the name of the board's serial port, a pseudo-terminal."""
    with tempfile.TemporaryDirectory() as scratch:
        line, board = Path(scratch, "line"), image.board
        chip = (SOURCES / "nrf52.repl").read_text().format(flash=board.flash + board.store, ram=board.ram)
        Path(scratch, "chip.repl").write_text(chip)
        steps = (
            *("mach create", f"machine LoadPlatformDescription @{scratch}/chip.repl"),
            *(f"sysbus LoadBinary @{image.bin} 0", "cpu VectorTableOffset 0"),
            *(
                f'emulation CreateUartPtyTerminal "line" "{line}"',
                "connector Connect sysbus.uart0 line",
                "start",
            ),
        )
        command = ["renode", "--disable-gui", "--console", "-e", "; ".join(steps)]
        with start_child(command, stdout=subprocess.DEVNULL) as process:
            deadline = time.monotonic() + 120
            while not line.exists():
                if process.poll() is not None or time.monotonic() > deadline:
                    raise UserError("Renode did not start. conda-forge has it as renode-cli.")
                time.sleep(0.2)
            yield str(line)


def benches(emulator: str) -> Iterator[list[object]]:
    model = random_model(hidden=NETWORKS["3-12-12-3"])
    series = model.examples[:SAMPLES]
    for name in ("pico",) if emulator == "rp2040js" else ("microbit-v2", "nrf52840"):
        for bits in (16, 32):
            program = quantise(model, bits, boards.load(name).core)
            if emulator == "rp2040js":
                result = bench.run(series, program, horizon=HORIZON, board=name, emulator=emulator)
            else:
                with renode(fit(name, 3, program).build()) as port:
                    result = bench.run(series, program, horizon=HORIZON, board=name, port=port, timeout=60)
            yield [f"`{name}`", emulator, bits, len(series), result.mismatches]


def counted_cycles(program: Program, compact: bool) -> int:
    """Of one pass on rp2040js."""
    program, pico = dataclasses.replace(program, name="model"), boards.load("pico")
    sources = c.runtime_sources() | c.model_sources(program, compact, pico.core)
    sources["main.c"] = (SOURCES / "time_pass.c").read_text()
    frames = {"kernel": kernels.stack_bytes(program, pico.core, compact)}
    with start(build(pico, sources, frames=frames), "rp2040js") as board:
        board.port.timeout = 120
        board.port.write(b"?")
        return int.from_bytes(board.port.read(4), "little")


def cycles() -> Iterator[list[object]]:
    for name, hidden in NETWORKS.items():
        for bits in (16, 32):
            program = quantise(random_model(hidden=hidden), bits, "cortex-m0")
            for compact in (False, True):
                ours = cost.estimate(program, "cortex-m0", compact=compact).cycles
                theirs = counted_cycles(program, compact)
                yield [
                    name,
                    bits,
                    "compact" if compact else "fast",
                    ours,
                    theirs,
                    f"{ours / theirs - 1:+.1%}",
                ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("rp2040js", "renode", "cycles"))
    part = parser.parse_args().part
    if part == "cycles":
        print_table(["Network", "Bits", "Form", "Our estimate", "rp2040js", "Difference"], cycles())
    else:
        print_table(["Board", "Emulator", "Bits", "Samples", "Mismatches"], benches(part))


if __name__ == "__main__":
    main()
