"""Stream a signal through a board, and check its forecasts against the integer reference and the truth."""

import argparse
import importlib
import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from export.base import limits
from export.base.atomic import write_file
from export.base.command import Arguments, Parser, command, count
from export.errors import UserError
from hil import options, outputs
from hil.options import finite, named, positive

if TYPE_CHECKING:
    from export.model import Floats, Model
    from export.program import Program
    from hil.bench import Result

SAMPLES = 10_000


class _Signal(NamedTuple):
    name: str
    channels: tuple[str, ...]
    dt: float | None
    samples: int
    values: "Callable[[], Floats]"  # a system can take minutes to integrate, so that waits for the board


def parser() -> argparse.ArgumentParser:
    parser = Parser(prog="foretick-hil", description=__doc__)
    options.add_firmware(parser)

    add = parser.add_argument_group("signal").add_argument
    add("--system", metavar="NAME", help="a named system, from a start that training never uses")
    add("--data", type=Path, metavar="FILE", help="a recording")
    add("--columns", metavar="A,B", help="the recording's channels (default: the model's)")
    add("--seed", type=count(2**32 - 1, 0), default=0, metavar="S", help="picks the system's start")
    add(
        "--samples",
        type=count(limits.ROWS),
        metavar="N",
        help=f"default: {SAMPLES:,}, or the whole recording",
    )
    add(
        "--horizon", type=count(limits.HORIZON), default=1, metavar="H", help="steps to forecast (default: 1)"
    )
    add("--every", type=count(limits.ROWS), default=1, metavar="K", help="forecast at every Kth sample")

    add = parser.add_argument_group("connection").add_argument
    add("--port", type=named, metavar="URL", help="a flashed board's port or pyserial URL (default: emulate)")
    add("--baud", type=count(10**7), default=115_200, metavar="N", help="default: 115200")
    add("--timeout", type=positive, default=5.0, metavar="SECONDS", help="wait for a reply (default: 5)")
    add("--emulator", choices=options.EMULATORS, help="default: unicorn, or simavr for an AVR")

    add = parser.add_argument_group(
        "thresholds", "Missing one fails the bench, as a mismatch does."
    ).add_argument
    add("--min-r2", type=finite, metavar="R2", help="at every step")
    add("--max-nmse", type=finite, metavar="DB", help="at every step")
    add("--max-latency", type=positive, metavar="MICROSECONDS", help="for a sample and its forecast")
    scored = "score from this sample on (default: 0, or halfway for a learner alone)"
    add("--score-from", type=count(limits.ROWS, 0), metavar="N", help=scored)

    group = parser.add_argument_group("output", "Each file may replace only what an earlier bench wrote.")
    add = group.add_argument
    add("--save", type=Path, metavar="FILE.csv", help="the board's forecasts")
    add("--junit", type=Path, metavar="FILE.xml", help="the verdict, for CI")
    add("--json", action="store_true", help="print one JSON object")
    add = group.add_mutually_exclusive_group().add_argument
    report = "default: bench.html in DIR or out/, with a PNG beside it"
    add("--report", type=Path, metavar="FILE.html", help=report)
    add("--no-report", action="store_true", help="write neither")
    return parser


@command
def main(argv: Arguments) -> int:
    args, began = parser().parse_args(argv), time.monotonic()
    from hil.bench import verdict
    from hil.link import LinkError

    model, program = options.model_from(args)
    report = None if args.no_report else args.report or (args.folder or Path("out")) / "bench.html"
    wanted = {"--save": args.save, "--junit": args.junit, "--report": report}
    outputs.claim({option: path for option, path in wanted.items() if path}, args.data)
    signal = _signal(args, model)
    try:
        result = _run(args, signal, program)
    except LinkError as error:
        checks, facts = [verdict.Check("link", str(error))], {}
        if args.json:
            print(json.dumps({"passed": False, "error": str(error)}))
    else:
        checks = verdict.judge(result, args.min_r2, args.max_nmse, args.max_latency)
        facts = verdict.facts(result, model)
        passed = not any(check.failure for check in checks)
        if args.json:
            print(json.dumps(verdict.figures(result) | {"passed": passed}), flush=True)
        else:
            lines = [f"{label:<17}{text}" for label, text in facts.items()]
            print(*lines, "PASS" if passed else "FAIL", sep="\n", flush=True)
        if args.save:
            write_file(args.save, verdict.forecasts_csv(result))
        if report:
            _report(report, signal, result, passed, facts, model, program)
    if args.junit:
        seconds = time.monotonic() - began
        write_file(args.junit, verdict.junit(f"foretick.{signal.name}", checks, facts, seconds))
    failures = [check.failure for check in checks if check.failure]
    for failure in failures:
        print(f"failed: {failure}", file=sys.stderr)
    return 1 if failures else 0


def _signal(args: argparse.Namespace, model: "Model | None") -> _Signal:
    if (args.system is None) == (args.data is None):
        raise UserError("give one signal to stream: --system NAME or --data FILE.")
    if args.data:
        from export.recording import read

        recording = read(args.data, args.columns, expected=model.channels if model else None)
        for remark in recording.remarks:
            print(remark, file=sys.stderr)
        values = recording.values[: args.samples]
        return _Signal(args.data.stem, recording.channels, recording.dt, len(values), lambda: values)
    from host.systems import SYSTEMS

    if args.columns:
        raise UserError("--columns picks the channels of a recording, and goes with --data.")
    if (system := SYSTEMS.get(args.system)) is None:
        raise UserError(f"there is no system called {args.system!r}. Choose from {', '.join(SYSTEMS)}.")
    samples = args.samples or SAMPLES
    return _Signal(
        args.system, system.channels, None, samples, partial(system.trajectory, samples, args.seed)
    )


def _run(args: argparse.Namespace, signal: _Signal, program: "Program | None") -> "Result":
    from rich.console import Console
    from rich.progress import Progress

    from hil import bench
    from hil.target import Target

    channels, console = len(signal.channels), Console(stderr=True)
    bench.require_size(signal.samples, channels, args.horizon, args.every, args.score_from)
    target = Target(args.board, args.port, args.baud, args.emulator, args.compiler, args.timeout)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Connecting", total=None)

        def show(done: float) -> None:
            progress.update(
                task, description="Streaming" if done < 1 else "Comparing", total=1, completed=done
            )
            if done == 1 and not args.no_report:  # load the plotting while the reference finishes
                importlib.import_module("host.report.sections")

        with target.connect(channels, program, options.learner_from(args)) as connection:
            progress.update(task, description="Preparing")
            settings = args.horizon, args.every, signal.channels, show, args.score_from
            return bench.check(connection, signal.values(), *settings)


def _report(
    path: Path,
    signal: _Signal,
    result: "Result",
    passed: bool,
    facts: dict[str, str],
    model: "Model | None",
    program: "Program | None",
) -> None:
    from host.report import write_bench_report

    title, picture = f"Bench: {signal.name} on {result.identity.board}", outputs.picture(path)
    if drawing := outputs.may_draw(path):
        picture.unlink(missing_ok=True)  # a run too short to plot must not leave the last one's
    shown = (result.channels, result.series, result.origins, result.forecasts)
    write_bench_report(
        path, title, *shown, passed, facts, model, program, dt=signal.dt, picture=picture if drawing else None
    )
    print("Wrote", " and ".join(str(file) for file in (path, picture) if file.exists()), file=sys.stderr)


if __name__ == "__main__":
    sys.exit(main())
