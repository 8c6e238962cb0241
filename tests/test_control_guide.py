import os
import re
import subprocess
import sys

from tests.tools import ROOT, SANITISED, STRICT, examples, need


def test_the_guide_takes_a_heater_from_its_log_to_a_controller(tmp_path):
    need("cmake", "cc", "sh")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    environment = os.environ | {
        "PATH": path,
        "PYTHONPATH": str(ROOT),
        "CFLAGS": " ".join([*STRICT, *SANITISED]),
    }

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    printed = run("sh", "-ec", "".join(examples("guides/control", "sh")))
    pattern = r"{}: +mean error ([\d.]+), overshoot ([\d.]+), final error ([\d.]+)"
    pid, planner = (
        list(map(float, re.search(pattern.format(name), printed).groups())) for name in ("PID", "Planner")
    )
    assert planner[0] < 1.1 * pid[0] and planner[1] < pid[1] / 2 and planner[2] < 0.3

    (script,) = examples("guides/control", "python")
    off, half, full = map(float, re.findall(r"([\d.]+) °C", run(sys.executable, "-c", script)))
    assert 20 < off < half - 5 < full - 10
