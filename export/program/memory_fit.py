"""What a board has room for, and so which form of a model it gets."""

from device.cores import Budget
from export.cost import estimate, outgrows
from export.errors import UserError
from export.program import Program

# What else an image takes, at most. AVR's code is the longest.
FIRMWARE_FLASH = 25 * 1024  # the runtime, the link and a learner
PREDICTOR_FLASH = 2048  # start-up code, the predictor and scaling; no other tables are larger either
PREDICTOR_RAM = 128


def spare_flash(board: Budget) -> int:
    """The bytes that the whole firmware leaves for a model."""
    return min(board.flash - FIRMWARE_FLASH, _most_flash(board))


def needs_compact(program: Program, board: Budget) -> bool:
    """Whether the fast form would crowd the firmware out."""
    return outgrows(program, board.core, spare_flash(board))


def require(program: Program, board: Budget) -> None:
    """Refuse a program that does not fit even in its smallest form, with only the predictor beside it."""
    cost = estimate(program, board.core, compact=needs_compact(program, board))
    for what, needed, most in (
        ("flash, even in its compact form,", cost.flash, _most_flash(board)),
        ("RAM,", cost.ram, board.ram - PREDICTOR_RAM),
    ):
        if needed > most:
            raise UserError(
                f"the model needs {needed:,} bytes of {what} and the {board.name} has room for {most:,}. "
                f"{'Try --bits 16, or train' if program.bits == 32 else 'Train'} with --board {board.name} "
                "to size it for that board. To export it as it is, give --board any."
            )


def remarks(program: Program, board: Budget) -> list[str]:
    """What a shortage of flash costs."""
    compact, spare = needs_compact(program, board), spare_flash(board)
    fast, chosen = (estimate(program, board.core, compact=form) for form in (False, compact))
    said = []
    if compact:
        said.append(
            f"The {board.name} has {spare:,} bytes of flash to spare and the fast form takes {fast.flash:,}, "
            f"so the C library has the compact form: {chosen.flash:,} bytes, and about {chosen.cycles:,} "
            f"cycles a pass in place of {fast.cycles:,}."
        )
    if chosen.flash > spare:
        said.append(
            f"The model takes {chosen.flash:,} of the {board.name}'s {board.flash:,} bytes of flash, which "
            "may leave no room for a learner."
        )
    return said


def _most_flash(board: Budget) -> int:
    return (board.tables or board.flash) - PREDICTOR_FLASH
