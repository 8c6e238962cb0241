"""The `time` that MicroPython's qemu port lacks, from the machine's own counter."""

import sys

import machine

_RISCV = "rv32" in sys.implementation._machine
_COUNTER, _PER_MICROSECOND = (0x0200BFF8, 10) if _RISCV else (0x40028018, 25)
_PERIOD = 1 << 30
_count = _last = 0


def _micros():
    global _count, _last
    now = machine.mem32[_COUNTER]
    _count, _last = _count + ((now - _last) & 0xFFFFFFFF), now
    return _count // _PER_MICROSECOND


def ticks_us():
    return _micros() % _PERIOD


def ticks_ms():
    return _micros() // 1000 % _PERIOD


def ticks_diff(later, earlier):
    return (later - earlier + _PERIOD // 2) % _PERIOD - _PERIOD // 2
