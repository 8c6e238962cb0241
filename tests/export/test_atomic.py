"""Whenever writing stops, the files are all old or all new."""

import os
import signal
import stat
from pathlib import Path

import pytest

from export.atomic import write_file, write_files
from export.base.folder import publish
from export.errors import UserError


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_write_that_the_system_cuts_short_changes_nothing_and_names_the_file(tmp_path):
    resource = pytest.importorskip("resource")
    publish(tmp_path, {"a": "old", "b": "old"})
    before, usual = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError) as failure:
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, usual[1]))  # as a full disk does
        try:
            publish(tmp_path, {"a": "new", "b": "new" * 1000})
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert contents(tmp_path) == before and failure.value.filename == str(tmp_path / "b")


@pytest.mark.parametrize("call", range(3))
@pytest.mark.parametrize(("step", "outcome"), [("fsync", b"old"), ("replace", b"new")])
def test_an_interrupt_leaves_files_that_belong_together(tmp_path, monkeypatch, step, outcome, call):
    write_files({tmp_path / name: "old" for name in "abc"})
    real, calls = getattr(os, step), []

    def interrupted(*arguments):
        calls.append(real(*arguments))
        if len(calls) == call + 1:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(os, step, interrupted)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        write_files({tmp_path / name: "new" for name in "abc"})
    signal.signal(signal.SIGINT, usual)
    assert contents(tmp_path) == dict.fromkeys("abc", outcome)


def test_a_folder_in_the_way_stops_everything(tmp_path):
    (tmp_path / "b").mkdir()
    with pytest.raises(UserError, match="b is a folder"):
        write_files({tmp_path / name: "new" for name in "ab"})
    assert not contents(tmp_path)


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_a_private_file_stays_private_and_a_link_stays_a_link(tmp_path):
    real, link = Path(tmp_path, "real"), Path(tmp_path, "link")
    real.touch(0o600)
    link.symlink_to(real)
    write_file(link, "new")
    assert link.is_symlink() and real.read_text() == "new" and stat.S_IMODE(real.stat().st_mode) == 0o600
