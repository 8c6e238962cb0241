"""Redraw the figures of Saranli and Baykal's RLMS paper, and compare the chip's RLMS with floating point.

python -m benchmarks.rlms_paper
"""

import argparse
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from export.model import Floats
from hil import bench
from host.learners.rbf import BASES, METHODS, Options, Outcome, learn
from host.systems import SYSTEMS

SAMPLES, SEGMENT, RUNS, LAST = 10_000, 500, 20, 2000
LOGISTIC_CENTERS = (5, 10, 20, 30)


def runs_of(system: str, seeds: range) -> Floats:
    return np.stack([SYSTEMS[system].trajectory(SAMPLES, seed)[:, 0] for seed in seeds])


def nmse_db(forecasts: Floats, series: Floats, segment: int) -> Floats:
    """By segment: squared error over the signal's mean square, averaged over the runs."""
    errors, powers = (
        np.reshape(each**2, (len(series), -1, segment)) for each in (forecasts - series, series)
    )
    return 10 * np.log10(np.mean(np.nanmean(errors, axis=2) / powers.mean(axis=2), axis=0))


def tuned(method: str, series: Floats) -> Options:
    """RLMS keeps the chip's values. Each rival gets the best of a grid, on runs that are not reported."""
    if method == "rlms":
        return Options()
    center_steps = (1 / 8, 1 / 4, 1 / 2) if method == "lms" else (1 / 1024, 1 / 256)
    grid = [
        Options(method, width=width, weight_step=weight_step, center_step=center_step)
        for width, weight_step, center_step in product((0.7, 1.0, 1.5), (1 / 16, 1 / 4), center_steps)
    ]
    return min(grid, key=lambda options: nmse_db(learn(series, options).forecasts, series, LAST)[-1])


def draw_curves(path: Path, panels: dict[str, dict[str, Floats]]) -> None:
    figure = Figure((5.5 * len(panels), 3.8), layout="constrained")
    for axes, (title, curves) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        for label, curve in curves.items():
            axes.plot(SEGMENT * (1 + np.arange(len(curve))), curve, marker=".", label=label)
        axes.set(title=title, xlabel="samples", ylabel="NMSE, dB")
        axes.legend()
    figure.savefig(path)


def draw_network(path: Path, title: str, series: Floats, outcome: Outcome) -> None:
    """The first run's centres over its attractor, their widths, and its last forecasts."""
    figure = Figure((13, 3.6), layout="constrained")
    places, widths, forecast = figure.subplots(1, 3, width_ratios=[1, 1, 2])
    centers, signal = outcome.centers[0], series[0]
    if centers.shape[1] > 1:
        places.plot(signal[1:], signal[:-1], ".", color="0.8", markersize=1)
        places.plot(centers[:, 0], centers[:, 1], "o")
        places.set(xlabel="y[n]", ylabel="y[n−1]")
    else:
        places.plot(signal[:-1], signal[1:], ".", color="0.8", markersize=1)
        places.plot(centers[:, 0], np.zeros(len(centers)), "o")
        places.set(xlabel="y[n]", ylabel="y[n+1]")
    places.set(title="centres")
    widths.bar(1 + np.arange(len(centers)), outcome.widths[0])
    widths.set(title="knot lengths", xlabel="centre")
    rows = np.arange(SAMPLES - 100, SAMPLES)
    forecast.plot(rows, signal[rows], color="0.7", linewidth=3, label="actual")
    forecast.plot(rows, outcome.forecasts[0, rows], linewidth=1, label="predicted")
    forecast.set(title=title, xlabel="sample")
    forecast.legend(loc="lower right")
    figure.savefig(path)


def mackey_glass(out: Path) -> None:
    series, practice = runs_of("mackey-glass", range(RUNS)), runs_of("mackey-glass", range(RUNS, RUNS + 4))
    panels: dict[str, dict[str, Floats]] = {basis: {} for basis in BASES}
    print(f"Mackey-Glass, 9 centres: NMSE in dB on the last {LAST:,} samples of {RUNS} runs")
    for method in METHODS:
        options = tuned(method, practice)
        for basis in BASES:
            outcome = learn(series, replace(options, basis=basis))
            panels[basis][method] = nmse_db(outcome.forecasts, series, SEGMENT)
            steps = f"width {options.width}, steps {options.weight_step:.3g} and {options.center_step:.3g}"
            print(f"  {method:15} {basis:9} {nmse_db(outcome.forecasts, series, LAST)[-1]:6.1f}  ({steps})")
            if (method, basis) == ("rlms", "b-spline"):
                draw_network(out / "figures-3-4.png", "RLMS on Mackey-Glass", series, outcome)
    results = [bench.run(each, learner="rlms") for each in series]
    chip = np.stack([np.append(np.nan, result.forecasts[:-1]) for result in results])
    panels["b-spline"]["rlms on the chip"] = nmse_db(chip, series, SEGMENT)
    mismatches = sum(result.mismatches for result in results)
    print(f"  rlms on the emulated stm32f4 {nmse_db(chip, series, LAST)[-1]:.1f}, {mismatches} mismatches")
    draw_curves(out / "figure-2.png", panels)


def logistic(out: Path) -> None:
    series, curves = runs_of("logistic-ergodic", range(RUNS)), {}
    print("Logistic map, RLMS on one lag")
    for centers in LOGISTIC_CENTERS:
        outcome = learn(series, Options(centers=centers, lags=1))
        curves[f"M = {centers}"] = nmse_db(outcome.forecasts, series, SEGMENT)
        print(f"  {centers:2} centres {nmse_db(outcome.forecasts, series, LAST)[-1]:6.1f}")
        if centers == 20:
            draw_network(out / "figure-6.png", "RLMS on the logistic map", series, outcome)
    draw_curves(out / "figure-5.png", {"logistic map": curves})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=Path("out/rlms-paper"))
    out = parser.parse_args().out
    out.mkdir(parents=True, exist_ok=True)
    mackey_glass(out)
    logistic(out)
    print(f"The figures are in {out}")


if __name__ == "__main__":
    main()
