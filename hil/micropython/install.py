"""Installing the package on a board."""

import dataclasses
import re
import zlib
from collections.abc import Callable

from export.errors import UserError
from export.learner import METHODS
from export.micropython import Contents, Files, microbit, viper
from export.micropython.microbit import Selection
from hil.device import Device
from hil.firmware import Firmware
from hil.link import usb
from hil.micropython.programs import MAIN, is_ours, main_program, package
from hil.micropython.repl import TIMEOUT, Repl, connect

Say = Callable[[str], object]
FIRST_MICROBIT_HEAP = 16_384

# MicroPython's own, Raspberry Pi's, Espressif's, a micro:bit, and the serial bridges on ESP32 boards.
_IDS = "f055:", "2e8a:0005", "303a:", "0d28:0204", "10c4:ea60", "1a86:", "0403:"
_KIND = usb.Kind("MicroPython board", _IDS)
_FLAT_FILE = re.compile(rf"ftk_\w+\.(py|bin)|(code|interval|({'|'.join(METHODS)}|runtime|model)-m0)\.bin")


def flash(
    firmware: Firmware,
    port: str | None = None,
    dry_run: bool = False,
    replace_main: bool = False,
    say: Say = print,
) -> str | None:
    """Copy the files that suit the board, and verify them. Returns its port, if it can serve the bench."""
    attached = usb.choose(_KIND, port)
    if dry_run:
        say(f"Would copy with mpremote to {attached.port if attached else 'the board'}:")
        for name, content in package(firmware).items():
            say(f"  {name}  {len(content):,} bytes")
        say(f"  {MAIN}  {'in place of any other' if replace_main else 'unless the board has its own'}")
        return None
    if not attached:
        raise UserError("no MicroPython board is attached. Plug one in, or name its port with --port.")
    with connect(attached.port) as board:
        selection = _suitable(board, firmware, say)
        files, serves = selection.files, selection.serves
        firmware = dataclasses.replace(firmware, learner=selection.learner)
        _copy(board, files)
        say(f"Copied    {len(files)} files, {sum(map(len, files.values())):,} bytes, to {attached.port}")
        if learned := [name for name in board.listdir() if name.startswith("learned-")]:
            say(f"Kept      {', '.join(learned)}: checkpoints. If flash is short, remove other models'.")
        board.begin()
        say(f"Verified  {_handshake(board, firmware) if serves else _trial(board, firmware)}")
        if serves and _write_main(board, main_program(firmware), replace_main, say) and board.restarts:
            board.exit_raw_repl()
            board.serial.write(b"\x04")  # a soft reset, which runs it
    return attached.port if serves else None


def _suitable(board: Repl, firmware: Firmware, say: Say) -> Selection:
    if board.platform != "microbit":
        unused = "viper32" if board.eval("__import__('sys').maxsize >> 32") else "viper64"
        files = {name: content for name, content in package(firmware).items() if unused not in name}
        return Selection(files, firmware.learner, serves=True, streams=True)
    contents = Contents(firmware.program, firmware.learner, firmware.channels)
    if board.eval("__import__('gc').mem_free()") > FIRST_MICROBIT_HEAP:
        selection = microbit.for_second(contents, main_program(firmware) if firmware.standalone else "")
    else:
        selection = microbit.for_first(contents)
    if not selection.files:
        raise UserError(
            "this is too large for MicroPython on this micro:bit. "
            "Choose a smaller model or learner, or export with --bits 16 or --precision two-limbs."
        )
    if firmware.standalone and not selection.streams:
        raise UserError("this micro:bit has no room for --source. Write a main.py that calls foretick.load.")
    if selection.learner != firmware.learner:
        method = selection.learner.method if selection.learner else "off"
        say(f"Learner   {method}, since this micro:bit has no room for more")
    if not selection.detects:
        say("Detector  none, since this micro:bit has no room for it")
    return selection


def _copy(board: Repl, files: Files) -> None:
    """The first module that a user imports comes last, so that an install which was cut short cannot run."""
    first = "foretick.py" if "foretick.py" in files else "foretick/__init__.py"
    board.put({first: "raise ImportError('the install was cut short')"})
    for name in set(_installed(board)) - {first}:  # a micro:bit has no room for two installs
        board.remove(name)
    board.put({name: content for name, content in files.items() if name != first} | {first: files[first]})


def _installed(board: Repl) -> list[str]:
    """The files of an earlier install. What was learned is not among them, nor is anything of the user's."""
    if board.platform == "microbit":
        return [name for name in board.listdir() if _FLAT_FILE.fullmatch(name)]
    folders = [
        "foretick",
        *(f"foretick/{name}" for name in board.listdir("foretick") if name in viper.FOLDERS),
    ]
    names = (f"{folder}/{name}" for folder in folders for name in board.listdir(folder))
    return [name for name in names if name.endswith((".py", ".mpy", ".bin"))]


def _handshake(board: Repl, firmware: Firmware) -> str:
    board.exec("import foretick;foretick.core()")  # on its own, so that an error such as a full heap is seen
    board.exec_raw_no_follow("foretick.serve()")
    try:
        device = Device(board.serial, TIMEOUT)
        device.require(dataclasses.replace(firmware, standalone=None).identity)
    finally:
        board.serial.timeout = TIMEOUT
        board.serial.write(b"\r\x03\r")
    board.follow(TIMEOUT)
    return str(device.identity)


def _trial(board: Repl, firmware: Firmware) -> str:
    board.exec(f"import foretick;foretick.load({'' if firmware.program else 'limit=1'}).forecast()")
    return "that it loads and forecasts. The bench's server does not fit."


def _write_main(board: Repl, program: str, replace: bool, say: Say) -> bool:
    if MAIN in board.listdir() and not is_ours(found := bytes(board.fs_readfile(MAIN))):
        if not replace:
            say(f"Kept      the board's own {MAIN}. To replace it, give --replace-main.")
            return False
        backup = f"main-{zlib.crc32(found):08x}.py"
        board.put({backup: found})
        say(f"Kept      the board's own {MAIN} as {backup}")
    board.put({MAIN: program})
    say(f"Wrote     {MAIN}")
    return True
