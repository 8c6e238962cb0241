"""Time the compiler's steps in this process, as a model grows to the limit on weights."""

import argparse
import os
import tempfile
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from itertools import count, pairwise
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

from benchmarks import resonator
from benchmarks.markdown import print_table
from benchmarks.timing import stopwatch
from export import bundle, modelfile, reference
from export.model import Dense, Model, scoring
from export.onnx import reader
from export.program import Program
from export.quantise import quantise

ROWS = 10_000
WIDTHS = 32, 128, 304, 690  # of two hidden layers: up to the limit of 500,000 weights
LAGS, HORIZON = 24, 20

Calls = dict[str, Callable[[], object]]
_seeds = count()


def network(width: int) -> Model:
    """Two hidden layers, the last fitted to the signal. Each has its own weights, so none is found cached."""
    rng, volts = np.random.default_rng(next(_seeds)), resonator.volts(ROWS)
    layers = [
        Dense(rng.normal(0, a**-0.5, (b, a)), rng.normal(0, 0.1, b), "elu")
        for a, b in pairwise([LAGS, width, width])
    ]
    rows = np.lib.stride_tricks.sliding_window_view(volts[:, 0] / 1.25, LAGS + 1)
    hidden = layers[1](layers[0](rows[:, :-1]))
    last = np.linalg.solve(hidden.T @ hidden + np.eye(width), hidden.T @ rows[:, -1])
    layers.append(Dense(last[None], np.zeros(1)))
    lags = tuple(reversed(range(LAGS)))
    return Model(
        "net", ("volts",), lags, np.zeros(1), np.array([1.25]), tuple(layers), volts, horizon=HORIZON
    )


def one_by_one(forecaster: reference.Predictor, samples: list[list[int]]) -> None:
    row = [0]
    for sample in samples:
        forecaster.push(sample)
        forecaster.next(row)


def forecasts(model: Model, program: Program, volts: np.ndarray) -> Calls:
    windows = scoring.windows(volts, np.arange(LAGS - 1, len(volts)), LAGS)
    samples = program.units.encode(volts).tolist()
    return {
        "Model.forecast": partial(model.forecast, windows, HORIZON),
        "reference.forecast_values": partial(reference.forecast_values, program, windows, HORIZON),
        "reference.Predictor": partial(one_by_one, reference.Predictor(program), samples),
    }


def onnx_file(model: Model) -> Path:
    """The network as another framework would write it, which takes more work to import than our own file."""
    nodes, weights, name = [], [], "input"
    for number, layer in enumerate(model.layers):
        assert isinstance(layer, Dense)
        for label, array in (f"weight{number}", layer.weight), (f"bias{number}", layer.bias):
            weights.append(onnx.numpy_helper.from_array(array.astype(np.float32), label))
        inputs, name = [name, f"weight{number}", f"bias{number}"], f"sums{number}"
        nodes.append(helper.make_node("Gemm", inputs, [name], transB=1))
        if layer.activation:
            inputs, name = [name], f"hidden{number}"
            nodes.append(helper.make_node("Elu", inputs, [name]))
    ends = [
        [helper.make_tensor_value_info(end, onnx.TensorProto.FLOAT, ["batch", size])]
        for end, size in (("input", LAGS), (name, 1))
    ]
    graph = helper.make_graph(nodes, "net", *ends, weights)
    onnx.save(helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)]), "net.onnx")
    return Path("net.onnx")


def on_model(width: int) -> Calls:
    model, folder = network(width), Path(tempfile.mkdtemp(dir="."))
    return {
        "modelfile.save": partial(modelfile.save, model, folder),
        "modelfile.load": partial(modelfile.load, folder),
        "quantise": partial(quantise, model),
        "quantise, 32 bits": partial(quantise, model, 32),
        "bundle.export_model": partial(bundle.export_model, model, folder),
        "bundle.export_model, 32 bits": partial(bundle.export_model, model, folder, 32),
        "bundle.load_program": partial(bundle.load_program, folder),
        "onnx_reader.read": partial(
            reader.read, onnx_file(model), model.channels, model.examples, judge=False
        ),
        **forecasts(model, quantise(model), model.examples[:1000]),
    }


def timed(prepare: Callable[[int], Calls], sizes: tuple[int, ...], only: str) -> list[list[str]]:
    """A row for each call. The first size runs twice, since a first call also imports and compiles."""
    rows: dict[str, list[str]] = {}
    for size in sizes[0], *sizes:
        for name, call in prepare(size).items():
            if only in name:
                with stopwatch() as usage:
                    call()
                rows.setdefault(name, [name]).append(f"{usage.cpu:.3f}")
    return list(rows.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="TEXT", help="time the calls whose names hold this")
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["FORETICK_CACHE"] = str(Path(folder, "cache"))
        weights = (f"{network(width).weights:,} weights" for width in WIDTHS)
        print_table(["Call", "First call", *weights], timed(on_model, WIDTHS, only))


if __name__ == "__main__":
    main()
