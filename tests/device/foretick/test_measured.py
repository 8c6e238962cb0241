"""The API in the signal's own units, and its checkpoint files, on the unix port."""

from dataclasses import replace

import numpy as np
import pytest

from export import micropython, reference
from export.quantise import quantise
from tests.micropython import program, run, settings, write
from tests.models import laid_out, random_model


def test_forecasts_and_intervals_are_the_references_in_the_signals_units(tmp_path):
    model = random_model(channels=2, hidden=(4,), horizon=3, interval=np.array([[1, 2], [3, 4], [5, 6.0]]))
    far = {
        "offset": model.offset + np.array([0, 1e9 + 0.25]),
        "examples": model.examples + np.array([0, 1e9 + 0.25]),
    }
    compiled = quantise(replace(model, **far), 32)
    assert compiled.units.origin[1]
    write(tmp_path, micropython.files(compiled, None, 2, embedded=False))
    script = """
        forecaster = foretick.load()
        result = forecaster.push(row), forecaster.forecast(4)
        result += forecaster.interval(2), forecaster.interval(4)"""
    status, forecast, second, fourth = run(tmp_path, script, row=far["examples"][0].tolist())
    wanted = reference.forecast(compiled, compiled.units.encode(far["examples"][None, :1]), 4)
    assert status == 0
    assert np.array(forecast) == pytest.approx(compiled.units.decode(wanted[0]), rel=1e-15)
    assert second == pytest.approx([3, 4], rel=1e-6)
    assert fourth[0] >= 5 and fourth[1] >= 6  # beyond the horizon it is no narrower


def test_a_plan_gives_the_targets_and_leaves_the_state_alone(tmp_path):
    model = laid_out("driven")
    compiled, rows, plan = quantise(model, 32), model.examples[:2], model.examples[2:6, [0, 2]]
    write(tmp_path, micropython.files(compiled, None, 3, embedded=False))
    script = """
        forecaster = foretick.load()
        for row in rows:
            forecaster.push(row)
        result = [forecaster.forecast(4, inputs) for inputs in (plan, None, plan)]"""
    planned, held, again = run(tmp_path, script, rows=rows.tolist(), plan=plan.tolist())
    assert planned == again == pytest.approx(model.forecast(rows[None], 4, plan[None])[0, :, 1], abs=1e-3)
    assert held == pytest.approx(model.forecast(rows[None], 4)[0, :, 1], abs=1e-3) and held != planned


def test_an_alarm_names_its_channel_and_ends_when_it_is_accepted(tmp_path):
    write(tmp_path, micropython.files(None, settings("rlms", channels=2), 2, embedded=False))
    rows = np.random.default_rng(0).normal(0, 1, (1210, 2))
    rows[1200:, 1] += 30
    script = """
        forecaster = foretick.load(limit=100)
        for row in rows:
            forecaster.push(row)
        result = [forecaster.alarm, forecaster.blame]
        forecaster.accept()
        result += [forecaster.push(rows[-2]) & foretick.ANOMALY, forecaster.interval()[0]]"""
    alarm, blame, after, width = run(tmp_path, script, rows=rows.tolist())
    assert (alarm, blame, after) == (True, 1, 0) and 1.3 < width < 3


@pytest.mark.parametrize("learner", ["adaptive", "rlms", "off"])
def test_the_self_test_passes_on_every_engine(tmp_path, learner):
    write(tmp_path, micropython.files(quantise(laid_out("plant")), None, 2, embedded=False))
    script = "result = [foretick.self_test(learner, engine) for engine in ('viper', 'portable')]"
    assert run(tmp_path, script, learner=learner) == [0, 0]


@pytest.mark.parametrize(
    ("spoil", "error"),
    [
        (lambda source: source + "\nSTAGES = STAGES[:1] + (lambda *_: 0,) + STAGES[2:]\n", "wrong results"),
        (lambda source: "raise MemoryError('for native code')", "native code"),
    ],
)
def test_an_engine_that_fails_as_it_loads_gives_way_to_the_portable_one(tmp_path, spoil, error):
    files = micropython.files(program("long"), None, 2, embedded=False)
    write(tmp_path, files | {"foretick/viper.py": spoil(files["foretick/viper.py"])})
    script = """
        foretick.print = lambda *words: None
        try:
            foretick.core(engine="viper")
        except (RuntimeError, MemoryError) as error:
            result = str(error), foretick.core().engine, foretick.self_test()"""
    said, engine, differs = run(tmp_path, script)
    assert error in said and engine == "portable" and not differs


