"""A chip's registers, mapped into unicorn. registers.c is the other half."""

import ctypes
import functools
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from unicorn import Uc, UcError
from unicorn.unicorn_py3 import unicorn as binding

from export.compilers import host

_READ = ctypes.CFUNCTYPE(ctypes.c_uint32, ctypes.c_uint32)
_WRITE = ctypes.CFUNCTYPE(None, ctypes.c_uint32, ctypes.c_uint32)
_DRAIN = ctypes.CFUNCTYPE(None)


class Uart(NamedTuple):
    """The addresses of its registers, or 0, and what a status reads as. Writing a status does nothing."""

    tx_data: int = 0
    tx_status: int = 0
    tx_ready: int = 0  # there is always room to send
    rx_data: int = 0
    rx_status: int = 0
    rx_ready: int = 0
    rx_empty: int = 0  # what `rx_data` reads as too, while nothing waits


class _Bus(ctypes.Structure):
    _fields_ = (
        ("read", _READ),
        ("write", _WRITE),
        ("drain", _DRAIN),
        ("received", ctypes.c_char_p),
        *((name, ctypes.c_uint32) for name in ("received_count", "taken", "sent_count")),
        ("uart", ctypes.c_uint32 * len(Uart._fields)),
        ("sent", ctypes.c_uint8 * 4096),
    )


class _Block(ctypes.Structure):
    _fields_ = (("bus", ctypes.POINTER(_Bus)), ("start", ctypes.c_uint32))


class Registers:
    """Maps each region, given by its start and size. A register with no reader or writer is plain memory."""

    def __init__(self, cpu: Uc, regions: Iterable[tuple[int, int]], uart: Uart):
        self.values: defaultdict[int, int] = defaultdict(int)
        self.readers: dict[int, Callable[[], int]] = {}
        self.writers: dict[int, Callable[[int], None]] = {}
        self._sent = bytearray()
        self._bus = _Bus(_READ(self.read), _WRITE(self.write), _DRAIN(self._drain), uart=uart)
        self._blocks = [self._map(cpu, *region) for region in regions]  # which must outlive the mapping

    def read(self, address: int) -> int:
        reader = self.readers.get(address)
        return reader() if reader else self.values[address]

    def write(self, address: int, value: int) -> None:
        if writer := self.writers.get(address):
            writer(value)
        else:
            self.values[address] = value

    def receive(self, data: bytes) -> None:
        """Have the UART hold `data`, in place of whatever it held."""
        self._bus.received, self._bus.received_count, self._bus.taken = data, len(data), 0

    def transmitted(self) -> bytes:
        """What the UART has sent since the last call."""
        self._drain()
        sent = bytes(self._sent)
        self._sent.clear()
        return sent

    def _drain(self) -> None:
        self._sent += memoryview(self._bus.sent)[: self._bus.sent_count]
        self._bus.sent_count = 0

    def _map(self, cpu: Uc, start: int, size: int) -> _Block:
        block, native = _Block(ctypes.pointer(self._bus), start), _native()
        read, write = (ctypes.cast(call, ctypes.c_void_p) for call in (native.block_read, native.block_write))
        place = ctypes.addressof(block)
        # Uc.mmio_map takes only Python's functions.
        if status := binding.uclib.uc_mmio_map(cpu._uch, start, size, read, place, write, place):
            raise UcError(status)
        return block


@functools.cache
def _native() -> ctypes.CDLL:
    # It calls no library, and linking one would take zig seconds.
    return host.load([Path(__file__).with_suffix(".c")], ["-nostdlib"] if sys.platform == "linux" else [])
