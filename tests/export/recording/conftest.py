import pytest

from export.recording import read


@pytest.fixture
def load(tmp_path):
    """Write lines, text or bytes to a file, and read it."""

    def load(content, columns=None, name="log.csv", **options):
        if not isinstance(content, str | bytes):
            content = "".join(line + "\n" for line in content)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read(tmp_path / name, columns, **options)

    return load
