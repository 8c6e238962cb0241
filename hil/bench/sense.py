"""Whether a signal can be the one that a forecaster is for. Matching bits alone do not show that."""

from functools import partial

import numpy as np

from device.foretick import SATURATED
from export import reference
from export.model import Floats, Ints, scoring
from export.program import Program
from hil.bench.result import Result

# Lower figures catch more wrong files, and fail more signals that have merely drifted.
FAR_WORSE = 3  # times the RMS error of the mean, and of the last value
MOSTLY_SATURATED = 0.95  # of the samples

FEWEST_JUDGED = 20  # forecasts or samples; with fewer, luck decides
MOST_JUDGED = 500  # of the model's own forecasts, which are worked out for this alone
WAY_OUT = "Check the recording's units, rate and channels. To test faults, give --alarms or --labels."


def nonsense(result: Result, program: Program | None) -> str | None:
    """Why the signal does not suit the forecaster, if it plainly does not."""
    saturated = np.mean(result.status & SATURATED != 0)
    if len(result.status) >= FEWEST_JUDGED and saturated >= MOSTLY_SATURATED:
        return f"{saturated:.0%} of the samples lie outside the model's range. {WAY_OUT}"
    origins = result.origins[result.scored]
    if failure := _far_worse(result, "board", origins, result.forecasts[result.scored, 0]):
        return failure
    if program is None or result.free_run is not None:
        return None
    # A board gives up on a model that does not fit, and repeats the last value. So judge the model too.
    origins = np.intersect1d(origins, scoring.origins(result.series, program.context, 1))
    origins = origins[:: len(origins) // MOST_JUDGED + 1]
    if len(origins) < FEWEST_JUDGED:
        return None
    own = scoring.forecasts(partial(reference.forecast_values, program), program, result.series, origins, 1)
    return _far_worse(result, "model", origins, own[:, 0, program.target_columns])


def _far_worse(result: Result, whose: str, origins: Ints, first_steps: Floats) -> str | None:
    if len(origins) < FEWEST_JUDGED:
        return None
    truth = result.truth[origins + 1]
    newest = result.truth[origins if result.free_run is None else np.minimum(origins, result.free_run - 1)]
    errors, last_value = (np.sqrt(np.mean((each - truth) ** 2, axis=0)) for each in (first_steps, newest))
    baselines = np.fmax(last_value, (truth - truth[0]).std(axis=0))
    for target, error, baseline in zip(result.targets, errors, baselines, strict=True):
        if error > FAR_WORSE * baseline > 0:
            return (
                f"the {whose}'s first step of {target} has an RMS error of {error:.3g}, where both the mean "
                f"and the last value are within {baseline:.3g}. {WAY_OUT}"
            )
    return None
