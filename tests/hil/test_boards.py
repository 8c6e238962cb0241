"""Foretick's own firmware on every board, compiler and emulator."""

import subprocess
import sys

import numpy as np
import pytest

from device import boards
from export import recording
from export.quantise import quantise
from hil import bench, monitor
from hil.device import Device
from hil.emulators import start
from hil.emulators.server import Server
from hil.firmware import Firmware, Learner, fit, standalone
from hil.target import Target
from tests.hil.emulators.exerciser import need_for
from tests.models import random_model

BARE_METAL = "stm32f4", "microbit", "hifive1"


@pytest.fixture(scope="module")
def model():
    return random_model(channels=2, hidden=(14, 11), lags=(0, 1, 3))


@pytest.mark.parametrize(
    ("board", "compiler", "emulator", "bits", "learner"),
    [
        *((board, "zig", "unicorn", 16, "adaptive") for board in BARE_METAL),
        *((board, "zig", "qemu", 16, "adaptive") for board in BARE_METAL),
        *((board, "gcc", "unicorn", 32, "rlms") for board in BARE_METAL),
        *((board, "gcc", "qemu", 32, "rlms") for board in BARE_METAL),
        ("microbit-v2", "zig", "unicorn", 16, "adaptive"),
        ("nrf52840", "gcc", "unicorn", 32, "rlms"),
        ("pico", "zig", "unicorn", 16, "adaptive"),
        ("pico", "zig", "rp2040js", 16, "adaptive"),
        ("pico", "gcc", "rp2040js", 32, "rlms"),
        ("uno", "gcc", "simavr", 16, "adaptive"),
        ("mega", "gcc", "simavr", 32, "rlms"),
    ],
)
def test_the_bench_finds_no_mismatch_and_the_stack_keeps_to_its_bound(
    model, board, compiler, emulator, bits, learner
):
    need_for(board, compiler, emulator)
    if board == "uno":  # the adaptive learner leaves room for no more
        model = random_model(channels=2, hidden=(6,), lags=(0, 1, 3))
    target = Target(board, emulator=emulator, compiler=compiler, timeout=30)
    with target.connect(2, quantise(model, bits), Learner(learner)) as connection:
        result = bench.check(connection, model.examples[:150], horizon=3)
        connection.device.restore(connection.device.save())
        peak = connection.emulator.peak_stack()
    assert result.mismatches == 0 and np.ptp(result.forecasts) > 0
    assert emulator in ("qemu", "rp2040js") or peak <= connection.image.stack_bytes <= 2.5 * peak


@pytest.mark.parametrize(
    ("board", "emulator"), [*((name, None) for name in boards.NAMES), ("pico", "rp2040js")]
)
def test_on_its_own_each_board_streams_to_the_monitor(board, emulator, tmp_path):
    need_for(board, emulator=emulator)
    source = "adc" if boards.load(board).adc_bits else "demo"
    firmware = fit(board, 1, None, Learner("rlms"), standalone.plan(source, board, rate=20))
    with start(firmware.build(), emulator) as emulated, Server(emulated) as server:
        emulated.speed = 5
        assert (
            monitor.main(["--port", server.url, "--samples", "20", "--record", str(tmp_path / "log.csv")])
            == 0
        )
    assert np.ptp(recording.read(tmp_path / "log.csv").values) > 0


def test_after_a_power_cut_at_any_write_the_microbit_resumes_from_the_old_or_the_new_state():
    alone = standalone.plan("demo", "microbit", rate=1)
    image = Firmware("microbit", 1, None, Learner("rlms", 4).settings("microbit", 1, None), alone).build()

    with start(image) as board:
        stores, change = [bytes(board.chip.store)], board.chip.change_flash

        def record(offset, content):
            """Keep the flash as it is halfway through each erase or write, and after it."""
            for part in (content[: len(content) // 2], content):
                change(offset, part)
                stores.append(bytes(board.chip.store))

        board.chip.change_flash, board.speed, ends = record, 1e9, []
        while len(ends) < 2:
            count = len(stores)
            assert board.receive(10)
            ends += [len(stores) - 1] * (len(stores) > count)

    with start(image) as board:
        board.speed = 1e-9

        def state_after_power_on(store):
            board.chip.store[:] = store
            board.reset()
            return Device(board.port).save()

        blank, old, new = (state_after_power_on(stores[index]) for index in (0, *ends))
        states = [state_after_power_on(store) for store in stores]
    assert len({blank, old, new}) == 3 and len(stores) > 100
    assert set(states[: ends[0]]) <= {blank, old} and set(states[ends[0] :]) == {old, new}


def test_one_command_serves_a_board_that_another_can_bench():
    command = [sys.executable, "-m", "hil.emulate", "--board", "microbit", "--learner", "rlms"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            result = bench.run(np.sin(np.arange(300) / 3), port=url)
        finally:
            server.kill()
    assert (result.identity.board, result.mismatches) == ("microbit", 0)
