"""Training on a system's samples. The models see those alone, and never the equations."""

import math
from dataclasses import replace
from itertools import product

import numpy as np

from export import scoring
from export.base import limits
from host import metrics
from host.systems import System, lyapunov
from host.training import intervals
from host.training.contest import Candidate, Contest
from host.training.job import Options, Progress, Result, Scores, within
from host.training.samples import TEST, Samples, joined, measured
from host.training.search import Search

NOISY_INPUTS = 20  # earlier samples average noise away, so the window grows by up to three, to this many


def train_system(system: System, options: Options, progress: Progress) -> Result:
    progress("integrating", 0.0)
    count = options.samples or system.training_samples
    samples = Samples.draw(system, count, options.seed, options.noise)
    progress("measuring the attractor", 0.05)
    attractor = lyapunov.attractor(system)
    contest = Contest(samples, attractor.lyapunov_time, options)

    windows = _windows(system, options)
    word_lengths = [options.bits] if options.bits or not contest.budget.limited else [None, 16]
    searches = list(product(word_lengths, windows))
    for number, (bits, lags) in enumerate(searches):
        if bits != options.bits and not contest.refusals:
            break  # the budget has held nothing back, so shorter words have nothing to offer
        part = within(progress, 0.1 + 0.8 * number / len(searches), 0.1 + 0.8 * (number + 1) / len(searches))
        Search(contest, options, lags, bits, part).run(attractor.dimension)

    progress("testing on new starts", 0.9)
    return _tested(contest, contest.winner(), count, options)


def _windows(system: System, options: Options) -> list[tuple[int, ...]]:
    more = min(3, NOISY_INPUTS // len(system.channels) - len(system.lags))
    if not options.noise or options.family == "paper" or more < 1:
        return [system.lags]
    return [system.lags, (*system.lags, *range(max(system.lags) + 1, max(system.lags) + 1 + more))]


def _tested(contest: Contest, winner: Candidate, count: int, options: Options) -> Result:
    """Calibrate the winner's intervals, and score its integer forecasts on trajectories from new starts."""
    model, program, cost = winner.compiled.model, winner.compiled.program, winner.compiled.cost
    system = contest.samples.system
    lyapunov_time, horizon = model.lyapunov_time, model.horizon

    # Far enough for the validation error to have grown to the size of the signal, and some way beyond.
    far = contest.steps + lyapunov_time * (4 - math.log(winner.error) / 2) if lyapunov_time else 100
    steps = min(max(math.ceil(far), horizon), limits.HORIZON)
    fresh = measured(system, 150, model.depth + steps + 150, (options.seed, TEST), options.noise)
    calibration, test = joined(fresh[:50]), joined(fresh[50:])
    forecasts, truth = metrics.fixed_point_forecasts(program, calibration, horizon, 2000)
    interval = intervals.half_widths(forecasts - truth)

    forecasts, truth = metrics.fixed_point_forecasts(program, test, steps, 2000)
    reach = {level: metrics.horizon(forecasts, truth, level) for level in (0.0, 0.9)}
    error = math.sqrt(np.nanmean(scoring.relative_error(forecasts, truth)[0]))
    coverage = intervals.coverage((forecasts - truth)[:, :horizon], interval)

    def span(reached: float | None) -> str:
        if reached is None:
            return f"over {steps} steps"
        return f"{reached:.1f} steps" + (
            f", {reached / lyapunov_time:.1f} Lyapunov times" if lyapunov_time else ""
        )

    facts = {
        "Model": f"{winner.name}: {'-'.join(map(str, model.widths))}",
        "Samples": f"{count:,}, of which 20% for validation",
        "Lyapunov time": f"{lyapunov_time:.3g} steps" if lyapunov_time else "none: the system is not chaotic",
        "One-step error": f"{error:.2g} standard deviations",
        "R² above 0.9 for": span(reach[0.9]),
        "R² above 0 for": span(reach[0.0]),
        "90% interval holds": f"{coverage:.1%} of steps 1 to {horizon}",
    } | contest.budget.facts(cost)
    notes = {
        "chosen": winner.name,
        "seed": options.seed,
        "samples": count,
        "noise": options.noise,
        "test": {
            "one_step_error": error,
            "horizon_steps": reach[0.0],
            "horizon_steps_at_0.9": reach[0.9],
            "horizon_lyapunov_times": reach[0.0] / lyapunov_time if reach[0.0] and lyapunov_time else None,
            "coverage": coverage,
        },
        "candidates": [
            {
                "name": each.name,
                "cycles": each.compiled.cost.cycles,
                "error": each.error,
                "chosen": each is winner,
            }
            for each in contest.candidates
        ],
    }
    by_step = scoring.relative_error(forecasts, truth)
    rms = np.sqrt(np.mean((forecasts - truth)[:, :horizon] ** 2, axis=(0, 1))).tolist()
    by_target = dict(zip(model.channels, rms, strict=True))
    scores = Scores(float(by_step[:horizon].mean()), by_step, by_target, {}, coverage, reach[0.0], reach[0.9])
    origins = scoring.origins(test, program.depth, steps, 2000)
    model = replace(model, interval=interval, notes=model.notes | notes)
    return Result(model, scores, test, origins, forecasts, facts)
