import _thread
import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest
import serial

from device import boards
from export.errors import UserError
from hil.emulators import emulators_for, start
from hil.emulators.emulator import EmulatorError
from hil.emulators.server import Server
from hil.image import build
from tests.hil.emulators.exerciser import ask, await_boot, image, need_for, sources

EVERY = [(name, emulator) for name in boards.NAMES for emulator in emulators_for(boards.load(name))]


def booted(name, emulator=None, compiler=None):
    need_for(name, compiler, emulator)
    board = start(image(name, compiler), emulator, ["forty", "absent"])
    await_boot(board.port)
    return board


@pytest.mark.parametrize(("name", "emulator"), EVERY)
def test_every_byte_value_comes_back_and_a_reset_starts_afresh(name, emulator):
    with booted(name, emulator) as board:
        assert ask(board.port, "v") == 12345
        for start_at in range(0, 256, 32):
            values = bytes(range(start_at, start_at + 32))
            board.port.write(b"".join(b"e%c" % value for value in values))
            assert board.port.read(32) == values
        assert ask(board.port, "v") == 12345 + 257
        board.reset()
        await_boot(board.port)
        assert ask(board.port, "v") == 12345


@pytest.mark.parametrize("name", ["uno", "mega"])
def test_while_the_main_loop_is_busy_the_interrupt_keeps_a_whole_queue_and_no_more(name):
    """simavr holds back what a UART has not taken, so the loss of the excess proves the interrupt."""
    with booted(name) as board:
        board.port.write(b"b\xff" + b"".join(b"e%c" % value for value in range(100)))
        assert board.port.read(64) == bytes(range(64))
        assert ask(board.port, "v") == 12345 + 1 + 64


@pytest.mark.parametrize("name", boards.NAMES)
def test_instructions_are_counted_exactly_and_only_when_asked(name):
    with booted(name) as board:
        ask(board.port, "n", 3)
        assert board.instructions("forty") is None
        board.counting = True
        micros = ask(board.port, "n", 250)
        assert board.instructions("forty") == 41
        assert board.instructions("absent") is None
        least = 250 * 41 / boards.load(name).clock_hz * 1e6
        assert least - 31 <= micros <= 1.5 * least + 31  # the coarsest timer ticks every 31 us


@pytest.mark.parametrize("compiler", ["zig", "gcc"])
@pytest.mark.parametrize("name", boards.NAMES)
def test_peak_stack_lies_between_a_known_frame_and_the_bound_from_the_call_graph(name, compiler):
    compiler = None if boards.load(name).core == "avr" else compiler
    with booted(name, compiler=compiler) as board:
        assert board.peak_stack() < 300
        assert ask(board.port, "d", 7) == 7
        # The Pico's interrupt calls its ROM through a pointer, which might lead to the large frame too.
        most = 1500 if name == "pico" else 900
        assert 600 <= board.peak_stack() <= image(name, compiler).stack_bytes < most


@pytest.mark.parametrize(
    ("name", "emulator"),
    [*((name, None) for name in boards.NAMES), ("microbit", "qemu"), ("pico", "rp2040js")],
)
def test_sleeping_until_a_deadline_takes_that_long_on_the_chip_and_in_the_world(name, emulator):
    began = time.monotonic()
    with booted(name, emulator) as board:
        slept = [ask(board.port, "w", 150) for _ in range(2)]  # past SysTick's range, and the AVR's overflow
    assert min(slept) >= 150_000 and (emulator == "qemu" or max(slept) <= 150_100)
    assert time.monotonic() - began > 0.25


@pytest.mark.parametrize(
    ("name", "emulator"), [(name, one) for name, one in EVERY if boards.load(name).adc_bits and one != "qemu"]
)
def test_the_adc_follows_the_wave_on_its_pin(name, emulator):
    with booted(name, emulator) as board:
        levels = [ask(board.port, "a") / 2 ** boards.load(name).adc_bits for _ in range(50)]
    assert (min(levels), max(levels)) == pytest.approx((0.1, 0.9), abs=0.01)


@pytest.mark.parametrize("name", ["stm32f4", "microbit", "hifive1"])
def test_a_fault_restarts_the_chip(name):
    with booted(name, "qemu") as board:
        board.port.write(b"f\0")
        await_boot(board.port)
        assert ask(board.port, "v") == 12345


