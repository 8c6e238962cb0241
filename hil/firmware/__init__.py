"""What goes into an image: the runtime, a model, a learner, and one of two main loops."""

import dataclasses
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from device import boards
from export import c, cost, kernels
from export.base import limits
from export.c import library
from export.compilers.toolchain import BuildError
from export.errors import UserError
from export.learner import METHODS, Settings, c_memory, choose, is_compact, roles, switches
from export.program import Program
from export.protocol.identity import Identity, capacity_for
from hil import image
from hil.firmware.standalone import Standalone, firmware_file

MICROPYTHON = "micropython"
PASS = "model_pass"  # whatever its name, the model is `model` in firmware
AVR_WINDOW = 96  # bytes of requests on their way. More is a little quicker, and takes RAM from the learner.
# Bytes of RAM that the default learner leaves to the stack and the server, and then for each channel. With
# less it may be larger, and may then not fit. Stored checkpoints need the sizes that these give.
RESERVE, AVR_RESERVE = (1400, 16), (430, 46)
STREAM_RESERVE = 100, 48  # more for firmware that samples on its own
SECOND_RESERVE = 100  # and more again, if those were too little


@dataclass(frozen=True)
class Learner:
    """A learner as a user asks for it. What is left out takes a default that suits the board."""

    method: str | None = None  # "adaptive", the default; "rlms"; or "off"
    centers: int | None = None
    lags: int | None = None
    delay: int | None = None
    inputs: int = 0  # for a learner alone: bit c says that channel c is an input

    @classmethod
    def of(cls, learner: "str | Learner | Settings | None") -> "Learner":
        if isinstance(learner, Settings):
            return cls(learner.method, learner.centers, learner.lags, learner.delay, learner.inputs)
        return learner if isinstance(learner, Learner) else cls(learner)

    def settings(
        self,
        board: str,
        channels: int,
        program: Program | None,
        standalone: Standalone | None = None,
        reserve: int = 0,
    ) -> Settings | None:
        """Default sizes leave `reserve` more bytes of RAM than usual."""
        sizes: dict[str, Any] = {"centers": self.centers, "lags": self.lags, "delay": self.delay}
        if self.method == "off":
            if any(size is not None for size in sizes.values()):
                raise UserError("--centers, --lags and --delay set up a learner, and --learner is off.")
            return None
        ram = None
        if board != MICROPYTHON:
            ram = _spare_ram(boards.load(board), channels, program, standalone) - reserve
        method, compact = self.method or METHODS[0], is_compact(board)
        return choose(
            method, channels, ram=ram, program=program, inputs=self.inputs, compact=compact, **sizes
        )

    def allows(self, settings: Settings | None) -> bool:
        """Whether `settings` has everything that was asked for."""
        found = vars(settings) if settings else {"method": "off"}
        return all(value == found.get(name) for name, value in vars(self).items() if value)


