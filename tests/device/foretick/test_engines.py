"""Each engine against the integer reference: on the unix port, with 32-bit integers, and on Arm cores."""

import ast
import importlib
import shutil
import sys
import types

import hypothesis
import pytest
import unicorn

from device.foretick import checkpoint
from export import micropython, reference
from hil.emulators.cores import CORES
from tests.export.shapes import hard_windows, programs
from tests.micropython import (
    PRECISIONS,
    PREDICTORS,
    SHAPES,
    drive,
    expected,
    program,
    run,
    samples,
    settings,
    write,
    write_predictor,
)

CASES = pytest.mark.parametrize(
    ("shape", "bits", "method"),
    [(shape, bits, "off") for shape in SHAPES for bits in PRECISIONS]
    + [(shape, 16, method) for shape in (None, "long") for method in ("rlms", "adaptive")],
)


def prepare(folder, shape, bits, method):
    """Export into `folder`. Returns samples, what the reference says of them, and its checkpoint."""
    compiled = shape and program(shape, bits)
    learner, channels = settings(method, compiled, 2), len(compiled.channels) if compiled else 2
    write(folder, micropython.files(compiled, learner, channels))
    signal, twin = samples(compiled, 300 if learner else 60, channels), expected(compiled, learner)
    return signal, drive(twin, signal), checkpoint.save(twin)


@pytest.fixture
def imported(tmp_path, monkeypatch):
    """Imports the exported package under CPython, with a stand-in for the module `micropython`."""
    monkeypatch.syspath_prepend(tmp_path)

    def loaded():
        return [name for name in sys.modules if name.partition(".")[0] == "foretick"]

    def forget():
        for name in loaded():
            del sys.modules[name]

    def load(**emitters):
        forget()
        monkeypatch.setitem(sys.modules, "micropython", types.SimpleNamespace(const=int, **emitters))
        return importlib.import_module("foretick")

    for name in loaded():
        monkeypatch.delitem(sys.modules, name)  # the host's package of that name
    yield load
    forget()


@CASES
def test_every_engine_matches_the_reference(tmp_path, imported, monkeypatch, shape, bits, method):
    signal, said, saved = prepare(tmp_path, shape, bits, method)
    script = """
        from foretick.checkpoint import save
        forecasters = [foretick.core(engine="portable"), foretick.core()]
        result = [(each.engine, drive(each, signal), save(each).hex()) for each in forecasters]"""
    assert run(tmp_path, script, signal=signal) == [
        [engine, said, saved.hex()] for engine in ("portable", "viper")
    ]

    for core in ("cortex-m0", "cortex-m4"):
        check_machine_code(on_arm(imported, monkeypatch, core, {0xE000ED14: 0x200}), signal, said, saved)

    shutil.rmtree(tmp_path / "foretick/viper64")  # which leaves the loops that are written in viper
    for path in tmp_path.glob("foretick/viper*.py"):
        path.write_text(ast.unparse(Narrow().visit(ast.parse(path.read_text()))))
    assert drive(imported(viper=lambda function: function).core(engine="viper"), signal) == said


@hypothesis.settings(max_examples=30)
@hypothesis.given(programs())
def test_random_programs_match_the_reference_on_the_rails(tmp_path_factory, compiled):
    write_predictor(folder := tmp_path_factory.mktemp("random"), compiled)
    words = hard_windows(compiled).reshape(-1, len(compiled.channels))
    signal, twin = reference.to_samples(compiled, words).tolist(), reference.Predictor(compiled)
    twin.anomaly = 0
    script = f"{PREDICTORS}for each in predictors: each.anomaly = 0\n"
    script += "result = [drive(each, signal, 2) for each in predictors]"
    assert run(folder, script, signal=signal) == [drive(twin, signal, 2)] * 2


class Narrow(ast.NodeTransformer):
    """Gives viper functions the meaning that they have on a 32-bit chip."""

    PRELUDE = """
def wrap(value): return (value + 2**31) % 2**32 - 2**31
def in_range(shift):
    assert 0 <= shift < 32, "cores disagree on this shift"
    return shift
def ptr32(words): return words
def ptr16(words): return memoryview(words).cast("B").cast("H")
"""

    def visit_Module(self, node):
        for function in ast.walk(node):
            if isinstance(function, ast.FunctionDef) and function.decorator_list:
                halves = [
                    a.arg for a in function.args.args if a.annotation and ast.unparse(a.annotation) == "ptr16"
                ]
                function.body[:0] = ast.parse(";".join(f"{name} = ptr16({name})" for name in halves)).body
                self.generic_visit(function)
        return ast.Module(ast.parse(self.PRELUDE).body + node.body, [])

    def visit_BinOp(self, node):
        self.generic_visit(node)
        if isinstance(node.op, ast.LShift | ast.RShift):
            node.right = ast.Call(ast.Name("in_range"), [node.right], [])
        return ast.Call(ast.Name("wrap"), [node], [])

    def visit_AugAssign(self, node):
        return ast.Assign([node.target], self.visit(ast.BinOp(node.target, node.op, node.value)), lineno=0)


