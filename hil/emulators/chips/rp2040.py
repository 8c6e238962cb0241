"""The RP2040's boot ROM, clocks, timer and ADC, with a computer on its USB port."""

import struct
import zlib
from collections.abc import Callable
from functools import partial

from unicorn import UC_HOOK_CODE, UC_PROT_EXEC, UC_PROT_READ, Uc
from unicorn import arm_const as arm

from device.boards import Board
from hil.emulators.chips.cortex import SYSTEM_CONTROL, Cortex
from hil.emulators.chips.rp2040_usb import USB_REGISTERS, Controller
from hil.emulators.chips.usb_host import Host
from hil.emulators.emulator import EmulatorError

CLK_REF_CTRL, CLK_REF_SELECTED = 0x4000_8030, 0x4000_8038
CLK_SYS_CTRL, CLK_SYS_SELECTED = 0x4000_803C, 0x4000_8044
CLK_USB_CTRL, CLK_ADC_CTRL = 0x4000_8054, 0x4000_8060
RESETS, RESETS_DONE = 0x4000_C000, 0x4000_C008
XOSC_CTRL, XOSC_STATUS = 0x4002_4000, 0x4002_4004
PLL_SYS, PLL_USB, PLL_PWR = 0x4002_8000, 0x4002_C000, 4
ADC_CS, ADC_RESULT = 0x4004_C000, 0x4004_C004
TIMER_ALARM0, TIMER_RAW_LOW, TIMER_INTE = 0x4005_4010, 0x4005_4028, 0x4005_4038
SSI = 0x1800_0000
SET, CLEAR = 0x2000, 0x3000  # from a register to its aliases
TOP = 1 << 31  # stable, or locked

_ALIASED = CLK_SYS_CTRL, CLK_USB_CTRL, CLK_ADC_CTRL, RESETS, PLL_SYS + PLL_PWR, PLL_USB + PLL_PWR, ADC_CS
# The ROM is a stand-in, with one function to look up. It runs the second-stage loader away from its address.
_TABLE, _LOOKUP, _RESET_USB_BOOT, _LOADER = 0x100, 0x200, 0x204, 0x300
_RETURN, _SLEEP = bytes.fromhex("7047"), bytes.fromhex("30bf")


def loader_checksum(code: bytes) -> int:
    """CRC-32/MPEG-2, which is zlib's with every bit in the other order and no last inversion."""
    mirrored = bytes(int(f"{byte:08b}"[::-1], 2) for byte in code)
    return int(f"{zlib.crc32(mirrored) ^ 0xFFFF_FFFF:032b}"[::-1], 2)


class Peripherals(Cortex):
    regions = (SSI, 0x1000), (0x4000_0000, 0x7_0000), USB_REGISTERS, SYSTEM_CONTROL
    serial_irq, timer_irq = 5, 0

    def __init__(self, cpu: Uc, board: Board, clock: Callable[[], float]):
        super().__init__(cpu, board, clock)
        self.usb = Controller(cpu, self.bus, clock)
        cpu.mem_map(0, 0x1000, UC_PROT_READ | UC_PROT_EXEC)
        cpu.mem_write(0x14, struct.pack("<HHH", _TABLE, 0, _LOOKUP | 1))
        cpu.mem_write(_LOOKUP, _RETURN)
        cpu.mem_write(_RESET_USB_BOOT, _SLEEP)
        cpu.hook_add(UC_HOOK_CODE, self._call_rom, begin=_LOOKUP, end=_RESET_USB_BOOT)

    def reset(self) -> int:
        registers = self.registers
        self.readers |= {
            RESETS_DONE: lambda: ~registers[RESETS] & 0x1FF_FFFF,
            XOSC_STATUS: lambda: TOP if registers[XOSC_CTRL] >> 12 == 0xFAB else 0,
            CLK_REF_SELECTED: lambda: 1 << (registers[CLK_REF_CTRL] & 3),
            CLK_SYS_SELECTED: lambda: 1 << (registers[CLK_SYS_CTRL] & 1),
            PLL_SYS: partial(self._pll_status, PLL_SYS),
            PLL_USB: partial(self._pll_status, PLL_USB),
            ADC_CS: lambda: (registers[ADC_CS] & 1) << 8,  # ready, if it is on
            ADC_RESULT: self.convert,
            TIMER_RAW_LOW: lambda: int(self.clock() * 1e6) & 0xFFFF_FFFF,
        }
        self.writers[TIMER_ALARM0] = self._set_alarm
        for address in _ALIASED:
            self.writers[address + SET] = partial(self._change, address, True)
            self.writers[address + CLEAR] = partial(self._change, address, False)
        self.in_boot_loader = False
        self.host = Host(self.usb, self.line)
        entry = super().reset()
        registers |= {RESETS: 0x1FF_FFFF, PLL_SYS + PLL_PWR: 0x2D, PLL_USB + PLL_PWR: 0x2D}
        return entry

    def boot(self) -> int:
        loader = bytes(self.cpu.mem_read(self.board.flash_origin, 256))
        if (right := loader_checksum(loader[:-4])) != int.from_bytes(loader[-4:], "little"):
            raise EmulatorError(
                f"the boot ROM refuses the second-stage loader: its CRC should be {right:#010x}"
            )
        self.cpu.mem_write(_LOADER, loader)
        return _LOADER

    def advance(self) -> bool:
        if self.in_boot_loader or not self.enabled(self.serial_irq):
            return False
        while not self.usb.interrupting():
            if not self.host.advance():
                return False
        return True

    def collect(self) -> bytes:
        return self.host.collect()

    def _change(self, address: int, on: bool, bits: int) -> None:
        self.registers[address] = self.registers[address] | bits if on else self.registers[address] & ~bits

    def _pll_status(self, pll: int) -> int:
        powered = not self.registers[pll + PLL_PWR] & 0x21
        return self.registers[pll] | (TOP if powered else 0)

    def _set_alarm(self, count: int) -> None:
        if self.registers[TIMER_INTE] & 1:
            self.ring_at(count)

    def _call_rom(self, cpu: Uc, address: int, size: int, _: None) -> None:
        if address == _RESET_USB_BOOT:
            self.in_boot_loader = True
        else:
            table, code = cpu.reg_read(arm.UC_ARM_REG_R0), cpu.reg_read(arm.UC_ARM_REG_R1)
            found = table == _TABLE and code == int.from_bytes(b"UB", "little")
            cpu.reg_write(arm.UC_ARM_REG_R0, _RESET_USB_BOOT | 1 if found else 0)
