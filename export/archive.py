"""The container of stored files: a zip of one JSON header and NumPy arrays, with no pickle."""

import io
import json
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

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
    """Read what `pack` wrote, and `build` an object from its fields."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise UserError(
                    f"{path} unpacks to more than {MOST_BYTES >> 20} MiB, the limit for a {kind}."
                )

            def fetch(value: dict[str, Any]) -> Any:
                if "$array" not in value:
                    return value
                return np.load(io.BytesIO(archive.read(value["$array"])), allow_pickle=False)

            fields = json.loads(archive.read("header.json"), object_hook=fetch)
        if fields.pop("format") != kind:
            raise UserError(f"{path} is not a {kind}.")
        if (found := fields.pop("version")) > version:
            raise UserError(
                f"{path} has format version {found}; this Foretick reads up to {version}. Upgrade it."
            )
        return build(fields)
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        RuntimeError,
        MemoryError,
    ) as error:
        raise UserError(f"{path} is damaged, or is not a {kind} ({error}).") from error
