"""What the reports say about a model with inputs: its free run, and its response to a step of each."""

import numpy as np

from export.model import Floats, Model, scoring
from host.report import figures
from host.report.page import Section
from host.report.run import PLOTTED_CHANNELS, Run, Signal
from host.training.excitation import doubts

FREE_ROWS = 1500  # that are plotted: more would be too dense to read
RESPONSE_STEPS = 3000  # that a step is followed for, after as many in which the plant settles
SETTLED = 0.02  # of a response's size
UNSETTLED_STEPS = 300  # that are plotted of a response that never settles


def free_run(model: Model, signal: Signal) -> Section | None:
    """From the first rows that allow the longest run."""
    steps = min(FREE_ROWS, len(signal.values) - model.context)
    while steps > model.horizon and not len(origins := scoring.origins(signal.values, model.context, steps)):
        steps = steps * 3 // 4
    if steps <= model.horizon:
        return None
    run = Run.of(model, signal, origins[:1], steps, interval=False)
    columns = [*signal.targets[:PLOTTED_CHANNELS], *model.input_columns[:PLOTTED_CHANNELS]]
    caption = (
        f"{steps:,} steps of the held-out part, from the inputs alone: no target is measured after the dot."
    )
    return Section("Free run", caption, figures.forecast(run, columns), wide=True)


def step_responses(model: Model, signal: Signal) -> Section | None:
    sizes, responses = _responses(model)
    if responses is None:
        return None
    # A run that has left the model's range is NaN from there, and counts as still moving.
    size = np.nan_to_num(np.abs(responses)).max(axis=1, keepdims=True)
    remaining = ~(np.abs(responses - responses[:, -1:]) <= SETTLED * size)
    moving = remaining[:, RESPONSE_STEPS * 3 // 4 :].any(axis=1)
    unknown = doubts(model)
    table = [["input", "step", "target", "final change", "gain", "63% of it after", "overshoot"]]
    for place, column in enumerate(model.input_columns):
        name = signal.label(column) + (" (not known)" if model.channels[column] in unknown else "")
        for number, target in enumerate(model.target_columns):
            measures = _measures(responses[place, :, number], sizes[place], moving[place, number], signal.dt)
            table.append([name, f"{sizes[place]:+.3g}", signal.label(target), *measures])

    settling = np.flatnonzero((remaining & ~moving[:, None]).any(axis=(0, 2)))
    shown = max(settling.max(initial=0) * 5 // 4, UNSETTLED_STEPS if moving.any() else 20)
    curves = {
        f"{signal.label(column)} {sizes[place]:+.3g}": responses[place, :shown, :PLOTTED_CHANNELS]
        for place, column in enumerate(model.input_columns[:PLOTTED_CHANNELS])
    }
    caption = (
        "How the model's targets change when one input steps up by its standard deviation, "
        "from where they settle with every input at its mean."
    )
    labels = [signal.label(target) for target in model.target_columns[:PLOTTED_CHANNELS]]
    return Section("Step responses", caption, figures.responses(curves, labels, signal.dt), table, wide=True)


def _responses(model: Model) -> tuple[Floats, Floats | None]:
    """Each input's step, and `(inputs, steps, targets)`: what it adds to a run without it."""
    rows = model.examples[~np.isnan(model.examples).any(axis=1)]
    inputs = rows[:, model.input_columns]
    sizes = inputs.std(axis=0)
    if not sizes.any():
        return sizes, None
    start = np.tile(rows.mean(axis=0), (len(sizes) + 1, model.depth, 1))
    plans = np.tile(inputs.mean(axis=0), (len(sizes) + 1, 2 * RESPONSE_STEPS, 1))
    plans[1:, RESPONSE_STEPS:] += np.diag(sizes)[:, None]
    # A plant that integrates drifts out of range while it is left to settle, so it is stepped at once.
    for plan in plans, plans[:, RESPONSE_STEPS - 1 :]:
        runs = model.forecast(start, plan.shape[1], plan)[:, -RESPONSE_STEPS:]
        clipped = np.abs(model.scaled(runs)) > 1 - 1e-9
        runs = np.where(clipped.cumsum(axis=1) > 0, np.nan, runs)[:, :, model.target_columns]
        if not np.isnan(runs[0]).any():
            break
    return sizes, runs[1:] - runs[0]


def _measures(response: Floats, size: float, moving: bool, dt: float | None) -> list[str]:
    final = response[-1]
    if moving:
        return ["does not settle", "", "", ""]
    if not final:
        return ["0", "", "", ""]
    share = response / final
    rise = int(np.argmax(share >= 1 - 1 / np.e))
    after = f"{rise * dt:.3g} s" if dt else f"{rise} steps"
    return [f"{final:+.3g}", f"{final / size:+.3g}", after, f"{share.max() - 1:.0%}"]
