"""Polynomials and networks for recordings with little noise, where a fit can be made all but exact."""

from dataclasses import dataclass, replace

from export.model import Floats, Model
from host.training import network, polynomial
from host.training.recorded.design import Design
from host.training.recorded.history import History
from host.training.samples import HEADROOM

MOST_ROWS = 10_000
RIDGE = {16: 1e-9, 32: 1e-15}


@dataclass(frozen=True)
class Polynomial(Design):
    degree: int

    @property
    def kind(self) -> str:
        return f"polynomial of degree {self.degree}"

    def sketch(self, history: History) -> Model:
        return self.fit(history)

    def smaller(self) -> "Polynomial | None":
        if self.degree > 2:
            return replace(self, degree=self.degree - 1)
        return replace(self, lags=self.lags[:-1]) if len(self.lags) > 1 else None

    def fit(self, history: History) -> Model:
        layers = polynomial.fit(*_scaled_pairs(history, self), self.degree, RIDGE[history.bits or 32])
        return history.model(self.lags, layers, headroom=HEADROOM)


@dataclass(frozen=True)
class ConvergedNetwork(Design):
    hidden: tuple[int, ...]
    activation: str
    seed: int
    effort: float

    @property
    def kind(self) -> str:
        return f"network {','.join(map(str, self.hidden))}, converged"

    def sketch(self, history: History) -> Model:
        return history.sketch(self.lags, self.hidden, self.steps)

    def smaller(self) -> None:
        return None

    def fit(self, history: History) -> Model:
        pairs, bits = _scaled_pairs(history, self), history.bits or 32
        layers, curve = network.fit(*pairs, self.hidden, self.activation, bits, self.seed, self.effort)
        return replace(history.model(self.lags, layers, headroom=HEADROOM), notes={"learning_curve": curve})


def _scaled_pairs(history: History, design: Design) -> tuple[Floats, Floats]:
    inputs, targets = history.pairs(
        history.origins(design.lags, design.steps, MOST_ROWS), design.lags, design.steps
    )
    gain_in, shift_in = history.to_scaled(HEADROOM, len(design.lags))
    gain_out, shift_out = history.to_scaled(HEADROOM, design.steps)
    return inputs * gain_in + shift_in, targets * gain_out + shift_out
