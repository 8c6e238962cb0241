import numpy as np
import pytest

from benchmarks import probe
from device import cores
from tests.tools import need

PROBED = [*(name for name, core in cores.CORES.items() if core.unicorn), "avr"]
BUILDS = [(core, "gcc") for core in PROBED] + [(core, "zig") for core in PROBED if core != "avr"]

SOURCE = """
#include <stdint.h>
static int32_t total = 100;
static const volatile int16_t weights[3] = {2, -3, 5};
int32_t add(const int32_t *x, int32_t *y, int count, int32_t bias, uint8_t a, int b)
{
    for (int i = 0; i < count; i++)
        total += y[i] = (int32_t)((float)x[i] * weights[i]) + bias;
    return total + a + b;
}
const char unused[5000] = {1};
"""


def assemble(core, text):
    compiler = "gcc" if core == "avr" else "zig"
    if core == "avr":
        need("avr-gcc", "simavr")
    head = ".syntax unified\n.thumb_func\n" if core.startswith("cortex") else ""
    lines = text.replace(";", "\n")
    return probe.build(
        {"f.S": f".text\n.global f\n{head}f:\n{lines}\n"}, core, ["f"], compiler, chip="atmega328p"
    )


@pytest.mark.parametrize(("core", "compiler"), BUILDS)
def test_arguments_arrays_and_globals_reach_the_function(core, compiler):
    if compiler == "gcc":
        need(cores.CORES[core].gcc.split()[0])
    program = probe.build({"add.c": SOURCE}, core, ["add"], compiler)
    x, y = np.array([1, 2, 100_000], np.int32), np.zeros(3, np.int32)
    results = [
        program.call("add", x, y, 3, np.int32(-70_000), 200, -1, returns=np.int32).result for _ in "12"
    ]
    assert y.tolist() == [-69_998, -70_006, 430_000]
    assert results == [100 + 289_996 + 199, 100 + 2 * 289_996 + 199]
    assert program.flash < 5000
    assert 4 <= program.ram <= 12


# The cycles are summed by hand from the manuals' tables.
@pytest.mark.parametrize(
    ("core", "text", "instructions", "cycles", "stack"),
    [
        (
            "cortex-m0",
            "push {r4, lr}; movs r4, #3; 1: subs r4, #1; bne 1b; pop {r4, pc}",
            9,
            3 + 1 + 3 + 7 + 5,
            8,
        ),
        ("cortex-m0", "ldr r1, [r0]; ldm r0!, {r1, r2, r3}; muls r1, r2; bx lr", 4, 2 + 4 + 1 + 3, 0),
        ("cortex-m4", "ldr r1, [r0]; ldr r2, [r0, #4]; smlad r1, r1, r2, r1; str r1, [r0]; bx lr", 5, 8, 0),
        ("cortex-m4", "ldr r1, [r0], #4; ldr r2, [r0], #4; vfma.f32 s0, s1, s2; bx lr", 4, 2 + 2 + 3 + 3, 0),
        ("cortex-m4", "vpush {d8, d9}; cmp r0, r0; it ne; addne r0, #1; vpop {d8, d9}; bx lr", 6, 16, 16),
        ("rv32im", "lh a1, 0(a0); mul a1, a1, a1; add a0, a0, a1; ret", 4, 3 + 5 + 1 + 1, 0),
        ("rv32im", "lw a1, 0(a0); lw a2, 4(a0); add a1, a1, a1; add a2, a2, a2; ret", 5, 5, 0),
        ("rv32im", "li a1, 5; 1: addi a1, a1, -1; bnez a1, 1b; ret", 12, 12 + 2 * 3, 0),
        ("avr", "push r2; mul r24, r24; clr r1; pop r2; ret", 5, 2 + 2 + 1 + 2 + 4, 3),
    ],
)
def test_counts_are_those_of_the_manuals(core, text, instructions, cycles, stack):
    call = assemble(core, text).call("f", np.zeros(4, np.int32))
    assert (call.instructions, call.cycles, call.stack) == (instructions, cycles, stack)


@pytest.mark.parametrize(
    ("core", "text", "complaint"),
    [
        ("cortex-m0", "mov r9, r0; bx lr", "restore r9"),
        ("cortex-m4", "vmov s17, r0; bx lr", "restore s17"),
        ("cortex-m4", "sub sp, #8; bx lr", "restore sp"),
        ("cortex-m4", "str r0, [sp, #-4]; bx lr", "below the stack"),
        ("cortex-m4", "push {r0}; pop {r0}; ldr r0, [sp, #-4]; bx lr", "below the stack"),
        ("cortex-m4", "mov r1, sp; mov sp, r0; b 1f; 1: mov sp, r1; bx lr", "left the stack"),
        ("cortex-m4", "ldr r0, [r0, #16]; bx lr", "outside an array"),
        ("cortex-m0", "adds r0, #1; ldr r0, [r0]; bx lr", "UC_ERR"),
        ("rv32im", "li s11, 0; ret", "restore s11"),
        ("rv32im", "sw a0, -4(sp); ret", "below the stack"),
        ("avr", "mul r24, r24; ret", "restore r1"),
        ("avr", "in r30, 0x3d; in r31, 0x3e; st Z, r1; ret", "below the stack"),
        ("avr", "movw r30, r24; std Z+16, r1; ret", "outside an array"),
        ("avr", "1: rjmp 1b", "did not return"),
    ],
)
def test_misbehaviour_is_a_fault(core, text, complaint):
    with pytest.raises(probe.Fault, match=complaint):
        assemble(core, text).call("f", np.zeros(4, np.int32))


@pytest.mark.parametrize("access", ["streq r1, [r0]", "ldreq r1, [r0]", "streq r1, [sp]"])
def test_an_it_block_that_touches_memory_ends_where_it_should(access):
    text = (
        f"movs r1, #0; itt eq; {access}; moveq r2, r2; movs r0, #1; b 1f; 1: adds r0, #2; adds r0, #4; bx lr"
    )
    assert assemble("cortex-m4", text).call("f", np.zeros(4, np.int32)).result == 7


@pytest.mark.parametrize(("core", "compiler"), BUILDS)
def test_globals_that_start_at_zero_need_no_others(core, compiler):
    if compiler == "gcc":
        need(cores.CORES[core].gcc.split()[0])
    program = probe.build(
        {"count.c": "int count(void) { static int n; return ++n; }"}, core, ["count"], compiler
    )
    assert [program.call("count").result for _ in range(2)] == [1, 2]
