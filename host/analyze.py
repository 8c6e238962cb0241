"""Show what a recording holds: its channels, its spectrum, and whether it lies on an attractor."""

import json
import sys
import textwrap
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from export.base.command import Arguments, Parser, command
from export.recording import Recording, gather, options
from host.analysis import Geometry, geometry
from host.analysis.estimate import Estimate
from host.analysis.spectrum import Spectrum, welch

BANDS = 9
BAR = 40  # characters for all of the power
OVERSAMPLED = 4  # times, from which it is worth saying


@command
def main(argv: Arguments) -> int:
    parser = Parser(prog="foretick-analyze", description=__doc__)
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a recording, or a folder of them")
    add("--json", action="store_true", help="print one JSON object")
    options.add(parser)
    args = parser.parse_args(argv)

    recording = gather(args.file, **options.given(args))
    spectrum = welch(recording.values, recording.dt or 1.0)
    attractor = geometry(recording.values)
    if args.json:
        print(json.dumps(_summary(recording, spectrum, attractor)))
    else:
        parts = _reading(recording), _spectrum(spectrum, recording), _attractor(attractor, recording)
        print("\n\n".join("\n".join(lines) for lines in parts))
    return 0


def _summary(recording: Recording, spectrum: Spectrum, attractor: Geometry) -> dict[str, Any]:
    return {
        "channels": recording.channels,
        "units": recording.units,
        "rows": recording.rows,
        "dt": recording.dt,
        "first": recording.values[0].tolist(),
        "last": recording.values[-1].tolist(),
        "remarks": recording.remarks,
        "peaks": spectrum.peaks.tolist(),
        "oversampling": spectrum.oversampling,
        **asdict(attractor),
    }


def _reading(recording: Recording) -> list[str]:
    values, dt = recording.values, recording.dt
    pace = f"one every {dt:.6g} s ({1 / dt:.6g} Hz)" if dt else "with no stated period"
    width = max(map(len, ("channel", *recording.channels)))
    figures = {
        "first": values[0],
        "last": values[-1],
        "least": np.nanmin(values, axis=0),
        "most": np.nanmax(values, axis=0),
        "deviation": np.nanstd(values, axis=0),
    }
    lines = [f"{recording.rows:,} rows, {pace}"]
    for remark in recording.remarks:
        lines += textwrap.wrap(remark, 100, initial_indent="  ", subsequent_indent="    ")
    lines += ["", f"  {'channel':{width}}" + "".join(f"{label:>13}" for label in figures)]
    for place, name in enumerate(recording.channels):
        lines.append(f"  {name:{width}}" + "".join(f"{row[place]:13.6g}" for row in figures.values()))
    return lines


def _spectrum(spectrum: Spectrum, recording: Recording) -> list[str]:
    lines = [f"Share of the power, by frequency in {'Hz' if recording.dt else 'cycles a sample'}"]
    edges, shares = spectrum.octaves(BANDS)
    for low, high, share in zip(edges, edges[1:], shares, strict=False):
        lines.append(f"  {low:9.3g} to {high:<9.3g} {share:6.1%} {'#' * round(share * BAR)}".rstrip())
    for name, peak in zip(recording.channels, spectrum.peaks, strict=True):
        period = 1 / peak / (recording.dt or 1)
        lines.append(f"  {name} peaks at {peak:.3g}, a period of {period:.4g} samples.")
    if (times := spectrum.oversampling) >= OVERSAMPLED:
        lines.append(
            f"  Oversampled {times:.0f} times: one sample in {times / 2:.0f} would keep "
            "99% of the power above the noise,\n  and a forecast would reach as far in fewer steps."
        )
    else:
        lines.append("  Not oversampled.")
    return lines


def _attractor(attractor: Geometry, recording: Recording) -> list[str]:
    exponent, dt = attractor.lyapunov.value or 0, recording.dt
    growth = " a sample"
    if exponent > 0:
        seconds = f" ({dt / exponent:.3g} s)" if dt else ""
        growth += f", so a Lyapunov time is {1 / exponent:.3g} samples{seconds}"
    elif attractor.lyapunov.trusted:
        growth += ", so the signal is not chaotic"
    lags = f" (lags of all {len(recording.channels)} channels)" if len(recording.channels) > 1 else ""
    return [
        "Attractor",
        _estimate("delay in samples", attractor.delay),
        _estimate("embedding dimension", attractor.embedding, lags),
        _estimate("attractor's dimension", attractor.dimension),
        _estimate("Lyapunov exponent", attractor.lyapunov, growth),
    ]


def _estimate(label: str, estimate: Estimate[float | None], meaning: str = "") -> str:
    if estimate.value is None:
        return f"  {label:23}unknown: {estimate.doubt}"
    rest = meaning if estimate.trusted else f", not to be trusted: {estimate.doubt}"
    return f"  {label:23}{estimate.value:.3g}{rest}"


if __name__ == "__main__":
    sys.exit(main())
