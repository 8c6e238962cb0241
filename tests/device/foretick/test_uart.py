"""`uart=`, on the unix port, with a stand-in for `machine.UART` between the package and the host."""

import numpy as np
import pytest

from export import micropython
from hil.device import Device
from hil.micropython.unix import Unix
from tests.micropython import drive, expected, program, samples, settings
from tests.tools import need

# It holds 64 bytes, as a pyboard's does. Now and then it has nothing to read after all, or no room to write.
UART = """
import foretick, io, micropython, select, sys

class UART(io.IOBase):
    held, calls, wire = b"", 0, select.poll()
    wire.register(sys.stdin, select.POLLIN)

    def ioctl(self, request, flags):
        if request != 3:  # MP_STREAM_POLL
            return -1
        while self.wire.poll(0):
            self.held += sys.stdin.buffer.read(1) or sys.exit()
        if not self.calls:  # of the greetings that came while it loaded
            self.held = self.held[:8]
        assert len(self.held) <= 64, "bytes were lost"
        return flags & select.POLLIN if self.held else 0

    def read(self, size):
        self.calls += 1
        if self.calls % 97:
            data, self.held = self.held[:size], self.held[size:]
            return data

    def write(self, data):
        self.calls += 1
        if self.calls % 3:
            return sys.stdout.buffer.write(data[:16])
"""


@pytest.fixture
def board():
    need("micropython")
    files = micropython.files(program("long"), settings("rlms", program("long")), 2, embedded=False)
    return lambda main: Unix(files | {"main.py": UART + main})


def test_the_bench_is_served_over_a_uart_without_overflowing_it(board, monkeypatch):
    signal, twin = samples(program("long"), 100), expected(program("long"), settings("rlms", program("long")))
    with board("foretick.serve(uart=UART())") as unix:
        device = Device(unix.port, 30)
        # A request that is repeated while the board is busy may overflow it, which does no harm.
        monkeypatch.setattr("hil.link.POLL", 30)
        device.link._resend_after = 30
        forecasts = device.run(np.array(signal), horizon=3).forecasts
        device.restore(device.save())
    wanted = np.reshape(drive(twin, signal, 3), (100, 8))[:, 2:]
    assert forecasts.reshape(100, 6).tolist() == wanted.tolist()


def test_a_stream_goes_to_the_uart_and_can_be_started_again(board):
    main = """
for rate in (100, 200):
    readings = iter([(1, 2)] * 3)
    try:
        foretick.stream(foretick.load(), lambda: next(readings), rate, text=True, uart=UART())
    except StopIteration:
        pass
input()"""
    with board(main) as unix:
        said = b""
        while said.count(b"\n") < 6:
            more = unix.receive(60)
            assert more, said
            said += more
    assert [line.partition(b",")[0] for line in said.splitlines()] == [b"x1:1.0"] * 6


def test_sampling_goes_on_while_nobody_reads_the_port_and_so_does_the_stream_after(board):
    """USB gives up each write after half a second. The clock is simulated."""
    main = """
import time
from foretick import console, sampling

class Clock:
    ticks_diff = staticmethod(time.ticks_diff)
    ticks_us = staticmethod(lambda: Clock.now)
    ticks_ms = staticmethod(lambda: Clock.now // 1000)
    now = 0

def wait(self, milliseconds):
    Clock.now += 1000 * max(milliseconds, 1)
    return b""

class Unread(UART):
    def write(self, data):
        if Clock.ticks_ms() < 30_000:
            Clock.now += 500_000
            return 0
        return sys.stdout.buffer.write(data)

console.time, sampling.time, console.Console.read = Clock, Clock, wait
foretick.stream(foretick.load("off"), lambda: (1, 2), 10, text=True, uart=Unread())"""
    with board(main) as unix:
        said = b""
        while b"\n" not in said:
            more = unix.receive(60)
            assert more, said
            said += more
    first = dict(pair.split(":") for pair in said.decode().splitlines()[0].split(","))
    assert 0 < int(first["overruns"]) < 20  # of over 300 periods
