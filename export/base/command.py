"""What every command shares: its parser, exit statuses, and errors as sentences."""

import argparse
import functools
import io
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

from export.errors import UserError

Arguments = Sequence[str] | None


class Parser(argparse.ArgumentParser):
    """Refuses an option that is given two different values, of which argparse would drop the first.

    An option that may repeat says so with `action="append"` or `"extend"`.
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.given: dict[argparse.Action, object] = {}
        self.register("action", None, _StoreOnce)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        self.given.clear()
        return super().parse_known_args(args, namespace)


class _StoreOnce(argparse.Action):
    def __call__(self, parser: Any, namespace: argparse.Namespace, value: object, _: object = None) -> None:
        if repr(first := parser.given.setdefault(self, value)) != repr(value):  # NaN differs from itself
            way_out = "Give it once, with commas" if "," in str(self.metavar) else "Give it once"
            raise argparse.ArgumentError(self, f"it is given twice, as {first} and as {value}. {way_out}.")
        setattr(namespace, self.dest, value)


def command(run: Callable[[Arguments], int]) -> Callable[..., int]:
    """Make `run` a command's `main`: bad input and file errors give one sentence and status 2."""

    @functools.wraps(run)
    def main(argv: Arguments = None) -> int:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # on Windows, a pipe has no σ
        try:
            status = run(argv)
            sys.stdout.flush()
            return status
        except UserError as error:
            print(f"error: {error}", file=sys.stderr)
        except MemoryError:
            print("error: there is not enough memory for this job.", file=sys.stderr)
        except OSError as error:
            if isinstance(error, BrokenPipeError) and _output_is_closed():
                return 141
            where = f"{error.filename}: " if error.filename else ""
            print(f"error: {where}{error.strerror or error}", file=sys.stderr)
        except KeyboardInterrupt:
            print("interrupted", file=sys.stderr)
            return 130
        return 2

    return main


def _output_is_closed() -> bool:
    """Whether its reader has gone, as `head` does. If so, what is left to print is dropped."""
    try:
        print(flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return True
    return False


def count(most: int, least: int = 1) -> Callable[[str], int]:
    """An argparse type for a whole number from `least` to `most`."""

    def whole_number(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {least} to {most:,}")
        return int(text)

    return whole_number
