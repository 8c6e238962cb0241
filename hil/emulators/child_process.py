"""Starting a program that ends with this process, however this process ends.

This file runs as a small process in between. It passes its input on to the program, and kills the program
when that input ends, which the system sees to when the process at the other end dies.
"""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from typing import Any


def start_child(command: Sequence[str], **options: Any) -> subprocess.Popen:
    """Like `Popen`, with a pipe for `stdin`. Closing that pipe, as `communicate` and `with` do, ends it."""
    between = [sys.executable, "-I", "-S", __file__]
    return subprocess.Popen([*between, *command], stdin=subprocess.PIPE, **options)


def _supervise(command: list[str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    program = subprocess.Popen(command, stdin=subprocess.PIPE)

    def pass_input_on() -> None:
        assert program.stdin
        with contextlib.suppress(OSError):
            while data := os.read(0, 65536):
                program.stdin.write(data)
                program.stdin.flush()
        program.kill()

    threading.Thread(target=pass_input_on, daemon=True).start()
    os._exit(program.wait())


if __name__ == "__main__":
    _supervise(sys.argv[1:])
