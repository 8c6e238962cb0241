"""The model file, `model.ftk`."""

from pathlib import Path
from typing import Any

from export.base import archive
from export.base.atomic import write_file
from export.base.folder import digest, shelf
from export.errors import UserError
from export.model import Dense, Model, Monomials

FILE = "model.ftk"
KIND = "Foretick model"
VERSION = 2


def save(model: Model, folder: Path) -> Path | None:
    """Write the model into `folder`. A different model that was there is kept, and its new path returned."""
    path, content, kept = folder / FILE, _pack(model), None
    if path.exists() and (earlier := path.read_bytes()) != content:
        kept = shelf(folder, FILE, earlier)
        write_file(kept, earlier)
    write_file(path, content)
    return kept


def load(folder: Path) -> Model:
    """Read the model that training wrote into `folder`."""
    if not (folder / FILE).is_file():
        raise UserError(f"{folder} holds no {FILE}. Give the folder that `python -m host.train` wrote.")
    return archive.unpack(folder / FILE, KIND, VERSION, _build)


def fingerprint(model: Model) -> str:
    """A digest that changes whenever anything in the model does."""
    return digest(_pack(model))


def _pack(model: Model) -> bytes:
    """At the lowest version that holds the model, so that a stored one keeps its fingerprint."""
    fields = vars(model) | {"layers": [vars(layer) for layer in model.layers]}
    if model.precision is None:
        del fields["precision"]
    return archive.pack(KIND, VERSION if "precision" in fields else 1, fields)


def _build(fields: dict[str, Any]) -> Model:
    layers = tuple(Monomials(**layer) if "pairs" in layer else Dense(**layer) for layer in fields["layers"])
    fields |= {"channels": tuple(fields["channels"]), "lags": tuple(fields["lags"]), "layers": layers}
    return Model(**fields)
