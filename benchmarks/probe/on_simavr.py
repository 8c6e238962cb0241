"""Calls on an AVR, whose cycles simavr counts exactly."""

import ctypes
import functools
import subprocess
import weakref
from pathlib import Path

import numpy as np

from benchmarks.probe.calls import MOST_INSTRUCTIONS, Call, Fault, Probe
from export.base.installed import require
from export.compilers import cache, elf

_DATA = 0x800000  # where the linker puts RAM
_PRESERVED = {1: 0} | {register: 0x40 + register for register in [*range(2, 18), 28, 29]}
_FAULTS = {
    1: "it crashed, or ran out of stack",
    2: "it did not return",
    3: "it wrote below the stack pointer",
}


@functools.cache
def _library() -> ctypes.CDLL:
    source = Path(__file__).with_suffix(".c")

    def fill(folder: Path) -> None:
        command = [require("cc"), "-O2", "-shared", "-fPIC", str(source), "-lsimavr", "-o", "probe.so"]
        subprocess.run(command, cwd=folder, check=True)

    library = ctypes.CDLL(str(cache.cached(source.read_text(), fill) / "probe.so"))
    library.probe_open.restype = library.probe_data.restype = ctypes.c_void_p
    return library


class AvrProbe(Probe):
    """Sees stray writes, but not stray reads: one from below the stack pointer gets junk."""

    int_type = np.int16

    def __init__(self, program: Path, chip: str) -> None:
        super().__init__(program)
        flash = bytearray()
        for address, content in elf.segments(program):
            flash = flash.ljust(address, b"\xff") + content
        library = _library()
        self._avr = ctypes.c_void_p(library.probe_open(chip.encode(), bytes(flash), len(flash)))
        weakref.finalize(self, library.probe_close, self._avr)
        memory = ctypes.c_uint8 * (library.probe_ram_end(self._avr) + 1)
        self._memory = np.ctypeslib.as_array(memory.from_address(library.probe_data(self._avr)))
        initial = flash[self.symbols["__data_load_start"].address : self.symbols["__data_load_end"].address]
        self.write(self.symbols["__data_start"].address, bytes(initial).ljust(self.ram, b"\0"))

    def read(self, address: int, size: int) -> bytes:
        return self._memory[address % _DATA :][:size].tobytes()

    def write(self, address: int, content: bytes) -> None:
        if address % _DATA + len(content) > len(self._memory):
            raise Fault("its arrays do not fit in RAM")
        self._memory[address % _DATA :][: len(content)] = np.frombuffer(content, np.uint8)

    def _free_memory(self) -> int:
        return self.symbols["_end"].address - _DATA

    def _run(self, address: int, values: list[np.integer], arrays: list[range], returns: np.dtype) -> Call:
        for register, kept in _PRESERVED.items():
            self._memory[register] = kept
        register = 26  # arguments fill pairs of registers, from r25 down
        for value in values:
            register -= max(value.itemsize, 2)
            assert register >= 8, "arguments on the stack are not supported"
            self.write(register, value.tobytes())
        before = self.read(0, 32)

        counts = (ctypes.c_int64 * 4)()
        floor = arrays[-1].stop + 16 if arrays else self._free_memory()
        if fault := _library().probe_run(self._avr, address, floor, MOST_INSTRUCTIONS, counts):
            raise Fault(_FAULTS[fault])

        instructions, cycles, stack, left_behind = counts
        lost = [f"r{register}" for register in _PRESERVED if self._memory[register] != before[register]]
        if left_behind:
            lost.append("sp")
        if lost:
            raise Fault(f"it did not restore {', '.join(lost)}")
        result = np.frombuffer(self.read(26 - max(returns.itemsize, 2), returns.itemsize), returns)[0]
        return Call(int(result), instructions, stack, lambda: cycles)
