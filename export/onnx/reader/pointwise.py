"""ONNX's pointwise operators, as formulas of `export.model.activations`."""

import math
from typing import Any

import numpy as np

UNBOUNDED = 3e38  # near float32's largest, which exporters write for no bound

# With the operands as {0}, {1} and {2}, and each attribute by its name.
_GATE = "max(min(add(mul({0}, {alpha}), {beta}), 1), 0)"
FORMULAS = {
    **{name: f"{name.lower()}({{0}})" for name in ("Relu", "Tanh", "Sigmoid", "Softplus", "Erf", "Abs")},
    **{name: f"{name.lower()}({{0}})" for name in ("Exp", "Log", "Sqrt", "Sin", "Cos", "Atan")},
    **{name: f"{name.lower()}({{0}}, {{1}})" for name in ("Add", "Sub", "Mul", "Div", "Pow", "Max", "Min")},
    "Neg": "mul({0}, -1)",
    "Reciprocal": "div(1, {0})",
    "Greater": "greater({0}, {1})",
    "GreaterOrEqual": "greater({0}, {1})",  # they differ at one point, where an activation's pieces meet
    "Less": "greater({1}, {0})",
    "LessOrEqual": "greater({1}, {0})",
    "Where": "where({0}, {1}, {2})",
    "Clip": "min(max({0}, {min}), {max})",
    "LeakyRelu": "add(relu({0}), mul(min({0}, 0), {alpha}))",
    "PRelu": "add(relu({0}), mul(min({0}, 0), {1}))",
    "Elu": "add(relu({0}), mul(elu(min({0}, 0)), {alpha}))",
    "Selu": "mul(add(relu({0}), mul(elu(min({0}, 0)), {alpha})), {gamma})",
    "Celu": "mul(elu(div({0}, {alpha})), {alpha})",
    "Softsign": "div({0}, add(abs({0}), 1))",
    "HardSigmoid": _GATE,
    "HardSwish": f"mul({{0}}, {_GATE})",
    "Swish": "mul({0}, sigmoid(mul({0}, {alpha})))",
    "Mish": "mul({0}, tanh(softplus({0})))",
    "Gelu": f"mul(mul({{0}}, 0.5), add(erf(div({{0}}, {math.sqrt(2)})), 1))",
}
_GELU_BY_TANH = (
    f"mul({{0}}, sigmoid(mul(add({{0}}, mul(pow({{0}}, 3), 0.044715)), {math.sqrt(8 / math.pi)})))"
)
_DEFAULTS: dict[str, dict[str, float]] = {
    "Clip": {"min": -UNBOUNDED, "max": UNBOUNDED},
    "LeakyRelu": {"alpha": 0.01},
    "Selu": {"alpha": 1.6732632423543772, "gamma": 1.0507009873554805},
    "HardSigmoid": {"alpha": 0.2, "beta": 0.5},
    "HardSwish": {"alpha": 1 / 6, "beta": 0.5},
}


def formula(operator: str, operands: list[str | None], options: dict[str, Any]) -> str:
    """`operands` are formulas themselves, and None where an optional one is left out."""
    settings: dict[str, Any] = {"alpha": 1.0} | _DEFAULTS.get(operator, {}) | options
    template = FORMULAS[operator]
    if operator == "Clip":
        settings |= {name: bound for name, bound in zip(("min", "max"), operands[1:], strict=False) if bound}
        if float(settings["min"]) == 0 and float(settings["max"]) >= UNBOUNDED:
            template = FORMULAS["Relu"]
    elif operator == "Elu" and settings["alpha"] == 1:
        template = "elu({0})"
    elif operator == "Gelu" and settings.get("approximate") == b"tanh":
        template = _GELU_BY_TANH
    elif operator == "Max" and operands[1] == "0.0":
        template = FORMULAS["Relu"]
    return template.format(*operands, **settings)


def number(constant: Any) -> str | None:
    """A constant as a formula, if all its elements are equal."""
    values = np.unique(constant)
    if len(values) != 1 or np.isnan(values[0]):
        return None
    return repr(float(np.clip(values[0], -UNBOUNDED, UNBOUNDED)))
