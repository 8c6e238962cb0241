"""Letting a Cortex-M7 run code that was written as data. Its two caches do not see each other."""

import micropython
from machine import mem32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .emitters import data

# Registers of the system control block.
CCR, ICIALLU, DCCMVAC = 0xE000ED14, 0xE000EF50, 0xE000EF68
CACHES_ON = 3 << 16
LINE = 32


@micropython.asm_thumb
def _settled(r0):
    """The buffer's address, once earlier writes are complete."""
    data(2, 0xF3BF, 0x8F4F, 0xF3BF, 0x8F6F)  # dsb; isb


def clean(code: bytearray) -> None:
    if mem32[CCR] & CACHES_ON:
        start = _settled(code)
        for address in range(start & -LINE, start + len(code), LINE):
            mem32[DCCMVAC] = address
        _settled(code)
        mem32[ICIALLU] = 0
        _settled(code)
