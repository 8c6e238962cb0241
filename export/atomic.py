"""Writing files whole or not at all."""

import os
from collections.abc import Mapping
from pathlib import Path


def write_file(path: Path, content: bytes | str) -> None:
    """Replace `path`, making its folders. An interrupt or a full disk leaves the old file as it was."""
    write_files({path: content})


def write_files(contents: Mapping[Path, bytes | str]) -> None:
    """Like `write_file`, but no file is replaced until all are on the disk."""
    drafts = {path: path.with_name(f".{path.name}.{os.getpid()}.tmp") for path in contents}
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with drafts[path].open("wb") as file:
                file.write(as_bytes(content))
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in filter(Path.exists, drafts.values()):
            draft.unlink()


def as_bytes(content: bytes | str) -> bytes:
    return content.encode() if isinstance(content, str) else content
