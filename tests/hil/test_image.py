import re
import subprocess
from concurrent.futures import ProcessPoolExecutor

import pytest
from intelhex import IntelHex

from device import boards
from export.compilers.toolchain import BuildError, Toolchain
from export.errors import UserError
from export.learner import Settings
from export.quantise import quantise
from hil import image as images
from hil.emulators import start
from hil.firmware import Firmware, Learner, fit
from hil.image import TooLarge, build
from tests.hil.emulators.exerciser import ask, await_boot, image, need_for, sources
from tests.models import random_model
from tests.tools import STRICT


def program(table=4, static=4, stack=4, tables=1):
    """Firmware that needs about this many bytes of each kind."""
    return sources(
        '#include "board.h"\n#include "ftk.h"\n'
        + "".join(f"static const uint8_t t{n}[{table}] FTK_ROM = {{1, {n}}};" for n in range(tables))
        + f"static volatile uint8_t data[{static}]; const uint8_t *volatile seen;"
        + "const char unused[30000] = {{1}};"
        + f"int main(void) {{ volatile uint8_t local[{stack}]; board_init(); local[data[0]] = 1;"
        + "".join(f"seen = t{n};" for n in range(tables))
        + "return local[1]; }"
    )


@pytest.mark.parametrize(
    ("name", "sizes", "short", "needed", "has"),
    [
        ("microbit", {"table": 200_000}, "flash", 200_000, 196_608),
        ("microbit", {"static": 17_000}, "RAM", 17_000, 16_384),
        ("hifive1", {"static": 9000, "stack": 9000}, "RAM", 18_000, 16_384),
        ("uno", {"table": 17_000, "tables": 2}, "flash", 34_000, 32_256),
        ("uno", {"static": 1000, "stack": 1000}, "RAM", 2000, 2048),
        ("mega", {"table": 23_000, "tables": 3}, "flash", 69_000, 65_280),
    ],
)
def test_firmware_that_does_not_fit_is_refused_before_linking(monkeypatch, name, sizes, short, needed, has):
    need_for(name)
    monkeypatch.delattr(Toolchain, "link")
    with pytest.raises(TooLarge, match=f"{has:,}. Train with --board {name}") as refusal:
        build(boards.load(name), program(**sizes))
    assert refusal.value.short == short
    assert needed <= int(re.search(r"[\d,]+", str(refusal.value))[0].replace(",", "")) < needed + 1500


def test_a_model_with_too_many_weights_is_refused_without_compiling(monkeypatch):
    monkeypatch.delattr(Toolchain, "compile")
    with pytest.raises(TooLarge, match="weights need 35,360 bytes of flash and the uno has room for 32,256"):
        Firmware("uno", 3, quantise(random_model(hidden=(130, 130)), 16)).build()


def test_a_32_bit_network_of_two_hidden_layers_fits_an_uno_with_rlms_and_the_detector():
    need_for("uno")
    network = quantise(random_model(3, (12, 12), lags=(0,)), 32)
    built = fit("uno", 3, network, Learner("rlms")).build()
    assert {"ftk_rlms", "ftk_detector_push"} <= built.symbols.keys()
    assert built.flash_bytes < 29_000  # of 32,256, so a runtime that grows is noticed before it stops fitting


@pytest.mark.parametrize(("depth", "lags"), [(4, 6), (16, 5), (32, 4)])
def test_an_unos_learner_beside_a_model_keeps_the_size_that_its_stored_checkpoints_have(depth, lags):
    settings = Learner().settings("uno", 1, quantise(random_model(1, (), lags=range(depth)), 16))
    assert (settings.lags, settings.centers) == (lags, 4)


def test_a_default_learner_that_overfills_the_ram_shrinks_before_it_gives_way(monkeypatch):
    need_for("uno")
    monkeypatch.setattr("hil.firmware.AVR_RESERVE", (350, 46))
    assert Learner().settings("uno", 1, None).lags == 8
    assert fit("uno", 1).learner == Settings("adaptive", 1, 7, 1, 4)


def test_firmware_that_nearly_fills_the_board_is_built():
    need_for("uno")
    built = build(boards.load("uno"), program(table=31_000, static=1000, stack=800))
    assert 31_000 < built.flash_bytes <= 32_256 and 1800 < built.static_bytes + built.stack_bytes <= 2048


def test_the_stack_that_assembly_declares_is_counted():
    main = '__attribute__((naked, noinline)) void kernel(void) { __asm__("bx lr"); }'
    main += "int main(void) { kernel(); }"
    with pytest.raises(TooLarge, match=r"20,\d+ of stack"):
        build(boards.load("microbit"), sources(main), frames={"kernel": 20_000})


