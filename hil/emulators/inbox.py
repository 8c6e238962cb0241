"""Reading another process's output with a time-out, on any operating system."""

import contextlib
import queue
import threading
from collections.abc import Callable

from hil.emulators.emulator import EmulatorError


class Inbox:
    """Collects what `read` returns, until it returns nothing. `name` says whose output that is."""

    def __init__(self, read: Callable[[int], bytes], name: str):
        self._name = name
        self._chunks: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._collect, args=(read,), daemon=True)
        self._reader.start()

    def take(self, timeout: float) -> bytes:
        """All that has arrived, after waiting up to `timeout` seconds for the first of it."""
        try:
            chunks = [self._chunks.get(timeout=timeout)]
        except queue.Empty:
            return b""
        chunks += [self._chunks.get() for _ in range(self._chunks.qsize())]
        if not chunks[-1]:
            self._chunks.put(b"")  # the end, which every later call must see too
        if not chunks[0]:
            raise EmulatorError(f"{self._name} has stopped")
        return b"".join(chunks)

    def join(self) -> None:
        """Wait for the end of the output."""
        self._reader.join()

    def _collect(self, read: Callable[[int], bytes]) -> None:
        with contextlib.suppress(OSError):
            while chunk := read(65536):
                self._chunks.put(chunk)
        self._chunks.put(b"")
