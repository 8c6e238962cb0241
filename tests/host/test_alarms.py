"""Alarms scored against labels, and their plot. Calibration is tested with the detector, in tests/device."""

import numpy as np

from host.alarms import AlarmScore, score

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
