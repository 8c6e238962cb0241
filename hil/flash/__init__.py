"""Build firmware, program a board with it, and check by handshake that it runs."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from device.boards import Board
from export.base.command import Arguments, command
from export.errors import UserError
from hil import options, outputs

if TYPE_CHECKING:
    from hil.firmware import Firmware
    from hil.flash.programmers import Drive, Tool
    from hil.link.usb import Attached

RESTART = 10.0  # seconds for a programmed board's port to come back


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="foretick-flash", description=__doc__)
    options.add_firmware(parser, need_board=True)
    options.add_standalone(parser)
    group = parser.add_argument_group("flashing")
    port = "the board's serial port or pyserial URL (default: found by its USB ids)"
    group.add_argument("--port", type=options.named, help=port)
    route = group.add_mutually_exclusive_group()
    route.add_argument("--gdb", type=options.named, metavar="HOST:PORT", help="load through this gdb server")
    route.add_argument("--drive", type=Path, metavar="PATH", help="copy to this DAPLink drive")
    out = "for the ELF, hex and bin (default: firmware/BOARD in DIR or out/)"
    group.add_argument("--out", type=Path, metavar="FOLDER", help=out)
    group.add_argument("--dry-run", action="store_true", help="build, and print what would run")
    group.add_argument("--replace-main", action="store_true", help="let micropython's main.py be replaced")
    return parser


@command
def main(argv: Arguments) -> int:
    args = parser().parse_args(argv)
    if args.board == "micropython":
        if args.gdb or args.drive or args.compiler or args.out:
            raise UserError(
                "--gdb, --drive, --compiler and --out are for an image, and micropython has none."
            )
        from hil import micropython

        micropython.flash(options.firmware_from(args), args.port, args.dry_run, args.replace_main)
        return 0
    if args.replace_main:
        raise UserError(f"--replace-main is for micropython, and the {args.board} has no main.py.")
    out = args.out or (args.folder or Path("out")) / "firmware" / args.board
    chosen = {name: getattr(args, name) for name in ("port", "gdb", "drive", "compiler", "dry_run")}
    flash(options.firmware_from(args), out, **chosen)
    return 0


def flash(
    firmware: "Firmware",
    out: Path,
    *,
    port: str | None = None,
    gdb: str | None = None,
    drive: Path | None = None,
    compiler: str | None = None,
    dry_run: bool = False,
    say: Callable[[str], object] = print,
) -> None:
    """Write the image to `out`, program the board and verify it. Raises UserError if any step fails."""
    from export.base.folder import MANIFEST, publish
    from export.bundle import notices
    from hil.flash import programmers
    from hil.link import usb

    outputs.require_place(out / "firmware.elf")
    if (out / MANIFEST).exists() and b"firmware.elf" not in (out / MANIFEST).read_bytes():
        raise UserError(
            f"{out} holds an export, which the firmware would replace. Give --out a folder inside it."
        )
    image = firmware.build(compiler)
    board = image.board
    kept = publish(out, {path.name: path.read_bytes() for path in (image.elf, image.hex, image.bin)})
    for notice in notices(kept):
        say(f"Note      {notice}")
    say(f"Built     {out / 'firmware'}.elf, .hex and .bin, for the {board.title}")
    say(f"Flash     {image.flash_bytes:,} of {board.flash:,} bytes")
    say(
        f"RAM       at most {image.static_bytes + image.stack_bytes:,} of {board.ram:,} bytes, with the stack"
    )

    attached = usb.choose(board, port)
    if attached is None:
        missing = f"no {board.title} is attached by USB. Plug it in, or name its port with --port."
        if not dry_run:
            raise UserError(missing)
        say(f"Note      {missing}")
        attached = usb.Attached("PORT")
    route = _route(board, attached, gdb, drive)
    say(f"{'Would run' if dry_run else 'Running  '} {programmers.typed('cd', str(out))} && {route}")
    if not dry_run:
        route.run(out)
        say(
            f"Verified  {_verify(firmware, lambda: usb.find_again(board, attached))} runs {firmware.identity}"
        )


def _route(board: Board, attached: "Attached", gdb: str | None, drive: Path | None) -> "Tool | Drive":
    from hil.flash import programmers

    if drive and board.programmer[0] != "daplink":
        raise UserError(f"the {board.name} has no DAPLink drive. Leave out --drive.")
    if drive:
        return programmers.Drive(drive)
    return programmers.gdb(board, gdb) if gdb else programmers.usual(board, attached)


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
