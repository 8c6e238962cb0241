"""Build firmware, program a board with it, and check by handshake that it runs."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from device.boards import Board
from device.cores import CHIPS
from export.base.command import Arguments, Parser, command
from export.errors import UserError
from hil import options

if TYPE_CHECKING:
    from hil.firmware import Firmware
    from hil.flash.drives import Drive
    from hil.flash.tools import Tool
    from hil.link.usb import Attached

RESTART = 10.0  # seconds for a programmed board's port to come back


def parser() -> argparse.ArgumentParser:
    parser = Parser(prog="foretick-flash", description=__doc__)
    options.add_firmware(parser, need_board=True)
    options.add_standalone(parser)
    group = parser.add_argument_group("flashing")
    port = "the board's serial port or pyserial URL (default: found by its USB ids)"
    group.add_argument("--port", type=options.named, help=port)
    route = group.add_mutually_exclusive_group()
    route.add_argument("--gdb", type=options.named, metavar="HOST:PORT", help="load through this gdb server")
    route.add_argument("--drive", type=Path, metavar="PATH", help="copy to this drive of the board's")
    route.add_argument("--pyocd", action="store_true", help="load through pyOCD")
    out = "for the ELF, hex and bin (default: firmware/BOARD in DIR or out/)"
    group.add_argument("--out", type=Path, metavar="FOLDER", help=out)
    group.add_argument("--dry-run", action="store_true", help="build, and print what would run")
    group.add_argument("--check", action="store_true", help="then compare the board's bits with the host's")
    group.add_argument("--replace-main", action="store_true", help="let micropython's main.py be replaced")
    return parser


@command
def main(argv: Arguments) -> int:
    _refuse_other_chips(argv)
    args = parser().parse_args(argv)
    if args.check and (args.source or args.dry_run):
        raise UserError("--check streams samples to the flashed board. Leave out --source and --dry-run.")
    if args.board == "micropython":
        if args.gdb or args.drive or args.pyocd or args.compiler or args.out:
            raise UserError(
                "--gdb, --drive, --pyocd, --compiler and --out are for an image, and micropython has none."
            )
    elif args.replace_main:
        raise UserError(f"--replace-main is for micropython, and the {args.board} has no main.py.")
    firmware = options.firmware_from(args)
    if firmware.standalone:
        print(f"Samples   {firmware.standalone}")
    if args.board == "micropython":
        from hil import micropython

        port = micropython.flash(firmware, args.port, args.dry_run, args.replace_main)
    else:
        out = args.out or (args.folder or Path("out")) / "firmware" / args.board
        route = {"port": args.port, "gdb": args.gdb, "drive": args.drive, "pyocd": args.pyocd}
        port = flash(firmware, out, **route, compiler=args.compiler, dry_run=args.dry_run)
    if not args.check:
        return 0
    if not port:
        raise UserError(
            "the files are installed, but this micro:bit has no room for what --check needs. A V2 may with "
            "--learner off. Or use --board microbit or microbit-v2, which replaces MicroPython."
        )
    from hil.flash.check import check

    return 0 if check(firmware, port, args.folder) else 1


def flash(
    firmware: "Firmware",
    out: Path,
    *,
    port: str | None = None,
    gdb: str | None = None,
    drive: Path | None = None,
    pyocd: bool = False,
    compiler: str | None = None,
    dry_run: bool = False,
    say: Callable[[str], object] = print,
) -> str | None:
    """Write the image to `out`, program the board and verify it. Returns its port, or None in a dry run."""
    from export.base.claims import require_place
    from export.base.folder import MANIFEST, publish
    from export.bundle import notices
    from hil.flash import drives, tools
    from hil.link import usb

    require_place(out / "firmware.elf")
    if (out / MANIFEST).exists() and b"firmware.elf" not in (out / MANIFEST).read_bytes():
        raise UserError(
            f"{out} holds an export, which the firmware would replace. Give --out a folder inside it."
        )
    image = firmware.build(compiler)
    board = image.board
    files = {path.name: path.read_bytes() for path in (image.elf, image.hex, image.bin)}
    by_uf2 = board.programmer[0] == "uf2"
    if by_uf2:
        files["firmware.uf2"] = drives.uf2(files["firmware.bin"], board.flash_origin)
    kept = publish(out, files)
    for notice in notices(kept):
        say(f"Note      {notice}")
    endings, ram = ", ".join(Path(name).suffix for name in files), image.static_bytes + image.stack_bytes
    say(f"Built     {out / 'firmware'}{endings}, for the {board.title}")
    say(f"Flash     {image.flash_bytes:,} of {board.flash:,} bytes")
    say(f"RAM       at most {ram:,} of {board.ram:,} bytes, with the stack")

    # A Pico in its boot loader has a drive and no port. It comes first, since its owner has held the button.
    waiting = by_uf2 and bool(drive or (not port and drives.mounted(drives.KINDS["uf2"])))
    attached = None if waiting else usb.choose(board, port)
    if not (attached or waiting):
        way_out = "Hold BOOTSEL while you plug it in" if by_uf2 else "Plug it in"
        missing = f"no {board.title} is attached by USB. {way_out}, or name its port with --port."
        if not dry_run:
            raise UserError(missing)
        say(f"Note      {missing}")
    route = _route(board, attached, gdb, drive, pyocd)
    say(f"{'Would run' if dry_run else 'Running  '} {tools.typed('cd', str(out))} && {route}")
    if dry_run:
        return None
    others = [one for one in usb.candidates(board) if one != attached]
    route.run(out)
    url = _verify(firmware, lambda: usb.find_new(board, attached or usb.Attached(port or ""), others))
    say(f"Verified  {url} runs {firmware.identity}")
    return url


def _refuse_other_chips(argv: Arguments) -> None:
    """Training and export know chips that this command does not, for which `--board` has no advice."""
    first_look = argparse.ArgumentParser(prog="foretick-flash", add_help=False)
    first_look.add_argument("--board", nargs="?")
    if chip := CHIPS.get(first_look.parse_known_args(argv)[0].board):
        raise UserError(
            f"Foretick has no firmware of its own for the {chip.title}. Run `python -m export DIR --board "
            f"{chip.name}`, build the library in DIR/c with the chip's SDK, and check that with `python -m "
            "hil DIR --port PORT`. Or put MicroPython on the board, and flash with --board micropython."
        )


def _route(
    board: Board, attached: "Attached | None", gdb: str | None, drive: Path | None, pyocd: bool
) -> "Tool | Drive":
    from hil.flash import drives, tools
    from hil.link.usb import Attached

    kind, probe = board.programmer[0], attached or Attached("PORT")
    if gdb:
        return tools.gdb(board, gdb)
    if pyocd:
        return tools.pyocd(board, probe)
    if kind in drives.KINDS:
        return drives.Drive(drives.KINDS[kind], drive) if drive else drives.find(board, attached)
    if drive:
        raise UserError(f"the {board.name} is not flashed through a drive. Leave out --drive.")
    return tools.avrdude(board, probe) if kind == "avrdude" else tools.openocd(board, probe)


def _verify(firmware: "Firmware", find_port: Callable[[], str]) -> str:
    """Shake hands once the port is back, and return its name."""
    from hil.device import Device
    from hil.link import LinkError
    from hil.link.ports import open_port

    deadline = time.monotonic() + RESTART
    while True:
        try:
            port = open_port(url := find_port())
            break
        except UserError as error:
            if time.monotonic() > deadline:
                raise UserError(f"the board was programmed, but not verified: {error}") from None
            time.sleep(0.25)
    with port:
        try:
            Device(port).require(firmware.identity)
        except LinkError as error:
            raise UserError(f"the board was programmed, but failed its handshake on {url}: {error}") from None
    return url
