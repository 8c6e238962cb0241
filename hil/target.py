"""Getting a board to talk to: an emulated one, or whatever is on a port."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass

import serial

from export.errors import UserError
from export.learner import Settings
from export.program import Program
from hil import emulators
from hil.device import Device
from hil.firmware import MICROPYTHON, PASS, Firmware, Learner, fit
from hil.image import Image
from hil.link import TIMEOUT
from hil.link.ports import BAUD, open_port
from hil.options import BOARDS

EMULATED_TIMEOUT = 60.0  # an emulator reports its own faults, and a busy computer can stall it
PUSH, STEP, WINDOW_PUSH = "ftk_forecaster_push", "ftk_forecaster_step", "ftk_predictor_push"
WHOLE_PASS = "pass"  # around PASS, in a model that gathers its window or shares its weights
WATCHED = (PASS, WHOLE_PASS, PUSH, STEP, WINDOW_PUSH)  # an emulator counts their instructions


@dataclass(frozen=True)
class Connection:
    device: Device
    firmware: Firmware
    emulator: emulators.Emulator | None = None
    image: Image | None = None
    emulator_name: str | None = None

    @contextmanager
    def another(self) -> Iterator[Device]:
        """A second emulated board with the same image, which has seen no sample."""
        assert self.image
        with emulators.start(self.image, self.emulator_name) as board:
            yield Device(board.port, self.device.link.timeout)


@dataclass(frozen=True)
class Target:
    """With no `port`, `board` is emulated. On a port, the board must have been flashed already."""

    board: str | None = None  # by default the first of BOARDS, or whichever is on the port
    port: str | serial.SerialBase | None = None
    baud: int = BAUD
    emulator: str | None = None
    compiler: str | None = None
    timeout: float = TIMEOUT

    def __post_init__(self) -> None:
        if self.board not in (None, *BOARDS):
            raise UserError(f"there is no board called {self.board!r}. Choose from {', '.join(BOARDS)}.")
        if self.port is not None and (self.emulator or self.compiler):
            raise UserError(
                "--emulator and --compiler are for an emulated board, and --port names a real one."
            )

    @contextmanager
    def connect(
        self, channels: int, program: Program | None = None, learner: str | Learner | Settings | None = None
    ) -> Iterator[Connection]:
        """A board that runs this model and learner, and has seen no sample."""
        learner, image, emulator = Learner.of(learner), None, None
        with ExitStack() as stack:
            if self.port is None:
                board = self.board or BOARDS[0]
                firmware = fit(board, channels, program, learner, compiler=self.compiler)
                image = None if board == MICROPYTHON else firmware.build(self.compiler)
                emulator = stack.enter_context(emulate(firmware, self.emulator, self.compiler))
                device = Device(emulator.port, max(self.timeout, EMULATED_TIMEOUT))
            else:
                port = self.port
                if isinstance(port, str):
                    port = stack.enter_context(open_port(port, self.baud))
                if self.board == MICROPYTHON:
                    from hil.micropython import wake

                    wake(port, learner.method)
                device = Device(port, self.timeout)
                firmware = self._expected(device, channels, program, learner)
            device.require(firmware.identity)
            device.reset()
            device.times()
            yield Connection(device, firmware, emulator, image, self.emulator)

    def _expected(self, device: Device, channels: int, program: Program | None, learner: Learner) -> Firmware:
        """What the user left unsaid about the board and the learner is taken from the handshake."""
        found = device.identity
        board = self.board or (found.board if found.board in BOARDS else BOARDS[0])
        usable = found.channels == channels and (program or found.learner) and learner.allows(found.learner)
        settings = found.learner if usable else learner.settings(board, channels, program)
        return Firmware(board, channels, program, settings)


def emulate(
    firmware: Firmware, emulator: str | None = None, compiler: str | None = None
) -> AbstractContextManager[emulators.Emulator]:
    if firmware.board == MICROPYTHON:
        from hil import micropython

        if emulator or compiler:
            raise UserError("--emulator and --compiler are for an image, and micropython has none.")
        return micropython.start(firmware)
    return emulators.start(firmware.build(compiler), emulator, WATCHED)
