"""Reading machine code into the heap."""

import gc
from array import array

from .settings import CORE, FOLDER


def read(name: str) -> bytearray:
    """Its file is its size, and then the code."""
    with open(FOLDER + name + "-" + CORE + ".bin", "rb") as file:
        gc.collect()
        code = bytearray(array("I", file.read(4))[0])
        if file.readinto(code) != len(code):
            raise OSError(name + " is cut short")
    if CORE == "m4":
        from .cache import clean

        clean(code)
    return code
