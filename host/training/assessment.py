"""From the chosen design to a result: score it on the test rows, calibrate it, and fit it on every row."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from export.errors import UserError
from export.model import Floats, Ints, Model
from export.model.scoring import origins
from export.program import Program
from host import alarms
from host.training import excitation, stability, verdict
from host.training.families import baselines
from host.training.families.linear import Linear
from host.training.history import AHEAD, History
from host.training.intervals import half_widths
from host.training.job import Result
from host.training.selection import Candidate, Selection
from host.training.split import Part

NOTICEABLE = 1.5  # a growth of the errors, over the recording
SETBACK = 1.2  # a fit on more rows may be this much worse than the one before, on rows that it has seen
HARDER = 3.0  # times the error on the earlier rows: added rows with more are taken for bad
CLEARLY = 1.05  # times a baseline's error on the test rows: a model with more has lost to it
ALARM_ROWS = 20_000  # of each held-out part, that the detector is calibrated on
SHORT, FOLDS = 2000, 5  # a linear model of fewer rows is cross-validated for it, so that every row counts


@dataclass(frozen=True, eq=False)
class Fit:
    model: Model
    run: Model | Program  # what its forecasts are made with: the chip's program, where rounding could tell


def assess(selection: Selection, chosen: Candidate) -> Result:
    split, signal = selection.split, selection.split.signal
    selection.progress("scoring", 0.8)
    seen = split.before_test or split.training
    simple = baselines.designs(selection, seen)
    references = {name: design.fit(seen) for name, design in simple.items()}
    first, scored = _fits(selection, chosen)
    depth = max(model.context for model in (scored.model, *references.values()))
    test = split.test(depth, chosen.error)
    forecasts = test.forecasts(scored.run)
    others = {name: test.forecasts(model) for name, model in references.items()}

    lost_to = _lost_to(selection, test, forecasts, others)
    if lost_to and (fallback := selection.enter(simple[lost_to])) and fallback is not chosen:
        selection.remarks.append(
            f"The first choice ({chosen.design}) clearly lost to the {lost_to} on the last part, so that "
            "takes its place. This one decision makes the score a little optimistic."
        )
        chosen = fallback
        first, scored = _fits(selection, chosen)
        forecasts = test.forecasts(scored.run)

    held_out = split.held_out(depth, signal.horizon)
    errors = held_out.errors(first.run)
    interval = _interval(errors, held_out.origins, seen, len((split.whole or seen).rows))
    scores = verdict.scores(scored.model, scored.run, test, forecasts, others, interval, seen)

    selection.progress("fitting on every row", 0.9)
    final, final_interval = scored, interval
    if split.whole and split.whole is not seen:
        final = _refitted(selection, chosen, split.whole, scored, [split.validation, test])
        errors = np.concatenate([errors, forecasts - test.truth])
        rows = np.concatenate([held_out.origins, test.origins])
        final_interval = _later_interval(selection, errors, rows, split.whole)
    elif split.whole:
        final_interval = _later_interval(selection, errors, held_out.origins, split.whole)
    calibration = _calibration(selection, chosen, final.model, [(first, held_out), (scored, test)])

    compiled = selection.budget.compile(final.model)
    chosen.cycles = compiled.cost.cycles
    notes = verdict.notes(selection, chosen, final.model, scores)
    facts = verdict.facts(selection, chosen, final.model, scores, test) | selection.budget.facts(
        compiled.cost
    )

    def finished(model: Model, interval: Floats) -> Model:
        return replace(model, interval=interval, calibration=calibration, notes=model.notes | notes)

    remarks = [*selection.remarks, *verdict.remarks(scored.model, scores, others, test, seen)]
    remarks += excitation.doubts(final.model).values()
    start = max(int(test.origins[0]) + 1 - depth, 0)
    return Result(
        finished(compiled.model, final_interval),
        scores,
        test.values[start:],
        test.origins - start,
        forecasts,
        facts,
        references,
        tuple(remarks),
        scored=finished(scored.model, interval) if final is not scored else None,
    )


def _fits(selection: Selection, candidate: Candidate) -> tuple[Fit, Fit]:
    """As it was validated, and fitted on all but the test rows."""
    split = selection.split
    run = selection.as_run(candidate.model, candidate.first_step, candidate.compiled)
    first = Fit(candidate.model, run)
    if not split.before_test:
        return first, first
    return first, _refitted(selection, candidate, split.before_test, first, [split.validation])


def _refitted(
    selection: Selection, candidate: Candidate, history: History, earlier: Fit, parts: list[Part]
) -> Fit:
    """The design fitted on a longer history, unless that does worse than the `earlier` fit on any part.

    That happens when the added rows are bad, or to a network that is fed back.
    """
    budget = selection.budget
    with suppress(UserError):  # these weights take it over the budget, or cannot be compiled
        model = candidate.design.fit(history)
        compiled = budget.compile(model) if budget.limited else None
        later = Fit(model, selection.as_run(model, candidate.first_step, compiled))
        usable = not stability.fault(model, selection.split)
        if usable and _holds_up(selection, later, earlier, parts):
            return later
    if history is selection.split.whole:
        selection.remarks.append(
            "A fit on every row did worse than one that left out the last part, so that one is saved."
        )
    return earlier


def _holds_up(selection: Selection, later: Fit, earlier: Fit, parts: list[Part]) -> bool:
    errors = []
    for part in parts:
        score = replace(selection.score, part=part)
        after, before = (score.losses(part.errors(fit.run)) for fit in (later, earlier))
        # Chaos spreads the errors of two good fits so far that a worse figure alone says little.
        allowed = SETBACK * np.exp(2 * score.standard_error(after, before))
        errors.append((score.error(after), max(allowed * score.error(before), score.exact)))
    found, allowed = np.transpose(errors)
    # A fit may give up a little on the earlier rows to learn what the added ones show. Bad rows teach
    # nothing: they stay far harder to forecast than the others.
    has_learned = found.sum() <= allowed.sum() and found[-1] <= HARDER * found[0]
    return bool((found <= allowed).all() or has_learned)


def _lost_to(selection: Selection, test: Part, forecasts: Floats, others: dict[str, Floats]) -> str | None:
    """The best baseline that the model clearly loses to, where the test rows may decide that."""
    signal = selection.split.signal
    if not selection.split.test_may_decide or selection.options.family not in ("auto", "linear"):
        return None
    score = replace(selection.score, part=test)
    ours = score.losses(forecasts - test.truth)
    if signal.free_run or score.error(ours) < score.exact:
        return None
    beaten_by = {}
    for name, theirs in others.items():
        losses = score.losses(theirs - test.truth)
        # A few bad rows fall in one block, and must not decide.
        rest = np.arange(len(ours)) != np.argmax(ours - losses)
        lost = ours[rest].sum() > CLEARLY * losses[rest].sum() and score.error(ours) > score.error(losses)
        # No doubt excuses losing to a repeated value. An ARX can win here and be wrong about longer plans.
        if name == baselines.AUTOREGRESSION:
            margin = np.exp(score.standard_error(ours, losses))
            lost = lost and not signal.inputs and score.error(ours) > margin * score.error(losses)
        if lost:
            beaten_by[name] = losses.mean()
    return min(beaten_by, key=lambda name: beaten_by[name], default=None)


def _interval(errors: Floats, rows: Ints, history: History, until: int) -> Floats:
    """For the rows from the end of `history` to `until`: each error counts at the size it has there."""
    delays = np.linspace(len(history.rows), until, len(rows)) - rows
    return half_widths(errors * np.exp(delays[:, None, None] * history.growth))


def _later_interval(selection: Selection, errors: Floats, rows: Ints, whole: History) -> Floats:
    """For the rows that follow the recording."""
    ahead = round(len(whole.rows) * AHEAD)
    if (factor := np.exp(whole.growth.max() * len(whole.rows))) > NOTICEABLE:
        selection.remarks.append(
            f"Errors grow steadily, {factor:.1f}-fold over the recording. The intervals are sized for the "
            f"{ahead:,} rows after it. Train again by then."
        )
    return _interval(errors, rows, whole, len(whole.rows) + ahead)


def _calibration(
    selection: Selection, chosen: Candidate, saved: Model, held_out: list[tuple[Fit, Part]]
) -> Floats | None:
    """The detector's, from one-step errors on rows that the fit which made them had not seen."""
    split = selection.split
    healthy = (split.whole or split.training).values
    stretches = [(fit.run, part.values, _span(part)) for fit, part in held_out]
    if split.whole is split.before_test:  # a test recording has no say in the model
        stretches = stretches[:1]
    if split.whole and isinstance(chosen.design, Linear) and len(healthy) < SHORT:
        with suppress(UserError):
            stretches = _folds(selection, chosen, split.whole)

    errors, values = [], []
    for run, series, rows in stretches:
        clear = origins(series[: rows.stop], min(run.context, split.depths[-1]), 1)
        part = Part(series, clear[clear + 1 >= rows.start], 1)
        found = np.full((len(rows), series.shape[1]), np.nan)
        if len(part.origins):
            found[part.origins + 1 - rows.start] = -part.errors(run)[:, 0]
        errors.append(found)
        values.append(np.where(np.isnan(found), np.nan, series[rows.start : rows.stop]))
    rate = selection.options.false_alarm_rate
    return alarms.calibrate(saved, np.concatenate(errors), np.concatenate(values), rate, history=healthy)


def _span(part: Part) -> range:
    stop = int(part.origins[-1]) + part.steps + 1
    return range(max(int(part.origins[0]) + 1, stop - ALARM_ROWS), stop)


def _folds(
    selection: Selection, chosen: Candidate, whole: History
) -> list[tuple[Model | Program, Floats, range]]:
    """Each stretch of the rows, with a fit on all the others."""
    folds = []
    for rows in np.array_split(np.arange(len(whole.values)), FOLDS):
        history = whole.without(rows)
        if len(history.origins(chosen.design.window, SHORT)) < len(chosen.design.window.lags):
            raise UserError("too few rows are left.")
        run = selection.as_run(chosen.design.fit(history), chosen.first_step, None)
        folds.append((run, whole.values, range(rows[0], rows[-1] + 1)))
    return folds
