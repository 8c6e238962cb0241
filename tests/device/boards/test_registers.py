"""Emulators ignore clocks and pins, so work out from the registers what silicon would do."""

import pytest

from hil.emulators import start
from hil.emulators.chips.rp2040 import loader_checksum
from hil.emulators.emulator import EmulatorError
from tests.hil.emulators.exerciser import image


def registers(name, commands=b"", compiler=None):
    with start(image(name, compiler)) as board:
        board.port.write(commands)
        board.run_until_idle()
        return lambda address, low=0, bits=32: board.chip.registers[address] >> low & (1 << bits) - 1


def test_stm32f4_clocks_are_within_their_limits_and_give_the_baud_rate():
    field = registers("stm32f4")
    pll, cfgr = 0x4002_3804, 0x4002_3808
    assert field(pll, 22, 1) == 0 and field(cfgr, 0, 2) == 2 and field(cfgr, 4, 4) == 0  # HSI, PLL, AHB / 1
    reference = 16e6 / field(pll, 0, 6)
    vco = reference * field(pll, 6, 9)
    core = vco / (2 + 2 * field(pll, 16, 2))
    apb1, apb2 = (core / 2 ** (field(cfgr, low, 3) - 3) for low in (10, 13))
    assert 1e6 <= reference <= 2e6 and 192e6 <= vco <= 432e6 and core == 168e6
    assert apb1 <= 42e6 and apb2 <= 84e6 and vco / field(pll, 24, 4) <= 48e6
    assert (field(0x4002_3C00, 0, 4) + 1) * 30e6 >= core  # a wait state for each 30 MHz
    assert apb1 / field(0x4000_4408) == pytest.approx(115_200, rel=0.002)
    assert 2 * apb1 / (field(0x4000_0028) + 1) == 1e6
    assert apb2 / (2 + 2 * field(0x4001_2304, 16, 2)) <= 36e6


def test_stm32f4_routes_usart2_to_pa2_and_pa3_and_clocks_what_it_uses():
    field = registers("stm32f4")
    for pin in (2, 3):
        assert (field(0x4002_0000, 2 * pin, 2), field(0x4002_0020, 4 * pin, 4)) == (2, 7)
    assert all(
        field(0x4002_3800 + offset, bit, 1) for offset, bit in ((0x30, 0), (0x40, 0), (0x40, 17), (0x44, 8))
    )


@pytest.mark.parametrize("compiler", ["zig", "gcc"])
def test_stm32f4_sleeps_as_its_errata_sheet_asks(compiler):
    built = image("stm32f4", compiler)
    address, size = built.symbols["chip_wait"]
    code = built.bin.read_bytes()[address - built.board.flash_origin :][:size]
    wfi = code.index(bytes.fromhex("30bf"))
    assert (address + wfi) % 8 != 4 and code[wfi + 2 :].startswith(bytes.fromhex("00bf") * 3)


def test_microbit_uses_the_crystal_the_usb_pins_and_nordics_value_for_115200():
    field = registers("microbit")
    assert field(0x4000_0000) == 1
    assert (field(0x4000_250C), field(0x4000_2514), field(0x4000_2524)) == (24, 25, 0x01D7_E000)
    assert field(0x5000_0700 + 4 * 24, 0, 1) == 1 and field(0x5000_0700 + 4 * 25, 0, 2) == 0


def test_hifive1_clocks_are_within_their_limits_and_give_the_baud_rate():
    field = registers("hifive1")
    pll = 0x1000_8008
    assert field(pll, 16, 3) == 0b011 and field(0x1000_800C, 8, 1)  # the crystal, through the PLL, undivided
    reference = 16e6 / (field(pll, 0, 3) + 1)
    vco = reference * 2 * (field(pll, 4, 6) + 1)
    core = vco / 2 ** field(pll, 10, 2)
    assert 6e6 <= reference <= 12e6 and 384e6 <= vco <= 768e6 and core == 256e6
    assert core / (2 * field(0x1001_4000) + 2) <= 50e6  # the flash chip's plain read command
    assert core / (field(0x1001_3018) + 1) == pytest.approx(115_200, rel=0.002)
    assert (field(0x1001_2038, 16, 2), field(0x1001_203C, 16, 2)) == (3, 0)


@pytest.mark.parametrize(("name", "rx", "ain"), [("microbit-v2", (1, 8), 0), ("nrf52840", (0, 8), 1)])
def test_nrf52_boards_use_the_usb_pins_and_measure_their_first_pin_against_the_supply(name, rx, ain):
    field = registers(name, b"a\0")
    assert field(0x4000_0000) == 1 and field(0x4000_2524) == 0x01D7_E000 and field(0x4001_E540) == 1
    assert (field(0x4000_250C), field(0x4000_2514, 5, 1), field(0x4000_2514, 0, 5)) == (6, *rx)
    assert field(0x5000_0700 + 4 * 6, 0, 1) == 1 and field(0x5000_0508) == 1 << 6
    assert field((0x5000_0700, 0x5000_0A00)[rx[0]] + 4 * rx[1]) == 0b1100
    gain, reference, bits = field(0x4000_7518, 8, 3), field(0x4000_7518, 12, 1), 8 + 2 * field(0x4000_75F0)
    assert (field(0x4000_7510), 1 / (6 - gain), reference, bits) == (ain + 1, 1 / 4, 1, 12)


def test_pico_clocks_are_within_their_limits_and_are_the_sdks():
    field = registers("pico")

    def pll(base):
        vco = 12e6 / field(base, 0, 6) * field(base + 8)
        first, second = field(base + 12, 16, 3), field(base + 12, 12, 3)
        assert 750e6 <= vco <= 1600e6 and first >= second and not field(base + 4) & 0b101001
        return vco / first / second

    assert (pll(0x4002_8000), pll(0x4002_C000)) == (125e6, 48e6)
    assert (field(0x4000_8030), field(0x4000_803C)) == (2, 1)  # the crystal; and the system's PLL
    assert field(0x4000_8054) == field(0x4000_8060) == 1 << 11  # USB and ADC on, from the USB's PLL
    assert field(0x4002_400C) == (12_000 + 128) // 256 * 6 and field(0x4005_802C) == 1 << 9 | 12
    assert not any(field(0x4000_C000, block, 1) for block in (0, 8, 12, 13, 21, 24))
    assert field(0x4001_C06C, 2, 2) == field(0x4001_C06C, 6, 1) == 0  # no pull or digital input on GP26


@pytest.mark.parametrize("compiler", ["zig", "gcc"])
def test_picos_loader_sets_up_the_plain_read_command_and_has_the_roms_checksum(compiler, tmp_path):
    field, built = registers("pico", compiler=compiler), image("pico", compiler)
    # The values that the SDK's boot2_generic_03h.S writes.
    written = [field(0x1800_0000 + offset) for offset in (0x00, 0x04, 0x08, 0x14, 0xF4)]
    assert written == [0x001F_0300, 0, 1, 4, 0x0300_0218] and field(0xE000_ED08) == 0x1000_0100
    assert built.symbols["vectors"].address == 0x1000_0100
    assert loader_checksum(b"123456789") == 0x0376_E6E7  # the check value of CRC-32/MPEG-2
    with pytest.raises(EmulatorError, match="boot ROM refuses"):
        start(built.patched(0x1000_00F0, b"\1", tmp_path))
