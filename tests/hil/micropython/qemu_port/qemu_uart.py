"""The `machine.UART` and `select` that MicroPython's qemu port lacks, on the emulated UART's registers."""

import sys
import time

import machine

POLLIN = 1


class Ns16550:
    def any(self):
        return machine.mem8[0x10000005] & 1

    def read(self, size):
        return bytes([machine.mem8[0x10000000]]) if self.any() else None

    def write(self, data):
        if machine.mem8[0x10000005] & 0x20:
            machine.mem8[0x10000000] = data[0]
            return 1


class Cmsdk:
    def any(self):
        return machine.mem32[0x40004004] & 2

    def read(self, size):
        return bytes([machine.mem32[0x40004000]]) if self.any() else None

    def write(self, data):
        if not machine.mem32[0x40004004] & 1:
            machine.mem32[0x40004000] = data[0]
            return 1


UART = Ns16550 if "rv32" in sys.implementation._machine else Cmsdk


class poll:
    def register(self, uart, events):
        self._uart = uart

    def poll(self, milliseconds):
        began = time.ticks_ms()
        while not self._uart.any():
            if time.ticks_diff(time.ticks_ms(), began) >= milliseconds:
                return []
        return [(self._uart, POLLIN)]
