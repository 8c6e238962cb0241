"""A board's raw REPL, through mpremote."""

import contextlib
import io
import math
from collections.abc import Iterator, Mapping

from mpremote.transport import TransportError, TransportExecError
from mpremote.transport_serial import SerialTransport

from export.atomic import as_bytes
from export.errors import UserError

_PLATFORM = "__import__('sys').platform"
TIMEOUT = 20
# Characters in a command. A micro:bit's input buffer holds 63, and has no flow control.
SHORT, LONG = 62, 1000


class Repl(SerialTransport):
    """Use `connect` to make one."""

    platform = ""

    def begin(self) -> None:
        """Stop what runs, and forget what it imported."""
        with contextlib.redirect_stdout(io.StringIO()):  # on failure, mpremote prints whatever it heard
            try:
                self.enter_raw_repl(soft_reset=False, timeout_overall=3)
            except TransportError:  # opening the port may have reset the board
                self.enter_raw_repl(soft_reset=False)
            self.platform = "board"
            # A program can leave a small heap too full even for this.
            with contextlib.suppress(TransportExecError):
                self.platform = self.eval(_PLATFORM)
            if self.restarts:
                self.enter_raw_repl(soft_reset=True)
                self.platform = self.eval(_PLATFORM)
            else:
                self.exec("__import__('sys').modules.clear()")

    @property
    def restarts(self) -> bool:
        """A soft reset would end the unix port."""
        return self.platform not in ("linux", "darwin")

    def listdir(self, folder: str = "") -> list[str]:
        """A micro:bit has no folders, and takes no argument."""
        argument = repr(folder) if folder else ""
        return list(self.eval(f"__import__('os').listdir({argument})"))

    def remove(self, name: str) -> None:
        self.exec(f"__import__('os').remove({name!r})")

    def put(self, files: Mapping[str, bytes | str]) -> None:
        for folder in sorted({name.rpartition("/")[0] for name in files} - {""}):
            parent, _, own = folder.rpartition("/")
            if own not in self.listdir(parent):
                self.exec(f"__import__('os').mkdir({folder!r})")
        for name, content in files.items():
            self.exec(f"f=open({name!r},'wb');w=f.write")
            for command in _writes(as_bytes(content), SHORT if self.platform == "microbit" else LONG):
                self.exec(command)
            self.exec("f.close()")


def _writes(content: bytes, longest: int) -> Iterator[str]:
    while content:
        size = longest
        while (excess := len(command := f"w({content[:size]!r})") - longest) > 0:
            size -= math.ceil(excess / 4)  # a byte takes at most four characters
        yield command
        content = content[size:]


@contextlib.contextmanager
def connect(port: str) -> Iterator[Repl]:
    """Whatever goes wrong on the board becomes a UserError."""
    try:
        board = Repl(port, timeout=TIMEOUT)
    except (TransportError, ValueError):
        raise UserError(f"cannot open the port {port}. Close any editor or terminal that holds it.") from None
    try:
        board.begin()
        yield board
        if board.in_raw_repl:
            board.exit_raw_repl()
    except (TransportError, OSError) as error:
        reason = str(error).strip().rpartition("\n")[2]
        if reason.endswith(("ENOSPC", "OSError: 28")):
            reason = "its flash is full"
        elif not board.platform:
            reason = "no REPL answers. Is MicroPython on the board?"
        raise UserError(f"{port}: {reason}") from None
    finally:
        with contextlib.suppress(OSError):  # mpremote sets control lines, which a port may have lost
            board.close()
        board.serial.close()
