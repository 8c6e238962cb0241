"""The guide to alarms, run as it is written, and the NAB score of its benchmark."""

import shlex
import subprocess
import sys
from importlib import import_module

import numpy as np
import pandas as pd
import pytest

from benchmarks.alarms.public import nab_points
from tests.tools import ROOT, STRICT, examples, need

# Prints the channel to blame for each row of two numbers.
MAIN = """
#include <stdio.h>
int main(void)
{
    float pressure, vibration;
    for (start(); scanf("%f %f", &pressure, &vibration) == 2;)
        printf("%d\\n", check(pressure, vibration));
    return 0;
}
"""


def test_the_guide_goes_from_a_healthy_log_to_alarms_that_blame_the_right_sensor(tmp_path, monkeypatch):
    need("cc")
    monkeypatch.chdir(tmp_path)
    (_, script, folder), training, bench, _ = map(shlex.split, examples("guides/alarm", "sh"))
    subprocess.run([sys.executable, ROOT / script, folder], check=True)
    assert not import_module(training[2]).main([*training[3:], "--model", "linear"])  # which is quicker
    assert not import_module(f"{bench[2]}.__main__").main(bench[3:])
    log, alarms = pd.read_csv("out/pump-logs/faulty.csv"), pd.read_csv("out/pump-logs/alarms.csv")["alarm"]
    worn, stuck = slice(1550, 2500), slice(4050, 5000)
    assert alarms[worn].all() and alarms[stuck].all()
    assert alarms[np.r_[:1500, 3000:4000, 5500:6000]].mean() < 0.001

    names = {}
    exec(examples("guides/alarm", "python")[0], names)
    assert len(names["blamed"]) == alarms.sum()

    (tmp_path / "main.c").write_text(examples("guides/alarm", "c")[0] + MAIN)
    library = tmp_path / "out/pump/c/src"
    subprocess.run(["cc", *STRICT, f"-I{library}", "main.c", *library.glob("*.c"), "-lm"], check=True)
    rows = log[["pressure", "vibration"]].to_string(header=False, index=False)
    blame = np.array(subprocess.check_output("./a.out", input=rows, text=True).split(), int)
    assert np.mean(blame[worn] == 1) > 0.95
    assert np.mean(blame[stuck] == 0) > 0.95


def test_nab_pays_one_for_an_alarm_at_a_windows_start_and_charges_for_misses_and_false_alarms():
    labels, alarms = np.zeros(2000), np.zeros(2000, bool)
    labels[1000:1100] = labels[1800:1900] = 1
    alarms[[100, 500, 1000, 1050, 1600]] = True  # the first is in the probation, and the fourth is a repeat
    assert nab_points(alarms, labels) == (pytest.approx(1 - 1 - 2 * 0.11), 2, 1, 2)
