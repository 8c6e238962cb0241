"""Reading a recording for a model, and refusing one that is known not to suit it. This loads pandas."""

from typing import Any

import numpy as np

from export.errors import UserError
from export.model import Model
from export.recording import Recording, gather
from export.recording.measures import unit_of
from export.recording.reading import PERIOD_TOLERANCE


def read_for(model: Model, data: Any, **reading: Any) -> Recording:
    """The `data` as the model's channels, in its period and units as far as both state them."""
    recording = gather(data, expected=model.channels, **reading)
    if model.dt and recording.dt and abs(np.log(recording.dt / model.dt)) > np.log1p(PERIOD_TOLERANCE):
        raise UserError(
            f"the model takes a sample every {model.dt:g} s ({1 / model.dt:g} Hz), and the recording has one "
            f"every {recording.dt:g} s ({1 / recording.dt:g} Hz). Give a recording at the model's rate, or "
            f"train on this one. If its times are wrong, give --time none --period {model.dt:g}."
        )
    units = model.notes.get("units") or [unit_of(channel, "") for channel in model.channels]
    for channel, trained, found in zip(model.channels, units, recording.units or (), strict=False):
        if trained and found and trained != found:
            raise UserError(
                f"the model takes {channel!r} in {trained}, and the recording gives it in {found}. "
                f"Convert it to {trained}, or train on this recording."
            )
    return recording
