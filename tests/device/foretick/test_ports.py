"""The package suits ports that cannot be run here."""

import json
import os
import subprocess
import sys
from pathlib import Path

import mpy_cross
import pytest

from device.foretick import __file__ as package_init
from export import micropython
from export.micropython.package import modules
from export.protocol.identity import Identity
from tests.micropython import program, run, write

PACKAGE = Path(package_init).parent
ROOT = PACKAGE.parents[1]
ARM_ONLY = {"thumb.py", "thumb_checkpoint.py", "cache.py", "tiny.py"}


@pytest.mark.parametrize("architecture", ["armv6m", "armv7emsp", "xtensawin", "rv32imc"])
def test_mpy_cross_compiles_every_module(tmp_path, architecture):
    write(tmp_path, micropython.files(program("deep"), None, 3, embedded=False))
    sources = sorted(tmp_path.glob("foretick/*.py"))
    assert len(sources) == len(modules()) - 1
    for source in sources:
        if architecture.startswith("arm") or source.name not in ARM_ONLY:
            assert mpy_cross.run(f"-march={architecture}", str(source)).wait() == 0, source.name
            assert source.with_suffix(".mpy").exists()


def test_the_package_runs_precompiled(tmp_path):
    write(tmp_path, micropython.files(program("long"), None, 2, embedded=False))
    script = "forecaster = foretick.load(engine='portable'); result = forecaster.forecast(2)"
    wanted = run(tmp_path, script)
    for name in ("port", "settings", "measured", "predictor"):
        source = tmp_path / f"foretick/{name}.py"
        assert mpy_cross.run(str(source)).wait() == 0
        source.unlink()
    assert run(tmp_path, script) == wanted


def test_the_package_type_checks_against_micropythons_stubs(tmp_path):
    if not (ROOT / "typings").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "pip install --target typings micropython-rp2-stubs"
        )
    options = ["--config-file", Path(__file__).with_name("mypy.ini"), "--cache-dir", tmp_path]
    done = subprocess.run([sys.executable, "-m", "mypy", *options], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_what_mip_installs_from_the_source_is_a_working_learner(tmp_path):
    urls = json.loads((PACKAGE / "package.json").read_text())["urls"]
    assert {source for _, source in urls} == set(modules()) - ARM_ONLY
    write(tmp_path, {target: (PACKAGE / source).read_bytes() for target, source in urls})
    script = """
        from foretick import settings
        result = []
        for method in ("adaptive", "rlms"):
            forecaster = foretick.load(method, limit=10)
            for step in range(2000):
                forecaster.push(step % 4)
            identity = settings.IDENTITIES[method].hex()
            result.append([forecaster.forecast(3), settings.SIZES[method], identity])"""
    for forecast, sizes, identity in run(tmp_path, script):
        assert forecast == pytest.approx([0, 1, 2], abs=0.05)
        stated = Identity.unpack(bytes.fromhex(identity)).learner
        assert [stated.lags, stated.delay, stated.centers] == sizes
