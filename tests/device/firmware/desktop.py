"""Firmware as a program of this computer, under the sanitisers."""

import subprocess
from pathlib import Path

from device import boards
from tests.tools import SANITISED, STRICT, need


def build(firmware, folder, seconds=1.0):
    """A function from the bytes that the firmware receives to those that it sends."""
    need("gcc")
    sources = firmware.sources() | {"desktop.c": Path(__file__).with_name("desktop.c").read_text()}
    for name, text in sources.items():
        (folder / name).write_text(text, "utf-8")
    defines = [
        f"-DFTK_COMPACT={firmware.identity.compact:d}",
        "-DBOARD_STORE_BYTES=0",
        f"-DDESKTOP_MICROS={seconds * 1e6:.0f}u",
    ]
    flags = ["-std=c99", *STRICT, *SANITISED, "-O0", *defines, f"-I{boards.FOLDER}"]
    subprocess.run(
        ["gcc", *flags, *(name for name in sources if name.endswith(".c"))], cwd=folder, check=True
    )
    return lambda data=b"": (
        subprocess.run([folder / "a.out"], input=data, stdout=subprocess.PIPE, check=True).stdout
    )
