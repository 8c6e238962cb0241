"""Count what a whole sample costs: a push and a forecast, by the predictor alone and with the defaults."""

import argparse
import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import probe
from benchmarks.markdown import print_table
from device import boards
from export import c, learner
from export.bundle import load_program
from export.learner import Settings, native
from export.model import Dense, Floats, Ints, Model
from export.program import Program
from export.quantise import quantise
from export.recording import read
from hil import image
from hil.firmware import Learner, fit
from host.systems import SYSTEMS
from tests.models import random_model

BOARDS = {"Cortex-M4": "stm32f4", "Cortex-M0": "microbit", "RV32IM": "hifive1", "AVR, cycles": "mega"}
WINDOWS = ((3, 1), (1, 8), (1, 64), (1, 256))  # channels and depth
WARM, COUNTED = 1200, 100  # samples before the count, and in it
LONG_RUN = 6000  # samples over which the learner's sleep is timed
PIECE = 256  # bytes of a checkpoint

SOURCE = """
#include "ftk_checkpoint.h"
#include "model.h"
static const ftk_learner learner = %(learner)s;
static model_state model;
static ftk_forecaster forecaster;
static int32_t memory[%(memory)s];
void start(void)
{
    model_init(&model);
    ftk_forecaster_init(&forecaster, &model.predictor, learner.method ? &learner : NULL, memory);
}
void resume(const uint8_t *bytes, int offset, int count)
{
    ftk_checkpoint_receive(&forecaster, (size_t)offset, bytes, (size_t)count);
}
void predictor(const int32_t *sample, int horizon, int32_t *rows)
{
    model_push(&model, sample);
    model_forecast(&model, (uint16_t)horizon, rows);
}
void whole(const int32_t *sample, int horizon, int32_t *rows)
{
    ftk_forecaster_push(&forecaster, sample);
    ftk_forecaster_forecast(&forecaster, (uint16_t)horizon, rows);
}
"""

Row = list[object]


def counts(
    program: Program,
    method: str | None,
    samples: Ints,
    horizon: int,
    warm: int = WARM,
    board: str | None = None,
) -> Ints:
    """Of each sample after the first `warm`, which the host takes. No `method` counts the predictor alone.

    With no `board`, the core is a Cortex-M4 and the compiler gcc -O2. An AVR counts cycles.
    """
    settings = (
        learner.choose(method, len(program.channels), program=program) if method in learner.METHODS else None
    )
    core, compact = _build(program, settings, board), learner.is_compact(board)
    host = native.Forecaster(program, settings, compact)
    host.run(samples[: warm - 1], horizon)
    saved = np.frombuffer(host.save(), np.uint8)
    core.call("start")
    for offset in range(0, len(saved), PIECE):
        core.call("resume", piece := saved[offset : offset + PIECE].copy(), offset, len(piece))
    rows, found = np.zeros((horizon, len(program.channels)), np.int32), []
    samples = samples[warm - 1 :]
    for sample, right in zip(samples, host.run(samples, horizon).forecasts, strict=True):
        call = core.call("whole" if method else "predictor", sample.astype(np.int32), horizon, rows)
        if method and not np.array_equal(rows, right):
            raise RuntimeError("the core differs from the host")
        found.append(call.cycles if compact else call.instructions)
    return np.array(found[1:])  # the first also makes the forecast that a checkpoint does not hold


def _build(program: Program, settings: Settings | None, name: str | None) -> probe.Probe:
    board = boards.load(name or "stm32f4")
    fields = {
        "learner": settings.c_initializer if settings else "{0}",
        "memory": learner.c_memory(program, settings),
    }
    model = c.model_sources(dataclasses.replace(program, name="model"), only=board.core)
    sources, entries = (
        c.runtime_sources() | model | {"main.c": SOURCE % fields},
        ["start", "resume", "predictor", "whole"],
    )
    if name:
        return probe.build(sources, board.core, entries, flags=image.flags(board))
    return probe.build(sources, board.core, entries, "gcc")


def _share_awake(program: Program, samples: Ints) -> float:
    """After the first `WARM` samples."""
    twin, awake = (
        learner.reference(program, learner.choose("adaptive", len(program.channels), program=program)),
        [],
    )
    for sample in samples.tolist():
        twin.push(sample)
        awake.append(not twin.state.progress.asleep)
    return float(np.mean(awake[WARM:]))


def _trained(data: Path, models: Path) -> Iterator[tuple[str, Program, Floats, int]]:
    for path in sorted(data.glob("*.csv")):
        if (models / path.stem).is_dir():
            program = load_program(models / path.stem)
            yield path.stem, program, read(path).values, program.horizon
    if (models / "lorenz").is_dir():
        yield "lorenz", load_program(models / "lorenz"), SYSTEMS["lorenz"].trajectory(LONG_RUN, seed=1), 1


