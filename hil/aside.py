"""Calling a function in a second process, which ends with this one.

multiprocessing would import the user's main script again, and leave its worker behind if we were killed.
"""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def aside(call: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Start `call`, which must pickle, and give a function that waits for its result."""
    with tempfile.TemporaryDirectory() as scratch:
        (job := Path(scratch, "job")).write_bytes(pickle.dumps(call))
        command = [sys.executable, "-P", __file__, str(job)]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as worker:

            def result() -> T:
                if worker.wait():
                    raise ChildProcessError(f"the second process ended with status {worker.returncode}.")
                value: T = pickle.loads(job.read_bytes())
                return value

            yield result


def _work(job: Path) -> None:
    def leave_at_end_of_input() -> None:
        os.read(0, 1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=leave_at_end_of_input, daemon=True).start()
    job.write_bytes(pickle.dumps(pickle.loads(job.read_bytes())()))


if __name__ == "__main__":
    _work(Path(sys.argv[1]))
