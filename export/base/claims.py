"""Checking, before a long job, that its files can be written and will destroy nothing of a user's."""

import os
import re
from pathlib import Path

from export.errors import UserError

HEAD_BYTES = 65536  # of a file, in which it must show who wrote it


def require_place(path: Path) -> None:
    """Refuse a path at which no file can be made."""
    if path.is_dir():
        raise UserError(f"{path} is a folder. Give the name of a file.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir():
        raise UserError(f"cannot write {path}, because {folder} is not a folder.")
    if not os.access(path if path.exists() else folder, os.W_OK):
        raise UserError(f"cannot write {path}: permission denied.")


def is_replaceable(path: Path, beginning: bytes) -> bool:
    """Whether `path` is absent, empty, or begins with the pattern by which we know a file of our own."""
    if not path.is_file():
        return not path.exists()
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    return not head or bool(re.match(beginning, head))


def claim(path: Path, beginning: bytes, writer: str, option: str) -> None:
    """Refuse `path` unless it can be written, and holds nothing but what an earlier `writer` left there."""
    require_place(path)
    if not is_replaceable(path, beginning):
        raise UserError(f"{path} exists, and no {writer} wrote it. Move it, or give {option} another name.")


def report(title: str) -> bytes:
    """How a report begins whose title starts with this word."""
    return rb"(?s)<!DOCTYPE html>.*<title>%b: .* Foretick</title>" % title.encode()