def test_the_self_test_fails_on_tables_that_were_damaged(tmp_path):
    files = micropython.files(program("long"), None, 2, embedded=False)
    tables = bytearray(files["foretick/tables.bin"])
    tables[tables.index(program("long").last.weight.astype("<i2").tobytes())] ^= 8  # a low bit of one weight
    write(tmp_path, files | {"foretick/tables.bin": bytes(tables)})
    assert run(tmp_path, "result = foretick.self_test(engine='portable')") == 1


def test_missing_and_excessive_values_set_their_flags(tmp_path):
    write(tmp_path, micropython.files(None, settings("rlms"), 1, embedded=False))
    script = """
        forecaster = foretick.load(limit=100)
        for _ in range(9):
            forecaster.push(1)
        result = [forecaster.push(value) for value in (1, [1], None, float("nan"), 1e308, -float("inf"))]"""
    assert run(tmp_path, script) == [0, 0, 4, 4, 1, 1]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("foretick.load()", "limit=1023"),
        ("foretick.load(limit=float('nan'))", "limit=1023"),
        ("foretick.load('off', 1)", "learner: one of"),
        ("foretick.load(limit=1, engine='fast')", "engine: one of"),
        ("foretick.load(limit=1).push([1, 2])", "1 values, not 2"),
        ("foretick.load(limit=1).forecast(2, [1, 2])", "has no inputs"),
        ("foretick.stream(foretick.load(limit=1), None, rate=0)", "rate must be"),
    ],
)
def test_misuse_is_named(tmp_path, call, words):
    write(tmp_path, micropython.files(None, settings("rlms"), 1, embedded=False))
    assert words in run(tmp_path, f"\ntry:\n    {call}\nexcept ValueError as error:\n    result = str(error)")


def test_tables_that_were_copied_in_part_are_refused(tmp_path):
    files = micropython.files(program("long"), None, 2, embedded=False)
    write(tmp_path, files | {"foretick/tables.bin": files["foretick/tables.bin"][:-2]})
    script = "\ntry:\n    foretick.load()\nexcept OSError as error:\n    result = str(error)"
    assert run(tmp_path, script) == "tables.bin is cut short"


def test_a_cut_anywhere_in_a_save_leaves_the_previous_state(tmp_path):
    write(tmp_path, micropython.files(None, settings("rlms"), 1, embedded=False))
    script = """
        def read(name):
            with open(name, "rb") as file:
                return file.read()

        def revived(content):
            with open("learned.1", "wb") as file:
                file.write(content)
            other.reset()
            return other.restore() and other.forecast(2)

        forecaster, other, states = foretick.load(limit=10), foretick.load(limit=10), []
        absent = forecaster.restore()
        for save in range(3):
            for step in range(101):
                forecaster.push(step * (save + 1) % 7)
            stale = save and read("learned.1")
            forecaster.save()
            states.append(forecaster.forecast(2))
        whole = read("learned.1")
        sizes = range(1, len(whole) - 3, 3)
        cut = [revived(whole[:size] + rest) for size in sizes for rest in (b"", stale[size:])]
        result = absent, states, cut, revived(whole)"""
    absent, states, cut, whole = run(tmp_path, script)
    assert not absent
    assert states[1] != states[2] == whole
    assert len(cut) > 500
    assert all(state == states[1] for state in cut)


def test_a_checkpoint_of_another_forecaster_is_refused(tmp_path):
    write(tmp_path, micropython.files(program("long"), None, 2, embedded=False))
    script = """
        foretick.load("rlms").save()
        try:
            foretick.load("adaptive").restore()
        except ValueError as error:
            result = str(error)"""
    assert "another model, learner or settings" in run(tmp_path, script)
