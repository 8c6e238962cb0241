"""Watch a board that runs on its own: live values, running error and a plot."""

import argparse
import contextlib
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from device.foretick import protocol
from export.base.command import Arguments, Parser, command, count
from export.errors import UserError
from hil.options import named, positive

if TYPE_CHECKING:
    from hil.monitor.view import View

QUIET = 3.0  # seconds without a record, beyond two periods, before the monitor says why that may be
RETRY = 2.0  # seconds from one request to accept to the next. An Arduino's bootloader leaves in less.


def parser() -> argparse.ArgumentParser:
    parser = Parser(prog="foretick-monitor", description=__doc__)
    add = parser.add_argument
    add("--port", required=True, type=named, metavar="URL", help="the board's port or pyserial URL")
    add("--baud", type=count(10**7), default=115_200, metavar="N", help="default: 115200")
    add("--save", type=Path, metavar="FILE.csv", help="log the forecasts, intervals and alarms")
    add("--record", type=Path, metavar="FILE.csv", help="log the raw samples, for host.train --data")
    add("--force", action="store_true", help="replace those files if they exist")
    add("--accept", action="store_true", help="first have the board take its signal as it is now for normal")
    add("--samples", type=count(10**15), metavar="N", help="stop after this many (default: at Ctrl-C)")
    add("--seconds", type=positive, metavar="S", help="stop after this long")
    return parser


@command
def main(argv: Arguments) -> int:
    args = parser().parse_args(argv)
    from hil.link.ports import Replugging
    from hil.monitor.listener import Listener
    from hil.monitor.logs import ForecastLog, SampleLog
    from hil.monitor.view import View

    if args.save and args.record and args.save.resolve() == args.record.resolve():
        raise UserError("--save and --record name the same file.")
    kinds = [(ForecastLog, args.save), (SampleLog, args.record)]
    logs = [kind(path, args.force) for kind, path in kinds if path]
    listener = Listener()
    view, note, period = View(listener), None, 0.0
    began = fresh = time.monotonic()
    asked = began  # not at once: a bootloader may be listening
    heard, frames = b"", 0  # what has come since the last record
    with contextlib.ExitStack() as stack:
        for log in logs:
            stack.callback(log.close)
        stopping = stack.enter_context(_stop_on_signal())
        port = stack.enter_context(Replugging(args.port, args.baud))
        show = stack.enter_context(_display(view))
        while not stopping.is_set() and view.count != args.samples:
            if args.seconds and time.monotonic() - began >= args.seconds:
                break
            if args.accept and protocol.ACCEPT not in listener.replies and time.monotonic() - asked > RETRY:
                port.write(protocol.encode(protocol.HELLO, 0) + protocol.encode(protocol.ACCEPT, 1))
                asked = time.monotonic()
            if (data := port.read()) is None:
                listener.rejoin()
            records = listener.feed(data or b"")
            if args.samples:
                del records[args.samples - view.count :]
            for log in logs:
                log.add(records)
            for record in records:
                view.add(record)
            if records:
                fresh, period = time.monotonic(), 1 / records[-1].description.rate
                note, heard, frames = None, b"", listener.frames
            elif data is None:
                note, fresh = f"{args.port} has gone; waiting for it to come back.", time.monotonic()
            else:
                heard = (heard + data)[-200:]
                if time.monotonic() - fresh > QUIET + 2 * period:
                    note = _why_quiet(heard, listener.frames > frames, args.baud)
            show(note)
    if not view.count:
        print(f"no samples: {_why_quiet(heard, listener.frames > 0, args.baud)}", file=sys.stderr)
        return 1
    print(view.totals(), *(f"Wrote {log.path}" for log in logs), sep="\n")
    if args.accept and protocol.ACCEPT not in listener.replies:
        print("the board did not answer --accept. Watch for longer, and check its RX wire.", file=sys.stderr)
        return 1
    return 0


def _why_quiet(heard: bytes, framed: bool, baud: int) -> str:
    from hil.link import is_text

    if framed:
        return "the board has not yet described its stream in full. If it is from 0.2, flash it again."
    if is_text(heard):
        return "the board sends text. Flash it with hil.flash --source, and without --text."
    if heard:
        return f"the board sends only garbage at {baud} baud: a wrong baud rate, or the wrong firmware."
    return "the board is silent. It streams only if it was flashed with hil.flash --source."


@contextlib.contextmanager
def _stop_on_signal() -> Iterator[threading.Event]:
    """Ctrl-C takes effect between records, so that it never tears one."""
    stopping, numbers = threading.Event(), (signal.SIGINT, signal.SIGTERM)
    earlier = [signal.signal(number, lambda *_: stopping.set()) for number in numbers]
    try:
        yield stopping
    finally:
        for number, handler in zip(numbers, earlier, strict=True):
            signal.signal(number, handler)


@contextlib.contextmanager
def _display(view: "View") -> Iterator[Callable[[str | None], None]]:
    """A terminal is redrawn eight times a second. Anything else gets a line each second, if there is news."""
    from rich.console import Console
    from rich.live import Live

    console, due, last = Console(), 0.0, ""
    live = Live(console=console, auto_refresh=False) if console.is_terminal else None

    def show(note: str | None) -> None:
        nonlocal due, last
        if time.monotonic() < due:
            return
        if live:
            live.update(view.screen(note, console.width, console.height), refresh=True)
            due = time.monotonic() + 1 / 8
        elif (line := note or (view.line() if view.count else "Listening")) != last:
            print(last := line, flush=True)
            due = time.monotonic() + 1

    with live or contextlib.nullcontext():
        yield show
