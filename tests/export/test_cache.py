import pytest

from export.compilers.cache import CHECKSUMS, cached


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
