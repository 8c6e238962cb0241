"""Jobs past a limit are refused by the commands, within a cap on memory and processor time."""

import io
import subprocess
import sys

import numpy as np
import pytest

from export.base import limits
from tests.tools import ROOT

resource = pytest.importorskip("resource")


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("limits"), np.random.default_rng(0)
    np.savetxt(folder / "plain.csv", rng.normal(size=(500, 1)), header="x", comments="")
    np.savetxt(folder / "wide.csv", rng.normal(size=(50, limits.CHANNELS + 1)), delimiter=",")
    (folder / "long.csv").write_bytes(b"x\n" + b"1\n3\n" * (limits.ROWS // 2 + 1))
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**11,)})
    (folder / "claims.npy").write_bytes(header.getvalue())
    return folder


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("host.analyze long.csv", "20,000,000"),
        ("host.analyze claims.npy", "claims.npy"),
        ("host.train --data wide.csv", "32"),
        ("host.train --data plain.csv --horizon 1001", "1,000"),
        ("host.train --system henon --hidden 2049", "2,048"),
        ("host.train --system henon --hidden 2000,2000", "weights"),
        ("host.train --data plain.csv --hidden 2000,2000", "weights"),
        ("hil --system henon --samples 20000001", "20,000,000"),
        ("hil --system lorenz --samples 20000000 --horizon 1000", "100,000,000"),
        ("hil --system henon --lags 100 --centers 100", "127"),
    ],
)
def test_a_job_past_a_limit_is_refused(folder, command, cause, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    arguments = [sys.executable, "-m", *command.split()]
    run = subprocess.run(arguments, cwd=folder, capture_output=True, text=True, preexec_fn=capped)
    assert run.returncode == 2 and cause in run.stderr.splitlines()[-1] and "Traceback" not in run.stderr
