"""The examples and the promises of docs/reference/boards.md."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from serial.tools import list_ports

from device import boards
from hil import flash, monitor
from hil.device import Device
from hil.emulators import start
from hil.image import build
from hil.link.ports import open_port
from tests.hil.emulators.exerciser import ask, await_boot, need_for, sources
from tests.tools import examples


def arguments(module):
    (line,) = (line for line in examples("reference/boards", "sh") if line.startswith(f"python -m {module} "))
    return shlex.split(line)[3:]


def test_the_python_example_runs():
    exec(*examples("reference/boards", "python"), {})


def test_the_flash_example_prints_its_avrdude_command(monkeypatch, tmp_path, capsys):
    need_for("uno")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(list_ports, "comports", list)
    assert flash.main(arguments("hil.flash")) == 0
    assert "avrdude -p atmega328p -c arduino" in capsys.readouterr().out


def test_the_guides_commands_are_accepted():
    lines = "".join(examples("guides/your-board", "sh")).splitlines()
    parsers = {"hil.flash": flash.parser(), "hil.monitor": monitor.parser()}
    first, *_ = (parsers[words[2]].parse_args(words[3:]) for words in map(shlex.split, lines))
    assert first.check  # test_flash.py runs it, on an emulated Pico


def test_the_emulate_example_streams_on_its_own():
    command = [sys.executable, "-m", "hil.emulate", *arguments("hil.emulate")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            with open_port(server.stdout.readline().strip()) as port:
                port.timeout = 30
                assert len(port.read(200)) == 200
                assert Device(port, 30).identity.standalone
        finally:
            server.kill()


def test_a_new_board_is_a_new_folder(monkeypatch, tmp_path):
    folder = shutil.copytree(boards.FOLDER, tmp_path / "boards")
    description = shutil.copytree(folder / "stm32f4", folder / "small") / "board.toml"
    description.write_text(description.read_text().replace("ram = 131_072", "ram = 8192"))
    monkeypatch.setattr(boards, "FOLDER", folder)
    main = (Path(__file__).parent / "emulators/exerciser.c").read_text()
    with start(build(boards.load("small"), sources(main))) as board:
        await_boot(board.port)
        assert ask(board.port, "d", 9) == 9
