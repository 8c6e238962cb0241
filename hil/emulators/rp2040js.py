"""A Pico under rp2040js, which counts its cycles and owes nothing to this project."""

import subprocess
from pathlib import Path

from export.base.installed import require
from export.errors import UserError
from hil.emulators.process import Process
from hil.image import Image


def start(image: Image) -> Process:
    modules = subprocess.check_output([require("npm"), "root", "--global"], text=True).strip()
    package = Path(modules, "rp2040js")
    if not package.exists():
        raise UserError("rp2040js is not installed. Get it with: npm install --global rp2040js")
    script = Path(__file__).with_suffix(".js")
    return Process("rp2040js", [require("node"), str(script), str(package), str(image.bin)])
