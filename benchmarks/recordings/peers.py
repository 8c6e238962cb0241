"""What Foretick is compared with, in floating point. Each takes a series in standard deviations."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from export.model import Floats, Ints, lagged
from export.model.scoring import futures, origins, relative_error, windows

UNITS, TRIALS, WARM_UP = 500, 16, 100
RIDGES = (1e-5, 1e-2, 1.0, 100.0)
NETWORK_UNITS, NETWORK_DEPTHS = 128, (16, 32, 64)
BATCH, MOST_EPOCHS, PATIENCE = 64, 200, 10  # training ends after so many epochs without a gain


def error(forecasts: Floats, series: Floats, rows: Ints) -> float:
    return float(relative_error(forecasts, futures(series, rows, forecasts.shape[1])).mean())


def autoregression(series: Floats, cut: int, rows: Ints, horizon: int) -> float:
    """The least error of orders 2, 4 … 64, fitted before `cut`. Picking by the test rows favours it."""

    def at_order(order: int) -> float:
        lags, seen = tuple(range(order)), origins(series[:cut], order, 1)
        inputs = np.c_[lagged(windows(series, seen, order), lags), np.ones(len(seen))]
        weights = np.linalg.lstsq(inputs, series[seen + 1], rcond=None)[0]
        past = windows(series, rows, order)
        return error(roll_out(lambda x: x @ weights[:-1] + weights[-1], past, lags, horizon), series, rows)

    return min(at_order(2**power) for power in range(1, 7))


def echo_state_network(series: Floats, cut: int, rows: Ints, horizon: int, seed: int) -> float:
    """reservoirpy's, tuned by random search on the last fifth of the rows before `cut`, then fitted on all.

    The search covers the leak, spectral radius, input scaling and ridge, and fed-back or direct output.
    """
    from reservoirpy.nodes import Reservoir, Ridge

    rng, split = np.random.default_rng(seed), cut * 4 // 5
    validation = np.sort(rng.choice(np.arange(split, cut - horizon), 400, replace=False))
    low, high = 2 * series[:cut].min(axis=0), 2 * series[:cut].max(axis=0)

    def forecaster(
        reservoir: Reservoir, states: Floats, end: int, ridge: float
    ) -> Callable[[Ints, bool], Floats]:
        features, seen = np.hstack([states, series[: len(states)]]), np.arange(WARM_UP, end - horizon)
        readout = Ridge(ridge=ridge).fit(
            features[seen], futures(series, seen, horizon).reshape(len(seen), -1)
        )

        def forecast(at: Ints, fed_back: bool) -> Floats:
            state, row, steps = states[at], series[at], []
            for _ in range(horizon):
                outputs = (np.hstack([state, row]) @ readout.Wout + readout.bias).reshape(
                    len(at), horizon, -1
                )
                if not fed_back:
                    return outputs
                steps.append(row := np.clip(outputs[:, 0], low, high))
                drive = (reservoir.W @ state.T + reservoir.Win @ row.T).T + reservoir.bias
                state = state + reservoir.lr * (np.tanh(drive) - state)
            return np.stack(steps, axis=1)

        return forecast

    trials = []
    for _ in range(TRIALS):
        leak, radius, gain = np.exp(rng.uniform(np.log([0.05, 0.4, 0.03]), np.log([1, 1.4, 2])))
        reservoir = Reservoir(
            UNITS,
            leak,
            radius,
            gain,
            input_connectivity=1,
            rc_connectivity=0.02,
            bias=rng.uniform(-0.5, 0.5, UNITS),
            seed=seed,
        )
        states = reservoir.run(series)
        for ridge in RIDGES:
            forecast = forecaster(reservoir, states, split, ridge)
            for fed_back in (False, True):
                trials.append(
                    (error(forecast(validation, fed_back), series, validation), reservoir, ridge, fed_back)
                )
    _, reservoir, ridge, fed_back = min(trials, key=lambda trial: trial[0])
    reservoir.reset()
    return error(forecaster(reservoir, reservoir.run(series), cut, ridge)(rows, fed_back), series, rows)


def plain_network(series: Floats, cut: int, rows: Ints, horizon: int, seed: int) -> float:
    """Two ReLU layers that give all steps at once, trained by torch's Adam.

    The last fifth of the rows before `cut` chooses the window and the number of epochs. The network is then
    trained again on all of them.
    """
    import torch

    torch.set_num_threads(1)
    values, split = torch.tensor(series, dtype=torch.float32), cut * 4 // 5

    def examples(at: Ints, depth: int) -> tuple[torch.Tensor, torch.Tensor]:
        return values[at[:, None] - np.arange(depth)].flatten(1), values[at[:, None] + 1 + np.arange(horizon)]

    def epochs(depth: int, end: int) -> Iterator[torch.nn.Module]:
        torch.manual_seed(seed)
        inputs, targets = examples(origins(series[:end], depth, horizon), depth)
        network = torch.nn.Sequential(
            torch.nn.Linear(inputs.shape[1], NETWORK_UNITS),
            torch.nn.ReLU(),
            torch.nn.Linear(NETWORK_UNITS, NETWORK_UNITS),
            torch.nn.ReLU(),
            torch.nn.Linear(NETWORK_UNITS, targets[0].numel()),
            torch.nn.Unflatten(1, targets.shape[1:]),
        )
        adam = torch.optim.Adam(network.parameters(), fused=True)
        for _ in range(MOST_EPOCHS):
            for batch in torch.randperm(len(inputs)).split(BATCH):
                adam.zero_grad()
                torch.nn.functional.mse_loss(network(inputs[batch]), targets[batch]).backward()
                adam.step()
            yield network

    def scored(network: torch.nn.Module, at: Ints, depth: int) -> float:
        return error(network(examples(at, depth)[0]).detach().numpy(), series, at)

    validation, trials = split + origins(series[split:cut], max(NETWORK_DEPTHS), horizon), []
    for depth in NETWORK_DEPTHS:
        errors: list[float] = []
        for network in epochs(depth, split):
            errors.append(scored(network, validation, depth))
            if len(errors) - np.argmin(errors) > PATIENCE:
                break
        trials.append((min(errors), depth, int(np.argmin(errors)) + 1))
    _, depth, count = min(trials)
    *_, network = islice(epochs(depth, cut), count)
    return scored(network, rows, depth)


def roll_out(
    evaluate: Callable[[NDArray], NDArray], windows: NDArray, lags: tuple[int, ...], horizon: int
) -> NDArray:
    """Feed `evaluate` its own rows until there are `horizon` of them."""
    batch, known, channels = windows.shape
    rows = np.concatenate([windows, np.empty((batch, horizon, channels), windows.dtype)], axis=1)
    while known < rows.shape[1]:
        outputs = evaluate(lagged(rows[:, :known], lags))
        steps = min(outputs.shape[1] // channels, rows.shape[1] - known)
        rows[:, known : known + steps] = outputs[:, : steps * channels].reshape(batch, steps, channels)
        known += steps
    return rows[:, -horizon:]
