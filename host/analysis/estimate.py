"""A figure that comes with the reason to doubt it."""

from dataclasses import dataclass
from typing import Generic, TypeVar

Value = TypeVar("Value", covariant=True)


@dataclass(frozen=True)
class Estimate(Generic[Value]):
    value: Value
    doubt: str | None = None

    @property
    def trusted(self) -> bool:
        return self.doubt is None
