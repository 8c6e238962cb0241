"""The functions that a dense layer may apply to its sums.

An activation is one of `ACTIVATIONS` by its name, or a formula in `x` such as `mul(x, sigmoid(x))`. A formula
is text, so a model file stores it as it is. It is parsed, and never run as code.
"""

import ast
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Tree = str | float | tuple[Any, ...]  # "x", a number, or a primitive's name and its arguments
T = TypeVar("T")

LONGEST_FORMULA = 2000
GRID = 4097  # points on which a formula's kinks and flat ends are looked for


def _erf(x: Floats) -> Floats:
    from scipy.special import erf  # slow to import

    return erf(x)


ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "elu": lambda x: np.maximum(x, 0) + np.expm1(np.minimum(x, 0)),
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "sigmoid": lambda x: 0.5 + 0.5 * np.tanh(0.5 * x),
}
# What formulas are made of, by their number of arguments. Each is the ONNX operator of that name.
_BY_ARGUMENTS: dict[int, dict[str, Callable[..., Any]]] = {
    1: {
        **ACTIVATIONS,
        **{name: getattr(np, name) for name in ("abs", "exp", "log", "sqrt", "sin", "cos", "atan")},
        "erf": _erf,
        "softplus": lambda x: np.logaddexp(x, 0),
    },
    2: {
        "add": np.add,
        "sub": np.subtract,
        "mul": np.multiply,
        "div": np.divide,
        "pow": np.power,
        "max": np.maximum,
        "min": np.minimum,
        "greater": np.greater,
    },
    3: {"where": np.where},
}
PRIMITIVES = {name: function for group in _BY_ARGUMENTS.values() for name, function in group.items()}
_SWITCHES = {"elu", "relu", "abs", "max", "min", "greater"}  # at 0, or where their arguments are equal


def apply(activation: str | None, x: Floats) -> Floats:
    if activation is None:
        return x
    with np.errstate(all="ignore"):  # in a branch that `where` drops
        return fold(activation, x, lambda name, *arguments: PRIMITIVES[name](*arguments))


def is_valid(activation: Any) -> bool:
    try:
        return activation is None or _parse(activation) is not None
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return False


def fold(activation: str, x: T, call: Callable[..., T]) -> T:
    """Evaluate from the inside out. `call` gets a primitive's name and its arguments; numbers stay floats."""

    def value(tree: Tree) -> Any:
        if isinstance(tree, tuple):
            return call(tree[0], *map(value, tree[1:]))
        return x if tree == "x" else tree

    return value(_parse(activation))


def kinks(activation: str, low: float, high: float) -> list[float]:
    """Where, between `low` and `high`, the activation changes from one smooth piece to another."""
    grid, found = np.linspace(low, high, GRID), set()

    def call(name: str, *arguments: Any) -> Any:
        if name in _SWITCHES:
            side = np.broadcast_to(arguments[0] - (arguments[1] if arguments[1:] else 0), grid.shape)
            for at in np.flatnonzero((side[1:] > 0) != (side[:-1] > 0)):
                share = side[at] / (side[at] - side[at + 1])
                found.add(round(float(grid[at] + share * (grid[at + 1] - grid[at])), 9))
        return PRIMITIVES[name](*arguments)

    with np.errstate(all="ignore"):
        fold(activation, grid, call)
    return sorted(found)


@lru_cache(256)
def _parse(activation: str) -> Tree:
    def tree(node: ast.expr) -> Tree:
        match node:
            case ast.Name("x"):
                return "x"
            case ast.Call(ast.Name(name), arguments, []) if name in _BY_ARGUMENTS.get(len(arguments), ()):
                return name, *map(tree, arguments)
        return float(ast.literal_eval(node))

    if len(activation) > LONGEST_FORMULA or not ("(" in activation or activation in ACTIVATIONS):
        raise ValueError(activation)
    return (activation, "x") if activation in ACTIVATIONS else tree(ast.parse(activation, mode="eval").body)
