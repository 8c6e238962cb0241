"""Whether a network forecasts the recording and, if it does not, the likely cause."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, islice, permutations

import numpy as np

from export.errors import UserError
from export.model import Floats, Ints, scoring
from export.onnx.reader import layout
from export.onnx.reader.foreign import Foreign
from export.onnx.reader.layout import CONVINCING, MOST_WINDOWS, Layout, Roles

SLACK = 1.1  # times a baseline's error: within this, a network is not called worse than it
FAR_BETTER = 10  # times less error: a cause that gives this is named, even if a baseline still beats it
FURTHEST = 100  # steps ahead that a network's forecast is compared with
NEGLIGIBLE = 0.02  # of the variance: steps whose errors differ by less match equally well
MOST_TRIED = 40  # other choices of targets, and other orders of channels. More slow a refusal.

Forecast = Callable[[Floats, Ints], Floats]  # from a series and the rows that end its windows


@dataclass(frozen=True)
class Trial:
    """One-step errors on a series, each as a share of a target's variance."""

    series: Floats
    context: int
    steps: int
    targets: list[int]

    @cached_property
    def ends(self) -> Ints:
        return scoring.origins(self.series, self.context, self.steps, MOST_WINDOWS)

    def errors(self, rows: Floats, ahead: int = 1) -> Floats:
        truth = np.pad(self.series, ((0, ahead), (0, 0)), constant_values=np.nan)[self.ends + ahead]
        errors = scoring.relative_error(rows[:, :1], truth[:, None])
        return np.nan_to_num(errors[0, self.targets], posinf=1e300)

    def of(self, forecast: Forecast) -> Floats:
        return self.errors(forecast(self.series, self.ends))

    @property
    def repeating(self) -> Floats:
        return self.errors(self.series[self.ends, None])


def judge(
    trial: Trial, forecast: Forecast, names: tuple[str, ...], others: Iterator[tuple[float, str]]
) -> list[str]:
    """Remarks on the network's skill, or a refusal. `others` are errors under other choices, and those."""
    errors, repeating = trial.of(forecast), trial.repeating
    remarks = [f"Its one-step R² on the recording is {1 - errors.mean():.4g}."]
    excess = errors - SLACK * np.minimum(repeating, 1)
    if excess.max() <= 1e-9:
        return remarks
    hopeless = errors > SLACK * np.maximum(repeating, 1)
    worst = int(np.argmax(np.where(hopeless, errors, 0) if hopeless.any() else excess))
    name = names[trial.targets[worst]]
    best, cause = min([*_causes(trial, forecast), *others], default=(np.inf, ""))
    convincing = best < CONVINCING * min(errors.mean(), 1)
    if not convincing or best > SLACK * max(repeating.mean(), errors.mean() / FAR_BETTER):
        if not hopeless.any():
            baseline = "forecasting the mean" if errors[worst] > 1 else "repeating the newest sample"
            return [*remarks, f"On {name!r} it is worse than {baseline}."]
        cause = (
            "It must be trained on this signal, take and give its own units, and read the channels and rows "
            "that --columns, --lags, --inputs and --targets name."
        )
    raise UserError(
        f"it does not forecast the recording: its one-step R² on {name!r} is {1 - errors[worst]:.4g}. {cause}"
    )


def other_roles(foreign: Foreign, series: Floats, roles: Roles) -> Iterator[tuple[float, str]]:
    """The errors with other targets, and with the channels in other orders."""
    free = roles.without(roles.inputs)
    subsets = (list(some) for size in range(1, len(free)) for some in combinations(free, size))
    choices = [(replace(roles, targets=some), roles.columns) for some in islice(subsets, MOST_TRIED)]
    if roles.targets == roles.columns:
        choices += [(roles, list(order)) for order in islice(permutations(roles.columns), 1, MOST_TRIED)]
    for own, order in choices:
        with suppress(UserError):
            chosen = layout.choose(foreign, series[:, order], own)
            trial = trial_of(chosen, series[:, order], own)
            error = trial.errors(chosen.forecast(foreign, trial.series, trial.ends)).mean()
            if order != roles.columns:
                columns = _option(own, order)
                yield error, f"It seems to take the channels in another order. Give --columns {columns}."
            elif own.targets != roles.targets and sorted(chosen.columns) == own.targets:
                targets = _option(own, own.targets)
                yield error, f"It seems to forecast only some channels: give --targets {targets}."


def trial_of(chosen: Layout, series: Floats, roles: Roles) -> Trial:
    trial = Trial(series, chosen.context, len(chosen.outputs), roles.targets)
    if not len(trial.ends):
        raise UserError(
            f"it needs {trial.context + trial.steps} rows of the recording in a run, with no gap."
        )
    return trial


def _option(roles: Roles, columns: list[int]) -> str:
    return repr(",".join(roles.channels[column] for column in columns))


def _causes(trial: Trial, forecast: Forecast) -> Iterator[tuple[float, str]]:
    """The error that would be left if each common mistake were put right, and that mistake."""
    series, ends = trial.series, trial.ends
    rows = forecast(series, ends)
    by_step = np.array([trial.errors(rows, step).mean() or np.inf for step in range(FURTHEST)])
    # A periodic signal matches again each period, so the first good match counts.
    good = by_step <= 2 * by_step.min() + NEGLIGIBLE
    ahead = int(np.argmax(good & (np.diff(by_step, append=np.inf) > 0)))
    if ahead > 1:
        yield by_step[ahead], f"It seems to give step {ahead}, not the next. Train it to give every step."
    yield (
        trial.errors(rows + series[ends, None]).mean(),
        "It seems to give the change from the newest sample. Add that sample inside the network.",
    )
    mean, low, high = np.nanmean(series, axis=0), np.nanmin(series, axis=0), np.nanmax(series, axis=0)
    scalings = {
        "with mean 0 and deviation 1": (mean, np.nanstd(series, axis=0)),
        "from 0 to 1": (low, high - low),
        "from -1 to 1": ((low + high) / 2, (high - low) / 2),
    }
    for how, (offset, scale) in scalings.items():
        scaled = forecast((series - offset) / np.where(scale > 0, scale, 1), ends)
        for what, result in (
            ("takes and gives", scaled * scale + offset),
            ("takes", scaled),
            ("gives", rows * scale + offset),
        ):
            yield (
                trial.errors(result).mean(),
                f"It seems that it {what} scaled values, such as ones {how}. Put its scaling inside it.",
            )
