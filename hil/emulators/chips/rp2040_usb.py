"""The RP2040's USB controller as a device, seen from the cable."""

import ctypes
from collections.abc import Callable

from unicorn import UC_PROT_READ, UC_PROT_WRITE, Uc

from hil.emulators.chips.registers import Registers
from hil.emulators.chips.usb_host import IN, Packet, Stalled, UsbError

USB_REGISTERS = 0x5011_0000, 0x4000
USB_ADDRESS, USB_MAIN_CTRL, USB_SOF_RD, USB_SIE_CTRL = 0x5011_0000, 0x5011_0040, 0x5011_0048, 0x5011_004C
USB_SIE_STATUS, USB_BUFF_STATUS, USB_STALL_ARM = 0x5011_0050, 0x5011_0058, 0x5011_0068
USB_INTE, USB_INTS = 0x5011_0090, 0x5011_0098
BUFFER_DONE, BUS_RESET, SETUP_RECEIVED, FRAME_STARTED = 1 << 4, 1 << 12, 1 << 16, 1 << 17
LENGTH, AVAILABLE, STALL, DATA1, FULL = 0x3FF, 1 << 10, 1 << 11, 1 << 13, 1 << 15  # of a buffer's control
ENABLED, REPORTS = 1 << 31, 1 << 29  # of an endpoint's control

_DPRAM, _DPRAM_BYTES = 0x5010_0000, 4096
_BUFFER_CONTROLS = 32  # the first one's word
_STATUS_EVENTS = {1 << 17: SETUP_RECEIVED, 1 << 19: BUS_RESET}
# The chip's time stands still while it waits for the line, so a frame starts early: before the part of it in
# which firmware may hold a packet back.
_FRAME_SECONDS = 700e-6


class Controller:
    """Single-buffered endpoints only."""

    def __init__(self, cpu: Uc, bus: Registers, clock: Callable[[], float]):
        self._registers, self._clock = bus.values, clock
        self._dpram = (ctypes.c_uint8 * _DPRAM_BYTES)()
        self._bytes = memoryview(self._dpram).cast("B")
        self._words = self._bytes.cast("I")
        cpu.mem_map_ptr(_DPRAM, _DPRAM_BYTES, UC_PROT_READ | UC_PROT_WRITE, ctypes.addressof(self._dpram))
        self._events = self._done = 0
        self._frame_start = 0.0
        bus.readers |= {USB_INTS: self._pending, USB_BUFF_STATUS: lambda: self._done, USB_SOF_RD: self._frame}
        bus.writers |= {USB_SIE_STATUS: self._clear_status, USB_BUFF_STATUS: self._clear_done}

    def interrupting(self) -> bool:
        if self._clock() - self._frame_start >= _FRAME_SECONDS:
            self._frame_start = self._clock()
            self._events |= FRAME_STARTED
        return bool(self._pending())

    def attached(self) -> bool:
        return bool(self._registers[USB_MAIN_CTRL] & 1 and self._registers[USB_SIE_CTRL] >> 16 & 1)

    def address(self) -> int:
        return self._registers[USB_ADDRESS] & 0x7F

    def reset(self) -> None:
        self._events |= BUS_RESET

    def setup(self, request: bytes) -> None:
        self._bytes[:8] = request
        self._registers[USB_STALL_ARM] = 0
        self._events |= SETUP_RECEIVED

    def transact(self, endpoint: int, data: bytes = b"") -> Packet | None:
        number = endpoint & 15
        index = 2 * number + (not endpoint & IN)
        if number:
            settings, start = self._words[index], self._words[index] & 0xFFC0
        else:
            settings, start = ENABLED | self._registers[USB_SIE_CTRL] & REPORTS, 0x100
        control = self._words[_BUFFER_CONTROLS + index]
        if not settings & ENABLED:
            raise UsbError(f"endpoint {endpoint:#04x} does not answer")
        if control & STALL and (number or self._registers[USB_STALL_ARM] >> index & 1):
            raise Stalled(f"endpoint {endpoint:#04x} stalls")
        if not control & AVAILABLE:
            return None
        if bool(control & FULL) != bool(endpoint & IN) or len(data) > control & LENGTH:
            raise UsbError(f"endpoint {endpoint:#04x} has an unfit buffer")
        if endpoint & IN:
            data = bytes(self._bytes[start : start + (control & LENGTH)])
        else:
            self._bytes[start : start + len(data)] = data
        self._words[_BUFFER_CONTROLS + index] = (control & ~(AVAILABLE | LENGTH) | len(data)) ^ FULL
        if settings & REPORTS:
            self._done |= 1 << index
        return Packet(data, bool(control & DATA1))

    def _pending(self) -> int:
        return (self._events | (BUFFER_DONE if self._done else 0)) & self._registers[USB_INTE]

    def _frame(self) -> int:
        self._events &= ~FRAME_STARTED
        return 0

    def _clear_status(self, bits: int) -> None:
        for bit, event in _STATUS_EVENTS.items():
            if bits & bit:
                self._events &= ~event

    def _clear_done(self, bits: int) -> None:
        self._done &= ~bits
