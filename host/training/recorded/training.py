"""Choose a design on validation rows, score it on the last rows, then fit it on them all."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from export.errors import UserError
from export.model import Floats, Ints, Model
from export.scoring import crossing
from host.training.budget import Budget, Compiled
from host.training.intervals import coverage, half_widths, standard_error
from host.training.job import Options, Progress, Result, Scores
from host.training.recorded import search
from host.training.recorded.contest import RESOLUTION, Contest, Trial
from host.training.recorded.design import Design
from host.training.recorded.history import AHEAD, History
from host.training.recorded.linear import autoregression
from host.training.recorded.split import Part, Split
from host.training.recorded.verdict import AUTOREGRESSION, LAST_VALUE, MODEL, Verdict

NOTICEABLE = 1.5  # a growth of the errors, over the recording
SETBACK = 1.25  # a fit on more rows may be this much worse than the one before, on the rows that it added


def train_recording(split: Split, name: str, options: Options, progress: Progress) -> Result:
    contest, test = Contest(split, Budget(options), progress), split.test
    baseline = autoregression(test.history, split.depths[-1])
    chosen = search.choose(contest, options, baseline)

    progress("scoring on the last part", 0.8)
    scored, errors = _scored(contest, chosen)
    if options.family in ("auto", "linear") and (standard := contest.best([baseline])):
        fallback, fallback_errors = _scored(contest, standard)
        if _clearly_worse(split.losses(errors), split.losses(fallback_errors)):
            contest.remarks.append(
                f"The first choice ({chosen.design}) clearly lost to the linear autoregression on the last "
                "part, so that takes its place. This one decision makes the score a little optimistic."
            )
            chosen, scored, errors = standard, fallback, fallback_errors
    linear = baseline.fit(test.history)
    verdict = Verdict.on(test, errors, linear)
    validated = np.concatenate([part.origins for part in split.validation])
    interval = _interval(chosen.errors, validated, test.history, len(split.values))
    covered = coverage(errors, interval)

    progress("fitting on every row", 0.9)
    whole = split.history()
    final = _refitted(contest, chosen.design, whole, scored.model, test)
    until = round(len(whole.rows) * (1 + AHEAD))
    final_interval = _interval(np.r_[chosen.errors, errors], np.r_[validated, test.origins], whole, until)
    if (swell := np.exp(whole.growth.max() * len(whole.rows))) > NOTICEABLE:
        contest.remarks.append(
            f"Errors grow steadily, {swell:.1f}-fold over the recording. The intervals are sized for the "
            f"{until - len(whole.rows):,} rows after it. Train again by then."
        )

    seen = len(test.history.rows)
    notes = {
        "chosen": str(chosen.design),
        "seed": options.seed,
        "test": {
            "rows": len(split.values) - seen,
            "error": verdict.scores,
            "error_by_step": verdict.errors[MODEL].mean(axis=1).tolist(),
            "coverage": covered,
        },
        "candidates": [
            {"name": str(t.design), "cycles": cycles, "error": t.error, "chosen": t is chosen}
            for t in contest.trials
            for cycles in [final.cost.cycles if t is chosen else t.cycles]
        ],
    }
    facts = {
        "Model": f"{chosen.design}: {final.model.weights:,} weights",
        "Scored on": f"the last {len(split.values) - seen:,} rows, at steps 1 to {split.horizon}",
        "Error / variance": f"{verdict.scores[MODEL]:.3g}",
        "Linear autoregression": f"{verdict.scores[AUTOREGRESSION]:.3g} (order {baseline.depth})",
        "Last value": f"{verdict.scores[LAST_VALUE]:.3g}",
        "90% interval holds": f"{covered:.1%} of those rows",
    } | contest.budget.facts(final.cost)

    def finished(model: Model, interval: Floats) -> Model:
        return replace(model, name=name, interval=interval, notes=model.notes | notes)

    first, by_step = seen - max(scored.model.depth, linear.depth), verdict.errors[MODEL]
    rms = dict(zip(verdict.channels, np.sqrt(np.mean(errors**2, axis=(0, 1))).tolist(), strict=True))
    others = {name: score for name, score in verdict.scores.items() if name != MODEL}
    reach = (crossing(1 - by_step.mean(axis=1), level) for level in (0.0, 0.9))
    return Result(
        finished(final.model, final_interval),
        Scores(verdict.scores[MODEL], by_step, rms, others, covered, next(reach), next(reach)),
        split.values[first:],
        test.origins - first,
        errors + test.truth,
        facts,
        {AUTOREGRESSION: linear},
        (*contest.remarks, *verdict.remarks()),
        scored=finished(scored.model, interval),
    )


def _interval(errors: Floats, origins: Ints, history: History, until: int) -> Floats:
    """For the rows from the end of `history` to `until`: each error counts at the size it has there."""
    delays = np.linspace(len(history.rows), until, len(origins)) - origins
    return half_widths(errors * np.exp(delays[:, None, None] * history.growth))


def _scored(contest: Contest, trial: Trial) -> tuple[Compiled, Floats]:
    """The trial's design fitted on all but the test part, and its errors there."""
    split = contest.split
    fit = _refitted(contest, trial.design, split.test.history, trial.model, split.validation[-1])
    return fit, contest.errors(fit.model, split.test, fit)


def _clearly_worse(losses: Floats, others: Floats) -> bool:
    excess = (losses - others).mean(axis=1)
    return excess.mean() > max(standard_error(excess), 0.05 * others.mean(), RESOLUTION)


def _refitted(contest: Contest, design: Design, history: History, earlier: Model, added: Part) -> Compiled:
    """`design` fitted on a longer history, unless that went wrong, as it can for a fed-back network."""
    budget, losses = contest.budget, contest.split.losses
    with suppress(UserError):  # these weights take it over the budget, or cannot be compiled
        later = budget.compile(design.fit(history))
        before = contest.errors(earlier, added, budget.compile(earlier) if later.held else None)
        if losses(contest.errors(later.model, added, later)).mean() <= SETBACK * losses(before).mean():
            return later
    return budget.compile(earlier)
