"""The largest jobs that Foretick accepts."""

from export.errors import UserError

ROWS = 20_000_000
CHANNELS = 32
DEPTH = 1024  # rows in the window: the oldest lag plus one
HORIZON = 1000
WIDTH = 2048  # values into or out of one layer
WEIGHTS = 500_000


def require(what: str, value: int, most: int) -> None:
    """Refuse a count outside 1…most."""
    if value % 1:
        raise UserError(f"{what} must be a whole number, not {value}.")
    if not 1 <= value <= most:
        raise UserError(f"{what} must be from 1 to {most:,}, not {value:,}.")
