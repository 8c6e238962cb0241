"""The ADC as a source: what its counts are worth in a model's units."""

import math
from dataclasses import dataclass

import numpy as np

from device import boards
from export.errors import UserError
from export.model import Model
from export.program.units import Units

_COUNT_UNITS = ("", "count", "counts", "adc", "lsb", "raw")
_GAIN_BITS, _OFFSET_BITS = 44, 60  # with a count's 16, the firmware's sum stays within 62


@dataclass(frozen=True)
class Scale:
    """`value = count * gain + offset`."""

    gain: float = 1.0
    offset: float = 0.0

    def ends(self, board: str) -> tuple[float, float]:
        """The lowest and highest value that the board's ADC can give."""
        full = self.offset + self.gain * (2 ** boards.load(board).adc_bits - 1)
        return min(self.offset, full), max(self.offset, full)

    def config(self, units: Units) -> dict[str, object]:
        """`sample = (count * COUNT_GAIN + COUNT_OFFSET) >> COUNT_SHIFT`."""
        bits, offset = int(units.fraction_bits[0]), self.offset - float(units.origin[0])
        spare = min(_GAIN_BITS - math.frexp(self.gain)[1], _OFFSET_BITS - math.frexp(offset or self.gain)[1])
        shift = min(spare - bits, _OFFSET_BITS)
        if shift < 0:
            raise UserError("--adc-scale or --adc-offset is far too large for the model's range.")
        return {
            "COUNT_GAIN": f"INT64_C({round(math.ldexp(self.gain, bits + shift))})",
            "COUNT_OFFSET": f"INT64_C({round(math.ldexp(offset, bits + shift)) + 2**shift // 2})",
            "COUNT_SHIFT": shift,
        }


def scale_for(board: str, channels: int, model: Model | None, given: Scale | None) -> Scale:
    """The scale that was `given`, or else plain counts if the model was trained on those."""
    if board not in boards.NAMES or not boards.load(board).adc_bits:
        raise UserError(f"Foretick has no ADC driver for the {board}. Give --source a file of your own.")
    if channels != 1:
        raise UserError(f"--source adc reads one channel, not {channels}. Give --source a file of your own.")
    scale = given or Scale()
    if not scale.gain:
        raise UserError("--adc-scale is what one count is worth, and cannot be 0.")
    if model is None:
        return scale
    values = model.examples[~np.isnan(model.examples)]
    low, high = scale.ends(board)
    unit = (model.notes.get("units") or [""])[0] or ""
    trained = f"the model was trained on values from {values.min():.4g} to {values.max():.4g} {unit}".rstrip()
    if given is None:
        counted = low <= values.min() and values.max() <= high and (values == np.rint(values)).all()
        if not (counted and unit.lower() in _COUNT_UNITS):
            raise UserError(
                f"{trained}, and the {board}'s ADC gives whole counts from 0 to {high:.0f}. Say what one "
                "count is worth with --adc-scale, and what count 0 is with --adc-offset. For counts, give "
                "--adc-scale 1."
            )
    elif not low <= np.median(values) <= high:
        raise UserError(
            f"{trained}, and with this scale the {board}'s ADC spans {low:.4g} to {high:.4g}. "
            "Check --adc-scale and --adc-offset."
        )
    return scale