def test_unicorn_names_the_function_that_faults_or_hangs():
    with booted("microbit") as board, pytest.raises(EmulatorError, match="faulted in main"):
        ask(board.port, "f")
    with booted("microbit") as board, pytest.raises(EmulatorError, match="stuck in main"):
        board.hang_seconds = 1
        ask(board.port, "h")


def test_an_unaligned_load_faults_on_a_cortex_m0_and_not_on_an_m4():
    with booted("stm32f4") as board:
        assert ask(board.port, "u", 1) & 0xFFFFFF == 12345 >> 8
    with booted("microbit") as board, pytest.raises(EmulatorError, match="faulted in main"):
        ask(board.port, "u", 1)


@pytest.mark.parametrize(
    ("name", "emulator"), [("microbit", "unicorn"), ("microbit", "qemu"), ("microbit-v2", "unicorn")]
)
def test_the_newest_record_survives_a_reset_after_going_round_the_store(name, emulator):
    with booted(name, emulator) as board:
        assert ask(board.port, "l") == 0
        for value in range(1, 36):  # the store holds 32
            board.port.write(b"s%c" % value)
            assert ask(board.port, "l") == 1101 * value
        board.reset()
        await_boot(board.port)
        assert ask(board.port, "l") == 1101 * 35


@pytest.mark.parametrize("counting", [False, True])
def test_a_conditional_load_from_a_fresh_page_skips_no_later_instruction(counting):
    main = """#include "board.h"
    __attribute__((naked, noinline)) uint8_t four(uint32_t address) {
        __asm__("movs r2, #0; itee eq; ldreq r3, [r0]; addne r2, #8; addne r2, #8; b 1f; nop;"
                "1: adds r2, #1; adds r2, #1; adds r2, #1; adds r2, #1; mov r0, r2; bx lr");
    }
    int main(void) {
        for (board_init();;) {
            board_sleep();
            board_write(four(0x20008000 + 1024 * board_read()));
        }
    }"""
    with start(build(boards.load("stm32f4"), sources(main))) as board:
        board.counting = counting
        board.port.write(bytes(range(5)))
        assert board.port.read(5) == bytes([4] * 5)


def test_ctrl_c_ends_a_run_whose_firmware_keeps_using_its_peripherals():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts ignoring it
    with booted("stm32f4") as board, pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, _thread.interrupt_main).start()
        board.port.write(b"b\xff" * 100)
        board.port.read()


def test_an_emulator_that_cannot_run_the_board_is_refused():
    with pytest.raises(UserError, match=r"simavr cannot emulate the stm32f4\. Use unicorn or qemu"):
        start(image("stm32f4"), "simavr")


@pytest.mark.parametrize(("name", "emulator"), [("uno", "simavr"), ("microbit", "qemu")])
def test_no_emulator_outlives_a_command_that_is_killed(name, emulator):
    need_for(name, emulator=emulator)
    script = (
        "from hil.emulators import start; from tests.hil.emulators.exerciser import image;"
        f"board = start(image({name!r}), {emulator!r}); print(flush=True); input()"
    )
    pipe, path = subprocess.PIPE, {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=pipe, stdout=pipe, env=os.environ | path
    ) as command:
        command.stdout.readline()
        children = psutil.Process(command.pid).children(recursive=True)
        assert any(emulator in child.name() for child in children)
        command.kill()
    _, alive = psutil.wait_procs(children, timeout=10, callback=None)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)


def test_a_served_board_keeps_its_state_from_one_client_to_the_next():
    with booted("stm32f4") as board, Server(board) as server:
        assert server.url.startswith("socket://127.0.0.1:")
        for count in range(2):
            with serial.serial_for_url(server.url) as port:
                assert ask(port, "v") == 12345 + count
        with pytest.raises(UserError, match="cannot listen on port"):
            Server(board, int(server.url.rpartition(":")[2]))


def test_a_server_ends_with_the_reason_when_its_board_faults():
    with booted("stm32f4") as board, Server(board) as server, serial.serial_for_url(server.url) as port:
        port.write(b"f\0")
        with pytest.raises(UserError, match="faulted in main"):
            server.wait()
