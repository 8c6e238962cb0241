"""What every command shares: exit statuses, and errors as sentences."""

import argparse
import functools
import sys
from collections.abc import Callable, Sequence

from export.errors import UserError

Arguments = Sequence[str] | None


def command(run: Callable[[Arguments], int]) -> Callable[..., int]:
    """Make `run` a command's `main`: bad input and file errors give one sentence and status 2."""

    @functools.wraps(run)
    def main(argv: Arguments = None) -> int:
        try:
            return run(argv)
        except UserError as error:
            print(f"error: {error}", file=sys.stderr)
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            print(f"error: {where}{error.strerror or error}", file=sys.stderr)
        except KeyboardInterrupt:
            print("interrupted", file=sys.stderr)
            return 130
        return 2

    return main


def count(most: int, least: int = 1) -> Callable[[str], int]:
    """An argparse type for a whole number from `least` to `most`."""

    def whole_number(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {least} to {most:,}")
        return int(text)

    return whole_number
