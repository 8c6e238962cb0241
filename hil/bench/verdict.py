"""Judging a bench, and saying how it went: as text, JSON, JUnit XML and CSV."""

import dataclasses
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

import numpy as np

from device.foretick.forecaster import ANOMALY, MISSING, SATURATED
from export.model import Model, scoring
from hil import tables
from hil.bench.result import Result

_FLAGS = {"saturated": SATURATED, "missing": MISSING, "anomalous": ANOMALY}


@dataclass(frozen=True)
class Check:
    name: str
    failure: str | None


def judge(
    result: Result,
    min_r2: float | None = None,
    max_nmse: float | None = None,
    max_latency: float | None = None,
    faults: bool = False,
) -> list[Check]:
    """Accuracy must hold at every step. A figure that could not be measured fails its check.

    A signal with `faults` is meant to defeat the forecaster, so is spared the check of sense.
    """
    failure = (
        f"{result.mismatches:,} values differ from the integer reference, first at {result.first_mismatch}"
    )
    checks = [Check("bit-exact", failure if result.mismatches else None)]
    if not faults:
        checks.append(Check("sense", result.nonsense))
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
        "targets": result.targets,
        "samples": len(result.series),
        "forecasts": len(result.origins),
        "mismatches": result.mismatches,
        "first_mismatch": result.first_mismatch,
        **dataclasses.asdict(result.cost),
        **{name: int(np.count_nonzero(result.status & flag)) for name, flag in _FLAGS.items()},
        "scored_from": result.scored_from,
        "free_run": result.free_run,
        "trained_on": result.trained_on,
        "r2": [_number(value) for value in result.r2.tolist()],
        "nmse_db": [_number(value) for value in result.nmse_db.tolist()],
        "rms": {target: _number(value) for target, value in result.rms.items()},
        "horizon_steps": scoring.crossing(result.r2),
        "coverage": result.coverage,
        "alarms": dataclasses.asdict(result.alarm_score) if result.alarm_score else None,
        "remarks": result.remarks,
    }


def _number(value: float) -> float | None:
    """JSON has no NaN."""
    return value if math.isfinite(value) else None


def facts(result: Result, model: Model | None = None) -> dict[str, str]:
    """The figures for people to read. Those that the board cannot tell are left out."""
    known = figures(result)
    values = result.rows.size * (1 if result.half_widths is None else 2) + 2 * result.status.size
    flagged = "".join(f", {known[name]:,} {name}" for name in _FLAGS if known[name])
    lines = {
        "Firmware": str(result.identity),
        "Samples": f"{known['samples']:,}{flagged}",
        "Mismatches": f"{result.mismatches:,} in {values:,} values",
    }
    if result.free_run is not None:
        lines["Free run"] = f"only the inputs were sent from sample {result.free_run:,} on"
    if not np.isnan(result.r2[0]):
        lines |= _accuracy(result, model)
    if result.alarm_score:
        lines |= result.alarm_score.facts()
    return lines | _costs(result)


def _accuracy(result: Result, model: Model | None) -> dict[str, str]:
    r2, nmse, lines = result.r2, result.nmse_db, {}
    steps = sorted({1, len(r2)})
    scope = f" (from sample {result.scored_from:,} on)" if result.scored_from else ""
    if result.trained_on:
        lines["Scored on"] = "rows that the model trained on, which flatters it. Give another recording."
    lines["R²"] = ", ".join(f"{r2[step - 1]:.6f} at step {step}" for step in steps) + scope
    lines["NMSE"] = ", ".join(f"{nmse[step - 1]:.1f} dB at step {step}" for step in steps) + scope
    span = f", over steps 1 to {len(r2)}" if len(r2) > 1 else ""
    lines["RMS error"] = ", ".join(f"{error:.4g} in {target}" for target, error in result.rms.items()) + span
    if (horizon := scoring.crossing(r2)) is not None:
        lyapunov_time = model.lyapunov_time if model else None
        span = f" ({horizon / lyapunov_time:.2f} Lyapunov times)" if lyapunov_time else ""
        lines["Horizon"] = f"R² > 0 for {horizon:.1f} steps{span}"
    elif len(r2) > 1:
        lines["Horizon"] = f"R² > 0 for all {len(r2)} steps"
    elif model and model.horizon > 1 and result.free_run is None:
        lines["Horizon"] = f"not measured: the model was trained for --horizon {model.horizon}"
    if result.coverage is not None:
        lines["90% interval"] = f"held {result.coverage:.1%} of the true values"
    return lines


def _costs(result: Result) -> dict[str, str]:
    cost, lines = result.cost, {}
    for label, value, unit in [
        ("Flash", cost.flash_bytes, "bytes"),
        ("RAM", cost.ram_bytes, "bytes, with the peak stack"),
        ("Learner's state", cost.learner_bytes, "bytes"),
        ("Network", cost.instructions_per_pass, "instructions a pass"),
        ("Learner", cost.instructions_per_update, "instructions a sample, with the detector"),
        ("Whole sample", cost.instructions_per_sample, "instructions, with its forecast"),
    ]:
        if value:
            lines[label] = f"{value:,} {unit}"
    if cost.microseconds_per_sample:
        chip = "emulated chip" if result.emulated else "chip"
        lines["Time"] = (
            f"{cost.microseconds_per_sample:,.1f} µs a sample and its forecast, "
            f"{cost.worst_microseconds:,} at worst, by the {chip}'s timer"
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
    count, horizon, targets = result.forecasts.shape
    values = result.forecasts.reshape(-1, targets)
    names = ["sample", "step", *result.targets]
    columns = [np.repeat(result.origins, horizon), np.tile(np.arange(1, horizon + 1), count), *values.T]
    if result.half_widths is not None:
        widths = result.half_widths.reshape(-1, targets)
        for target, value, width in zip(result.targets, values.T, widths.T, strict=True):
            names += f"{target}_low", f"{target}_high"
            columns += value - width, value + width
    return _csv(names, columns)


def alarms_csv(result: Result) -> bytes:
    columns = np.arange(len(result.scores)), result.scores, result.alarms.astype(np.int64)
    return _csv(["sample", "score", "alarm"], columns)


def _csv(names: list[str], columns: Sequence[np.ndarray]) -> bytes:
    """At full precision, with an empty cell for NaN."""
    import pyarrow
    import pyarrow.csv

    table = pyarrow.table(
        {str(n): pyarrow.array(column, mask=np.isnan(column)) for n, column in enumerate(columns)}
    )
    text = io.BytesIO()
    text.write(tables.header(names).encode())
    pyarrow.csv.write_csv(table, text, pyarrow.csv.WriteOptions(include_header=False))
    return text.getvalue()


def _element(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    """XML has no way to write most control characters."""
    legal = {key: re.sub(r"[\x00-\x09\x0b-\x1f]", " ", str(value)) for key, value in attributes.items()}
    return ElementTree.SubElement(parent, tag, legal)
