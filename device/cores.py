"""The processor cores, and the chips that Foretick fits models to but does not flash."""

from collections.abc import Mapping
from dataclasses import dataclass

from device import boards


@dataclass(frozen=True)
class PortableCost:
    """Of the portable C under gcc -O2, fitted to measurements.

    Each tuple has a figure for: a multiply-add, a neuron with a table, a neuron without, a monomial, a value
    that is read, and the pass.
    """

    instructions: tuple[float, ...]
    cycles: tuple[float, ...]
    code_bytes: int


@dataclass(frozen=True)
class Core:
    name: str
    architecture: str  # "arm", "riscv", "avr" or "xtensa"
    gcc: str  # the command, with its flags
    zig: str | None  # the flags, if zig can build for it
    kernels: str | None  # whose, in `export.kernels`; without any, it runs the portable C
    portable: Mapping[tuple[int, int], PortableCost]  # by the bits of a word and of a sum
    # Instructions, then cycles, to scale one value of a relative channel into or out of a pass.
    relative_cost: tuple[int, int]
    unicorn: str | None = None  # the name of its model there
    gdb: str | None = None
    qemu: str | None = None
    helper_stack: int = 128  # bytes for assembly and the compiler's helpers, whose frames are not listed
    interrupt_stack: int = 0  # bytes that the hardware pushes
    rate: float = 50.0  # samples a second that stand-alone firmware keeps up with
    high_words: bool = True  # whether each product's high word is quicker than a whole sum


# `python -m benchmarks.portable` fits these.
_CORTEX_M4 = {
    (16, 32): PortableCost((4, 42, 30, 10, 4, 55), (5.5, 58, 51, 13, 7, 93), 440),
    (32, 32): PortableCost((5.1, 47, 25, 10, 4.5, 49), (6.8, 63, 40, 13, 7, 98), 490),
    (32, 64): PortableCost((4.1, 50, 33, 10, 4.5, 49), (5.6, 66, 48, 13, 7, 102), 520),
}
_CORTEX_M0 = {
    (16, 32): PortableCost((7.2, 56, 36, 17, 5, 80), (9.6, 78, 63, 25, 10, 112), 470),
    (32, 32): PortableCost((28, 107, 47, 40, 5, 42), (32, 126, 65, 47, 10, 87), 540),
    (32, 64): PortableCost((48, 119, 66, 40, 5, 51), (58, 161, 104, 47, 10, 96), 640),
}
_RV32IM = {
    (16, 32): PortableCost((4.7, 45, 34, 14, 5, 56), (7.6, 53, 38, 19, 4.5, 95), 500),
    (32, 32): PortableCost((4.7, 40, 26, 14, 5, 63), (7.1, 49, 29, 18, 4, 103), 490),
    (32, 64): PortableCost((8.8, 47, 39, 14, 6, 52), (12.4, 59, 45, 18, 5, 84), 640),
}

CORES = {
    core.name: core
    for core in (
        Core(
            "cortex-m4",
            "arm",
            gcc="arm-none-eabi-gcc -mthumb -mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16",
            zig="-target thumb-freestanding-eabihf -mcpu=cortex_m4+vfp4d16sp",
            kernels="cortex-m4",
            portable=_CORTEX_M4,
            relative_cost=(12, 16),
            unicorn="CORTEX_M4",
            gdb="arm-none-eabi-gdb",
            qemu="qemu-system-arm",
            interrupt_stack=108,
        ),
        Core(
            "cortex-m33",
            "arm",
            gcc="arm-none-eabi-gcc -mthumb -mcpu=cortex-m33 -mfloat-abi=hard -mfpu=fpv5-sp-d16",
            zig="-target thumb-freestanding-eabihf -mcpu=cortex_m33+dsp+fp_armv8d16sp",
            kernels="cortex-m4",
            portable=_CORTEX_M4,
            relative_cost=(12, 16),
            unicorn="CORTEX_M33",
            gdb="arm-none-eabi-gdb",
            qemu="qemu-system-arm",
            interrupt_stack=108,
        ),
        Core(
            "cortex-m0",
            "arm",
            gcc="arm-none-eabi-gcc -mthumb -mcpu=cortex-m0",
            zig="-target thumb-freestanding-eabi -mcpu=cortex_m0",
            kernels="cortex-m0",
            portable=_CORTEX_M0,
            relative_cost=(41, 54),
            unicorn="CORTEX_M0",
            gdb="arm-none-eabi-gdb",
            qemu="qemu-system-arm",
            helper_stack=192,
            interrupt_stack=36,
            rate=20.0,
        ),
        Core(
            "rv32im",
            "riscv",
            gcc="riscv64-unknown-elf-gcc -march=rv32imac -misa-spec=2.2 -mabi=ilp32",
            zig="-target riscv32-freestanding-none -mcpu=sifive_e31",
            kernels="rv32im",
            portable=_RV32IM,
            relative_cost=(16, 25),
            unicorn="SIFIVE_E31",
            gdb="riscv64-unknown-elf-gdb",
            qemu="qemu-system-riscv32",
        ),
        Core(
            "avr",
            "avr",
            gcc="avr-gcc -mmcu={chip}",
            zig=None,
            kernels="avr",
            portable={},  # its kernel has every stage, and is as small
            relative_cost=(260, 340),
            helper_stack=32,
            rate=5.0,
            high_words=False,  # it multiplies byte by byte
        ),
        Core(
            "xtensa",
            "xtensa",
            gcc="xtensa-lx106-elf-gcc -mlongcalls",
            zig=None,
            kernels=None,
            # An estimate for the ESP32s, which multiply as RV32IM does. That compiler's LX106 cannot.
            portable=_RV32IM,
            relative_cost=(16, 25),
            qemu="qemu-system-xtensa",
        ),
    )
}


@dataclass(frozen=True)
class Chip:
    """Its sizes, in bytes, are estimates of what the vendor's usual build leaves to a program."""

    name: str
    title: str
    core: str
    clock_hz: int
    flash: int
    ram: int
    tables: int | None = None  # as a board's


_KIB = 1024
CHIPS = {
    chip.name: chip
    for chip in (
        # ESP-IDF's default partition holds 1 MiB, and static data must lie in one block of its RAM.
        Chip("esp32", "ESP32", "xtensa", 240_000_000, 768 * _KIB, 96 * _KIB),
        Chip("esp32s3", "ESP32-S3", "xtensa", 240_000_000, 768 * _KIB, 256 * _KIB),
        Chip("esp32c3", "ESP32-C3", "rv32im", 160_000_000, 768 * _KIB, 256 * _KIB),
        Chip("pico2", "Raspberry Pi Pico 2", "cortex-m33", 150_000_000, 3968 * _KIB, 480 * _KIB),
        Chip("uno-r4", "Arduino Uno R4", "cortex-m4", 48_000_000, 192 * _KIB, 20 * _KIB),
        # The smaller of its two chips is an STM32F401CC.
        Chip("blackpill", "WeAct Black Pill", "cortex-m4", 84_000_000, 224 * _KIB, 56 * _KIB),
    )
}

Budget = boards.Board | Chip
BUDGETS = (*boards.NAMES, *CHIPS)  # what a model can be fitted to


def budget(name: str) -> Budget:
    """The board or chip called `name`, one of BUDGETS."""
    return CHIPS[name] if name in CHIPS else boards.load(name)
