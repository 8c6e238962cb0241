import os
import time
from functools import partial

import pytest

from hil.bench.aside import aside


def test_the_call_runs_in_another_process():
    with aside(os.getppid) as parent, aside(os.getpid) as worker:
        assert os.getpid() != worker() != parent()


def test_a_call_that_nobody_waits_for_is_stopped():
    began = time.monotonic()
    with aside(partial(time.sleep, 600)):
        pass
    assert time.monotonic() - began < 300


def test_a_call_that_fails_gives_no_result():
    with aside(partial(int, "x")) as result, pytest.raises(ChildProcessError):
        result()


def test_a_call_and_a_result_may_be_larger_than_a_pipe():
    with aside(partial(bytes.upper, b"x" * 2**22)) as result:
        assert result() == b"X" * 2**22


def test_a_result_that_nobody_takes_is_dropped_in_silence(capfd):
    with aside(partial(bytes, 2**22)):
        time.sleep(0.5)
    assert capfd.readouterr().err == ""
