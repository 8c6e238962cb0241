import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from export import modelfile
from tests.models import random_model
from tests.tools import ROOT, need

PACKAGES = ("foretick", "_foretick_imports.py", "device", "export", "host", "hil")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The wheel, unpacked into a folder with spaces and accents."""
    folder = tmp_path_factory.mktemp("wheel") / "mes outils é"
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True
    )
    (wheel,) = folder.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(folder / "site")
    return folder / "site"


def contents(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_the_wheel_ships_every_source_script_and_template(installed):
    need("git")
    tracked = subprocess.check_output(["git", "ls-files", *PACKAGES], cwd=ROOT, text=True).splitlines()
    assert tracked and set(tracked) <= contents(installed)


def test_an_installed_copy_exports_and_benches_without_writing_to_itself(installed):
    work, before = installed.parent / "données (1)", contents(installed)
    modelfile.save(random_model(hidden=(5,), name="=cmd() a*/b"), work / "modèle")
    settings = {"PYTHONPATH": installed, "PYTHONDONTWRITEBYTECODE": "1", "FORETICK_CACHE": work / "cache é"}

    def python(*arguments):
        return subprocess.check_output(
            [sys.executable, *arguments], cwd=work, env=os.environ | settings, text=True
        )

    assert python("-c", "import foretick; print(foretick.__file__)").startswith(str(installed))
    python("-m", "export", "modèle")
    unlike = "--system", "lorenz", "--samples", "200", "--alarms", "alarms.csv"  # a signal that it never saw
    figures = json.loads(python("-m", "hil", "modèle", *unlike, "--json"))
    assert (figures["samples"], figures["mismatches"]) == (200, 0)
    assert contents(installed) == before


@pytest.mark.parametrize("script", ["train", "analyze", "export", "hil", "flash", "emulate", "monitor"])
def test_help_loads_no_heavy_library(script):
    program = shutil.which(f"foretick-{script}", path=os.path.dirname(sys.executable))
    run = subprocess.run(
        [sys.executable, "-X", "importtime", program, "--help"], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert run.stdout.startswith(f"usage: foretick-{script}") and "argparse" in loaded
    assert not loaded & {"torch", "scipy", "pandas", "matplotlib", "onnx", "onnxruntime"}