class Arm:
    """Runs `asm_thumb` functions made of `data`, with each buffer at an address of its own."""

    CODE, HEAP, END = 0x20000000, 0x20001008, 0x20100000

    def __init__(self, core):
        self.core, self.buffers, self.free = CORES[core], {}, self.HEAP
        self.machine = self.core.create()
        self.machine.mem_map(self.CODE, self.END - self.CODE)

    def asm_thumb(self, function):
        halves = []
        types.FunctionType(function.__code__, {"data": lambda _, *values: halves.extend(values)})(
            *[0] * function.__code__.co_argcount
        )
        code = b"".join(half.to_bytes(2, "little") for half in halves)
        return lambda *arguments: self.call(code, arguments)

    def call(self, code, arguments):
        views = {}
        for register, value in zip(self.core.arguments, arguments, strict=False):
            if not isinstance(value, int):
                if id(value) not in self.buffers:
                    self.buffers[id(value)] = self.free, value
                    self.machine.mem_write(self.free, bytes(value))
                    self.free += (len(bytes(value)) // 4096 + 2) * 4096  # code and data on pages of their own
                address = self.buffers[id(value)][0]
                if value and not isinstance(value, bytearray):  # a row, which Python writes between calls
                    self.machine.mem_write(address, bytes(value))
                views[address], value = memoryview(value).cast("B"), address
            self.machine.reg_write(register, value)
        self.machine.mem_write(self.CODE, code)
        self.machine.ctl_remove_cache(self.CODE, self.CODE + 16)
        self.machine.reg_write(self.core.sp, self.END)
        self.machine.emu_start(self.CODE | 1, self.CODE + len(code))
        for address, view in views.items():
            if view:
                view[:] = self.machine.mem_read(address, len(view))
        return self.machine.reg_read(unicorn.arm_const.UC_ARM_REG_R0)


def on_arm(imported, monkeypatch, core, registers):
    monkeypatch.setitem(sys.modules, "machine", types.SimpleNamespace(mem32=registers))
    monkeypatch.setattr(
        sys.implementation, "_mpy", {"cortex-m0": 4, "cortex-m4": 7}[core] << 10, raising=False
    )
    return imported(asm_thumb=Arm(core).asm_thumb)


def check_machine_code(foretick, signal, said, saved):
    forecaster, other = foretick.core(engine="thumb"), foretick.core(engine="thumb")
    checkpoints = importlib.import_module("foretick.store").checkpoints(forecaster)
    assert drive(forecaster, signal) == said
    assert checkpoints.save(forecaster) == saved

    with pytest.raises(ValueError, match="damaged"):
        checkpoints.restore(other, saved[:-1] + bytes([saved[-1] ^ 1]))
    checkpoints.restore(other, saved)
    assert drive(other, signal[:9]) == drive(forecaster, signal[:9])
    forecaster.freeze()
    assert forecaster.frozen
    forecaster.reset()
    assert not forecaster.frozen
    assert drive(forecaster, signal[:9]) == said[: 9 * len(said) // len(signal)]


def test_with_caches_on_every_line_of_code_is_cleaned_before_it_is_fetched(tmp_path, imported, monkeypatch):
    class Registers(list):
        def __getitem__(self, address):
            return {0xE000ED14: 3 << 16}[address]

        def __setitem__(self, address, value):
            self.append((address, value))

    prepare(tmp_path, None, 16, "rlms")
    writes = Registers()
    on_arm(imported, monkeypatch, "cortex-m4", writes)
    size = len(importlib.import_module("foretick.image").read("runtime"))
    lines = sorted({address // 32 * 32 for address in range(Arm.HEAP, Arm.HEAP + size)})
    assert list(writes) == [(0xE000EF68, line) for line in lines] + [(0xE000EF50, 0)]
