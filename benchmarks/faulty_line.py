"""A bad serial line, for tests and benchmarks."""

import random
from collections import Counter

import serial

from device.foretick.protocol import FLAG


class FaultyPort:
    """Wraps a port. Each way, a `rate` of the frames are corrupted, dropped or repeated, after `noise` bytes
    such as a board makes while it boots. `faults` counts them."""

    def __init__(self, port: serial.SerialBase, rate: float = 0.01, noise: int = 200, seed: int = 0) -> None:
        self._port, self._rate, self._random = port, rate, random.Random(seed)
        self.faults: Counter[str] = Counter()
        self.timeout, self.baudrate = port.timeout, port.baudrate
        self._partial = b""
        self._arrived = self._random.randbytes(noise)
        port.write(self._random.randbytes(noise))

    @property
    def in_waiting(self) -> int:
        return len(self._arrived)

    def write(self, frame: bytes) -> int:
        """Takes one whole frame."""
        self._port.write(self._spoil(frame))
        return len(frame)

    def read(self, size: int = 1) -> bytes:
        if not self._arrived:
            self._port.timeout = self.timeout
            received = self._partial + self._port.read(max(1, self._port.in_waiting))
            *bodies, self._partial = received.split(FLAG)
            self._arrived = b"".join(self._spoil(FLAG + body + FLAG) for body in bodies if body)
        data, self._arrived = self._arrived[:size], self._arrived[size:]
        return data

    def _spoil(self, frame: bytes) -> bytes:
        if self._random.random() >= self._rate:
            return frame
        fault = self._random.choice(["corrupted", "dropped", "repeated"])
        self.faults[fault] += 1
        if fault == "corrupted":
            spoilt = bytearray(frame)
            spoilt[self._random.randrange(len(frame))] ^= self._random.randrange(1, 256)
            return bytes(spoilt)
        return b"" if fault == "dropped" else 2 * frame
