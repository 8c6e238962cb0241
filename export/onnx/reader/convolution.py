"""Convolution and pooling, which read patches of a tensor of shape (batch, channels, *extent)."""

import math
from typing import Any

import numpy as np

from export.base import limits
from export.errors import UserError
from export.model import Floats, Ints
from export.onnx.reader.affine import Affine, Value, constant, require_width
from export.onnx.reader.network import Builder

OPERATORS = {"Conv", "AveragePool", "MaxPool", "GlobalAveragePool", "GlobalMaxPool", "ReduceMax"}
PADDING, BEYOND = -1, -2  # places in a patch: in the padding, and past it where `ceil_mode` reaches


def apply(operator: str, inputs: list[Any], options: dict[str, Any], builder: Builder) -> Affine:
    x = inputs[0]
    if operator == "Conv":
        return _convolved(x, constant(inputs[1]), inputs[2:], options)
    if operator == "ReduceMax":
        return _reduced(x, np.ravel(inputs[1] if inputs[1:] else options.get("axes", [])), options, builder)
    places, shape = _patches(x.shape, options.get("kernel_shape", x.shape[2:]), options)
    require_width(math.prod(x.shape[:2]) * len(places))
    if "Max" in operator:
        inside = np.where(places < 0, places.max(axis=1, keepdims=True), places)
        pooled = builder.largest([_flat(x)[:, :, at] for at in inside.T])
    else:
        counts = (places >= (PADDING if options.get("count_include_pad") else 0)).sum(axis=1)
        shares = np.zeros((len(places), math.prod(x.shape[2:]) + 2))  # the last two take what lies outside
        np.add.at(shares, (np.arange(len(places))[:, None], places), 1 / counts[:, None])
        pooled = _flat(x).map(lambda terms: shares[:, :-2] @ terms)
    return pooled.reshape(*x.shape[:2], *shape)


def _flat(x: Affine) -> Affine:
    return x.reshape(*x.shape[:2], math.prod(x.shape[2:]))


def _convolved(x: Affine, weight: Floats, bias: list[Value], options: dict[str, Any]) -> Affine:
    places, shape = _patches(x.shape, weight.shape[2:], options)
    groups, batch = options.get("group", 1), x.shape[0]
    require_width(batch * len(weight) * len(places))
    kernel = weight.reshape(groups, len(weight) // groups, weight.shape[1], -1)

    def linear(terms: Floats) -> Floats:
        padded = np.pad(terms, ((0, 0), (0, 0), (0, 2), (0, 0)))  # zeros, for the places outside
        taps = (padded[:, :, at].reshape(batch, groups, weight.shape[1], -1) for at in places.T)
        total: Any = sum(kernel[..., tap] @ values for tap, values in enumerate(taps))
        return total.reshape(batch, len(weight), *shape, -1)

    result = _flat(x).map(linear)
    return result + constant(bias[0]).reshape(-1, *[1] * len(shape)) if bias else result


def _reduced(x: Affine, listed: Ints, options: dict[str, Any], builder: Builder) -> Affine:
    axes = tuple(listed.astype(int) % len(x.shape)) or tuple(range(len(x.shape)))
    kept = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
    shape = kept if options.get("keepdims", 1) else np.delete(kept, axes).tolist()
    rows = x.map(lambda terms: np.moveaxis(terms, axes, range(len(axes)))).reshape(-1, *shape)
    return builder.largest([rows[row] for row in range(rows.shape[0])])


def _patches(shape: tuple[int, ...], kernel: Any, options: dict[str, Any]) -> tuple[Ints, list[int]]:
    """`(outputs, taps)`: the flattened places that each output reads. And the outputs' extent."""
    rank, mode = len(kernel), options.get("auto_pad", b"NOTSET")
    if len(shape) != rank + 2:
        raise ValueError(f"a kernel of {rank} dimensions does not fit shape {shape}")
    strides, dilations = (options.get(name, [1] * rank) for name in ("strides", "dilations"))
    pads = options.get("pads", [0] * 2 * rank)
    places, extent = np.zeros((1, 1), np.int64), []
    for axis, size in enumerate(shape[2:]):
        span, stride = (kernel[axis] - 1) * dilations[axis] + 1, strides[axis]
        before, after = pads[axis], pads[rank + axis]
        if mode.startswith(b"SAME"):
            total = max((math.ceil(size / stride) - 1) * stride + span - size, 0)
            before = total // 2 if mode == b"SAME_UPPER" else total - total // 2
            after = total - before
        free = size + before + after - span
        count = free // stride  # of the outputs after the first
        if options.get("ceil_mode"):
            count = min(math.ceil(free / stride), (size + before - 1) // stride)
        if count < 0:
            raise ValueError(f"a kernel of {span} does not fit shape {shape}")
        if (count + 1) * kernel[axis] * places.size > limits.WEIGHTS:
            raise UserError(f"makes more than the limit of {limits.WEIGHTS:,} weights")
        own = np.arange(count + 1)[:, None] * stride + np.arange(0, span, dilations[axis]) - before
        own = np.select([own >= size + after, (own < 0) | (own >= size)], [BEYOND, PADDING], own)
        outer, inner = places[:, None, :, None], own[None, :, None, :]
        joined = np.where((outer < 0) | (inner < 0), np.minimum(outer, inner), outer * size + inner)
        places = joined.reshape(len(places) * len(own), -1)
        extent.append(count + 1)
    return places, extent
