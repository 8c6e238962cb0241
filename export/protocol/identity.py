"""What firmware says of itself in the handshake."""

import struct
from dataclasses import dataclass

from device.foretick import protocol
from export.learner import Settings

_LAYOUT = struct.Struct("<BBHHIBBBBB")
_METHODS = ("off", "rlms", "adaptive")
_HAS_MODEL, _STANDALONE = 1, 2


@dataclass(frozen=True)
class Identity:
    board: str
    channels: int
    model: int | None  # the program's id
    learner: Settings | None
    capacity: int  # the longest payload, either way
    window: int  # bytes of requests that may be on their way at once
    standalone: bool = False  # it samples a source of its own

    def pack(self) -> bytes:
        flags = _HAS_MODEL * (self.model is not None) | _STANDALONE * self.standalone
        own = self.learner
        learner = (_METHODS.index(own.method), own.lags, own.delay, own.centers) if own else (0, 0, 0, 0)
        line = (protocol.VERSION, flags, self.capacity, self.window)
        return _LAYOUT.pack(*line, self.model or 0, self.channels, *learner) + self.board.encode()

    @classmethod
    def unpack(cls, payload: bytes) -> "Identity":
        """Raises ValueError, with the end of a sentence about the board."""
        if payload and payload[0] != protocol.VERSION:
            raise ValueError(f"speaks version {payload[0]} of the protocol, and this is {protocol.VERSION}")
        if len(payload) < _LAYOUT.size:
            raise ValueError("cut its identity short")
        _, flags, capacity, window, model, channels, method, *sizes = _LAYOUT.unpack_from(payload)
        if method >= len(_METHODS) or not channels or not least_capacity(channels) <= capacity <= 1020:
            raise ValueError("gave an identity that makes no sense")
        learner = Settings(_METHODS[method], channels, *sizes) if method else None
        board = payload[_LAYOUT.size :].decode("ascii", "replace")
        model = model if flags & _HAS_MODEL else None
        return cls(board, channels, model, learner, capacity, window, bool(flags & _STANDALONE))

    def __str__(self) -> str:
        parts = [f"{self.channels} channel{'s' * (self.channels > 1)}"]
        parts.append("no model" if self.model is None else f"model {self.model:08x}")
        if own := self.learner:
            parts.append(f"learner {own.method} (centers {own.centers}, lags {own.lags}, delay {own.delay})")
        else:
            parts.append("learner off")
        return (
            f"{'stand-alone' if self.standalone else 'bench'} firmware for {self.board}: {', '.join(parts)}"
        )


def least_capacity(channels: int) -> int:
    """Room for an identity, and for a request that carries one sample."""
    return max(32, 3 + 4 * channels)