def series(data: Path, models: Path) -> Iterator[Row]:
    yield ["Series", "Channels", "Steps", "Predictor alone", "Learner off", "Defaults", "Added", "Awake"]
    totals = []
    for name, program, values, horizon in _trained(data, models):
        samples = program.units.encode(values[-LONG_RUN:])
        counted = samples[: WARM + COUNTED]
        alone, off, whole = (
            round(counts(program, way, counted, horizon).mean()) for way in (None, "off", "adaptive")
        )
        totals += [whole] if name != "lorenz" else []
        awake = f"{_share_awake(program, samples):.0%}"
        yield [name, len(program.channels), horizon, alone, off, whole, whole - alone, awake]
    if totals:
        mean = round(np.exp(np.log(totals).mean()))
        yield ["Geometric mean of the recordings", "", "", "", "", mean, "", ""]


def drift(model: Path) -> Iterator[Row]:
    """Lorenz, over 1,400 samples after rho has stepped from 28 to 32."""
    program, lorenz = load_program(model), SYSTEMS["lorenz"]
    steady = lorenz.trajectory(WARM, seed=1)
    values = np.concatenate([steady, lorenz.with_parameters(rho=32).trajectory(1400, after=steady[-1])])
    yield ["Steps", "Mean of the last 400", "At most"]
    for horizon in (1, 10):
        found = counts(program, "adaptive", program.units.encode(values), horizon)
        yield [horizon, round(found[-400:].mean()), int(found.max())]


def repeater(channels: int, depth: int) -> tuple[Program, Ints]:
    """The smallest model with such a window, and noise that nothing can forecast."""
    values = np.random.default_rng(0).normal(size=(WARM + COUNTED, channels))
    layers, names = (
        (Dense(np.eye(channels) / 64, np.zeros(channels), None),),
        tuple(f"x{c}" for c in range(channels)),
    )
    model = Model(
        "model", names, (depth - 1,), np.zeros(channels), np.full(channels, 8.0), layers, examples=values
    )
    program = quantise(dataclasses.replace(model, interval=np.full((1, channels), 1.645)), 16)
    return program, program.units.encode(values)


def parts() -> Iterator[Row]:
    yield ["Channels", "Depth", "A push and one step", *BOARDS]
    for channels, depth in WINDOWS:
        program, samples = repeater(channels, depth)
        ways = [("Predictor alone", None, WARM)]
        if depth <= 8:
            ways += [("Learner off", "off", WARM), ("`adaptive`, asleep", "adaptive", WARM)]
            ways += [("`adaptive`, awake", "adaptive", 300), ("`rlms`, awake", "rlms", 300)]
        for label, method, warm in ways:
            found = (
                counts(program, method, samples[: warm + COUNTED], 1, warm, board)
                for board in BOARDS.values()
            )
            yield [channels, depth, label, *(round(each.mean()) for each in found)]


def uno() -> Iterator[Row]:
    """Whole bench firmware, with each learner's default size. The models have random weights."""
    network = quantise(random_model(3, (12, 12), lags=(0,)), 32)
    linear = quantise(random_model(1, (), lags=range(16)), 16)
    yield ["Model", "Learner", "Flash", "RAM, with the stack"]
    for name, program, methods in (
        ("None", None, ("rlms", "adaptive")),
        ("16 lags, linear, 16 bits", linear, ("off", "rlms", "adaptive")),
        ("3-12-12-3, 32 bits", network, ("off", "rlms")),
    ):
        for method in methods:
            firmware = fit("uno", len(program.channels) if program else 1, program, Learner(method))
            built, settings = firmware.build(), firmware.learner
            size = f", {settings.lags} × {settings.centers}" if settings else ""
            yield [name, f"`{method}`{size}", built.flash_bytes, built.static_bytes + built.stack_bytes]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.sample", description=__doc__)
    tables = parser.add_subparsers(dest="table", required=True)
    tables.add_parser("parts")
    tables.add_parser("uno")
    tables.add_parser("drift").add_argument("model", type=Path, help="a folder that holds a Lorenz model")
    trained = tables.add_parser("series")
    trained.add_argument("data", type=Path, help="a folder of CSV recordings")
    trained.add_argument("models", type=Path, help="holds a trained folder named after each, and `lorenz`")
    args = parser.parse_args()
    rows = {
        "parts": parts,
        "uno": uno,
        "drift": lambda: drift(args.model),
        "series": lambda: series(args.data, args.models),
    }[args.table]()
    print_table([str(heading) for heading in next(rows)], rows)


if __name__ == "__main__":
    main()
