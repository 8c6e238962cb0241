"""Build products, kept in the user's cache folder under a hash of what they were made from."""

import hashlib
import json
import os
import shutil
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path

from export.errors import UserError

CHECKSUMS = ".checksums.json"


def root() -> Path:
    return Path(os.environ.get("FORETICK_CACHE") or user_cache_path("foretick")).absolute()


def cached(key: object, fill: Callable[[Path], None]) -> Path:
    """The folder for `key`, which is anything that JSON holds. `fill` writes its files, the first time.

    The folder appears whole or not at all, so processes may share the cache and be killed at any point. One
    whose files have changed since, as after a power cut, is made again.
    """
    folder = root() / hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()[:24]
    if _intact(folder):
        return folder
    with _scratch() as scratch:
        draft = Path(scratch, "files")
        draft.mkdir()
        fill(draft)
        (draft / CHECKSUMS).write_text(json.dumps({path.name: _checksum(path) for path in _files(draft)}))
        if folder.exists() and not _intact(folder):
            shutil.rmtree(folder, ignore_errors=True)
        try:
            draft.rename(folder)
        except OSError:
            if not _intact(folder):  # otherwise another process got there first
                raise
    return folder


def _intact(folder: Path) -> bool:
    try:
        listed = dict(json.loads((folder / CHECKSUMS).read_bytes()))
        return all(_checksum(folder / name) == checksum for name, checksum in listed.items())
    except (OSError, ValueError, TypeError):
        return False


def _files(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if path.is_file()]


def _checksum(path: Path) -> int:
    return zlib.crc32(path.read_bytes())


def _scratch() -> tempfile.TemporaryDirectory[str]:
    try:
        root().mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(prefix="draft-", dir=root())
    except OSError as error:
        raise UserError(
            f"cannot keep builds in {root()}: {error.strerror}. Set FORETICK_CACHE to another folder."
        ) from None
