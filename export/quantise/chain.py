"""Compiling a model's layers one after another."""

from dataclasses import dataclass, replace

import numpy as np

from export import modelfile, reference
from export.model import Dense, Floats, Ints, Layer, Model, Monomials, activations
from export.program import Products, Program, Stage, Sums, word_limit
from export.program.units import LARGEST
from export.quantise import dense, detector, samples, taps
from export.quantise.loss import rounding
from export.quantise.precision import Precision


@dataclass
class _Values:
    """A pass's values on every example. One count of value `i`'s word is worth `step[i]`.

    `exact` is the float model's. It has further rows, from examples taken to the ends of the model's
    range, that only set the ranges.
    """

    words: Ints
    exact: Floats
    step: Floats


def compile_chain(model: Model, precision: Precision) -> Program:
    program, order = _without_stages(model, precision.bits)
    layers, places = _lay_out(model, order)
    size = places[-1][1] + model.widths[-1]
    words, exact = taps.examples(model, program, order, most=min(20_000, 2**21 // size + 1000))
    rest = ((0, 0), (0, size - model.reads))
    values = _Values(np.pad(words, rest), np.pad(exact, rest), np.full(size, 1 / word_limit(program.bits)))

    stages: list[Stage] = []
    for layer, following, (source, target) in zip(layers, [*layers[1:], None], places, strict=True):
        if isinstance(layer, Dense):
            stages.append(_sums(layer, following, source, target, values, precision))
        elif len(layer.pairs):
            stages.append(_products(layer, source, target, values, program.bits))
    program = replace(program, stages=tuple(stages))
    if model.calibration is None:
        return program
    return replace(program, calibration=detector.quantise(model, program.units, rounding(model, program)))


def _without_stages(model: Model, bits: int) -> tuple[Program, Ints]:
    """The rest of the program, and which of the model's taps each of its own is."""
    units = samples.units(model, bits)
    interval = None
    if model.interval is not None:
        counts = np.ceil(np.ldexp(model.interval, units.fraction_bits))
        interval = np.minimum(counts, LARGEST).astype(np.int64)
    program = Program(
        name=model.name,
        channels=model.channels,
        bits=bits,
        lags=tuple(sorted(model.lags, reverse=True)),
        units=units,
        scaling=samples.scaling(model, units, bits),
        stages=(),
        horizon=model.horizon,
        interval=interval,
        source=modelfile.fingerprint(model),
        inputs=model.inputs,
        observed=model.observed,
        relative=model.relative,
        shared=model.shared,
        states=model.states,
        warmup=model.warmup,
    )
    order = np.lexsort((model.places, model.read[:, 1])) if program.gathers else np.argsort(model.places)
    if not np.array_equal(model.read[order], program.read):
        program = replace(program, taps=model.read[order])
    return program, order


def _lay_out(model: Model, order: Ints) -> tuple[list[Layer], list[tuple[int, int]]]:
    """The layers for taps in that `order`, and where in the array of values each reads and writes.

    Products lie right after their inputs. The last hidden layer lies right after the window, so that the
    linear path is only more columns of the last layer.
    """
    widths, layers = model.widths, list(model.layers)
    dense = [number for number, layer in enumerate(layers) if isinstance(layer, Dense)]
    for number, layer in enumerate(layers[: dense[0] + 1]):
        moved = np.concatenate([order, np.arange(len(order), widths[dense[0]])])
        if isinstance(layer, Dense):
            layers[number] = replace(layer, weight=layer.weight[:, moved])
        else:
            layers[number] = Monomials(np.argsort(moved)[layer.pairs])

    starts, end = {}, 0  # of what each dense layer reads
    for number in dict.fromkeys([dense[0], dense[-1], *dense]):
        if model.skip is None or number != dense[-1]:
            end += end % 2  # a Cortex-M4 loads 16-bit values in aligned pairs
        starts[number], end = end, end + widths[number]
    starts[len(layers)] = end
    places = []
    for number, layer in enumerate(layers):
        after = starts[min(reader for reader in starts if reader > number)]
        places.append(
            (starts[number], after) if isinstance(layer, Dense) else (after, after + widths[number])
        )

    if model.skip is not None:
        last, (source, target) = layers[-1], places[-1]
        assert isinstance(last, Dense)
        weight = np.pad(last.weight, ((0, 0), (source, 0)))
        weight[:, : len(order)] += model.skip[:, order]
        layers[-1], places[-1] = Dense(weight, last.bias), (0, target)
    return layers, places


def _products(layer: Monomials, source: int, target: int, values: _Values, bits: int) -> Products:
    stage = Products(target, layer.pairs + source)
    for start, stop, a, b in stage.waves:
        values.words[:, start:stop] = reference.product(values.words[:, a], values.words[:, b], bits)
        values.exact[:, start:stop] = values.exact[:, a] * values.exact[:, b]
        values.step[start:stop] = values.step[a] * values.step[b] * 2.0 ** (bits - 1)
    return stage


def _sums(
    layer: Dense, following: Layer | None, source: int, target: int, values: _Values, precision: Precision
) -> Sums:
    outputs, inputs = layer.weight.shape
    reads, writes = slice(source, source + inputs), slice(target, target + outputs)
    words, exact = values.words[:, reads], values.exact[:, reads] @ layer.weight.T + layer.bias
    problem = dense.Problem(words, layer.weight * values.step[reads], exact, layer.activation, following)
    stage, values.step[writes] = dense.solve(problem, precision)
    values.exact[:, writes] = activations.apply(layer.activation, exact)
    values.words[:, writes] = reference.dense(stage, words, precision.bits)
    return replace(stage, source=source, target=target)
