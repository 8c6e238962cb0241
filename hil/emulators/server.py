"""Offering an emulated board to other programs, on a TCP port of this computer."""

import contextlib
import select
import socket
import threading
from collections.abc import Callable
from typing import Self

from export.errors import UserError
from hil.emulators.emulator import Emulator


class Server:
    """Serves one client at a time at `url`; a new one takes over from the last. `port` 0 picks a free one.

    The board runs on between clients. As on a wire, what nobody reads is lost.
    """

    def __init__(self, board: Emulator, port: int = 0):
        try:
            self._listener = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise UserError(
                f"cannot listen on port {port}: {error.strerror}. Choose another with --listen."
            ) from None
        self.url = f"socket://127.0.0.1:{self._listener.getsockname()[1]}"
        self._board = board
        self._client: socket.socket | None = None
        self._stopping = threading.Event()
        self._failure: OSError | None = None
        self._threads = [
            threading.Thread(target=self._repeat, args=(job,), daemon=True)
            for job in (self._carry_to_board, self._carry_to_client)
        ]
        for thread in self._threads:
            thread.start()

    def wait(self) -> None:
        """Serve until the board stops, and raise the reason."""
        while not self._stopping.wait(0.5):  # on Windows, Ctrl-C does not end a longer wait
            pass
        raise UserError(f"{self._failure}.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()
        self._replace(None)
        self._listener.close()

    def _repeat(self, job: Callable[[], None]) -> None:
        try:
            while not self._stopping.is_set():
                job()
        except OSError as error:
            self._failure = error
            self._stopping.set()

    def _carry_to_board(self) -> None:
        ready, _, _ = select.select([self._listener, *filter(None, [self._client])], [], [], 0.05)
        if self._listener in ready:
            client, _ = self._listener.accept()
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            client.setblocking(False)
            self._replace(client)
        elif ready:
            try:
                data = ready[0].recv(4096)
            except ConnectionError:
                data = b""
            if data:
                self._board.send(data)
            else:
                self._replace(None)

    def _carry_to_client(self) -> None:
        data, client = self._board.receive(0.05), self._client
        if data and client:
            with contextlib.suppress(OSError):
                client.send(data)

    def _replace(self, client: socket.socket | None) -> None:
        last, self._client = self._client, client
        if last:
            last.close()
