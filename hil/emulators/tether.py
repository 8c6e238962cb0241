"""Run the program on the command line for as long as standard input stays open.

However the process that holds the other end dies, the system closes it, and the program goes too.
"""

import os
import signal
import subprocess
import sys
import threading


def main() -> int:
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the parent's to handle
    program = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)

    def kill_at_end_of_input() -> None:
        os.read(0, 1)
        program.kill()

    threading.Thread(target=kill_at_end_of_input, daemon=True).start()
    return program.wait()


if __name__ == "__main__":
    sys.exit(main())
