"""Reading back a file that `export.onnx.writer` wrote, whose constants have known names."""

import json
from typing import Any

import numpy as np
import onnx

from export.errors import UserError
from export.model import Dense, Layer, Monomials
from export.onnx.writer import DESCRIPTION, LAYOUT


def description(file: onnx.ModelProto) -> dict[str, Any] | None:
    """None if another program wrote the file."""
    return next((json.loads(entry.value) for entry in file.metadata_props if entry.key == DESCRIPTION), None)


def require_channels(described: dict[str, Any], channels: tuple[str, ...]) -> None:
    """Another recording may name them otherwise, but may not hold one in another's place."""
    own = described["channels"]
    if len(own) != len(channels) or any(a != b and b in own for a, b in zip(own, channels, strict=True)):
        raise UserError(f"Foretick wrote it for the channels {own}. Choose and order them with --columns.")


def model_fields(
    file: onnx.ModelProto, described: dict[str, Any], channels: tuple[str, ...]
) -> dict[str, Any]:
    """`channels` are the recording's names for those that the file describes."""
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in file.graph.initializer}
    floats = {name: array.astype(np.float64) for name, array in constants.items()}

    def layer(name: str, activation: str | None) -> Layer:
        if f"{name}.weight" in floats:
            return Dense(floats[f"{name}.weight"], floats[f"{name}.bias"], activation)
        factors = []
        for side in "left", "right":
            parts = [constants[key] for key in constants if key.startswith(f"{name}.{side}")]
            factors.append(np.concatenate([np.empty(0, np.int64), *parts]))
        return Monomials(np.stack(factors, axis=1))

    renamed = dict(zip(described["channels"], channels, strict=True))
    layout = {name: described[name] for name in LAYOUT if name in described}
    layout |= {name: tuple(map(renamed.get, own)) for name, own in layout.items() if isinstance(own, list)}
    return layout | {
        "taps": np.array(described["taps"], np.int64) if described.get("taps") else None,
        "name": str(described["name"]),
        "lags": tuple(map(int, described["lags"])),
        "horizon": int(described["horizon"]),
        "offset": floats["offset"],
        "scale": floats["scale"],
        "layers": tuple(layer(f"layer{n}", kind) for n, kind in enumerate(described["activations"], 1)),
        "skip": floats.get("skip"),
    }
