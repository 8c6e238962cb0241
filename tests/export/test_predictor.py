"""The predictor's window and scaling in C, on each core, and in MicroPython."""

import inspect
import subprocess
from array import array
from itertools import cycle

import numpy as np
import pytest

from benchmarks import probe
from export import c, cost, reference
from export.program.units import LARGEST, NO_SAMPLE
from export.quantise import quantise
from tests.export.test_kernels import GCC
from tests.micropython import PREDICTORS, run, write_predictor
from tests.models import LAYOUTS, laid_out
from tests.tools import SANITISED, STRICT, need

INIT, PUSH, EXPECT, NEXT, STEP, AMEND, REWIND, CONFINE, CARRY_ON = range(9)
SOURCE = """
#include "model.h"
static model_state state;
int call(int what, int32_t *given, int32_t *row)
{
    switch (what) {
    case 0: model_init(&state); return (int)sizeof state.memory;
    case 1: return model_push(&state, given);
    case 2: ftk_predictor_expect(&state.predictor, given, row); break;
    case 3: ftk_predictor_next(&state.predictor, row); break;
    case 4: ftk_predictor_step(&state.predictor, given, row); break;
    case 5: ftk_predictor_amend(&state.predictor, given); break;
    case 6: ftk_predictor_rewind(&state.predictor); break;
    case 7: ftk_predictor_confine(&state.predictor); break;
    case 8: {
        int32_t words[MODEL_MEMORY];
        ftk_predictor_given(&state.predictor, words);
        ftk_predictor_exchange(&state.predictor, words, model_model.width);
        row[0] = words[0];
    }
    }
    return 0;
}
"""
MAIN = """
#include <stdio.h>
int main(void)
{
    int32_t given[1 + MODEL_CHANNELS], said[1 + MODEL_CHANNELS] = {0};
    call(0, NULL, NULL);
    while (fread(given, sizeof given, 1, stdin)) {
        said[0] = call(given[0], given + 1, said + 1);
        fwrite(said, sizeof said, 1, stdout);
    }
    return 0;
}
"""


def random_calls(program):
    """Rows of a call and its argument. A push often has the inputs that the last forecast began with."""
    rng, scaling, channels = np.random.default_rng(0), program.scaling, len(program.channels)

    def sample():
        inside = rng.integers(scaling.low, scaling.high)
        edges = [scaling.low, scaling.high, scaling.low - 1, scaling.high + 1, LARGEST, -LARGEST]
        choices = [inside] * 12 + edges + [NO_SAMPLE] * 3
        return np.choose(rng.integers(len(choices), size=channels), choices)

    calls = []
    for _ in range(40):
        coming = sample()
        for step in range(rng.choice([0, 0, 1, 1, 3, 25])):
            inputs = (sample() if step or rng.random() < 0.3 else coming)[program.input_columns]
            calls.append([rng.choice([NEXT, STEP, STEP]), *np.resize(inputs, channels)])
            if rng.random() < 0.2:
                calls.append([AMEND, *sample()])
            if rng.random() < 0.05:
                calls.append([CARRY_ON, *sample()])
        if rng.random() < 0.5:
            calls.append([EXPECT, *coming])
        calls.append([rng.choice([PUSH] * 8 + [REWIND, CONFINE]), *coming])
    return np.array(calls, np.int32)


def replay(predictor, calls):
    """What each call returns, and the latest row. This runs under MicroPython too."""
    said, row = [], [0] * predictor.channels
    for what, *given in calls:
        status = predictor.push(given) if what == 1 else 0
        if what == 2:
            predictor.expect(given, row)
        elif what == 3:
            predictor.next(row)
        elif what == 4:
            predictor.next(row, given[: bin(predictor.inputs).count("1")])
        elif what == 5:
            predictor.amend(given)
        elif what == 6:
            predictor.rewind()
        elif what == 7:
            predictor.load(predictor.words())
        elif what == 8:
            words = array("i", [0] * (1 + predictor.width))
            predictor.given(words, 1)
            predictor.exchange(words, 1, predictor.width)
            row[0] = words[1]
        said.append([status] + row)  # noqa: RUF005 (MicroPython has no stars in lists)
    return said


@pytest.fixture(scope="module", params=[*zip(LAYOUTS, cycle((16, 32)), strict=False), ("shared", 32)])
def case(request):
    layout, bits = request.param
    program = quantise(laid_out(layout), bits)
    calls = random_calls(program)
    return program, calls, replay(reference.Predictor(program), calls.tolist())


def sources(program, **own):
    runtime = c.runtime_sources()
    needed = {
        name: text
        for name, text in runtime.items()
        if name.endswith((".h", "fixed.c", "layers.c", "predictor.c"))
    }
    return needed | c.model_sources(program) | {f"{name}.c": text for name, text in own.items()}


@pytest.mark.parametrize("core", GCC)
def test_any_run_of_calls_on_a_core_matches_the_reference(case, core):
    need(GCC[core])
    program, calls, said = case
    chip = probe.build(sources(program, calls=SOURCE), core, ["call"], "gcc", STRICT, watched=False)
    row = np.zeros(len(program.channels), np.int32)
    assert chip.call("call", INIT, row, row).result == cost.predictor_bytes(program)
    assert [[chip.call("call", int(call[0]), call[1:].copy(), row).result, *row] for call in calls] == said


def test_any_run_of_calls_is_sound_under_sanitisers(case, tmp_path):
    need("gcc")
    program, calls, said = case
    for name, text in sources(program, calls=SOURCE + MAIN).items():
        (tmp_path / name).write_text(text)
    subprocess.run(["gcc", *STRICT, *SANITISED, *tmp_path.glob("*.c"), "-o", tmp_path / "calls"], check=True)
    output = subprocess.run(
        tmp_path / "calls", input=calls.tobytes(), stdout=subprocess.PIPE, check=True
    ).stdout
    assert np.frombuffer(output, np.int32).reshape(calls.shape).tolist() == said


def test_any_run_of_calls_in_micropython_matches_the_reference(case, tmp_path):
    program, calls, said = case
    write_predictor(tmp_path, program)
    script = f"{PREDICTORS}from array import array\n{inspect.getsource(replay)}"
    script += "result = [replay(predictor, calls) for predictor in predictors]"
    assert run(tmp_path, script, calls=calls.tolist()) == [said, said]
