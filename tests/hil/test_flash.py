import shutil
import socket
import struct
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import serial
from intelhex import IntelHex
from serial.tools import list_ports

from device import boards
from export.base.folder import publish
from export.errors import UserError
from hil import flash, options
from hil.emulators import start
from hil.emulators.chips.usb_host import Transfer
from hil.emulators.qemu import Qemu
from hil.emulators.server import Server
from hil.emulators.simavr import Simavr
from hil.firmware import Firmware, Learner
from hil.flash import drives, tools
from hil.image import Image
from hil.link import ports, usb
from tests.hil.emulators.exerciser import image, need_for
from tests.tools import need

BOOTLOADERS = Path("/usr/share/arduino/hardware/arduino/avr/bootloaders")


@pytest.fixture(autouse=True)
def attached(monkeypatch, tmp_path):
    """The USB ports and drives that the command sees, so that no real board is touched."""
    ports = []
    monkeypatch.setattr(list_ports, "comports", lambda: ports)
    monkeypatch.setattr(
        drives.psutil,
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


MARKERS = {
    "microbit": ("DETAILS.TXT", "# DAPLink Firmware\nUnique ID: {}\n"),
    "nrf52840": ("Segger.html", "<html>"),
    "pico": ("INFO_UF2.TXT", "UF2 Bootloader v3.0\nModel: Raspberry Pi RP2\nBoard-ID: RPI-RP2\n"),
}


class Drive:
    """A folder that acts as a board's drive: it takes the file that is copied to it, and calls `then`."""

    def __init__(self, path, board, serial="", then=lambda: None):
        self.path, self.then, self.received = path, then, None
        path.mkdir()
        name, text = MARKERS[board.removesuffix("-v2")]
        (path / name).write_text(text.format(serial))

    def watch(self):
        threading.Thread(target=self._take, daemon=True).start()
        return self

    def _take(self):
        for _ in range(3000):
            time.sleep(0.02)
            for copy in self.path.glob("firmware.*"):
                if content := copy.read_bytes():
                    time.sleep(0.05)
                    content = copy.read_bytes()
                    self.received = (
                        read_uf2(content) if copy.suffix == ".uf2" else IntelHex(str(copy)).tobinstr()
                    )
                    self.then()
                    return copy.unlink()


def read_uf2(content):
    """By the rules of the RP2040's boot ROM, which ignores any other block."""
    blocks = list(struct.iter_unpack("<4s7I256s220xI", content))
    for number, (text, magic, flags, address, size, index, count, family, _, end) in enumerate(blocks):
        assert (text, magic, end, flags, family) == (b"UF2\n", 0x9E5D5157, 0x0AB16F30, 0x2000, 0xE48BFF56)
        assert (address, size, index, count) == (0x1000_0000 + 256 * number, 256, number, len(blocks))
    return b"".join(block[8] for block in blocks)


@pytest.mark.parametrize(
    ("name", "ours", "other"), [("microbit", "9901", "9904"), ("microbit-v2", "9904", "9901")]
)
def test_a_microbits_own_drive_gets_the_image_though_windows_shouts_its_serial_number(
    name, ours, other, attached, tmp_path
):
    neighbour = Drive(tmp_path / "MICROBIT", name, f"{other}aa")
    drive, built = Drive(tmp_path / "MICROBIT1", name, f"{ours}bb").watch(), firmware(name).build()
    with start(built) as board, Server(board) as server:
        attached("other", "0d28:0204", f"{other}AA")
        attached(server.url, "0d28:0204", f"{ours}BB")
        assert run(name) == 0
    assert drive.received == built.bin.read_bytes()
    assert [path.name for path in neighbour.path.iterdir()] == ["DETAILS.TXT"]


def test_daplinks_own_complaint_is_passed_on(tmp_path, capsys):
    failure = tmp_path / "MICROBIT" / "FAIL.TXT"
    Drive(failure.parent, "microbit", then=lambda: failure.write_text("The transfer timed out.")).watch()
    assert run("microbit", "--drive", failure.parent, "--port", "unused") == 2
    assert "The transfer timed out" in capsys.readouterr().err


def test_a_failed_sync_counts_only_if_the_drive_keeps_the_file(monkeypatch, tmp_path):
    def fail(_):
        raise OSError(5, "Input/output error")

    (tmp_path / "firmware.hex").write_text(":00000001FF\n")
    monkeypatch.setattr(drives.os, "fsync", fail)
    leaving = Drive(tmp_path / "leaving", "microbit").watch()
    drives.Drive(drives.KINDS["daplink"], leaving.path).run(tmp_path)
    monkeypatch.setattr(drives, "MOUNT_SECONDS", 0)
    with pytest.raises(UserError, match=r"did not take .*Input/output error"):
        drives.Drive(drives.KINDS["daplink"], Drive(tmp_path / "staying", "microbit").path).run(tmp_path)


def test_a_dks_drive_is_used_only_when_no_other_j_link_could_own_it(attached, tmp_path, capsys):
    drive, built = Drive(tmp_path / "JLINK", "nrf52840").watch(), firmware("nrf52840").build()
    with start(built) as board, Server(board) as server:
        attached(server.url, "1366:1015", "000683123456")
        assert run("nrf52840") == 0
    assert drive.received == built.bin.read_bytes()
    attached("hifive", "1366:1051", "000979012345")
    assert run("nrf52840") == 2
    assert "--drive" in capsys.readouterr().err
    assert run("nrf52840", "--pyocd", "--dry-run") == 0
    assert "pyocd load --target nrf52840 --uid=683123456" in capsys.readouterr().out


def test_a_pico_with_its_button_held_is_flashed_and_checked_and_its_neighbour_is_not(
    attached, tmp_path, capsys
):
    built = firmware("pico").build()
    attached("neighbour", "2e8a:000a")
    with start(built) as board, Server(board) as server:
        drive = Drive(tmp_path / "RPI-RP2", "pico", then=lambda: attached(server.url, "2e8a:000a")).watch()
        assert run("pico", "--check") == 0
    assert drive.received.rstrip(b"\xff") == built.bin.read_bytes().rstrip(b"\xff")
    assert ": 0 mismatches" in capsys.readouterr().out


def test_a_running_pico_is_sent_to_its_boot_loader_without_the_button(attached, monkeypatch, tmp_path):
    with start(firmware("pico", centers=3).build()) as old, start(firmware("pico").build()) as new:
        present = [old]

        def set_rate():
            coding = struct.pack("<IBBB", old.port.baudrate, 0, 0, 8)
            old.chip.host.transfers.append(Transfer(0x2120, data=coding))
            old.run_until_idle()
            if old.chip.in_boot_loader:
                Drive(tmp_path / "RPI-RP2", "pico", then=lambda: present.append(new)).watch()

        old.port._reconfigure_port = set_rate
        monkeypatch.setattr(serial, "serial_for_url", lambda *_, **__: present[-1].port)
        attached("COM7", "2e8a:000a")
        assert run("pico") == 0
    assert present == [old, new]


def test_the_check_fails_a_board_that_computes_other_bits(monkeypatch, tmp_path, capsys):
    built = firmware("stm32f4").build()
    monkeypatch.setattr(tools.Tool, "run", lambda *_: None)
    returns_at_once = built.patched(built.symbols["ftk_forecaster_push"].address, b"\x70\x47", tmp_path)
    with start(returns_at_once) as board, Server(board) as server:
        assert run("stm32f4", "--port", server.url, "--check") == 1
    assert "First " in capsys.readouterr().out


@pytest.mark.parametrize(
    ("ids", "waits"), [("1a86:7523", True), ("0403:6001", True), ("2341:0042", True), ("0483:374b", False)]
)
def test_any_port_that_may_be_an_arduino_is_left_in_silence_for_its_bootloader(
    ids, waits, attached, monkeypatch
):
    slept = []
    attached("/dev/board", ids)
    monkeypatch.setattr(serial, "serial_for_url", lambda *_, **__: None)
    monkeypatch.setattr(time, "sleep", slept.append)
    ports.open_port("/dev/board")
    ports.open_port("socket://127.0.0.1:1")
    assert slept == ([2.0] if waits else [])


def test_a_board_that_still_runs_something_else_fails_verification(monkeypatch, capsys):
    monkeypatch.setattr(tools.Tool, "run", lambda *_: None)
    with start(firmware("stm32f4", centers=3).build()) as board, Server(board) as server:
        assert run("stm32f4", "--port", server.url) == 2
    assert "failed its handshake" in capsys.readouterr().err


@pytest.mark.parametrize("mode", [[], ["--text"]])
def test_a_board_that_runs_on_its_own_is_verified_too(mode, monkeypatch, capsys):
    arguments = ["--board", "stm32f4", "--learner", "rlms", "--source", "adc", *mode]
    monkeypatch.setattr(tools.Tool, "run", lambda *_: None)
    built = options.firmware_from(flash.parser().parse_args(arguments)).build()
    with start(built) as board, Server(board) as server:
        assert flash.main([*arguments, "--port", server.url]) == 0
    assert "Verified" in capsys.readouterr().out


def test_with_several_candidates_all_are_listed_and_none_is_flashed(attached, monkeypatch, capsys):
    monkeypatch.delattr(tools.Tool, "run")
    attached("COM3", "0483:374b", "AAA")
    attached("COM4", "0483:374b", "BBB")
    attached("COM5", "2341:0043")
    assert run("stm32f4") == 2
    error = capsys.readouterr().err
    assert "COM3  serial number AAA" in error and "COM4  serial number BBB" in error and "COM5" not in error
    assert run("stm32f4", "--port", "COM9") == 2
    assert "might program the one on COM3" in capsys.readouterr().err
    assert run("stm32f4", "--port", "COM4", "--dry-run") == 0
    assert "if {[catch {adapter serial BBB}]} {hla_serial BBB}" in capsys.readouterr().out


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
    tool = tools.openocd(boards.load(name), usb.Attached("port", "000000000001"))
    with pytest.raises(UserError, match=r"open failed|No J-Link device found"):
        tool.run(image(name).folder)


@pytest.mark.parametrize("name", ["microbit", "microbit-v2", "nrf52840"])
def test_pyocd_knows_the_chip_and_accepts_its_command_as_far_as_looking_for_the_probe(name, monkeypatch):
    from pyocd.target import TARGET

    board = boards.load(name)
    flash_region = TARGET[board.pyocd].MEMORY_MAP.get_boot_memory()
    assert (
        flash_region.length == board.flash + board.store
        and f"PAGE_BYTES={flash_region.blocksize}u" in board.defines
    )
    if name == "nrf52840":
        with pytest.raises(UserError, match="No target device available"):
            tools.pyocd(board, usb.Attached("port", "000683000001")).run(image(name).folder)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["stm32f4"], "no ST NUCLEO-F446RE is attached"),
        (["stm32f4", "--port", "p", "--gdb", "| true"], "takes HOST:PORT"),
        (["stm32f4", "--port", "p", "--drive", "."], "not flashed through a drive"),
        (["microbit", "--port", "p", "--drive", "."], "found no DAPLink drive"),
        (["esp32"], "build the library in DIR/c"),
        (["pico2"], "--board micropython"),
        (["pico"], "Hold BOOTSEL"),
        (["pico", "--drive", "."], "found no RPI-RP2 drive"),
        (["stm32f4", "--port", "p", "--pyocd"], "not flashed by pyOCD"),
        (["pico", "--check", "--source", "demo"], "Leave out --source"),
        (["stm32f4", "--replace-main"], "has no main.py"),
        (["stm32f4", "--port", "p"], "sudo apt install openocd"),
    ],
)
def test_what_cannot_be_flashed_gets_a_sentence(arguments, cause, monkeypatch, capsys):
    monkeypatch.setattr(shutil, "which", lambda _: None)
    assert run(*arguments) == 2
    assert cause in capsys.readouterr().err
