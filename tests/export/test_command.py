import argparse
import os
import subprocess
import sys
from importlib import import_module

import pytest

from export.base.command import Parser, command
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


COMMANDS = [
    "host.train",
    "host.analyze",
    "export.__main__",
    "hil.__main__",
    "hil.flash",
    "hil.emulate",
    "hil.monitor",
]


@pytest.mark.parametrize("name", COMMANDS)
def test_no_option_of_any_command_drops_a_value(name, monkeypatch):
    def stop(parser, _=None):
        raise LookupError(parser)

    monkeypatch.setattr(argparse.ArgumentParser, "parse_args", stop)
    with pytest.raises(LookupError) as stopped:
        import_module(name).main([])
    actions = stopped.value.args[0]._actions
    assert len(actions) > 2 and not [each.dest for each in actions if type(each) is argparse._StoreAction]


def test_an_option_with_two_values_is_refused_and_one_said_twice_is_not(capsys):
    parser = Parser()
    parser.add_argument_group().add_argument("--columns", metavar="A,B")
    assert parser.parse_args(["--columns", "a", "--col=a"]).columns == "a"
    with pytest.raises(SystemExit):
        parser.parse_args(["--columns", "b", "--col=c"])
    assert "--columns: it is given twice, as b and as c. Give it once, with commas" in capsys.readouterr().err
