"""Stream a signal through a board, and check its forecasts against the integer reference and the truth."""

import argparse
import json
import sys
import time
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from export.atomic import write_file
from export.base import limits
from export.base.command import Arguments, Parser, command, count
from export.recording import options as reading
from hil import options, outputs
from hil.options import finite, named, positive

if TYPE_CHECKING:
    from hil.bench import Result
    from hil.bench.job import Job
    from hil.firmware import Learner


def parser() -> argparse.ArgumentParser:
    parser = Parser(prog="foretick-hil", description=__doc__)
    options.add_firmware(parser)

    add = parser.add_argument_group("signal").add_argument
    add("--system", metavar="NAME", help="a named system, from a start that training never uses")
    add("--data", type=Path, metavar="FILE", help="a recording")
    add("--seed", type=count(2**32 - 1, 0), default=0, metavar="S", help="picks the system's start")
    add(
        "--samples",
        type=count(limits.ROWS),
        metavar="N",
        help="default: 10,000 of a system, or the whole recording",
    )
    add(
        "--horizon", type=count(limits.HORIZON), default=1, metavar="H", help="steps to forecast (default: 1)"
    )
    add("--every", type=count(limits.ROWS), default=1, metavar="K", help="forecast at every Kth sample")
    add("--inputs", metavar="A,B", help="for a learner alone: the channels that are known ahead")
    add("--free-run", type=count(limits.ROWS), metavar="N", help="from row N on, send only the inputs")
    add("--labels", type=named, metavar="COLUMN", help="score the alarms against this column")
    reading.add(parser)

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
    add("--intervals", action="store_true", help="and each target's 90%% interval, as _low and _high")
    add("--alarms", type=Path, metavar="FILE.csv", help="the board's score and alarm for every sample")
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
    from hil.bench import Plan, job, verdict
    from hil.firmware import Learner
    from hil.link import LinkError

    report = None if args.no_report else args.report or (args.folder or Path("out")) / "bench.html"
    wanted = {"--save": args.save, "--alarms": args.alarms, "--junit": args.junit, "--report": report}
    outputs.claim({option: path for option, path in wanted.items() if path}, args.data)
    bench = job.prepare(
        args.folder,
        args.data,
        Plan(**{field.name: getattr(args, field.name) for field in fields(Plan)}),
        system=args.system,
        seed=args.seed,
        inputs=args.inputs,
        labels=args.labels,
        **reading.given(args),
    )
    name = args.system or args.data.stem
    for remark in bench.signal.remarks:
        print(remark, file=sys.stderr)
    try:
        result = _run(bench, Learner(args.learner, args.centers, args.lags, args.delay), args)
    except LinkError as error:
        checks, facts = [verdict.Check("link", str(error))], {}
        if args.json:
            print(json.dumps({"passed": False, "error": str(error)}))
    else:
        faults = bool(args.alarms or args.labels)
        checks = verdict.judge(result, args.min_r2, args.max_nmse, args.max_latency, faults)
        facts = verdict.facts(result, bench.model)
        failures = [check.failure for check in checks if check.failure]
        for remark in result.remarks:
            print(remark, file=sys.stderr)
        if args.json:
            outcome = {"passed": not failures, "failures": failures}
            print(json.dumps(verdict.figures(result) | outcome), flush=True)
        else:
            lines = [f"{label:<16} {text}" for label, text in facts.items()]
            print(*lines, "FAIL" if failures else "PASS", sep="\n", flush=True)
        if args.save:
            write_file(args.save, verdict.forecasts_csv(result))
        if args.alarms:
            write_file(args.alarms, verdict.alarms_csv(result))
        if report:
            _report(
                report, f"Bench: {name} on {result.identity.board}", bench, result, facts, failures, faults
            )
    if args.junit:
        write_file(args.junit, verdict.junit(f"foretick.{name}", checks, facts, time.monotonic() - began))
    for check in checks:
        if check.failure:
            print(f"failed: {check.failure}", file=sys.stderr)
    return 1 if any(check.failure for check in checks) else 0


def _run(bench: "Job", learner: "Learner", args: argparse.Namespace) -> "Result":
    from rich.console import Console
    from rich.progress import Progress

    from hil.target import Target

    target = Target(args.board, args.port, args.baud, args.emulator, args.compiler, args.timeout)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Connecting", total=None)

        def show(done: float) -> None:
            doing = "Streaming" if done < 1 else "Comparing"
            progress.update(task, description=doing, total=1, completed=done)

        return bench.run(target, learner, show)


def _report(
    path: Path,
    title: str,
    bench: "Job",
    result: "Result",
    facts: dict[str, str],
    failures: list[str],
    faults: bool,
) -> None:
    from host.report import write_bench_report

    picture = outputs.picture(path) if outputs.may_draw(path) else None
    if picture:
        picture.unlink(missing_ok=True)  # a run too short to plot must not leave the last one's
    else:
        print(f"No bench drew {outputs.picture(path)}, so it stays as it is.", file=sys.stderr)
    write_bench_report(
        path,
        title,
        result.channels,
        result.series,
        result.origins,
        result.rows,
        passed=not failures,
        facts=facts,
        model=bench.model,
        program=bench.exported.program if bench.exported else None,
        dt=bench.signal.dt,
        remarks=[*(f"Failed: {failure}" for failure in failures), *result.remarks],
        picture=picture,
        targets=result.targets,
        scored=result.origins[result.scored],
        start_time=bench.signal.start_time if bench.signal.continuous else None,
        units=bench.signal.units,
        alarms=(result.scores, result.alarms, result.labels) if faults else None,
    )
    written = [str(file) for file in (path, picture) if file and file.exists()]
    print("Wrote", " and ".join(written), file=sys.stderr)


if __name__ == "__main__":
    sys.exit(main())
