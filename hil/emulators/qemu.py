"""A board under QEMU, whose cores and peripherals owe nothing to this project."""

import socket
import subprocess
from collections.abc import Sequence

from device.boards import Board
from device.cores import CORES
from export.base.installed import require
from hil.emulators.child_process import start_child
from hil.emulators.emulator import Emulator, EmulatorError
from hil.emulators.inbox import Inbox


class Qemu(Emulator):
    """`options` are added to QEMU's command line. Its flash is empty unless they load something."""

    keeps_time = False

    def __init__(self, board: Board, options: Sequence[str]):
        super().__init__(board.baud)
        program = require(str(CORES[board.core].qemu))
        # QEMU connects to us, so no port is chosen before it is held.
        with (
            socket.create_server(("127.0.0.1", 0)) as uart,
            socket.create_server(("127.0.0.1", 0)) as monitor,
        ):
            command = [program, "-nodefaults", "-display", "none", *options]
            for name, server in (("uart", uart), ("monitor", monitor)):
                command += [
                    "-chardev",
                    f"socket,id={name},host=127.0.0.1,port={server.getsockname()[1]},nodelay=on",
                ]
            command += ["-mon", "monitor", *board.qemu]
            self._process = start_child(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
            self._uart, self._monitor = self._accept(uart), self._accept(monitor)
        self._inbox = Inbox(self._uart.recv, "QEMU")
        self._await_prompt()

    def send(self, data: bytes) -> None:
        self._uart.sendall(data)

    def receive(self, timeout: float) -> bytes:
        return self._inbox.take(timeout)

    def reset(self) -> None:
        self.command("system_reset")

    def command(self, line: str) -> None:
        """Give QEMU's monitor a command, and wait until it is done."""
        self._monitor.sendall(line.encode() + b"\n")
        self._await_prompt()

    def close(self) -> None:
        if self._process.returncode is None:
            self._process.communicate()
        self._inbox.join()
        for connection in (self._uart, self._monitor, self.port):
            connection.close()

    def _accept(self, server: socket.socket) -> socket.socket:
        server.settimeout(0.1)
        while self._process.poll() is None:
            try:
                connection, _ = server.accept()
            except TimeoutError:
                continue
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            return connection
        raise self._failure()

    def _await_prompt(self) -> None:
        said = b""
        while not said.endswith(b"(qemu) "):
            if not (more := self._monitor.recv(4096)):
                raise self._failure()
            said += more

    def _failure(self) -> EmulatorError:
        return EmulatorError(
            f"QEMU has stopped: {self._process.communicate()[1].decode(errors='replace').strip()}"
        )
