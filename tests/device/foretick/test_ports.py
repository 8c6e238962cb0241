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
from export.learner import choose
from export.micropython import viper
from export.micropython.package import ARM_ONLY, modules
from tests.micropython import program, run, write
from tests.sdks import installed

PACKAGE = Path(package_init).parent
ROOT = PACKAGE.parents[1]


# From the oldest release that is supported. None is the newest, which pip installed.
RELEASES = [
    "1.19.1",
    "1.20.0",
    "1.21.0",
    "1.22.2",
    "1.23.0",
    "1.24.1",
    "1.25.0",
    "1.26.1",
    "1.27.0",
    "1.28.0",
    None,
]


@pytest.mark.parametrize("release", RELEASES)
def test_each_release_of_mpy_cross_compiles_every_module_in_silence(tmp_path, release):
    """It may report a branch that is out of range, emit it all the same, and exit with 0."""
    compiler = mpy_cross.mpy_cross
    if release:
        (compiler,) = installed("mpy-cross").glob(f"{release}*/mpy_cross/mpy-cross")
    usage = subprocess.run([compiler, "-h"], capture_output=True, text=True).stdout
    architectures = ["armv6m", "armv7emsp", "xtensa", "xtensawin"] + (
        ["rv32imc"] if "rv32imc" in usage else []
    )
    write(tmp_path, modules() | {f"viper32/{name}": source for name, source in viper.modules(32).items()})
    for source in tmp_path.rglob("*.py"):
        native = "@micropython." in source.read_text("utf-8")
        for architecture in architectures if native else architectures[:1]:
            too_long = architecture == "armv6m" and source.parent.name == "viper32" and native  # until 1.26
            if not too_long and (architecture.startswith("arm") or source.name not in ARM_ONLY):
                command = [compiler, f"-march={architecture}", source]
                done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
                assert (done.returncode, done.stdout) == (0, ""), (source.name, architecture)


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
        result = []
        for method in ("adaptive", "rlms"):
            forecaster = foretick.load(method, limit=10)
            for step in range(2000):
                forecaster.push(step % 4)
            result.append(forecaster.forecast(3))"""
    for forecast in run(tmp_path, script):
        assert forecast == pytest.approx([0, 1, 2], abs=0.05)


def test_the_sources_settings_are_those_that_export_writes_for_a_learner_alone():
    """After a change to a learner, `python -m export.micropython` brings them up to date."""
    exported, source = {}, {}
    texts = (
        micropython.files(None, choose("adaptive", 1), 1, False)["foretick/settings.py"],
        modules()["settings.py"],
    )
    for text, names in zip(texts, (exported, source), strict=True):
        exec(text.partition("fastest(False)")[2], names)
    assert source == exported
