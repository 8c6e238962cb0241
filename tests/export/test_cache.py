import pytest

from export.compilers.cache import CHECKSUMS, cached
from export.compilers.toolchain import Toolchain


@pytest.mark.parametrize("name", ["firmware.hex", CHECKSUMS])
@pytest.mark.parametrize("content", [b"", b":0", b":9999", None])
def test_a_damaged_build_is_made_again_and_a_whole_one_is_not(tmp_path, monkeypatch, name, content):
    monkeypatch.setenv("FORETICK_CACHE", str(tmp_path))
    builds = []

    def fill(folder):
        builds.append((folder / "firmware.hex").write_bytes(b":0123"))

    folder = cached("key", fill)
    assert cached("key", fill) == folder and len(builds) == 1
    (folder / name).unlink() if content is None else (folder / name).write_bytes(content)
    assert (cached("key", fill) / "firmware.hex").read_bytes() == b":0123"
    assert len(builds) == 2


def test_an_object_is_compiled_again_only_when_a_file_that_it_includes_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("FORETICK_CACHE", str(tmp_path / "cache"))
    tools, runs = Toolchain("cortex-m0"), []
    run = tools._run
    monkeypatch.setattr(tools, "_run", lambda *arguments: runs.append(run(*arguments)))
    sources = {
        "a.c": '#include "inner/a.h"\nint a(void) { return A; }',
        "inner/a.h": " # include <b.h>\n#define A (B + 1)",
        "b.h": "#define B 1",
        "unused.h": "",
    }

    def built(folder, changes):
        (made,) = tools.compile(tmp_path / folder, sources | changes)
        assert made.with_suffix(".su").exists()
        return made.read_bytes()

    first = built("first", {})
    assert built("same", {"unused.h": "#define C"}) == first and len(runs) == 1
    assert built("other", {"b.h": "#define B 2"}) != first
