"""The REPL's serial port, or a UART, as a line for frames."""

import sys
import time

import micropython

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A frame never holds Ctrl-C or Enter. mpremote sends one of these before anything else, and so does a person
# who presses Ctrl-C twice and then Enter. An editor's stop button sends Ctrl-C three times, and waits.
LEAVE = (b"\r\x03\r", b"\x03\x03\r")
STOP = b"\x03\x03\x03"
STOP_MS = 500  # of silence after STOP. Shorter would take noise for it, and longer keeps the editor waiting.
# A port that takes nothing for this long has no reader. Longer suits a slower host, and stalls sampling.
WRITE_TIMEOUT_MS = 400
# USB takes half a second to give up a write. We then wait this many times as long before the next: more loses
# fewer samples, and takes longer to notice that the host reads again.
PAUSE_FACTOR = 20
LONGEST = 256  # bytes handed over at once, however long the noise lasts


class Console:
    """Inside a `with`, Ctrl-C is a byte like any other. `open` turns false on a request for the REPL."""

    if TYPE_CHECKING:
        _line: Any
        _stalled: Any

    def __init__(self, uart: "Any" = None) -> None:
        self.uart, self.open, self._last, self._since = uart, True, b"", time.ticks_ms()
        self._stalled = self._pause = 0  # when a write last gave up, and how long to leave the port alone
        if sys.platform == "microbit":  # it has neither sys.stdin nor select, and its one UART is the REPL's
            self.uart = None
            self._line = self._output = __import__("microbit").uart
            self._wait = self._watch
        else:
            import select

            self._line, self._output = uart or sys.stdin.buffer, uart or sys.stdout.buffer
            poller = select.poll()
            poller.register(uart or sys.stdin, select.POLLIN)
            self._wait = poller.poll

    def __enter__(self) -> "Console":
        if not self.uart:
            micropython.kbd_intr(-1)
        return self

    def __exit__(self, *exception: "Any") -> None:
        micropython.kbd_intr(3)

    def read(self, milliseconds: int) -> bytes:
        """What has arrived, to the end of a frame at most, after waiting for the first of it.

        It goes a byte at a time, so that whatever follows a request for the REPL is left to the REPL.
        """
        data = b""
        while self.open and len(data) < LONGEST and self._wait(0 if data else milliseconds):
            byte = self._line.read(1)
            if byte is None:  # a UART's answer when it has nothing after all
                break
            data += byte
            self._pause = 0
            if byte > b"\r":
                self._last = b""
                if byte == b"~" and len(data) > 1:
                    break
            else:
                self._last, self._since = self._last[-2:] + byte, time.ticks_ms()
                self.open = bool(byte) and self._last not in LEAVE
        if not data and self._last == STOP and time.ticks_diff(time.ticks_ms(), self._since) >= STOP_MS:
            self.open = False
        return data

    def write(self, data: bytes) -> None:
        """A port may take only part. What nobody reads is dropped, so that sampling goes on."""
        since = time.ticks_ms()
        if self._pause and 0 <= time.ticks_diff(since, self._stalled) < self._pause:
            return
        while data:
            began = time.ticks_ms()
            taken = self._output.write(data)
            now = time.ticks_ms()
            if taken:
                data, since, self._pause = data[taken:], now, 0
            elif self._pause or time.ticks_diff(now, since) >= WRITE_TIMEOUT_MS:
                self._stalled, self._pause = now, 1 + PAUSE_FACTOR * time.ticks_diff(now, began)
                return

    def _watch(self, milliseconds: int) -> "Any":
        return self._line.any()
