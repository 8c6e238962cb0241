import shutil
import socket
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from intelhex import IntelHex
from serial.tools import list_ports

from device import boards
from export.base.folder import publish
from export.errors import UserError
from hil import flash, options
from hil.emulators import start
from hil.emulators.qemu import Qemu
from hil.emulators.server import Server
from hil.emulators.simavr import Simavr
from hil.firmware import Firmware, Learner
from hil.flash import programmers
from hil.image import Image
from hil.link import usb
from tests.hil.emulators.exerciser import image, need_for
from tests.tools import need

BOOTLOADERS = Path("/usr/share/arduino/hardware/arduino/avr/bootloaders")


@pytest.fixture(autouse=True)
def attached(monkeypatch, tmp_path):
    """The USB ports and drives that the command sees, so that no real board is touched."""
    ports = []
    monkeypatch.setattr(list_ports, "comports", lambda: ports)
    monkeypatch.setattr(
        programmers.psutil,
        "disk_partitions",
        lambda: [SimpleNamespace(mountpoint=p) for p in tmp_path.iterdir()],
    )
    monkeypatch.chdir(tmp_path)

    def plug(device, ids, serial=None):
        vid, pid = (int(number, 16) for number in ids.split(":"))
        ports.append(SimpleNamespace(device=device, vid=vid, pid=pid, serial_number=serial, location=None))

    return plug


def run(board, *arguments):
    return flash.main(["--board", board, "--learner", "rlms", *map(str, arguments)])


def firmware(board, centers=None):
    return Firmware(board, 1, None, Learner("rlms", centers).settings(board, 1, None))


@pytest.mark.parametrize(
    ("board", "bootloader"),
    [("uno", "atmega/ATmegaBOOT_168_atmega328.hex"), ("mega", "stk500v2/stk500boot_v2_mega2560.hex")],
)
def test_avrdude_flashes_through_the_real_bootloader(board, bootloader, tmp_path, capsys):
    need_for(board)
    need("avrdude", "arduino-builder")
    loader = IntelHex(str(BOOTLOADERS / bootloader))
    blank = Image(boards.load(board), tmp_path, 0, 0, 0)
    blank.bin.write_bytes(loader.tobinstr(start=0))
    with Simavr(blank, {}, boot=loader.minaddr()) as arduino, Server(arduino) as server:
        assert run(board, "--port", server.url, "--out", "é f") == 0
    assert f"Verified  {server.url} runs {firmware(board).identity}" in capsys.readouterr().out


@pytest.mark.parametrize("board", ["stm32f4", "microbit", "hifive1"])
def test_gdb_loads_an_empty_board_on_qemu(board, capsys):
    need_for(board, emulator="qemu")
    need("gdb-multiarch")
    with socket.create_server(("127.0.0.1", 0)) as holder:
        stub = f"127.0.0.1:{holder.getsockname()[1]}"
    with Qemu(boards.load(board), ["-S", "-gdb", f"tcp:{stub}"]) as qemu, Server(qemu) as server:
        assert run(board, "--gdb", stub, "--port", server.url) == 0
    assert "Verified" in capsys.readouterr().out


class Daplink:
    """A folder that acts as a micro:bit's drive: it boots the hex file that is copied to it."""

    def __init__(self, path, serial, failure=None):
        self.path, self.failure, self.received = path, failure, None
        path.mkdir()
        (path / "DETAILS.TXT").write_text(f"# DAPLink Firmware\nUnique ID: {serial}\n")

    def program(self):
        copy, deadline = self.path / "firmware.hex", time.monotonic() + 60
        while (
            not (copy.exists() and copy.read_text().endswith(":00000001FF\n")) and time.monotonic() < deadline
        ):
            time.sleep(0.02)
        self.received = IntelHex(str(copy)).tobinstr()
        if self.failure:
            (self.path / "FAIL.TXT").write_text(self.failure)
        copy.unlink()


def test_a_microbit_is_found_and_its_own_drive_gets_the_image(attached, tmp_path, capsys):
    other, drive = Daplink(tmp_path / "MICROBIT", "9904AA"), Daplink(tmp_path / "MICROBIT1", "9901BB")
    built = firmware("microbit").build()
    threading.Thread(target=drive.program).start()
    with start(built) as board, Server(board) as server:
        attached("v2", "0d28:0204", "9904AA")
        attached(server.url, "0d28:0204", "9901BB")
        assert run("microbit") == 0
    assert drive.received == built.bin.read_bytes()
    assert [path.name for path in other.path.iterdir()] == ["DETAILS.TXT"]


def test_daplinks_own_complaint_is_passed_on(tmp_path, capsys):
    drive = Daplink(tmp_path / "MICROBIT", "9900", "error: The transfer timed out.")
    threading.Thread(target=drive.program).start()
    assert run("microbit", "--drive", drive.path, "--port", "unused") == 2
    assert "The transfer timed out" in capsys.readouterr().err


