"""The paper's own training, kept to reproduce its figures: Adam, a grid search, and ever more samples.

The paper names neither its grid nor its epochs. The grid here holds the settings that it selected.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
import torch
from torch import Tensor, nn

from export.model import Dense, Floats, Model
from host.systems import System, lyapunov
from host.training import one_thread
from host.training.families.paper import paper_hidden
from host.training.job import Progress, silent
from host.training.samples import Samples

GOAL = 0.9999  # R², one step ahead, on the samples themselves
SAMPLE_COUNTS = (10**3, 10**4, 10**5, 10**6)
RATES, BATCHES = (1e-2, 1e-3, 1e-4), (128, 512)
EPOCHS, MOST_ROWS = 1000, 8_000_000  # that one run goes through
CHECKS = 50  # of the validation error, in a full run
TRYOUT, FINALISTS = 3, 2  # every setting runs for so many checks, and so many of the best to the end


@dataclass(frozen=True, eq=False)
class Outcome:
    model: Model
    samples: int
    rate: float
    batch: int
    r2: float  # below GOAL if even the most samples were not enough


def follow(system: System, seed: int = 0, progress: Progress = silent) -> Outcome:
    """Train the paper's network on ten times as many samples as before, until it reaches the goal."""
    with one_thread(), _one_torch_thread():
        hidden = paper_hidden(len(system.lags) * len(system.channels), lyapunov.attractor(system).dimension)
        for number, count in enumerate(SAMPLE_COUNTS):
            progress(f"{count:,} samples", number / len(SAMPLE_COUNTS))
            outcome = _grid_search(Samples.draw(system, count, seed), count, hidden, seed)
            if outcome.r2 >= GOAL:
                break
    return outcome


@contextmanager
def _one_torch_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _grid_search(samples: Samples, count: int, hidden: tuple[int, ...], seed: int) -> Outcome:
    lags = samples.system.lags
    pairs = [*samples.pairs(samples.training, lags), *samples.pairs(samples.validation, lags)]
    mean, deviation = pairs[1].mean(axis=0), pairs[1].std(axis=0)
    data = [_standardised(rows, mean, deviation) for rows in pairs]
    runs = [_Run(data, hidden, rate, batch, seed) for rate, batch in product(RATES, BATCHES)]
    finalists = sorted(runs, key=lambda run: run.train(TRYOUT))[:FINALISTS]
    best = min(finalists, key=lambda run: run.train(CHECKS - TRYOUT))

    layers = [Dense(weight, bias, "elu") for weight, bias in best.kept]
    weight = layers[0].weight / np.tile(deviation, len(lags))
    layers[0] = Dense(weight, layers[0].bias - weight @ np.tile(mean, len(lags)), "elu")
    layers[-1] = Dense(layers[-1].weight * deviation[:, None], layers[-1].bias * deviation + mean)
    model = samples.model(tuple(layers), lags)
    inputs, targets = (rows[:: -(-len(rows) // 100_000)] for rows in pairs[:2])
    r2 = 1 - np.mean(((model.evaluate(inputs) - targets) / deviation) ** 2)
    return Outcome(model, count, best.rate, best.batch, float(r2))


def _standardised(rows: Floats, mean: Floats, deviation: Floats) -> Tensor:
    by_lag = rows.reshape(len(rows), -1, len(mean))
    return torch.tensor(((by_lag - mean) / deviation).reshape(rows.shape), dtype=torch.float32)


class _Run:
    """Adam at one setting. `kept` holds the weights and biases that had the least validation error."""

    def __init__(
        self, data: list[Tensor], hidden: tuple[int, ...], rate: float, batch: int, seed: int
    ) -> None:
        self.rate, self.batch, self._data = rate, batch, data
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            self._linear = [
                nn.Linear(a, b) for a, b in pairwise((data[0].shape[1], *hidden, data[1].shape[1]))
            ]
        self._network = nn.Sequential(*[part for layer in self._linear for part in (layer, nn.ELU())][:-1])
        self._adam = torch.optim.Adam(self._network.parameters(), rate, fused=True)
        self._generator = torch.Generator().manual_seed(seed)
        self._least = float("inf")
        self.kept: list[tuple[Floats, Floats]] = []

    def train(self, checks: int) -> float:
        """Returns the least validation error so far."""
        inputs, targets, *validation = self._data
        steps = min(EPOCHS * len(inputs), MOST_ROWS) // self.batch // CHECKS
        for _ in range(checks):
            for rows in torch.randint(len(inputs), (steps, self.batch), generator=self._generator):
                self._adam.zero_grad()
                nn.functional.mse_loss(self._network(inputs[rows]), targets[rows]).backward()
                self._adam.step()
            with torch.no_grad():
                error = float(nn.functional.mse_loss(self._network(validation[0]), validation[1]))
                if error < self._least:
                    self._least = error
                    self.kept = [
                        (each.weight.double().numpy(), each.bias.double().numpy()) for each in self._linear
                    ]
        return self._least
