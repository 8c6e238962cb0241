"""Writing generated files into a folder that may also hold a user's own."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from export.atomic import as_bytes, write_files
from export.errors import UserError

MANIFEST = ".exported.json"


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def shelf(folder: Path, name: str, content: bytes) -> Path:
    """Where the file `name` of `folder` is kept when something else takes its place."""
    return folder / "earlier" / digest(content)[:8] / name


def publish(folder: Path, files: Mapping[str, bytes | str]) -> list[Path]:
    """Write `files`, and remove those of the last export that are no longer needed and were never edited.

    A file in the way that the last export did not write, or that was edited since, is copied to
    `earlier/` first. Returns those copies.
    """
    ours = _manifest(folder)
    wanted = {name: as_bytes(content) for name, content in files.items()}
    found = {name: (folder / name).read_bytes() for name in ours | wanted if (folder / name).is_file()}
    changed = {name: content for name, content in wanted.items() if found.get(name) != content}
    untouched = {name for name, content in found.items() if digest(content) == ours.get(name)}
    in_the_way = [name for name in changed if name in found and name not in untouched]
    kept = {shelf(folder, name, found[name]): found[name] for name in in_the_way}
    written = {folder / name: content for name, content in changed.items()}
    manifest = json.dumps({name: digest(content) for name, content in wanted.items()}, indent=1)
    write_files({**kept, **written, folder / MANIFEST: manifest})
    for name in untouched - wanted.keys():
        (folder / name).unlink()
    return list(kept)


def _manifest(folder: Path) -> dict[str, str]:
    path = folder / MANIFEST
    try:
        listed = dict(json.loads(path.read_bytes())) if path.exists() else {}
        return {
            name: sha
            for name, sha in listed.items()
            if (folder / name).resolve().is_relative_to(folder.resolve())
        }
    except (ValueError, TypeError) as error:
        raise UserError(f"{path} is damaged. Delete it, and export again.") from error
