"""Alarms scored against labels, and their plot. Calibration is tested with the detector, in tests/device."""

import numpy as np

from host.alarms import AlarmScore, score
from host.report import alarms
from host.report.figures import svg

NAN = np.nan


def test_alarms_are_counted_by_fault_and_by_row():
    labels = [0, 0, 0, 1, 1, 1, 1, 0, 0, 2, 2, 0, NAN, 0]
    raised = [0, 1, 0, 0, 0, 1, 1, 1, 0, 0, 0, 0, 1, 0]
    assert score(raised, labels) == AlarmScore(
        faults=2, found=1, false_alarms=1, false_alarm_rate=2 / 7, delay=2, held=2 / 6, f1=4 / 10
    )


def test_a_run_with_no_fault_reports_only_its_false_alarms():
    assert score([0, 1, 1, 0], [0, 0, 0, 0]).facts() == {
        "Faults found": "0 of 0",
        "False alarms": "1, on for 50.000% of healthy rows",
    }


def test_the_plot_of_a_long_run_is_small_and_keeps_a_single_spike():
    values, scores = np.zeros((500_000, 1)), np.ones(500_000)
    values[123_456], scores[123_456], values[:2000] = 7, 40, NAN
    arguments = values, ["<b>$x$"], scores, scores >= 8, np.zeros(500_000)
    signal, below = alarms.figure(*arguments).axes
    assert np.nanmax(signal.lines[0].get_ydata()) == 7
    assert below.lines[0].get_ydata().max() == 40
    assert len(signal.collections[0].get_paths()) == 1
    page = svg(alarms.figure)(*arguments)
    assert len(page) < 200_000
    assert "&lt;b&gt;$x$" in page
