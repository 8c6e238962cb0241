import os
import subprocess
import sys

import pytest

from export.base.command import command
from tests.tools import ROOT

SCRIPT = "from export.base.command import command; raise SystemExit(command(lambda _: print('é σ') or 0)())"


def run(**options):
    return subprocess.run([sys.executable, "-c", SCRIPT], cwd=ROOT, stderr=subprocess.PIPE, **options)


def test_a_sign_that_the_output_cannot_hold_is_escaped():
    done = run(stdout=subprocess.PIPE, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert (done.returncode, done.stdout.strip()) == (0, b"\xe9 \\u03c3")


@pytest.mark.skipif(os.name != "posix", reason="Windows reports a closed pipe as an invalid argument")
def test_a_closed_output_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = run(stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(
    ("error", "cause"),
    [(BrokenPipeError(32, "Broken pipe"), "Broken pipe"), (MemoryError(), "not enough memory")],
)
def test_another_failure_of_the_system_is_a_sentence(error, cause, capsys):
    def fail(_):
        raise error

    assert command(fail)() == 2 and cause in capsys.readouterr().err
