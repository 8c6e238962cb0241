"""Judging a bench, and saying how it went: as text, JSON, JUnit XML and CSV."""

import dataclasses
import math
import re
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

import numpy as np

from device.foretick.forecaster import ANOMALY, MISSING, SATURATED
from export import scoring
from export.model import Model
from hil import tables
from hil.bench import Result

_FLAGS = {"saturated": SATURATED, "missing": MISSING, "anomalous": ANOMALY}
_LINES = 10_000  # of CSV, formatted at a time


@dataclass(frozen=True)
class Check:
    name: str
    failure: str | None


def judge(
    result: Result,
    min_r2: float | None = None,
    max_nmse: float | None = None,
    max_latency: float | None = None,
) -> list[Check]:
    """Accuracy must hold at every step. A figure that could not be measured fails its check."""
    failure = (
        f"{result.mismatches:,} values differ from the integer reference, first at {result.first_mismatch}"
    )
    checks = [Check("bit-exact", failure if result.mismatches else None)]
    latency = result.cost.worst_microseconds
    for name, what, value, limit, side in [
        ("min-r2", "R² at the worst step", result.r2.min(), min_r2, "below"),
        ("max-nmse", "NMSE in dB at the worst step", result.nmse_db.max(), max_nmse, "above"),
        ("max-latency", "the slowest sample's time in µs", latency or math.nan, max_latency, "above"),
    ]:
        if limit is None:
            continue
        if math.isnan(value):
            checks.append(Check(name, f"{what} could not be measured"))
        else:
            met = value >= limit if side == "below" else value <= limit
            checks.append(Check(name, None if met else f"{what} is {value:.6g}, {side} {limit:g}"))
    return checks


def figures(result: Result) -> dict[str, Any]:
    """What --json prints."""
    return {
        "board": result.identity.board,
        "learner": vars(result.identity.learner) if result.identity.learner else None,
        "samples": len(result.series),
        "forecasts": len(result.origins),
        "mismatches": result.mismatches,
        "first_mismatch": result.first_mismatch,
        **dataclasses.asdict(result.cost),
        **{name: int(np.count_nonzero(result.status & flag)) for name, flag in _FLAGS.items()},
        "scored_from": result.scored_from,
        "r2": [value if math.isfinite(value) else None for value in result.r2.tolist()],
        "nmse_db": [value if math.isfinite(value) else None for value in result.nmse_db.tolist()],
        "horizon_steps": scoring.crossing(result.r2),
    }


def facts(result: Result, model: Model | None = None) -> dict[str, str]:
    """The figures for people to read. Those that the board cannot tell are left out."""
    known, cost, r2, nmse = figures(result), result.cost, result.r2, result.nmse_db
    flagged = "".join(f", {known[name]:,} {name}" for name in _FLAGS if known[name])
    lines = {
        "Firmware": str(result.identity),
        "Samples": f"{known['samples']:,}{flagged}",
        "Mismatches": f"{result.mismatches:,} in {result.forecasts.size + 2 * result.status.size:,} values",
    }
    if not np.isnan(r2[0]):
        steps = sorted({1, len(r2)})
        scope = f" (from sample {result.scored_from:,} on)" if result.scored_from else ""
        lines["R²"] = ", ".join(f"{r2[step - 1]:.6f} at step {step}" for step in steps) + scope
        lines["NMSE"] = ", ".join(f"{nmse[step - 1]:.1f} dB at step {step}" for step in steps) + scope
        if (horizon := known["horizon_steps"]) is not None:
            lyapunov_time = model.lyapunov_time if model else None
            span = f" ({horizon / lyapunov_time:.2f} Lyapunov times)" if lyapunov_time else ""
            lines["Horizon"] = f"R² > 0 for {horizon:.1f} steps{span}"
        elif len(r2) > 1:
            lines["Horizon"] = f"R² > 0 for all {len(r2)} steps"
        elif model and model.horizon > 1:
            lines["Horizon"] = f"not measured: the model was trained for --horizon {model.horizon}"
    for label, value, unit in [
        ("Flash", cost.flash_bytes, "bytes"),
        ("RAM", cost.ram_bytes, "bytes, with the peak stack"),
        ("Learner's state", cost.learner_bytes, "bytes"),
        ("Network", cost.instructions_per_pass, "instructions a pass"),
        ("Learner", cost.instructions_per_update, "instructions to predict and update"),
    ]:
        if value:
            lines[label] = f"{value:,} {unit}"
    if cost.microseconds_per_sample:
        lines["Time"] = (
            f"{cost.microseconds_per_sample:,.1f} µs a sample and its forecast, "
            f"{cost.worst_microseconds:,} at worst, by the {'emulated ' * result.emulated}chip's timer"
        )
    return lines


def junit(name: str, checks: list[Check], properties: dict[str, str], seconds: float) -> bytes:
    """One test case for each check."""
    failures = sum(check.failure is not None for check in checks)
    root = ElementTree.Element("testsuites")
    counts = {"tests": len(checks), "failures": failures, "errors": 0, "time": f"{seconds:.3f}"}
    suite = _element(root, "testsuite", name=name, **counts)
    listed = _element(suite, "properties")
    for label, value in properties.items():
        _element(listed, "property", name=label, value=value)
    for check in checks:
        case = _element(suite, "testcase", classname=name, name=check.name)
        if check.failure:
            _element(case, "failure", message=check.failure)
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    return document


def forecasts_csv(result: Result) -> bytes:
    """The forecast for row `sample + step`, made after the board saw row `sample`."""
    _, horizon, channels = result.forecasts.shape
    rows, line = result.forecasts.reshape(-1, channels), b"%d,%d" + b",%r" * channels + b"\n"
    pieces = [tables.header(["sample", "step", *result.channels]).encode()]
    for start in range(0, len(rows), _LINES):
        origin, step = np.divmod(np.arange(start, min(start + _LINES, len(rows))), horizon)
        columns = result.origins[origin], step + 1, *rows[start : start + _LINES].T
        pieces.append(b"".join(map(line.__mod__, zip(*(column.tolist() for column in columns), strict=True))))
    return b"".join(pieces)


def _element(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    """XML has no way to write most control characters."""
    legal = {key: re.sub(r"[\x00-\x09\x0b-\x1f]", " ", str(value)) for key, value in attributes.items()}
    return ElementTree.SubElement(parent, tag, legal)
