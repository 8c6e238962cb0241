"""What a call looks like on every core: its arguments, its checks and its measurements."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike, NDArray

from export.compilers import elf

MOST_INSTRUCTIONS = 50_000_000
_GUARD = b"\xa5" * 16

Number = int | np.integer


class Fault(Exception):
    """The function crashed, broke the calling convention, or touched memory that is not its own."""


@dataclass(frozen=True)
class Call:
    result: int
    instructions: int
    stack: int  # bytes
    count_cycles: Callable[[], int]  # which takes longer than the call did, and most callers do without

    @cached_property
    def cycles(self) -> int:
        """Exact on an AVR; elsewhere the estimate of `benchmarks.probe.cycles`."""
        return self.count_cycles()


class Probe(ABC):
    """A linked program in an emulated core. Its globals last from call to call."""

    int_type: type[np.integer]  # C's `int`

    def __init__(self, program: Path) -> None:
        self.program = program
        self.symbols = elf.symbols(program)
        self.flash = sum(len(content) for _, content in elf.segments(program))
        self.ram = self.symbols["_end"].address - self.symbols["__data_start"].address  # globals only

    def call(self, function: str, *arguments: Number | NDArray, returns: DTypeLike | None = None) -> Call:
        """Call `function`, whose result has the type `returns`.

        An `int` is passed as C's `int`, and a NumPy integer as its own type. An array is passed by pointer,
        and receives what the function wrote.
        """
        values: list[np.integer] = []
        arrays: list[tuple[int, NDArray]] = []
        free = self._free_memory()
        for argument in arguments:
            if isinstance(argument, np.ndarray):
                start = free + len(_GUARD) + -free % 8
                self.write(start - len(_GUARD), _GUARD + argument.tobytes() + _GUARD)
                arrays.append((start, argument))
                free = start + argument.nbytes
                argument = start
            values.append(
                argument if isinstance(argument, np.integer) else np.int64(argument).astype(self.int_type)
            )
        spans = [range(start, start + array.nbytes) for start, array in arrays]
        call = self._run(self.symbols[function].address, values, spans, np.dtype(returns or self.int_type))
        for start, array in arrays:
            if any(
                self.read(at, len(_GUARD)) != _GUARD for at in (start - len(_GUARD), start + array.nbytes)
            ):
                raise Fault("it wrote outside an array")
            if (content := self.read(start, array.nbytes)) != array.tobytes():
                array[...] = np.frombuffer(content, array.dtype).reshape(array.shape)
        return call

    @abstractmethod
    def read(self, address: int, size: int) -> bytes: ...

    @abstractmethod
    def write(self, address: int, content: bytes) -> None: ...

    @abstractmethod
    def _free_memory(self) -> int:
        """Where arrays may go."""

    @abstractmethod
    def _run(
        self, address: int, values: list[np.integer], arrays: list[range], returns: np.dtype
    ) -> Call: ...
