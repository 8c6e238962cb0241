"""The model file, `model.ftk`, and the file beside it that keeps a private model's rows."""

from dataclasses import fields as declared
from dataclasses import replace
from pathlib import Path
from typing import Any

from export.atomic import write_files
from export.base import archive
from export.base.folder import digest, shelf
from export.errors import UserError
from export.model import Dense, Model, Monomials
from export.model.simulation import simulate

FILE, ROWS_FILE = "model.ftk", "rows.ftk"
KIND, ROWS_KIND = "Foretick model", "Foretick rows"
VERSION, ROWS_VERSION = 3, 1

LAYERS = {layer.kind: layer for layer in (Dense, Monomials)}
# What a file of an earlier version means by leaving a field out.
ADDED_IN: dict[int, dict[str, Any]] = {
    2: {"precision": None},
    3: {
        **dict.fromkeys(["inputs", "observed", "relative"], ()),
        **dict.fromkeys(["states", "warmup"], 0),
        **dict.fromkeys(["taps", "calibration"], None),
        **dict.fromkeys(["shared", "free_run", "headroom", "private", "simulated"], False),
    },
}


def save(model: Model, folder: Path) -> Path | None:
    """Write the model into `folder`. A different model that was there is kept, and its new path returned."""
    files = {}
    if model.private and not model.simulated:
        rows = {"model": fingerprint(model), "examples": model.examples}
        files[ROWS_FILE] = archive.pack(ROWS_KIND, ROWS_VERSION, rows)
        model = replace(model, examples=simulate(model), simulated=True)
    files[FILE] = _pack(_fields(model))

    kept, shelved = None, {}
    if (folder / FILE).exists() and not _holds(folder, model):
        kept = shelf(folder, FILE, (folder / FILE).read_bytes())
        present = [name for name in (FILE, ROWS_FILE) if (folder / name).exists()]
        shelved = {kept.with_name(name): (folder / name).read_bytes() for name in present}
    write_files(shelved | {folder / name: content for name, content in files.items()})
    return kept


def load(folder: Path, rows: bool = True) -> Model:
    """Read the model that training wrote into `folder`.

    A private model's examples are simulated, unless `rows` is set and the folder still has its rows.
    """
    if not (folder / FILE).is_file():
        raise UserError(f"{folder} holds no {FILE}. Give the folder that `python -m host.train` wrote.")
    model = archive.unpack(folder / FILE, KIND, VERSION, _build)
    if not (rows and model.private and (folder / ROWS_FILE).is_file()):
        return model

    def with_rows(fields: dict[str, Any]) -> Model:
        if fields["model"] != fingerprint(model):
            return model
        return replace(model, examples=fields["examples"], simulated=False)

    return archive.unpack(folder / ROWS_FILE, ROWS_KIND, ROWS_VERSION, with_rows)


def fingerprint(model: Model) -> str:
    """A digest that changes whenever the model does. A private one's does not depend on its examples."""
    return digest(_pack(_fields(model) | ({"examples": None, "simulated": True} if model.private else {})))


def _holds(folder: Path, model: Model) -> bool:
    try:
        return fingerprint(load(folder, rows=False)) == fingerprint(model)
    except UserError:  # it is damaged, or newer
        return False


def _fields(model: Model) -> dict[str, Any]:
    return {field.name: getattr(model, field.name) for field in declared(model)}


def _pack(fields: dict[str, Any]) -> bytes:
    """At the lowest version that holds the model, so that a stored one keeps its fingerprint."""
    version = VERSION
    while version > 1 and _absent(fields, ADDED_IN[version]):
        fields = {name: value for name, value in fields.items() if name not in ADDED_IN[version]}
        version -= 1
    layers = [({"kind": layer.kind} if version >= 3 else {}) | vars(layer) for layer in fields["layers"]]
    return archive.pack(KIND, version, fields | {"layers": layers})


def _absent(fields: dict[str, Any], added: dict[str, Any]) -> bool:
    return all(
        fields[name] is None if value is None else fields[name] == value for name, value in added.items()
    )


def _build(fields: dict[str, Any]) -> Model:
    fields = ADDED_IN[2] | ADDED_IN[3] | fields
    layers = []
    for layer in fields["layers"]:
        kind = layer.pop("kind", "monomials" if "pairs" in layer else "dense")  # stored from version 3 on
        layers.append(LAYERS[kind](**layer))
    fields |= {name: tuple(fields[name]) for name in ("channels", "lags", "inputs", "observed", "relative")}
    fields["layers"] = tuple(layers)
    return Model(**fields)
