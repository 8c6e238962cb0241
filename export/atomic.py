"""Writing files whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Mapping
from pathlib import Path

from export.errors import UserError


def write_file(path: Path, content: bytes | str) -> None:
    """Replace `path`, making its folders. An interrupt or a full disk leaves the old file as it was."""
    write_files({path: content})


def write_files(contents: Mapping[Path, bytes | str]) -> None:
    """Like `write_file`, but no file is replaced until all are on the disk, and then all are."""
    drafts: dict[Path, Path] = {}  # and the file that each becomes, which a link may lead to
    try:
        for path, content in contents.items():
            target = Path(os.path.realpath(path))
            draft = target.parent / f".{secrets.token_hex(6)}.tmp"
            drafts[draft] = target
            _write(draft, path, as_bytes(content))
        try:
            _commit(drafts)
        except KeyboardInterrupt:
            _commit(drafts)  # old files and new ones would not fit together
            raise
    finally:
        for draft in filter(os.path.exists, drafts):
            draft.unlink()


def as_bytes(content: bytes | str) -> bytes:
    return content.encode() if isinstance(content, str) else content


def _write(draft: Path, path: Path, content: bytes) -> None:
    """Errors name `path`, whose permissions the draft takes."""
    if path.exists() and not path.is_file():
        raise UserError(f"{path} is {'a folder' if path.is_dir() else 'a device'}, so it cannot be replaced.")
    draft.parent.mkdir(parents=True, exist_ok=True)
    try:
        with draft.open("wb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        error.filename = str(path)
        raise


def _commit(drafts: dict[Path, Path]) -> None:
    for draft in filter(Path.exists, drafts):
        draft.replace(drafts[draft])
