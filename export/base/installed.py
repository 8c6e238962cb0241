"""Finding the programs that pip cannot install."""

import shutil

from export.errors import UserError

# Debian's and Ubuntu's packages.
_PACKAGES = {
    "arm-none-eabi-gcc": "gcc-arm-none-eabi",
    "riscv64-unknown-elf-gcc": "gcc-riscv64-unknown-elf",
    "avr-gcc": "gcc-avr avr-libc",
    "qemu-system-arm": "qemu-system-arm",
    "qemu-system-riscv32": "qemu-system-misc",
    "simavr": "simavr libsimavr-dev",
    "cc": "gcc",
    "node": "nodejs",
}


def install_command(program: str) -> str:
    return f"sudo apt install {_PACKAGES.get(program, program)}"


def require(program: str) -> str:
    """The path of `program`, or an error that says how to get it."""
    if path := shutil.which(program):
        return path
    raise UserError(f"{program} is not installed. On Debian or Ubuntu: {install_command(program)}")
