"""Compile a forecaster to ONNX, a C library and a MicroPython package."""

import argparse
import sys
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING

from device import cores
from export import learner
from export.base import limits
from export.base.command import Arguments, Parser, command, count
from export.choices import Choices
from export.errors import UserError
from export.recording import options as reading

if TYPE_CHECKING:
    from export.model import Model


def _lags(text: str) -> tuple[int, ...]:
    return tuple(map(count(limits.DEPTH - 1, least=0), text.split(",")))


def _parser() -> argparse.ArgumentParser:
    parser = Parser(prog="foretick-export", description=__doc__)
    add = parser.add_argument
    add(
        "source",
        nargs="?",
        type=Path,
        metavar="DIR|NET.onnx",
        help="the folder that training wrote, or a network",
    )
    either = parser.add_mutually_exclusive_group().add_argument
    either("--bits", type=int, choices=(16, 32), help="word length (default: 16, unless that costs accuracy)")
    either("--precision", metavar="P", help="one arithmetic, such as high-words (fast) or two-limbs (small)")
    add(
        "--board",
        metavar="B",
        help=f"fit it to one of {', '.join(cores.BUDGETS)}, or any (default: the one it was trained for)",
    )
    add("--name", help="the prefix of the C files and symbols (default: the model's name)")
    add("--out", type=Path, metavar="DIR", help="where to write (default: DIR itself, or out/NAME)")
    add("--afresh", action="store_true", help="forget the options of the last export into that folder")

    add = parser.add_argument_group("for NET.onnx").add_argument
    add(
        "--data",
        type=Path,
        metavar="FILE",
        help="a recording of the signal, in the units that the network takes",
    )
    add("--inputs", metavar="A,B", help="channels that are known ahead; by number for a learner alone")
    add("--targets", metavar="A,B", help="channels that it forecasts (default: all but the inputs)")
    add(
        "--lags",
        type=_lags,
        metavar="12,6,0",
        help="the age of each input row (default: consecutive, oldest first)",
    )
    reading.add(parser)

    add = parser.add_argument_group(
        "the learner", "With no DIR or NET.onnx it is exported alone."
    ).add_argument
    add("--learner", choices=learner.METHODS, help=f"its method (default: {learner.METHODS[0]})")
    add("--channels", type=count(limits.CHANNELS), metavar="N", help="for a learner alone (default: 1)")
    add("--centers", type=count(255), metavar="M", help="its basis functions")
    add("--learner-lags", type=count(255), metavar="P", help="the past samples that it reads")
    add("--delay", type=count(255), metavar="D", help="the samples between those")
    return parser


@command
def main(argv: Arguments) -> int:
    parser = _parser()
    args = parser.parse_args(argv)
    network = args.source is not None and not args.source.is_dir()
    if not (args.source or args.learner):
        parser.error("give the folder that training wrote, or NET.onnx with --data, or --learner alone")
    if network and not args.source.exists():
        raise UserError(f"{args.source} does not exist.")
    if network and not args.data:
        parser.error(
            "give a folder that training wrote; or, with an ONNX file, --data to find the signal's range"
        )
    if not network and (args.data or args.lags or args.targets or reading.given(args)):
        parser.error("--data, --lags, --targets and the options for reading a recording go with NET.onnx")
    if args.inputs and args.source and not network:
        parser.error(
            "a model's inputs are fixed when it is trained: --inputs goes with NET.onnx or a learner"
        )
    if args.source and args.channels:
        parser.error("--channels goes with a learner alone")
    if not args.source and (args.bits or args.precision or args.board):
        parser.error("--bits, --precision and --board go with a model")

    from export import bundle, c, modelfile

    asked = Choices(**{field.name: getattr(args, field.name) for field in fields(Choices)})
    if args.source is None:
        name = args.name or "learner"
        folder = args.out or Path("out", c.identifier(name))
        kept = bundle.export_learner(asked.alone(args.channels or 1, args.inputs), folder, name)
    else:
        model = _import(args) if network else modelfile.load(args.source)
        folder = args.out or (Path("out", c.identifier(args.name or model.name)) if network else args.source)
        copying = folder.resolve() != args.source.resolve()
        if copying:
            model = replace(model, name=args.name or model.name)
        print(bundle.write(model, folder, asked, args.afresh))
        earlier = modelfile.save(model, folder) if copying else None
        kept = [earlier] if earlier else []
    for notice in bundle.notices(kept):
        print(notice)
    print(f"Exported to {folder}")
    return 0


def _import(args: argparse.Namespace) -> "Model":
    from export.onnx import reader
    from export.recording import read

    recording = read(args.data, **reading.given(args))
    model = reader.read(
        args.source,
        tuple(recording.channels),
        recording.values,
        recording.dt,
        args.lags,
        inputs=args.inputs,
        targets=args.targets,
    )
    for remark in [*recording.remarks, *model.notes["remarks"]]:
        print(remark, file=sys.stderr)
    return replace(model, notes=model.notes | {"units": recording.units})


if __name__ == "__main__":
    sys.exit(main())