@pytest.mark.parametrize("name", boards.NAMES)
def test_hex_bin_and_sizes_agree_with_binutils(name, tmp_path):
    need_for(name, "gcc")
    built = image(name)
    prefix = {"avr": "avr", "rv32im": "riscv64-unknown-elf"}.get(built.board.core, "arm-none-eabi")
    subprocess.run(
        [f"{prefix}-objcopy", "-O", "binary", "--gap-fill=255", built.elf, tmp_path / "bin"], check=True
    )
    flash = IntelHex(str(built.hex))
    assert built.bin.read_bytes() == (tmp_path / "bin").read_bytes() == flash.tobinstr()
    assert flash.minaddr() == built.board.flash_origin
    text, data, bss = map(int, subprocess.check_output([f"{prefix}-size", built.elf]).split()[6:9])
    assert (built.flash_bytes, built.static_bytes) == (text + data, data + bss)


@pytest.mark.parametrize("name", boards.NAMES)
def test_board_code_compiles_without_warnings(name, tmp_path):
    need_for(name, "gcc")
    board = boards.load(name)
    flags = [*STRICT, *images.flags(board)]
    assert Toolchain(board.core, "gcc", board.chip).compile(tmp_path, board.sources() | sources(""), flags)


def test_a_patched_image_runs_with_the_patch_and_leaves_the_original(tmp_path):
    built = image("stm32f4")
    at = built.board.flash_origin + built.bin.read_bytes().rindex((12345).to_bytes(4, "little"))
    for copy, value in ((built.patched(at, b"\7\0", tmp_path), 7), (built, 12345)):
        with start(copy) as board:
            await_boot(board.port)
            assert ask(board.port, "v") == value


def build_uno():
    return build(boards.load("uno"), program())


def test_processes_share_a_cache_whose_path_has_spaces_and_accents(monkeypatch, tmp_path):
    need_for("uno")
    monkeypatch.setenv("FORETICK_CACHE", str(tmp_path / "mémoire cache"))
    with ProcessPoolExecutor(3) as pool:
        built = {job.result() for job in [pool.submit(build_uno) for _ in range(3)]}
    monkeypatch.delattr(Toolchain, "compile")
    assert built == {build_uno()}
    assert list((tmp_path / "mémoire cache").glob("*/firmware.elf")) == [built.pop().folder / "firmware.elf"]
    assert not list((tmp_path / "mémoire cache").glob("draft-*"))


def test_a_cache_that_cannot_be_made_is_named_with_the_way_out(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("FORETICK_CACHE", str(tmp_path / "file" / "cache"))
    with pytest.raises(UserError, match=r"cannot keep builds in .*Set FORETICK_CACHE"):
        build(boards.load("stm32f4"), program())


@pytest.mark.parametrize(
    ("name", "compiler"),
    [("microbit", "zig"), ("microbit", "gcc"), ("stm32f4", "zig"), ("hifive1", "zig"), ("uno", "gcc")],
)
def test_the_stack_bound_covers_the_compilers_own_helpers(name, compiler):
    need_for(name, compiler)
    main = """#include "board.h"
    volatile int64_t a = -123456789012345, b = 987654321; volatile double x = 1.5, y = 7;
    int main(void) {
        board_init(); a = a / b * (a % b); x = x / y * (double)a; board_write('!'); board_sleep();
    }"""
    built = build(boards.load(name), sources(main), compiler)
    with start(built) as board:
        await_boot(board.port)
        assert board.peak_stack() <= built.stack_bytes - 20  # an interrupt takes at least 20


@pytest.mark.parametrize("name", ["stm32f4", "microbit", "hifive1"])
def test_the_first_build_does_not_wait_for_zigs_helpers(name, monkeypatch, tmp_path):
    monkeypatch.setenv("FORETICK_CACHE", str(tmp_path))
    fit(name, 1).build()
    assert not list(tmp_path.rglob("*.a"))


def test_a_compiler_error_is_shown_and_not_cached():
    for _ in range(2):
        with pytest.raises(BuildError, match="undeclared identifier 'oops'"):
            build(boards.load("stm32f4"), {"main.c": "int main(void) { return oops; }"})


def test_a_missing_compiler_is_named_with_its_install_command(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UserError, match=r"avr-gcc is not installed.*apt install gcc-avr avr-libc"):
        build_uno()
