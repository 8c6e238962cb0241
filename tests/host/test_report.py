import os
import re
import subprocess
from dataclasses import replace
from datetime import UTC, datetime
from html.parser import HTMLParser

import numpy as np
import pytest
from matplotlib.image import imread
from scipy.signal import lfilter

from device import boards
from export.model import Dense, Model, scoring
from export.quantise import quantise
from host.report import alarms, write_bench_report, write_training_report
from host.report.run import Signal, closing_stretch
from host.training.excitation import doubts
from tests.models import random_model, waves
from tests.tools import need

NAMES = ("<script>document.title='run'</script>", "a*/b $x^$", "温度")
NOTES = {
    "learning_curve": {"training": [[1, 0.5], [2, 0.1]], "<b>validation": [[1, 0.6], [2, 0.0]]},
    "candidates": [
        {"name": "small", "cycles": 100, "error": 0.1},
        {"name": "wasteful", "cycles": 400, "error": 0.2},
        {"name": "<i>large", "cycles": 900, "error": 0.01, "chosen": True},
    ],
    "max_cycles": 1000,
}


class Page(HTMLParser):
    """A report's tags and attributes, its text by tag, and its tables' rows by their first cell."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text, self.rows = [], [], {}, {}
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes
        if tag == "tr":
            self.row = None

    def handle_data(self, data):
        if data.strip():
            self.text.setdefault(self.tags[-1], []).append(data.strip())
            if self.tags[-1] == "td" and self.row is None:
                self.row = self.rows[data] = []
            elif self.tags[-1] == "td":
                self.row.append(data)


@pytest.fixture(scope="module")
def model():
    fields = {"name": NAMES[0], "horizon": 4, "interval": np.ones((4, 3)), "notes": NOTES}
    return replace(random_model(hidden=(8,), lags=(0, 1), **fields), channels=NAMES)


@pytest.fixture(scope="module")
def report(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("a földer") / "training.html"
    write_training_report(
        path, model, model.examples, baselines={"rival": model}, facts={NAMES[0]: NAMES[0]}, remarks=NAMES
    )
    return path


def bench(folder, series, origins, forecasts, **options):
    channels = [f"c{n}" for n in range(series.shape[1])]
    write_bench_report(folder / "bench.html", "Bench", channels, series, origins, forecasts, **options)
    return Page((folder / "bench.html").read_text("utf-8"))


def test_the_training_report_has_every_section(report):
    page = Page(report.read_text("utf-8"))
    assert page.text["h2"] == [
        "Forecast against truth",
        "Error by target",
        "Error by horizon",
        "Attractor",
        "Float against fixed point",
        "Learning curve",
        "Accuracy against cycles",
        "Cost on each board",
    ]
    assert {"90% interval", "budget"} <= set(page.text["text"])
    assert {*boards.NAMES, "rival", "last value", "small", "<i>large (chosen)"} <= set(page.rows)
    assert "wasteful" not in page.rows


def test_names_stay_text_and_nothing_is_fetched(report):
    page = Page(report.read_text("utf-8"))
    assert not {"script", "b", "i", "link", "img"} & set(page.tags)
    assert set(NAMES) <= set(page.text["text"]) and set(NAMES) <= set(page.text["li"])
    assert all(value.startswith("#") for name, value in page.attributes if name.endswith(("href", "src")))


def test_a_browser_draws_the_report_and_runs_nothing(report, tmp_path):
    need("chromium")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --window-size=1200,900 --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    paths = [
        f"--user-data-dir={tmp_path / 'profile'}",
        f"--screenshot={tmp_path / 'shot.png'}",
        report.as_uri(),
    ]
    shown = subprocess.run(["chromium", *flags.split(), *paths], capture_output=True, check=True, timeout=300)
    page = Page(shown.stdout.decode())
    assert page.text["title"] == [f"Training: {NAMES[0]} · Foretick"] and page.tags.count("svg") == 6
    red, _, blue = imread(tmp_path / "shot.png")[300:, :, :3].T
    assert np.count_nonzero(red - blue > 0.4) > 1000  # the forecasts' orange


def test_the_errors_shown_are_those_of_the_forecasts(tmp_path):
    series = np.sin(np.arange(3000) * 0.5)[:, None]
    origins = np.arange(3000)
    forecasts = np.sin((origins[:, None] + [1, 2, 3]) * 0.5)[:, :, None] + [[0.1], [0.2], [0.3]]
    forecasts[:500] = 9  # while a learner starts, which is not scored
    options = {"passed": False, "picture": tmp_path / "bench.png", "scored": origins[500:]}
    page = bench(tmp_path, series, origins, forecasts, **options)
    assert list(map(float, page.rows["device"][:3])) == pytest.approx([0.02, 0.08, 0.18], rel=0.01)
    assert float(page.rows["last value"][0]) == pytest.approx(2 - 2 * np.cos(0.5), rel=0.01)
    assert float(page.rows["linear, in hindsight"][-1]) < 1e-6
    assert list(map(float, page.rows["c0"][:2])) == pytest.approx([0.1, 0.3])
    assert page.text["span"] == ["failed"]
    assert imread(tmp_path / "bench.png").shape[1] == 1200


def test_the_bench_report_describes_the_predictor_too(model, tmp_path):
    origins = np.arange(1, 400)
    forecasts = model.forecast(scoring.windows(model.examples, origins, 2), 6)
    page = bench(tmp_path, model.examples, origins, forecasts, model=model, program=quantise(model))
    assert {"Error over time", "Float against fixed point", "Learning curve", "Cost on each board"} <= set(
        page.text["h2"]
    )


def test_a_board_that_is_too_small_is_marked(tmp_path):
    wide = random_model(hidden=(130, 130), bits=16)
    write_training_report(tmp_path / "training.html", wide, wide.examples[:200])
    rows = Page((tmp_path / "training.html").read_text("utf-8")).rows
    assert (rows["uno"][-1], rows["stm32f4"][-1]) == ("no", "yes")
    assert float(re.match(r"[\d.]+", rows["uno"][1])[0]) > 2 * 130 * 130 / 1024


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("series", "origins"),
    [
        (np.ones((900, 1)), np.arange(900)),
        (np.column_stack([np.ones(900), waves(900, 5)]), np.arange(0, 900, 300)),
        (np.where(np.arange(900)[:, None] % 5, waves(900, 1), np.nan), np.arange(900)),
        (waves(4, 1), np.arange(4)),
        (waves(2, 1), np.arange(2)),
        (waves(9, 1), np.arange(0)),
    ],
    ids=["constant", "sparse", "gaps", "short", "too short", "no forecasts"],
)
def test_any_run_gets_a_report(tmp_path, series, origins):
    page = bench(tmp_path, series, origins, np.repeat(series[origins, None], 2, axis=1))
    assert ("Forecast against truth" in page.text.get("h2", [])) != ("li" in page.text)
    assert "nan" not in " ".join(page.text.get("td", []))


def test_plotted_forecasts_reach_the_end_and_never_overlap():
    chosen = closing_stretch(waves(5000, 1), np.arange(0, 4990, 3), 10)
    assert chosen[-1] == 4989 and len(chosen) > 3 and np.diff(chosen).min() >= 10


def lagging_plant(spare):
    """y moves a tenth of the way to 3u in each row. The second input, `spare`, does nothing."""
    u = np.random.default_rng(0).normal(size=40).repeat(20)
    y = lfilter([0, 0.3], [1, -0.9], u) + np.random.default_rng(1).normal(0, 0.01, 800)
    rows = np.column_stack([u, spare(u), y])
    layer = Dense(np.array([[0.3, 0, 0.9]]), np.zeros(1))
    fields = {"inputs": ("u", "spare"), "taps": np.array([[0, 0], [0, 1], [0, 2]]), "horizon": 5, "dt": 2.0}
    return Model("plant", ("u", "spare", "y"), (0,), np.zeros(3), np.full(3, 30.0), (layer,), rows, **fields)


def test_a_plants_report_gives_its_gain_and_time_constant(tmp_path):
    model = lagging_plant(lambda u: u[::-1])
    write_training_report(tmp_path / "plant.html", model, model.examples)
    page = Page((tmp_path / "plant.html").read_text("utf-8"))
    assert page.text["h2"][:2] == ["Free run", "Step responses"]
    assert page.rows["u"][3:] == ["+3", "20 s", "0%"]  # 0.9^10 is the first power below 1/e
    assert page.text["li"] == [doubts(model)["spare"]] and "too little" in page.text["li"][0]


@pytest.mark.parametrize(("spare", "reason"), [(np.zeros_like, "never moved"), (np.negative, "on its own")])
def test_an_input_whose_effect_cannot_be_known_is_named(spare, reason):
    assert reason in doubts(lagging_plant(spare))["spare"]


def test_a_dated_log_is_plotted_against_dates_in_its_own_units(tmp_path):
    series, origins = waves(900, 2), np.arange(900)
    march = datetime(2021, 3, 1, tzinfo=UTC).timestamp()
    known = {"dt": 86400 / 30, "start_time": march, "units": ("V", "°C"), "targets": ["c1"]}
    known["alarms"] = np.zeros(900), origins > 800, None
    page = bench(tmp_path, series, origins, np.repeat(series[:, None], 2, axis=1), **known)
    assert any("2021-Mar" in text for text in page.text["text"]) and "Alarms" in page.text["h2"]
    assert not {"sample", "seconds"} & {text.casefold() for text in page.text["text"]}
    assert "c1 (°C)" in page.rows and "c0 (V)" not in page.rows


def test_the_alarms_of_a_long_run_make_a_small_plot_that_keeps_a_single_spike():
    values, scores = np.zeros((500_000, 1)), np.ones(500_000)
    values[123_456], scores[123_456], values[:2000] = 7, 40, np.nan
    arguments = Signal(("<b>$x$",), values, [0]), scores, scores >= 8, np.zeros(500_000)
    signal, below = alarms.figure(*arguments).axes
    assert np.nanmax(signal.lines[0].get_ydata()) == 7 and below.lines[0].get_ydata().max() == 40
    assert len(signal.collections[0].get_paths()) == 1
    plot = alarms.section(*arguments).svg
    assert len(plot) < 200_000 and "&lt;b&gt;$x$" in plot
