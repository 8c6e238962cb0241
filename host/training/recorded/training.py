"""Choose a design on validation rows, score it on the last rows, then fit it on them all."""

from dataclasses import replace

import numpy as np

from export.errors import UserError
from export.model import Floats, Model
from export.recording import Recording
from host.training.budget import Budget
from host.training.intervals import coverage, half_widths, standard_error
from host.training.job import Options, Progress, Result
from host.training.recorded import search
from host.training.recorded.contest import RESOLUTION, Contest, Trial
from host.training.recorded.design import Design
from host.training.recorded.history import History
from host.training.recorded.linear import autoregression
from host.training.recorded.split import Part, Split
from host.training.recorded.verdict import AUTOREGRESSION, LAST_VALUE, MODEL, Verdict

SETBACK = 1.25  # a fit on more rows may be this much worse than the one before, on the rows that it added


def train_recording(recording: Recording, name: str, options: Options, progress: Progress) -> Result:
    split = Split(recording, options.horizon, options.bits)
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
    covered = coverage(errors, half_widths(chosen.errors))

    progress("fitting on every row", 0.9)
    final = _refitted(contest, chosen.design, split.history(), scored, test)

    seen = len(test.history.rows)
    notes = {
        "chosen": str(chosen.design),
        "seed": options.seed,
        "test": {
            "rows": len(recording.values) - seen,
            "error": verdict.scores,
            "error_by_step": verdict.errors[MODEL].mean(axis=1).tolist(),
            "coverage": covered,
        },
        "candidates": [
            {"name": str(t.design), "cycles": t.cycles, "error": t.error, "chosen": t is chosen}
            for t in contest.trials
        ],
    }
    facts = {
        "Model": f"{chosen.design}: {final.weights:,} weights",
        "Scored on": f"the last {len(recording.values) - seen:,} rows, at steps 1 to {split.horizon}",
        "Error / variance": f"{verdict.scores[MODEL]:.3g}",
        "Linear autoregression": f"{verdict.scores[AUTOREGRESSION]:.3g} (order {baseline.depth})",
        "Last value": f"{verdict.scores[LAST_VALUE]:.3g}",
        "90% interval holds": f"{covered:.1%} of those rows",
    }

    def finished(model: Model, errors: Floats) -> Model:
        return replace(model, name=name, interval=half_widths(errors), notes=model.notes | notes)

    return Result(
        finished(final, np.concatenate([chosen.errors, errors])),
        recording.values[seen - max(scored.depth, linear.depth) :],
        split.horizon,
        facts,
        {AUTOREGRESSION: linear},
        (*contest.remarks, *verdict.remarks()),
        scored=finished(scored, chosen.errors),
    )


def _scored(contest: Contest, trial: Trial) -> tuple[Model, Floats]:
    """The trial's design fitted on all but the test part, and its errors there."""
    split = contest.split
    model = _refitted(contest, trial.design, split.test.history, trial.model, split.validation[-1])
    return model, contest.errors(model, split.test)


def _clearly_worse(losses: Floats, others: Floats) -> bool:
    excess = (losses - others).mean(axis=1)
    return excess.mean() > max(standard_error(excess), 0.05 * others.mean(), RESOLUTION)


def _refitted(contest: Contest, design: Design, history: History, earlier: Model, added: Part) -> Model:
    """`design` fitted on a longer history, unless that went wrong, as it can for a fed-back network."""
    try:
        later = design.fit(history)
        before, after = (contest.split.losses(contest.errors(m, added)).mean() for m in (earlier, later))
    except UserError:  # these weights take it over the budget, or cannot be compiled
        return earlier
    return later if after <= SETBACK * before else earlier
