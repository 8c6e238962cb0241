"""Whether each input moved enough, in a model's own rows, for its effect to be known."""

import numpy as np

from export.model import Model, scoring

RUNS, STEPS = 12, 200  # forecasts over which an input's effect is compared with the model's error
LEAST_EFFECT = 0.3  # as a share of that error; a smaller effect may be no more than fitted noise
LEAST_OWN_SHARE = 0.02  # of an input's variance, that the other inputs do not explain


def doubts(model: Model) -> dict[str, str]:
    """For each input whose effect is not known, a sentence that says why and what to do."""
    rows = model.examples[~np.isnan(model.examples).any(axis=1)]
    found = {}
    for column in model.input_columns:
        name = model.channels[column]
        own = rows[:, column] - rows[:, column].mean()
        others = rows[:, [each for each in model.input_columns if each != column]]
        others = others - others.mean(axis=0)
        if not np.ptp(own):
            reason = "never moved, so its effect is unknown. Record steps of it"
        elif (own - others @ np.linalg.lstsq(others, own)[0]).var() < LEAST_OWN_SHARE * own.var():
            reason = "moved too little on its own to tell its effect from the other inputs'. Step it alone"
        elif _effect(model, column) < LEAST_EFFECT:
            reason = "moved too little for its effect to be known, or has none. Record larger steps of it"
        else:
            continue
        found[name] = f"Input {name!r} {reason}."
    return found


def _effect(model: Model, column: int) -> float:
    """What holding the input at its mean does to forecasts, over their error; the most of any target."""
    series, steps = model.examples, STEPS
    while not len(origins := scoring.origins(series, model.context, steps, RUNS)):
        if not (steps := steps // 2):
            return np.inf
    past, truth = scoring.windows(series, origins, model.context), scoring.futures(series, origins, steps)
    held = truth.copy()
    held[:, :, column] = np.nanmean(series[:, column])
    real, without = (model.forecast(past, steps, each[:, :, model.input_columns]) for each in (truth, held))
    effect, error = (
        ((real - other) ** 2).mean(axis=(0, 1))[model.target_columns] for other in (without, truth)
    )
    return float(np.sqrt(effect / (error + np.finfo(float).tiny)).max())
