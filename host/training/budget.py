"""What a model may cost on its board."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from device import cores
from export.cost import Cost, estimate
from export.errors import UserError
from export.model import Dense, Model, Monomials
from export.model.scoring import origins
from export.program import Program, memory_fit
from export.quantise import quantise
from export.quantise.loss import negligible
from export.quantise.precision import cheapest_first
from host.training.job import DEFAULT_BOARD, Options

OTHER_RAM = 1536  # for the link and a learner; or a quarter of a larger board's, whose buffers are larger
CHANNELS_RAM = 200  # more from three channels on, since each has a detector
GLIMPSE = 200  # examples, which are enough to tell roughly what a model costs

# Instructions, fitted to the Cortex-M4's kernels.
PER_WEIGHT, PER_NEURON, PER_PRODUCT, PER_RELATIVE_VALUE, PER_PASS = 0.74, 10, 2, 10, 60
PER_SAMPLE = 2500  # what the learner and the detector add, whatever the model
CYCLES_AN_INSTRUCTION = 1.5


class OverBudget(UserError):
    def __init__(self, excess: str, cost: Cost) -> None:
        super().__init__(
            f"the smallest model of this kind needs about {excess}. Allow more, or ask for a smaller kind."
        )
        self.cost = cost


@dataclass(frozen=True, eq=False)
class Compiled:
    model: Model  # under a budget, it names its precision
    program: Program
    cost: Cost
    held: OverBudget | None = None  # what keeps it from a finer precision that would be worth having


class Budget:
    """The cycles of one pass, and the flash and RAM that the rest of the firmware leaves.

    Without a board or a limit on cycles, everything fits, and cycles are those of the default board.
    """

    def __init__(self, options: Options, channels: int = 1) -> None:
        named = options.board if options.board in cores.BUDGETS else None  # MicroPython has no one size
        self.board = board = cores.budget(named or DEFAULT_BOARD)
        self.max_cycles = options.max_cycles
        self.limited = bool(named or options.max_cycles)
        self.flash = memory_fit.spare_flash(board)
        self.ram = board.ram - max(OTHER_RAM, board.ram // 4) - (CHANNELS_RAM if channels >= 3 else 0)

    def cost(self, program: Program) -> Cost:
        """Of the tuned form, or of the compact one where flash is too short for that."""
        return estimate(program, self.board.core, compact=memory_fit.needs_compact(program, self.board))

    def excess(self, cost: Cost) -> OverBudget | None:
        if not self.limited:
            return None
        name = self.board.name
        if self.max_cycles and cost.cycles > self.max_cycles:
            return OverBudget(
                f"{cost.cycles:,} cycles a pass on the {name}, and may take {self.max_cycles:,}", cost
            )
        for what, needed, spare in (("flash", cost.flash, self.flash), ("RAM", cost.ram, self.ram)):
            if needed > spare:
                return OverBudget(f"{needed:,} bytes of {what}, and the {name} has {spare:,} to spare", cost)
        return None

    def compile(self, model: Model) -> Compiled:
        """At the precision that export would choose or, if that is over the budget, the finest that fits."""
        if not self.limited:
            program = quantise(model)
            return Compiled(model, program, self.cost(program))
        best = None
        for precision in cheapest_first(model.bits, self.board.core):
            settled = replace(model, precision=precision.name)
            try:
                program = quantise(settled)
            except UserError as error:
                refusal = error
                continue
            if excess := self.excess(cost := self.cost(program)):
                if not best:
                    raise excess
                return replace(best, held=excess)
            best = Compiled(settled, program, cost)
            if negligible(model, program):
                break
        if not best:
            raise refusal
        return best

    def refusal(self, sketch: Model) -> OverBudget | None:
        """Why a model of this shape would not fit, even at the cheapest precision of its word length.

        Cost depends on the weights too, so the trained model has the last word.
        """
        if not self.limited:
            return None
        return self.excess(self.cost(quantise(_glimpsed(sketch), sketch.bits or 16, self.board.core)))

    def facts(self, cost: Cost) -> dict[str, str]:
        work = f"about {cost.instructions:,} instructions, {cost.cycles:,} cycles"
        memory = f"{cost.flash:,} of {self.flash:,} spare bytes of flash, {cost.ram:,} of {self.ram:,} of RAM"
        return {f"A pass on {self.board.name}": work} | ({"Memory": memory} if self.limited else {})

    def finest(self, model: Model) -> Program:
        """Export takes a cheaper precision only if that loses next to nothing, so this one stands for it."""
        return quantise(model, precision=cheapest_first(model.bits, self.board.core)[-1].name)


def pass_instructions(model: Model) -> float:
    """Roughly, on a Cortex-M4 in 16-bit words. To compile a candidate takes longer than to fit it."""
    neurons = sum(len(layer.bias) for layer in model.layers if isinstance(layer, Dense))
    products = sum(len(layer.pairs) for layer in model.layers if isinstance(layer, Monomials))
    chain = PER_WEIGHT * model.weights + PER_NEURON * neurons + PER_PRODUCT * products
    relative = (model.reads + model.widths[-1]) * len(model.relative) / len(model.channels)
    return PER_PASS + model.repeats * (chain + PER_RELATIVE_VALUE * relative)


def sample_instructions(model: Model) -> float:
    """Roughly: a push and a forecast over the whole horizon."""
    passes = 1 if model.free_run else -(-model.horizon // model.steps)
    return PER_SAMPLE + passes * pass_instructions(model)


def rough_cycles(model: Model, wide: bool) -> int:
    """Of one pass. 32-bit words are `wide`, and take about twice as long."""
    return round(pass_instructions(model) * CYCLES_AN_INSTRUCTION * (2 if wide else 1))


def mildest(refusals: Sequence[UserError]) -> UserError:
    """That of the cheapest model that was over the budget, or else the last."""
    over = [refusal for refusal in refusals if isinstance(refusal, OverBudget)]
    return min(over, key=lambda refusal: refusal.cost.cycles, default=refusals[-1])


def largest(sizes: range, fits: Callable[[int], object]) -> int:
    """The last of `sizes` that fits. The first is taken to, without asking."""
    return sizes[bisect_left(sizes, True, lo=1, key=lambda size: not fits(size)) - 1]


def narrower(hidden: tuple[int, ...]) -> tuple[int, ...]:
    """The next layers to try, when trained weights cost more than the sketch's did."""
    return tuple(width * 11 // 12 for width in hidden)


def widest(layers: int, width: int, fits: Callable[[tuple[int, ...]], object]) -> tuple[int, ...] | None:
    """The hidden layers with the most units that fit: of up to `width` each, and as even as can be."""

    def shared(units: int) -> tuple[int, ...]:
        return tuple((units + layer) // layers for layer in reversed(range(layers)))

    units = largest(range(layers - 1, layers * width + 1), lambda units: fits(shared(units)))
    return shared(units) if units >= layers else None


def _glimpsed(model: Model) -> Model:
    rows = origins(model.examples, model.context, 1)[:GLIMPSE]
    return replace(model, examples=model.examples[: rows[-1] + 2]) if len(rows) else model
