"""Command-line options that the bench, the flasher and the emulator share. It is light to import."""

import argparse
import math
from pathlib import Path
from typing import TYPE_CHECKING

from device import boards
from export.base import limits
from export.base.command import count
from export.errors import UserError

if TYPE_CHECKING:
    from hil.firmware import Firmware

BOARDS = ("stm32f4", *(name for name in boards.NAMES if name != "stm32f4"), "micropython")
EMULATORS = ("unicorn", "qemu", "simavr", "rp2040js")


def add_firmware(parser: argparse.ArgumentParser, need_board: bool = False) -> None:
    folder = "the folder that training wrote; without it, the learner runs alone"
    parser.add_argument("folder", nargs="?", type=Path, metavar="DIR", help=folder)
    board = "the kind of board" if need_board else f"default: the export's, else {BOARDS[0]}"
    parser.add_argument("--board", choices=BOARDS, required=need_board, help=board)
    parser.add_argument("--compiler", choices=("zig", "gcc"), help="default: zig, or gcc for an AVR")
    group = parser.add_argument_group("learner", "The default sizes suit the board and the signal.")
    group.add_argument(
        "--learner", choices=("adaptive", "rlms", "off"), help="default: the export's, else adaptive"
    )
    group.add_argument("--centers", type=count(255), metavar="M", help="basis functions")
    group.add_argument("--lags", type=count(255), metavar="P", help="past samples that it reads")
    group.add_argument("--delay", type=count(255), metavar="D", help="samples from one lag to the next")


def add_standalone(parser: argparse.ArgumentParser) -> None:
    channels = "for a learner alone (default: 1)"
    parser.add_argument("--channels", type=count(limits.CHANNELS), metavar="N", help=channels)
    group = parser.add_argument_group("running on its own", "With --source, the board needs no host.")
    group.add_argument("--source", type=named, metavar="demo|adc|FILE.c", help="what the board samples")
    rate = "samples a second (default: the model's recording's, else 5 to 50 by board)"
    group.add_argument("--rate", type=positive, metavar="HZ", help=rate)
    horizon = "steps to forecast (default: the model's, else 1)"
    group.add_argument("--horizon", type=count(limits.HORIZON), metavar="H", help=horizon)
    scale = "what one count of the ADC is worth, in the model's units"
    group.add_argument("--adc-scale", type=finite, metavar="X", help=scale)
    group.add_argument("--adc-offset", type=finite, metavar="X", help="what count 0 is, in those units")
    group.add_argument("--text", action="store_true", help="write lines for the Arduino Serial Plotter")


def named(text: str) -> str:
    """An empty argument is usually a shell variable that was never set."""
    if not text:
        raise argparse.ArgumentTypeError("it is empty")
    return text


def finite(text: str) -> float:
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number")


def positive(text: str) -> float:
    if (number := finite(text)) <= 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not above 0")
    return number


def firmware_from(options: argparse.Namespace) -> "Firmware":
    """From the options of `add_firmware` and `add_standalone`. The folder's export sets the defaults."""
    from export import bundle, modelfile
    from hil.firmware import Learner, adc, fit, standalone

    model, program, board = None, None, options.board
    asked = options.learner, options.centers, options.lags, options.delay
    if options.folder:
        exported = bundle.load(options.folder)
        model, program, asked = exported.model, exported.program, exported.learner(*asked)
        board = board or exported.board
        if options.source == "demo":  # firmware gets shared, and must not hold the user's recording
            model = modelfile.load(options.folder, rows=False)
    board = board or BOARDS[0]
    channels = options.channels or (len(program.channels) if program else 1)

    scale = None
    if options.adc_scale is not None:
        scale = adc.Scale(options.adc_scale, options.adc_offset or 0.0)
    elif options.adc_offset is not None:
        raise UserError("--adc-offset needs --adc-scale, which says what one count is worth.")
    sampling = {"rate": options.rate, "horizon": options.horizon, "text": options.text, "adc_scale": scale}
    alone = None
    if options.source:
        alone = standalone.plan(options.source, board, channels, model, program, **sampling)
    elif any(sampling.values()):
        raise UserError(
            "--rate, --horizon, --text and --adc-scale are for a board that runs on its own. Add --source."
        )
    return fit(board, channels, program, Learner(*asked), alone, options.compiler)