@dataclass(frozen=True)
class Firmware:
    board: str
    channels: int
    program: Program | None = None
    learner: Settings | None = None
    standalone: Standalone | None = None  # None takes its samples from a host
    _images: dict[str | None, image.Image] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        limits.require("the number of channels", self.channels, limits.CHANNELS)
        if not (self.program or self.learner):
            raise UserError("with no model and the learner off, nothing forecasts. Give a model's folder.")
        if self.program and (count := len(self.program.channels)) != self.channels:
            takes = f"{count} channel{'s' * (count > 1)}"
            raise UserError(f"the model takes {takes}, and the signal has {self.channels}.")

    @property
    def identity(self) -> Identity:
        """A handshake's answer. MicroPython states a capacity and window of its own."""
        window = 0 if self.board == MICROPYTHON else _window(boards.load(self.board))
        model = self.program.id if self.program else None
        return Identity(
            self.board,
            self.channels,
            model,
            self.learner,
            capacity_for(self.channels, window),
            window,
            standalone=bool(self.standalone),
            inputs=roles(self.program, self.learner)[1],
            compact=is_compact(self.board),
        )

    def build(self, compiler: str | None = None) -> image.Image:
        """Where flash is short, the model takes its compact form."""
        if compiler not in self._images:
            if self.program:
                image.require_room(boards.load(self.board), self.program)
            try:
                self._images[compiler] = self._build(compiler, compact=False)
            except image.TooLarge as error:
                if error.short != "flash" or not self.program:
                    raise
                self._images[compiler] = self._build(compiler, compact=True)
        return self._images[compiler]

    def sources(self, compact: bool = False) -> dict[str, str]:
        """Every file but the board's own, by name."""
        sources = c.runtime_sources() | library.link_sources()
        sources |= {name: firmware_file(name) for name in ("setup.h", "setup.c")}
        identity = self.identity
        # The runtime leaves out its code for a part that this image lacks.
        known = _defines("FTK_WITH", switches(self.program, self.learner))
        if identity.compact:
            known += _defines("FTK_ONLY", self._sizes())
        sources["ftk.h"] = known + sources["ftk.h"]
        config: dict[str, object] = {
            "CHANNELS": self.channels,
            "INPUTS": len(identity.input_columns),
            "INPUT_MASK": f"UINT32_C({identity.inputs})",
            "BOARD": f'"{self.board}"',
            "MEMORY": c_memory(self.program, self.learner),
            "WINDOW": identity.window,
        }
        if self.program:
            program = dataclasses.replace(self.program, name="model")
            sources |= c.model_sources(program, compact, boards.load(self.board).core)
        if self.learner:
            config["LEARNER"] = self.learner.c_initializer
        if self.standalone:
            sources |= self.standalone.sources()
            config |= self.standalone.config()
        else:
            sources["bench.c"] = firmware_file("bench.c")
        return sources | {"config.h": _defines("CONFIG", config)}

    def _sizes(self) -> dict[str, int]:
        """As constants, they save an AVR a kilobyte or two of flash."""
        outputs = self.channels - len(self.identity.input_columns)
        sizes = {name.upper(): getattr(self.learner, name, 1) for name in ("lags", "delay", "centers")}
        return {"CHANNELS": self.channels, "OUTPUTS": outputs, **sizes}

    def _build(self, compiler: str | None, compact: bool) -> image.Image:
        board = boards.load(self.board)
        frames = {"kernel": kernels.stack_bytes(self.program, board.core, compact)} if self.program else {}
        return image.build(board, self.sources(compact), compiler, frames)


def fit(
    board: str,
    channels: int,
    program: Program | None = None,
    learner: Learner | None = None,
    standalone: Standalone | None = None,
    compiler: str | None = None,
) -> Firmware:
    """Firmware that is known to fit. The default learner gives way to a smaller one, or to none."""
    bare, learner = (board, channels, program), learner or Learner()

    def built(choice: Learner, reserve: int = 0) -> Firmware:
        firmware = Firmware(*bare, choice.settings(*bare, standalone, reserve), standalone)
        try:
            if board != MICROPYTHON:
                firmware.build(compiler)
        except image.TooLarge as error:
            if error.short != "RAM" or reserve or not firmware.learner or (choice.lags and choice.centers):
                raise
            return built(choice, SECOND_RESERVE)
        return firmware

    choices = [learner]
    if learner == Learner(inputs=learner.inputs):
        choices.append(Learner("rlms", inputs=learner.inputs))
        if program:
            choices.append(Learner("off"))
    for choice in choices:
        try:
            firmware = built(choice)
        except BuildError:
            raise
        except UserError:
            if choice is choices[-1]:
                raise
        else:
            break
    if choice is not learner:
        logging.getLogger(__name__).warning(
            "the %s has no room for the adaptive learner: using --learner %s.", board, choice.method
        )
    return firmware


def _defines(prefix: str, values: Mapping[str, object]) -> str:
    return "".join(f"#define {prefix}_{name} {_initializer(value)}\n" for name, value in values.items())


def _initializer(value: object) -> str:
    return "{" + ", ".join(map(_initializer, value)) + "}" if isinstance(value, list) else str(value)


def _window(board: boards.Board) -> int:
    return min(board.receive_bytes, AVR_WINDOW) if board.core == "avr" else board.receive_bytes


def _spare_ram(
    board: boards.Board, channels: int, program: Program | None, standalone: Standalone | None
) -> int:
    """A low estimate of the RAM that the rest of the firmware leaves for a learner."""
    line = board.receive_bytes + 3 * capacity_for(channels, _window(board))
    reserves = [AVR_RESERVE if board.core == "avr" else RESERVE]
    if standalone:
        reserves.append(STREAM_RESERVE)
    reserved = sum(fixed + each * channels for fixed, each in reserves)
    return board.ram - line - reserved - (cost.estimate(program, board.core).ram if program else 0)
