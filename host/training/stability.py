"""Whether a model that scores well would still diverge in a long run, or ring when an input moves."""

import numpy as np

from export.model import Floats, Model, scoring
from host.training.split import Part, Split

RUNS = 9  # long runs, of which the middle one is judged
LONGER, MOST_STEPS = 4, 400  # such a run is this many times as long as the scored forecasts, up to a limit
ASTRAY = 10.0  # times the variance and the last value's squared error, added

RESPONSE_STEPS = 256
PULSE = 0.1  # of an input's standard deviation
GROWING = 4.0  # a response's size in its last quarter, over that in its first half; an integrator's is 1 or 2
EXCITED = 1e-3  # of an input's peak power: at frequencies with less, the rows say little about its effect
UNSUPPORTED = 1.2  # the largest gain at those frequencies, over the largest at the others


def fault(model: Model, split: Split) -> str | None:
    """What is wrong with it, as a verb, if anything is."""
    validation = split.validation
    if model.steps >= validation.steps and not model.inputs:  # nothing is fed back
        return None
    if _goes_astray(model, split):
        return "diverges"
    for column in model.input_columns:
        response = _pulse_response(model, split, column)
        early, late = np.abs(response[: RESPONSE_STEPS // 2]), np.abs(response[-RESPONSE_STEPS // 4 :])
        if late.max() > GROWING * early.max():
            return "diverges"
        if _rings(response, split.training.rows[:, column]):
            return "rings"
    return None


def _goes_astray(model: Model, split: Split) -> bool:
    values, depth, scored = split.validation.values, split.depths[-1], split.validation.steps
    seen = range(int(split.validation.origins[-1]) + scored + 1)
    steps = max(min(LONGER * scored, MOST_STEPS), scored)
    while not len((part := Part.of(values, seen, depth, steps, RUNS)).origins):
        steps = max(steps // 2, scored)
    errors = split.score.squares(part.errors(model)).mean(axis=1)
    last_value = split.score.squares(values[part.origins, None] - part.truth).mean(axis=1)
    return bool(np.median(errors / (1 + last_value)) > ASTRAY)


def _pulse_response(model: Model, split: Split, column: int) -> Floats:
    """`(steps, targets)` in standard deviations: what a pulse of one input adds to holding them all."""
    part, deviation = split.validation, split.training.deviation
    origin = part.origins[len(part.origins) // 2]
    past = scoring.windows(part.values, np.array([origin, origin]), min(model.context, int(origin) + 1))
    plans = np.repeat(past[:, -1:], RESPONSE_STEPS, axis=1)
    plans[1, 0, column] += PULSE * deviation[column]
    held, pulsed = model.forecast(past, RESPONSE_STEPS, plans[:, :, model.input_columns])
    return ((pulsed - held) / deviation)[:, model.target_columns]


def _rings(response: Floats, command: Floats) -> bool:
    """Whether the gain is largest at frequencies at which the `command` hardly moved.

    Weights that fit noise, or that cancel on a smooth command, show there. A real resonance that the rows
    excited does not.
    """
    if np.abs(response).max() < 1e-3 * PULSE:
        return False
    length = RESPONSE_STEPS
    while not len(rows := scoring.origins(command[:, None], length, 0, most=100)):
        length //= 2
    stretches = scoring.windows(command, rows, length) * np.hanning(length + 2)[1:-1]
    power = np.mean(np.abs(np.fft.rfft(stretches, RESPONSE_STEPS)) ** 2, axis=0)
    excited = power >= EXCITED * power.max()
    excited[: excited.argmax()] = True  # a plant may well have its largest gain below a command's band
    gain = np.linalg.norm(np.fft.rfft(response, axis=0), axis=1)
    return bool(gain[~excited].max(initial=0) > UNSUPPORTED * gain[excited].max())