def test_a_board_that_still_runs_something_else_fails_verification(monkeypatch, capsys):
    monkeypatch.setattr(programmers.Tool, "run", lambda *_: None)
    with start(firmware("stm32f4", centers=3).build()) as board, Server(board) as server:
        assert run("stm32f4", "--port", server.url) == 2
    assert "failed its handshake" in capsys.readouterr().err


@pytest.mark.parametrize("mode", [[], ["--text"]])
def test_a_board_that_runs_on_its_own_is_verified_too(mode, monkeypatch, capsys):
    arguments = ["--board", "stm32f4", "--learner", "rlms", "--source", "adc", *mode]
    monkeypatch.setattr(programmers.Tool, "run", lambda *_: None)
    built = options.firmware_from(flash.parser().parse_args(arguments)).build()
    with start(built) as board, Server(board) as server:
        assert flash.main([*arguments, "--port", server.url]) == 0
    assert "Verified" in capsys.readouterr().out


def test_with_several_candidates_all_are_listed_and_none_is_flashed(attached, monkeypatch, capsys):
    monkeypatch.delattr(programmers.Tool, "run")
    attached("COM3", "0483:374b", "AAA")
    attached("COM4", "0483:374b", "BBB")
    attached("COM5", "2341:0043")
    assert run("stm32f4") == 2
    error = capsys.readouterr().err
    assert "COM3  serial number AAA" in error and "COM4  serial number BBB" in error and "COM5" not in error
    assert run("stm32f4", "--port", "COM9") == 2
    assert "might program the one on COM3" in capsys.readouterr().err
    assert run("stm32f4", "--port", "COM4", "--dry-run") == 0
    assert "openocd -c 'adapter serial BBB'" in capsys.readouterr().out


def test_a_board_with_two_ports_is_one_candidate_and_is_found_again_under_a_new_name(attached):
    attached("/dev/ttyACM3", "1366:1051", "0009")
    attached("/dev/ttyACM2", "1366:1051", "0009")
    assert usb.choose(boards.load("hifive1"), None) == usb.Attached("/dev/ttyACM2", "0009")
    assert usb.find_again(boards.load("hifive1"), usb.Attached("/dev/ttyACM0", "0009")) == "/dev/ttyACM2"


@pytest.mark.parametrize(("board", "tool"), [("stm32f4", "openocd"), ("microbit", "cp"), ("uno", "avrdude")])
def test_a_dry_run_needs_no_board_and_leaves_the_three_files(board, tool, tmp_path, capsys):
    need_for(board)
    assert run(board, "--dry-run") == 0
    assert f"&& {tool} " in capsys.readouterr().out
    assert {path.suffix for path in tmp_path.glob(f"out/firmware/{board}/firmware.*")} == {
        ".elf",
        ".hex",
        ".bin",
    }


def test_the_firmware_replaces_neither_an_export_nor_a_users_file(tmp_path, capsys):
    publish(tmp_path / "model", {"model.onnx": "exported"})
    assert run("stm32f4", "--dry-run", "--out", "model") == 2
    assert "holds an export" in capsys.readouterr().err and (tmp_path / "model/model.onnx").exists()
    (tmp_path / "firmware.bin").write_text("mine")
    assert [run("stm32f4", "--dry-run", "--out", ".") for _ in range(2)] == [0, 0]
    (kept,) = tmp_path.glob("earlier/*/firmware.bin")
    assert kept.read_text() == "mine" and kept.parent.name in capsys.readouterr().out


@pytest.mark.parametrize("name", ["stm32f4", "hifive1"])
def test_openocd_accepts_its_command_as_far_as_looking_for_the_probe(name):
    need("openocd")
    tool = programmers.usual(boards.load(name), usb.Attached("port", "000000000001"))
    with pytest.raises(UserError, match=r"open failed|No J-Link device found"):
        tool.run(image(name).folder)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["stm32f4"], "no ST NUCLEO-F446RE is attached"),
        (["stm32f4", "--port", "p", "--gdb", "| true"], "takes HOST:PORT"),
        (["stm32f4", "--port", "p", "--drive", "."], "has no DAPLink drive"),
        (["microbit", "--port", "p", "--drive", "."], "found no DAPLink drive"),
        (["stm32f4", "--replace-main"], "has no main.py"),
        (["stm32f4", "--port", "p"], "sudo apt install openocd"),
    ],
)
def test_what_cannot_be_flashed_gets_a_sentence(arguments, cause, monkeypatch, capsys):
    monkeypatch.setattr(shutil, "which", lambda _: None)
    assert run(*arguments) == 2
    assert cause in capsys.readouterr().err
