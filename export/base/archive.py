"""The container of stored files: a zip of one JSON header and NumPy arrays, with no pickle."""

import io
import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np

from export.errors import UserError

T = TypeVar("T")
MOST_BYTES = 256 << 20


def pack(kind: str, version: int, fields: dict[str, Any]) -> bytes:
    """Serialise JSON values and arrays. Equal fields give equal bytes."""
    members: dict[str, bytes] = {}

    def store(value: np.ndarray | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        name, buffer = f"{len(members)}.npy", io.BytesIO()
        np.save(buffer, np.ascontiguousarray(value), allow_pickle=False)
        members[name] = buffer.getvalue()
        return {"$array": name}

    header = json.dumps({"format": kind, "version": version, **fields}, default=store, indent=1)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in {"header.json": header.encode(), **members}.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return packed.getvalue()


def unpack(path: Path, kind: str, version: int, build: Callable[[dict[str, Any]], T]) -> T:
    """Read what `pack` wrote, and `build` an object from its fields. Every error names the file."""
    with path.open("rb") as file:
        try:
            fields = _fields(file)
            if fields.pop("format") != kind:
                raise UserError(f"it is not a {kind}.")
            if (found := fields.pop("version")) > version:
                raise UserError(
                    f"it has format version {found}; this Foretick reads up to {version}. Upgrade it."
                )
            return build(fields)
        except UserError as error:
            raise UserError(f"{path}: {error}") from None
        except Exception as error:  # zip, its compressors, JSON and NumPy each fail in their own ways
            raise UserError(f"{path} is damaged, or is not a {kind} ({error}).") from error


def _fields(file: BinaryIO) -> dict[str, Any]:
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
            raise UserError(f"it unpacks to more than the {MOST_BYTES >> 20} MiB that can be read.")

        def fetch(value: dict[str, Any]) -> Any:
            if "$array" not in value:
                return value
            return np.load(io.BytesIO(archive.read(value["$array"])), allow_pickle=False)

        return json.loads(archive.read("header.json"), object_hook=fetch)
