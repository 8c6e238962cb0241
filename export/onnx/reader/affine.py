"""Tensors that are affine in a network's inputs and hidden values, and the operators that keep them so."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from export.base import limits
from export.errors import UserError
from export.model import Floats

# A source is a run of a network's units, and goes by the first one's number.
ONE, INPUT = 0, 1
OPERATORS = {"Add", "Sub", "Neg", "Mul", "Div", "Sum", "Mean", "ReduceSum", "ReduceMean", "MatMul", "Gemm"}
OPERATORS |= {"Cast", "BatchNormalization", "Dropout", "Scaler", "Imputer", "LinearRegressor"}

MOST_JOINED = 2 * limits.WIDTH  # hidden values in one sum, not all of which an output need depend on
_TRAINING = "is in training mode. Call eval() before exporting"


@dataclass(frozen=True)
class Origin:
    """That a tensor is a `formula` of each element of `sums`, and whether it is just a straight line."""

    sums: "Affine"
    formula: str
    linear: bool


@dataclass(frozen=True)
class Affine:
    """A tensor. By source, `terms` holds each element's coefficients along an extra, last axis."""

    terms: dict[int, Floats]
    origin: Origin | None = None

    __array_ufunc__ = None  # so that NumPy leaves `array + affine` to this class

    @classmethod
    def of(cls, source: int, shape: tuple[int, ...]) -> "Affine":
        return cls({ONE: np.zeros((*shape, 1)), source: np.eye(math.prod(shape)).reshape(*shape, -1)})

    @property
    def shape(self) -> tuple[int, ...]:
        return self.terms[ONE].shape[:-1]

    @property
    def nbytes(self) -> int:
        return sum(terms.nbytes for terms in self.terms.values())

    @property
    def T(self) -> "Affine":
        return self.map(lambda terms: terms.swapaxes(0, 1))

    def map(self, linear: Callable[[Floats], Floats]) -> "Affine":
        return Affine({source: linear(terms) for source, terms in self.terms.items()})

    def reshape(self, *shape: int) -> "Affine":
        return self.map(lambda terms: terms.reshape(*shape, terms.shape[-1]))

    def pruned(self) -> "Affine":
        """Without the sources that have no part in it."""
        return Affine({source: terms for source, terms in self.terms.items() if source == ONE or terms.any()})

    def __getitem__(self, index: Any) -> "Affine":
        return self.map(lambda terms: terms[index]).pruned()

    def __add__(self, other: Any) -> "Affine":
        require_width(math.prod(np.broadcast_shapes(self.shape, np.shape(other))))
        a, b = aligned([self, other])
        return Affine({source: terms + b.terms[source] for source, terms in a.terms.items()})

    def __mul__(self, other: Any) -> "Affine":
        factor = constant(other)
        require_width(math.prod(np.broadcast_shapes(self.shape, factor.shape)))
        return self.map(lambda terms: terms * factor[..., None])

    def __matmul__(self, other: "Value") -> "Affine":
        matrix = self._factor(other, inner=self.shape[-1])
        return self.map(lambda terms: np.moveaxis(np.moveaxis(terms, -1, 0) @ matrix, 0, -1))

    def __rmatmul__(self, other: NDArray) -> "Affine":
        matrix = self._factor(other, inner=other.shape[-1])
        if len(self.shape) == 1:
            return self.map(lambda terms: matrix @ terms)
        return self.map(lambda terms: np.moveaxis(matrix @ np.moveaxis(terms, -1, 0), 0, -1))

    __radd__, __rmul__ = __add__, __mul__

    def _factor(self, other: "Value", inner: int) -> Floats:
        matrix = constant(other)
        if matrix.ndim > 2:
            raise UserError("multiplies by a stack of matrices")
        require_width(math.ceil(math.prod(self.shape) * matrix.size / inner**2))
        return matrix


Value = Affine | NDArray


def aligned(values: list[Value]) -> list[Affine]:
    """The same values, all with the same sources."""
    lifted = [v if isinstance(v, Affine) else Affine({ONE: constant(v)[..., None]}) for v in values]
    widths = {source: terms.shape[-1] for value in lifted for source, terms in value.terms.items()}
    if sum(width for source, width in widths.items() if source > INPUT) > MOST_JOINED:
        raise UserError(f"joins more than the limit of {MOST_JOINED:,} hidden values")
    return [
        Affine({source: np.zeros((*value.shape, width)) for source, width in widths.items()} | value.terms)
        for value in lifted
    ]


def stacked(values: list[Affine]) -> Affine:
    """Along a new first axis."""
    require_width(len(values) * math.prod(values[0].shape))
    parts = aligned([*values])
    return Affine({source: np.stack([part.terms[source] for part in parts]) for source in parts[0].terms})


def require_width(size: int) -> None:
    if not 1 <= size <= limits.WIDTH:
        raise UserError(f"has {size:,} values, and a layer has from 1 to {limits.WIDTH:,}")


def apply(operator: str, inputs: list[Any], options: dict[str, Any]) -> Any:
    match operator, inputs:
        case (("Add" | "Sum" | "Mean"), [a, *others]):
            return sum(others, a) * (1 / len(inputs) if operator == "Mean" else 1.0)
        case "Sub", [a, b]:
            return a + b * -1.0
        case "Neg", [a]:
            return a * -1.0
        case "Mul", [a, b]:
            return a * b
        case "Div", [a, b]:
            return a * (1 / constant(b))
        case (("ReduceSum" | "ReduceMean"), [a, *given]) if not options.get("noop_with_empty_axes") or given:
            listed = np.ravel(given[0] if given else options.get("axes", []))
            axes = tuple(listed % len(a.shape)) or tuple(range(len(a.shape)))
            reduce = np.sum if operator == "ReduceSum" else np.mean
            return a.map(lambda terms: reduce(terms, axis=axes, keepdims=bool(options.get("keepdims", 1))))
        case "MatMul", [a, b]:
            return a @ b
        case "Gemm", [a, b, *c]:
            product = (a.T if options.get("transA") else a) @ (b.T if options.get("transB") else b)
            return product * options.get("alpha", 1.0) + (c[0] * options.get("beta", 1.0) if c else 0.0)
        case "Cast", [a] if options["to"] in (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE):
            return a
        case "Dropout", [a, *settings]:
            if any(settings[1:]):
                raise UserError(_TRAINING)
            return a
        case "Imputer", [a] if math.isnan(options.get("replaced_value_float", 0)):  # a window has no NaN
            return a
        case "Scaler", [a]:
            return (a + -np.array(options.get("offset", 0.0))) * options.get("scale", 1.0)
        case "LinearRegressor", [a] if options.get("post_transform", b"NONE") == b"NONE":
            weight = np.reshape(options["coefficients"], (options.get("targets", 1), -1))
            return a @ weight.T + options.get("intercepts", 0.0)
        case "BatchNormalization", [a, *constants]:
            if options.get("training_mode"):
                raise UserError(_TRAINING)
            along_features = (-1, *[1] * (len(a.shape) - 2))
            gain, shift, mean, variance = (constant(c).reshape(along_features) for c in constants)
            return (a + -mean) * (gain / np.sqrt(variance + options.get("epsilon", 1e-5))) + shift
    raise UserError("is neither affine nor pointwise, so Foretick cannot compile it")


def constant(value: Value) -> Floats:
    if isinstance(value, Affine):
        raise UserError(
            "takes a weight or a divisor that depends on the input, as normalising each window does"
        )
    return np.asarray(value, np.float64)
