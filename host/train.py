"""Train a forecaster on a named chaotic system or on a recording."""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

from export import modelfile, program
from export.base import limits
from export.base.command import Arguments, command, count
from export.errors import UserError
from export.recording import Recording, read
from host.systems import SYSTEMS, System
from host.training import Options, Progress, Result, train
from host.training.job import BOARDS, FAMILIES, MOST_CYCLES, SAMPLES, SEEDS

REPORT = "training.html"


def _widths(text: str) -> tuple[int, ...]:
    return tuple(count(limits.WIDTH)(width.strip()) for width in text.split(","))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="foretick-train", description=__doc__)
    signal = parser.add_argument_group("the signal")
    add = signal.add_mutually_exclusive_group().add_argument
    add("--system", choices=SYSTEMS, metavar="NAME", help=f"one of {', '.join(SYSTEMS)} (default: lorenz)")
    add("--data", type=Path, metavar="FILE", help="a recording: a CSV file or an instrument's log")
    add = signal.add_argument
    add("--columns", metavar="A,B", help="the recording's channels, by name or number (default: all)")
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
    name, source = _source(args)
    folder: Path = args.out or Path("out", name)
    _check_writable(folder)

    with _progress_display() as progress:
        result = train(source, options, progress, name)
    remarks = [*(source.remarks if isinstance(source, Recording) else ()), *result.remarks]

    from export.bundle import export_model, notices
    from host.report import write_training_report

    if earlier := modelfile.save(result.model, folder):
        print(*notices([earlier]), file=sys.stderr)

    # An earlier export is made again, or its libraries would still hold the model that was replaced.
    exporting = args.export or (folder / program.FILE).exists()
    exported = export_model(result.model, folder) if exporting else None
    write_training_report(
        folder / REPORT,
        result.scored or result.model,
        result.test,
        exported.program if exported and not result.scored else None,
        result.baselines,
        result.steps,
        result.facts,
        remarks,
    )

    if args.json:
        loss = vars(exported.loss) if exported else None
        remarks += exported.remarks if exported else []
        print(json.dumps(_description(result) | {"folder": str(folder), "remarks": remarks, "export": loss}))
        return 0
    width = max(map(len, result.facts))
    print(*(f"{label:{width}}  {text}" for label, text in result.facts.items()), *result.remarks, sep="\n")
    if exported:
        print(exported)
    print(f"Wrote the model{', its export' * exporting} and {REPORT} to {folder}")
    return 0


def _source(args: argparse.Namespace) -> tuple[str, System | Recording]:
    if args.data:
        recording = read(args.data, args.columns)
        for remark in recording.remarks:
            print(remark, file=sys.stderr)
        stem = os.fsencode(args.data.stem).decode(errors="replace")  # a file's name need not be UTF-8
        return stem.strip(". ") or "model", recording
    if args.columns:
        raise UserError("--columns goes with --data. A system is trained on all of its channels.")
    system = SYSTEMS[args.system or "lorenz"]
    return system.name, system


def _check_writable(folder: Path) -> None:
    """Find out now, and not after minutes of training."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise UserError(f"cannot write to {folder}: {error.strerror}. Give another --out.") from error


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
    return (
        {"name": model.name, "channels": model.channels, "lyapunov_time": model.lyapunov_time} | shape | notes
    )


if __name__ == "__main__":
    sys.exit(main())
