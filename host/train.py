"""Train a forecaster on a named chaotic system or on a recording."""

import argparse
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from export.base import claims, limits
from export.base.command import Arguments, Parser, command, count
from export.choices import Choices
from export.errors import UserError
from export.recording import Recording, gather
from export.recording import options as reading
from host.systems import SYSTEMS, System
from host.training import Options, Progress, Result, train
from host.training.job import BOARDS, FAMILIES, MOST_CYCLES, SAMPLES, SEEDS

if TYPE_CHECKING:
    from export.bundle import Exported

REPORT = "training.html"


def _widths(text: str) -> tuple[int, ...]:
    return tuple(count(limits.WIDTH)(width.strip()) for width in text.split(","))


def _parser() -> argparse.ArgumentParser:
    parser = Parser(prog="foretick-train", description=__doc__)
    signal = parser.add_argument_group("the signal")
    add = signal.add_mutually_exclusive_group().add_argument
    add("--system", choices=SYSTEMS, metavar="NAME", help=f"one of {', '.join(SYSTEMS)} (default: lorenz)")
    add(
        "--data",
        type=Path,
        action="extend",
        nargs="+",
        metavar="FILE",
        help="recordings, or a folder of them",
    )
    add = signal.add_argument
    add(
        "--test",
        type=Path,
        metavar="FILE",
        help="score on this recording (default: the last 15%% of the data)",
    )
    add("--inputs", metavar="A,B", help="channels that are known ahead, such as commands")
    add("--targets", metavar="A,B", help="channels to forecast (default: all but the inputs)")
    add("--samples", type=count(SAMPLES[-1], SAMPLES[0]), metavar="N", help="how many of a system's to use")
    add(
        "--noise",
        type=float,
        default=0.0,
        metavar="SHARE",
        help="add noise to a system's samples, such as 0.01",
    )
    reading.add(parser)

    add = parser.add_argument_group("the model").add_argument
    add(
        "--model", choices=FAMILIES, default="auto", help="its family (default: auto, the best on validation)"
    )
    add("--hidden", type=_widths, metavar="30,30,30", help="the widths of a network's hidden layers")
    add("--horizon", type=count(limits.HORIZON), metavar="H", help="the steps to forecast, with intervals")
    add("--free-run", action="store_true", help="train to run on the inputs alone, without end")
    add(
        "--false-alarm-rate",
        type=float,
        default=Options.false_alarm_rate,
        metavar="R",
        help="alarms a sample on a healthy signal (default: %(default)g)",
    )
    add("--board", choices=BOARDS, help="keep it within this board's flash and RAM")
    add(
        "--max-cycles",
        type=count(MOST_CYCLES),
        metavar="N",
        help="and within N cycles a pass (default board: stm32f4)",
    )
    add("--bits", type=int, choices=(16, 32), help="word length (default: 16, unless that costs accuracy)")
    add(
        "--seed", type=count(SEEDS[-1], least=0), default=0, metavar="S", help="the same gives the same model"
    )

    add = parser.add_argument_group("output").add_argument
    add("--out", type=Path, metavar="DIR", help="where to write (default: out/NAME)")
    add("--export", action="store_true", help="also write ONNX, C and MicroPython")
    add("--json", action="store_true", help="print one JSON object in place of the summary")
    return parser


@command
def main(argv: Arguments) -> int:
    args = _parser().parse_args(argv)
    options = Options(**{field.name: getattr(args, field.name) for field in fields(Options)})
    name, signal = source(args.data, args.system, **reading.given(args))
    test = held_out(args.test, signal, **reading.given(args))
    folder: Path = args.out or Path("out", name)
    claim(folder)
    read_remarks = [
        remark for each in (signal, test) if isinstance(each, Recording) for remark in each.remarks
    ]
    for remark in read_remarks:
        print(remark, file=sys.stderr)

    with _progress_display() as progress:
        result = train(signal, options, progress, name, test)
    remarks = [*read_remarks, *result.remarks]
    asked = Choices(bits=args.bits, board=args.board)
    exported = write(replace(result, remarks=tuple(remarks)), folder, args.export, asked, test or signal)

    if args.json:
        loss = vars(exported.loss) if exported else None
        remarks += exported.remarks if exported else []
        print(json.dumps(_description(result) | {"folder": str(folder), "remarks": remarks, "export": loss}))
        return 0
    width = max(map(len, result.facts))
    print(*(f"{label:{width}}  {text}" for label, text in result.facts.items()), *result.remarks, sep="\n")
    if exported:
        print(exported)
    print(f"Wrote the model{', its export' if exported else ''} and {REPORT} to {folder}")
    return 0


def source(data: Any, system: str | None, **options: Any) -> tuple[str, System | Recording]:
    """The model's name and the signal: `data` as `gather` reads it with these options, or a named system."""
    if data is None:
        if options:
            flag = min(options).replace("_", "-")
            raise UserError(f"--{flag} goes with --data. A system is trained on all of its channels.")
        if system is not None and system not in SYSTEMS:
            raise UserError(f"there is no system {system!r}. Choose from {', '.join(SYSTEMS)}.")
        return system or "lorenz", SYSTEMS[system or "lorenz"]
    if system is not None:
        raise UserError("give either data or a system, not both.")
    first = data[0] if isinstance(data, list | tuple) and data else data
    stem = Path(first).stem if isinstance(first, str | os.PathLike) else ""
    name = os.fsencode(stem).decode(errors="replace")  # a file's name need not be UTF-8
    return name.strip(". ") or "model", gather(data, **options)


def held_out(data: Any, signal: System | Recording, **options: Any) -> Recording | None:
    """The test recording, read as the signal was."""
    return None if data is None else gather(data, expected=signal.channels, **options)


def claim(folder: Path) -> None:
    """Find out now, and not after minutes of training, that the folder cannot take the result."""
    claims.claim(folder / REPORT, claims.report("Training"), "training", "--out")


def write(
    result: Result, folder: Path, export: bool, asked: Choices, tested: System | Recording | None = None
) -> "Exported | None":
    """Save the model and its report. It is exported if that is wanted, or if the folder held an export.

    `tested` is the signal that ends with the test rows. It gives the report its units and dates.
    """
    from export import bundle
    from host.report import write_result_report

    claim(folder)
    exported = bundle.save(result.model, folder, export, asked)
    recording = tested if isinstance(tested, Recording) else None
    write_result_report(folder / REPORT, result, exported.program if exported else None, recording)
    return exported


@contextmanager
def _progress_display() -> Iterator[Progress]:
    """On standard error: a bar on a terminal, and elsewhere a line for each stage."""
    from rich import console, progress

    screen = console.Console(stderr=True)
    columns = (progress.BarColumn(), progress.TimeElapsedColumn(), progress.TextColumn("{task.description}"))
    with progress.Progress(*columns, console=screen, transient=True, disable=not screen.is_terminal) as bar:
        task = bar.add_task("starting", total=1)

        def show(doing: str, done: float) -> None:
            if not screen.is_terminal and doing != bar.tasks[task].description:
                print(f"{done:4.0%} {doing}", file=sys.stderr)
            bar.update(task, description=doing, completed=done)

        yield show


def _description(result: Result) -> dict[str, Any]:
    model = result.model
    shape = {"widths": model.widths, "weights": model.weights, "lags": model.lags, "horizon": model.horizon}
    notes = {key: value for key, value in model.notes.items() if key != "learning_curve"}
    roles = {"channels": model.channels, "inputs": model.inputs, "targets": model.targets}
    return {"name": model.name, "lyapunov_time": model.lyapunov_time} | roles | shape | notes


if __name__ == "__main__":
    sys.exit(main())
