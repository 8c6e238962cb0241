"""Count the portable C's instructions on each core, and fit the figures that device/cores.py holds."""

import argparse

import numpy as np
from scipy.optimize import nnls

from benchmarks import probe, xtensa
from benchmarks.markdown import print_table
from export import c, cost, reference
from export.model import Ints
from export.program import Program
from export.quantise.chain import compile_chain
from export.quantise.precision import HALF_WORDS, HIGH_WORDS, TWO_LIMBS
from tests.export.shapes import hard_windows
from tests.models import random_model

CORES = ("cortex-m4", "cortex-m0", "rv32im", "xtensa")
SHAPES = {
    "3-30-30-30-3": random_model(),
    "3-12-12-3": random_model(hidden=(12, 12)),
    "1-10-1": random_model(1, (10,)),
    "64-32-25": random_model(1, (32,), range(64), 25),
    "48-24 linear": random_model(1, (), range(48), 24),
    "21-1 linear": random_model(1, (), range(21)),
    "3-3 linear": random_model(3, ()),
    "cubic of 3": random_model(hidden=(), degree=3),
    "degree 8 of 3": random_model(hidden=(), degree=8),
    "quadratic of 10": random_model(1, (), range(10), degree=2),
}
MAIN = """
#include "model.h"
static const int32_t window[] = {{{window}}}, expected[] = {{{expected}}};
int main(void)
{{
    static int32_t rows[sizeof expected / 4];
    model_pass(window, rows);
    for (unsigned i = 0; i < sizeof expected / 4 * CHECKED; i++)
        if (rows[i] != expected[i])
            return 1;
    return 42;
}}
"""


def sources(program: Program) -> dict[str, str]:
    runtime = {name: text for name, text in c.runtime_sources().items() if name.endswith((".h", "layers.c"))}
    return runtime | c.model_sources(program, only="xtensa")


def agrees_on_xtensa(program: Program) -> bool:
    return all(_on_xtensa(program, window, counted=False)[0] == 42 for window in hard_windows(program)[2::3])


def _on_xtensa(program: Program, window: Ints, counted: bool) -> tuple[int, int]:
    expected = reference.evaluate(program, window[None, program.offsets])[0]
    main = MAIN.format(window=", ".join(map(str, window)), expected=", ".join(map(str, expected)))
    return xtensa.run(sources(program) | {"main.c": main}, [f"-DCHECKED={int(not counted)}"], counted)


def measure(program: Program, core: str) -> tuple[int, int, int]:
    """Instructions, cycles, and bytes of flash. An Xtensa's cycles and flash are not measured."""
    if core == "xtensa":
        return _on_xtensa(program, hard_windows(program)[2], counted=True)[1], 0, 0
    built = probe.build(sources(program), core, ["model_pass"], "gcc", ["-DFTK_PORTABLE"])
    call = built.call("model_pass", hard_windows(program)[2].astype(np.int32), np.zeros(32, np.int32))
    return call.instructions, call.cycles, built.flash


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--core", nargs="+", choices=CORES, default=CORES)
    for core in parser.parse_args().core:
        print(f"## {core}\n")
        columns = []
        for precision in (HALF_WORDS, HIGH_WORDS, TWO_LIMBS):
            programs = [compile_chain(model, precision) for model in SHAPES.values()]
            instructions, cycles, flash = np.transpose([measure(program, core) for program in programs])
            counts = np.array([cost.operations(program) for program in programs])
            for name, measured in (("instructions", instructions), ("cycles", cycles)):
                if measured.all():
                    each, _ = nnls(counts / measured[:, None], np.ones(len(counts)))
                    print(f"{precision.name} {name}: {tuple(each.round(1).tolist())}")
            if flash.all():
                print(f"{precision.name} code: {np.mean(flash - [*map(cost.table_bytes, programs)]):.0f}")
            columns.append(instructions.tolist())
        print()
        print_table(["Network", "16-bit", "High words", "Whole sums"], zip(SHAPES, *columns, strict=True))


if __name__ == "__main__":
    main()
