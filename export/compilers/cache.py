"""Build products, kept in the user's cache folder under a hash of what they were made from."""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path

from export.errors import UserError


def root() -> Path:
    return Path(os.environ.get("FORETICK_CACHE") or user_cache_path("foretick")).absolute()


def cached(key: object, fill: Callable[[Path], None]) -> Path:
    """The folder for `key`, which is anything that JSON holds. `fill` writes its files, the first time.

    The folder appears whole or not at all, so processes may share the cache and be killed at any point.
    """
    folder = root() / hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()[:24]
    if not folder.exists():
        with _scratch() as scratch:
            draft = Path(scratch, "files")
            draft.mkdir()
            fill(draft)
            try:
                draft.rename(folder)
            except OSError:
                if not folder.exists():  # otherwise another process got there first
                    raise
    return folder


def _scratch() -> tempfile.TemporaryDirectory[str]:
    try:
        root().mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(prefix="draft-", dir=root())
    except OSError as error:
        raise UserError(
            f"cannot keep builds in {root()}: {error.strerror}. Set FORETICK_CACHE to another folder."
        ) from None
