"""The serial link: bytes on the wire, the cost of framing, flash, a bad line, and the monitor."""

import argparse
import socket
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.faulty_line import FaultyPort
from benchmarks.markdown import print_table
from device import boards
from device.foretick.records import Stream
from export.compilers.elf import symbols
from export.compilers.toolchain import Toolchain
from export.learner import choose
from export.model import Ints
from export.protocol.description import Description
from hil import bench, emulators, image
from hil.bench import expected
from hil.device import Device
from hil.emulators.machine import Machine
from hil.firmware import Firmware
from hil.link import LinkError
from hil.link.ports import BAUD
from hil.target import Target
from host.systems import SYSTEMS

_BODY = struct.Struct("<Hiii")  # of a record: the report, the reading, the forecast and its interval


def samples(rows: int) -> Ints:
    series = SYSTEMS["mackey-glass"].trajectory(rows)
    return bench.units_for(series).encode(series)


def wire() -> None:
    """One channel and one-step forecasts. The line carries both directions at once."""
    headings = "Board", "Bytes to", "Bytes from", "Samples/s", "Instructions of the link"
    print_table(headings, map(_traffic, ("stm32f4", "microbit", "hifive1", "uno")))


def _traffic(name: str) -> list[object]:
    watched = "ftk_server_poll", "ftk_forecaster_push", "ftk_forecaster_step"
    built, data = Firmware(name, 1, None, choose("rlms", 1)).build(), samples(2000)
    with emulators.start(built, watch=watched) as board:
        device = Device(board.port, timeout=60)
        board.counting, link = True, device.link
        sent, received = link.sent, link.received
        device.run(data)
        to, back = (link.sent - sent) / len(data), (link.received - received) / len(data)
        overhead: object = ""
        if isinstance(board, Machine):  # simavr takes real time to send a byte, so would count mostly waiting
            poll, push, step = (sum(board._counter.calls[function]) for function in watched)
            overhead = round((poll - push - step) / len(data))
    return [f"`{name}`", to, back, round(BAUD / 10 / max(to, back)), overhead]


def flash() -> None:
    """Bytes of an Uno's flash, for each file of the link."""
    uno, sources = boards.load("uno"), Firmware("uno", 1, None, choose("rlms", 1)).sources()
    names = ["ftk_crc.c", "ftk_frame.c", "ftk_server.c", "ftk_stream.c", "ftk_self_test.c"]
    wanted = {name: text for name, text in sources.items() if name in names or name.endswith(".h")}
    with tempfile.TemporaryDirectory() as scratch:
        objects = Toolchain(uno.core, None, uno.chip).compile(Path(scratch), wanted, image.flags(uno))
        rows = [[f"`{path.stem}`", sum(each.size for each in symbols(path).values())] for path in objects]
    print_table(("Part", "Bytes"), rows)


def faults() -> None:
    data, runs = samples(100_000), []
    for rate in (0, 0.01):
        with Target().connect(1) as connection:
            assert connection.emulator
            port, began = FaultyPort(connection.emulator.port, rate), time.monotonic()
            device = Device(port)
            runs.append((device.run(data), device.save()))
        seconds = time.monotonic() - began
        print(f"{rate:.0%} faults: {dict(port.faults)}, {device.link.repeats} sent again, {seconds:.1f} s")
    (clean, learned), (faulty, also_learned) = runs
    print(f"values that differ: {expected.compare(faulty, clean, 1, ['x1'])[0]}")
    print(f"final checkpoints are equal: {learned == also_learned}")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        began = time.monotonic()
        try:
            bench.run(data[:9] * 1.0, port=f"socket://127.0.0.1:{silent.getsockname()[1]}")
        except LinkError as error:
            print(f"after {time.monotonic() - began:.1f} s: {error}")


def monitor() -> None:
    """The whole command, writing both its logs, on a socket that sends as fast as it reads."""
    print_table(("Records", "MiB resident", "Records a second of processor time"), _watch(3_000_000))


def _watch(records: int) -> Iterator[list[object]]:
    data = samples(1000)
    description = Description(("x1",), bench.units_for(data.astype(float)), 100, 1, (0,))
    stream = Stream(description.pack(), description.rate, description.horizon)
    with socket.create_server(("127.0.0.1", 0)) as server, tempfile.TemporaryDirectory() as scratch:
        options = f"--port socket://127.0.0.1:{server.getsockname()[1]} --save f.csv --record r.csv"
        command = [sys.executable, "-m", "hil.monitor", *options.split()]
        with (
            psutil.Popen(command, cwd=scratch, stdout=subprocess.PIPE) as process,
            server.accept()[0] as line,
        ):
            process.stdout.readline()  # it is listening
            line.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**16)
            for start in range(0, records, len(data)):
                values = enumerate(data[:, 0].tolist(), start)
                line.sendall(
                    b"".join(stream.frames(index, 0, _BODY.pack(256, x, x, 99)) for index, x in values)
                )
                if (sent := start + len(data)) in (100_000, 1_000_000, records):
                    yield [
                        sent,
                        process.memory_info().rss / 2**20,
                        round(sent / sum(process.cpu_times()[:2])),
                    ]
            process.terminate()
            process.communicate()


def main() -> None:
    parts = {"wire": wire, "flash": flash, "faults": faults, "monitor": monitor}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()


if __name__ == "__main__":
    main()
