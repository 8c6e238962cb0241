"""Calling a function in a second process, which ends with this one.

multiprocessing would import the user's main script again, and leave its worker behind if we were killed.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from hil.emulators.child_process import tethered

T = TypeVar("T")


@contextmanager
def aside(call: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Start `call`, which must pickle and print nothing, and give a function that waits for its result."""
    # The worker must not watch its own input: on Windows, no DLL loads while a thread waits to read it.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    with tethered([sys.executable, "-P", __file__], stdout=subprocess.PIPE, env=environment) as worker:
        assert worker.stdin and worker.stdout
        answer = worker.stdout
        pickle.dump(pickle.dumps(call), worker.stdin)  # twice, so that we need not wait for its imports
        worker.stdin.flush()

        def result() -> T:
            try:
                value: T = pickle.load(answer)
            except (EOFError, pickle.UnpicklingError):
                raise ChildProcessError(f"the second process ended with status {worker.wait()}.") from None
            return value

        yield result


def _work() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    value = pickle.loads(pickle.load(sys.stdin.buffer))()
    with suppress(OSError), open(sys.stdout.fileno(), "wb", closefd=False) as answer:  # nobody may be waiting
        pickle.dump(value, answer, protocol=5)


if __name__ == "__main__":
    _work()
