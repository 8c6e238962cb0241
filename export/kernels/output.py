"""What a kernel is written into: lines of assembly, and the stream of constants that they read."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from export.model import Ints


class Listing:
    """Lines of assembly, each with the number of times that it runs in a pass."""

    def __init__(self) -> None:
        self.lines: list[tuple[str, float]] = []
        self._times = 1.0

    def __call__(self, text: str) -> None:
        """Add the statements of `text`, which semicolons separate."""
        self.lines += [(statement.strip(), self._times) for statement in text.split(";")]

    def rarely(self, text: str) -> None:
        """Add statements that only a value out of range reaches."""
        with self.repeated(0):
            self(text)

    @contextmanager
    def repeated(self, times: float) -> Iterator[None]:
        outer, self._times = self._times, self._times * times
        yield
        self._times = outer

    def since(self, label: int) -> int:
        return len(self.lines) - [line for line, _ in self.lines].index(f"{label}:")

    @property
    def instructions(self) -> list[tuple[str, float]]:
        return [(line, times) for line, times in self.lines if line[0] not in "./" and line[-1] != ":"]


class Stream:
    """Every table, weight and bias, in the order of use.

    Code inside loops is written once, so what it reads has a leading axis for each loop that is open.
    """

    def __init__(self) -> None:
        self._loops: list[int] = []
        self._parts: list[np.ndarray] = []
        self.size = 0  # in bytes, since the innermost loop began

    def put(self, values: Ints, dtype: str = "<i4") -> None:
        data = values.astype(dtype, order="C").view(np.uint8)
        self._parts.append(data.reshape(*self._loops, -1))
        self.size += self._parts[-1].shape[-1]

    def align(self) -> int:
        """Fill up the last word, and return the bytes that it took."""
        if missing := -self.size % 4:
            self.put(np.zeros((*self._loops, missing), np.int64), "u1")
        return missing

    @contextmanager
    def collected(self) -> Iterator[list[np.ndarray]]:
        """Collect what is put, and leave it out of the stream."""
        outer, self._parts, self.size = (self._parts, self.size), [], 0
        yield self._parts
        self._parts, self.size = outer

    @contextmanager
    def repeated(self, times: int) -> Iterator[None]:
        self._loops.append(times)
        with self.collected() as body:
            yield
        self._loops.pop()
        if body:
            self.put(np.concatenate(body, axis=-1), "u1")

    def cut(self, size: int) -> None:
        """Drop the end of a loop's last turn, which leaves early."""
        self._parts[-1] = self._parts[-1][: self._parts[-1].size - size]
        self.size -= size

    @property
    def words(self) -> Ints:
        return np.concatenate(self._parts).view("<i4").astype(np.int64)
