"""What firmware says of itself in the handshake."""

import struct
from dataclasses import dataclass

from device.foretick import protocol
from export.learner import TABLE, Settings

_LAYOUT = struct.Struct("<BBHHIIBBBBB")
_METHODS = {method.python.code: name for name, method in TABLE.items()}
_HAS_MODEL, _STANDALONE, _COMPACT = 1, 2, 4

LARGEST_CAPACITY = 1020


@dataclass(frozen=True)
class Identity:
    board: str  # empty in firmware that a user built around the library
    channels: int
    model: int | None  # the program's id
    learner: Settings | None
    capacity: int  # the longest payload, either way
    window: int  # bytes of requests that may be on their way at once
    standalone: bool = False  # it samples a source of its own
    inputs: int = 0  # bit c says that channel c is an input
    compact: bool = False  # it has the smaller detector and intervals, as every AVR does

    @property
    def input_columns(self) -> list[int]:
        return [channel for channel in range(self.channels) if self.inputs >> channel & 1]

    def pack(self) -> bytes:
        states = {_HAS_MODEL: self.model is not None, _STANDALONE: self.standalone, _COMPACT: self.compact}
        flags = sum(flag for flag, is_set in states.items() if is_set)
        own = self.learner
        learner = (TABLE[own.method].python.code, own.lags, own.delay, own.centers) if own else (0, 0, 0, 0)
        line = (protocol.VERSION, flags, self.capacity, self.window)
        fields = _LAYOUT.pack(*line, self.model or 0, self.inputs, self.channels, *learner)
        return fields + self.board.encode()

    @classmethod
    def unpack(cls, payload: bytes) -> "Identity":
        """Raises ValueError, with the end of a sentence about the board."""
        if payload and payload[0] != protocol.VERSION:
            raise ValueError(f"speaks version {payload[0]} of the protocol, and this is {protocol.VERSION}")
        if len(payload) < _LAYOUT.size:
            raise ValueError("cut its identity short")
        _, flags, capacity, window, model, inputs, channels, method, lags, delay, centers = (
            _LAYOUT.unpack_from(payload)
        )
        fits = capacity_for(channels, 0) <= capacity <= LARGEST_CAPACITY
        if not fits or method not in (0, *_METHODS) or not channels or inputs >> channels:
            raise ValueError("gave an identity that makes no sense")
        learner = Settings(_METHODS[method], channels, lags, delay, centers, inputs) if method else None
        board = payload[_LAYOUT.size :].decode("ascii", "replace")
        model = model if flags & _HAS_MODEL else None
        standalone, compact = bool(flags & _STANDALONE), bool(flags & _COMPACT)
        return cls(board, channels, model, learner, capacity, window, standalone, inputs, compact)

    def __str__(self) -> str:
        parts = [f"{self.channels} channel{'s' if self.channels > 1 else ''}"]
        if self.inputs:
            parts[0] += f" (inputs {' '.join(str(channel + 1) for channel in self.input_columns)})"
        parts.append("no model" if self.model is None else f"model {self.model:08x}")
        if own := self.learner:
            parts.append(f"learner {own.method} (centers {own.centers}, lags {own.lags}, delay {own.delay})")
        else:
            parts.append("learner off")
        kind = "stand-alone" if self.standalone else "bench"
        return f"{kind} firmware {f'for {self.board}' if self.board else 'of your own'}: {', '.join(parts)}"


def capacity_for(channels: int, window: int) -> int:
    """FTK_CAPACITY: half the window, and at least room for an identity and for a step with its intervals."""
    return max(window // 2 + 2, 32, 8 * channels)
