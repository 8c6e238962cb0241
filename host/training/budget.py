"""What a model may cost on its board."""

from dataclasses import replace

from device import boards
from export.cost import Cost, estimate
from export.errors import UserError
from export.model import Model
from export.program import Program
from export.quantise import quantise
from host.training.job import Options

DEFAULT_BOARD = "stm32f4"
# What the rest of a firmware image takes: the runtime, the link and a learner. AVR's code is the longest.
OTHER_FLASH = 25 * 1024
OTHER_TABLES = 2048
OTHER_RAM = 1536  # or a quarter of a larger board's, whose buffers and stack are larger too


def over_budget(excess: str) -> UserError:
    return UserError(
        f"the smallest model of the kind asked for needs {excess}. Allow more, or ask for a smaller kind."
    )


class Budget:
    """The cycles of one pass, and the flash and RAM that the rest of the firmware leaves.

    Without a board or a limit on cycles, everything fits, and cycles are those of the default board.
    """

    def __init__(self, options: Options) -> None:
        named = options.board if options.board in boards.NAMES else None  # MicroPython has no one size
        self.board = board = boards.load(named or DEFAULT_BOARD)
        self.max_cycles = options.max_cycles
        self.limited = bool(named or options.max_cycles)
        self.flash = min(board.flash - OTHER_FLASH, (board.tables or board.flash) - OTHER_TABLES)
        self.ram = board.ram - max(OTHER_RAM, board.ram // 4)

    def cost(self, program: Program) -> Cost:
        """Of the tuned form, or of the compact one where flash is too short for that."""
        tuned = estimate(program, self.board.core)
        return tuned if tuned.flash <= self.flash else estimate(program, self.board.core, compact=True)

    def excess(self, cost: Cost) -> str | None:
        """What is over the budget, if anything is."""
        if not self.limited:
            return None
        if self.max_cycles and cost.cycles > self.max_cycles:
            return f"{cost.cycles:,} cycles a pass on the {self.board.name}, and may take {self.max_cycles:,}"
        for what, needed, spare in (("flash", cost.flash, self.flash), ("RAM", cost.ram, self.ram)):
            if needed > spare:
                return f"{needed:,} bytes of {what}, and the {self.board.name} has {spare:,} to spare"
        return None

    def fits(self, model: Model) -> bool:
        """At the model's word length or, if that is open, at the shorter one."""
        return not self.limited or not self.excess(self._least_cost(model))

    def cycles(self, model: Model) -> int:
        return self.cost(quantise(self.settle(model))).cycles

    def settle(self, model: Model) -> Model:
        """The model, held to 16 bits if the word length that export would choose is over the budget."""
        if self.limited and model.bits is None and self.excess(self.cost(quantise(model))):
            return replace(model, bits=16)
        return model

    def refusal(self, model: Model) -> UserError:
        """The error for when `model`, the smallest on offer, does not fit."""
        return over_budget(str(self.excess(self._least_cost(model))))

    def _least_cost(self, model: Model) -> Cost:
        return self.cost(quantise(model, model.bits or 16))
