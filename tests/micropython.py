"""Running the exported package, and saying what it should give."""

import inspect
import json
import subprocess
from functools import cache

import numpy as np

from device.foretick.forecaster import Forecaster
from export import reference
from export.atomic import as_bytes
from export.learner import choose
from export.micropython import viper
from export.micropython.package import modules
from export.micropython.tables import tables
from export.program.units import NO_SAMPLE
from export.quantise.chain import compile_chain
from export.quantise.precision import HALF_WORDS, HIGH_WORDS, TWO_LIMBS
from tests.models import random_model, waves
from tests.tools import need

SHAPES = {
    "deep": {"hidden": (13, 7)},
    "window": {
        "channels": 1,
        "lags": (0, 2, 5),
        "steps": 3,
        "hidden": (9,),
        "skip": True,
        "activation": "relu",
    },
    "long": {"channels": 2, "lags": (0, 1), "steps": 4, "hidden": (5,), "activation": "tanh"},
    "polynomial": {"channels": 2, "hidden": (), "degree": 4},
}

PRECISIONS = {16: HALF_WORDS, 32: HIGH_WORDS, 64: TWO_LIMBS}  # 64: words of 32 bits, with 64-bit sums


@cache
def program(shape, bits=16):
    return compile_chain(random_model(**SHAPES[shape]), PRECISIONS[bits])


def samples(program, rows, channels=1):
    """A smooth signal, with a few missing, extreme and random samples late in it."""
    rng = np.random.default_rng(rows)
    if program:
        scaling = program.scaling
        signal = scaling.middle + 0.4 * (scaling.high - scaling.low) * waves(rows, len(program.channels))
    else:
        signal = 3e8 * waves(rows, channels)
    signal = signal.astype(np.int64)
    signal[-20:-16] = rng.integers(-(2**31) + 1, 2**31, signal[-20:-16].shape)
    signal[-14], signal[-13], signal[-10, 0], signal[-8] = 2**31 - 1, -(2**31) + 1, NO_SAMPLE, NO_SAMPLE
    return signal.tolist()


def drive(forecaster, samples, steps=5):
    """Everything that a forecaster says. This runs under MicroPython too."""
    said, row = [], [0] * forecaster.channels
    for sample in samples:
        said.append(forecaster.push(sample))
        said.append(forecaster.anomaly)
        for _ in range(steps):
            forecaster.next(row)
            said.extend(row)
    return said


def settings(method, program=None, channels=1):
    channels = len(program.channels) if program else channels
    return None if method == "off" else choose(method, channels, corrects=bool(program), centers=6)


def expected(program, learner):
    predictor = program and reference.Predictor(program)
    return learner.reference(predictor) if learner else Forecaster(predictor, None)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(content))


def write_predictor(folder, compiled):
    """Enough of a package for `PREDICTORS`, and much quicker to make than all of it."""
    files = modules() | {f"viper64/{name}": source for name, source in viper.modules(64).items()}
    write(folder / "foretick", files | {"tables.bin": tables(compiled)})


PREDICTORS = """
from foretick import portable, predictor, viper
from foretick.viper64 import predictor as translated
predictors = [predictor.load("foretick/tables.bin", portable.STAGES)]
predictors.append(translated.load("foretick/tables.bin", viper.STAGES))
"""


def run(folder, script, **values):
    """What `script` leaves in `result` under the unix port, where `drive` and `values` are defined."""
    need("micropython")
    (folder / "values.json").write_text(json.dumps(values))
    prelude = "import foretick, json\nglobals().update(json.load(open('values.json')))\n" + inspect.getsource(
        drive
    )
    (folder / "script.py").write_text(f"{prelude}{inspect.cleandoc(script)}\nprint(json.dumps(result))")
    command = ["micropython", "-X", "heapsize=16M", "script.py"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)
