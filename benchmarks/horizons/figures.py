"""The paper's Figures 2 and 3, from what `paper.reproduced` gives for each system."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmarks.horizons.paper import LYAPUNOV_TIMES
from benchmarks.horizons.published import PUBLISHED

Results = dict[str, dict[str, Any]]
LONGEST = 10  # Lyapunov times at the end of the colour scale


def r2_by_horizon(results: Results) -> Figure:
    figure = Figure(figsize=(8, 2 * len(results)), layout="constrained")
    for axes, (name, result) in zip(
        figure.subplots(len(results), squeeze=False)[:, 0], results.items(), strict=True
    ):
        published, r2 = PUBLISHED[name], np.array(result["r2 by step"])
        times = np.arange(1, len(r2) + 1) * published.sampling_time
        axes.plot(times, r2, linewidth=1, label=[f"x{c + 1}" for c in range(r2.shape[1])])
        axes.axhline(0, color="0.8", linewidth=0.8, zorder=0)
        axes.axhline(-1, color="0.8", linewidth=0.8, zorder=0)
        for label, horizon, style in (
            ("published", published.horizon, ":"),
            ("here", result["horizon"], "--"),
        ):
            axes.axvline(
                horizon / published.exponent, color="k", ls=style, lw=1, label=f"{label}: {horizon:.2f} LT"
            )
        axes.set(ylabel=f"{name}\nR²", xlim=(0, LYAPUNOV_TIMES / published.exponent), ylim=(-1.6, 1.1))
        top = axes.secondary_xaxis("top")
        top.set_ticks(
            np.arange(0, LYAPUNOV_TIMES, 2) / published.exponent,
            [f"{n} LT" for n in range(0, LYAPUNOV_TIMES, 2)],
        )
        axes.legend(loc="upper right", ncols=3, fontsize=7, frameon=False)
    figure.supxlabel("horizon, in the system's own time", fontsize="medium")
    return figure


def local_horizons(results: Results) -> Figure:
    figure = Figure(figsize=(10, 6), layout="constrained")
    *panels, spread = figure.subplots(2, 3).ravel()
    for axes, (name, result) in zip(panels, results.items(), strict=False):
        states, local = np.array(result["states"]), np.array(result["local horizons"])
        if states.shape[1] == 1:
            x, y, label = states[:, 0], local, "local horizon (LT)"
        else:
            x, y, label = states[:, 0], states[:, -1], f"x{states.shape[1]}"
        dots = axes.scatter(x, y, c=local, s=2, linewidths=0, vmin=0, vmax=LONGEST)
        axes.set(title=name, xlabel="x1", ylabel=label)
    spread.boxplot([result["local horizons"] for result in results.values()], showfliers=False)
    spread.set_xticklabels(list(results), rotation=20, ha="right")
    spread.set(title="distributions", ylabel="local horizon (LT)")
    figure.colorbar(dots, ax=figure.axes, label="local horizon (LT)", extend="max", shrink=0.7)
    return figure
