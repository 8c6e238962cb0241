"""Run an emulated board on a port of this computer, for the monitor, the bench or a client of your own."""

import argparse
import contextlib
import sys

from export.base.command import Arguments, Parser, command, count
from hil import options


def parser() -> argparse.ArgumentParser:
    parser = Parser(prog="foretick-emulate", description=__doc__)
    options.add_firmware(parser)
    options.add_standalone(parser)
    add = parser.add_argument_group("emulation").add_argument
    add("--listen", type=count(65_535, 0), default=0, metavar="N", help="the TCP port (default: a free one)")
    add("--emulator", choices=options.EMULATORS, help="default: unicorn, or simavr for an AVR")
    return parser


@command
def main(argv: Arguments) -> int:
    args = parser().parse_args(argv)
    from hil.emulators.server import Server
    from hil.target import emulate

    firmware = options.firmware_from(args)
    with emulate(firmware, args.emulator, args.compiler) as board, Server(board, args.listen) as server:
        if firmware.standalone:
            hint = (
                f"It samples {firmware.standalone}.\nWatch it with: python -m hil.monitor --port {server.url}"
            )
        else:
            hint = "It waits for samples, as from python -m hil --port. With --source demo it makes its own."
        print(f"Emulating {firmware.identity}\n{hint}\nCtrl-C stops it.", file=sys.stderr)
        print(server.url, flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            server.wait()
    return 0


if __name__ == "__main__":
    sys.exit(main())
