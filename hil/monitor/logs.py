"""The monitor's CSV files. They grow by whole records, so they can be read at any moment."""

import io
import math
from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np

from device.foretick.forecaster import ANOMALY, SATURATED
from export.base.claims import require_place
from export.errors import UserError
from hil import tables
from hil.monitor.listener import Record


class Log(ABC):
    """The file is made when the first record comes, so a run that hears nothing replaces nothing."""

    def __init__(self, path: Path, replace: bool = False) -> None:
        require_place(path)
        if not replace and path.exists() and path.stat().st_size:
            raise UserError(f"{path} exists, and a live log cannot be made again. Rename it, or add --force.")
        self.path = path
        self._last: Record | None = None
        self._file: io.FileIO | None = None  # held open, or on Windows a spreadsheet could lock us out

    def close(self) -> None:
        if self._file:
            self._file.close()

    def add(self, records: list[Record]) -> None:
        text = ""
        try:
            for record in records:
                if self._last is None:
                    text += tables.header(self._columns(record))
                elif _shape(record) != _shape(self._last):
                    raise UserError(
                        f"the board now sends other channels or another rate, so {self.path} ends here."
                    )
                text += self._lines(record)
                self._last = record
        finally:
            if text:
                self._append(text.encode())

    def _append(self, data: bytes) -> None:
        if not self._file:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._file = io.FileIO(self.path, "w")
        if (written := self._file.write(data)) != len(data):
            self._file.truncate(self._file.tell() - written)
            raise UserError(f"the disk is full, so {self.path} ends here.")

    @abstractmethod
    def _columns(self, record: Record) -> list[str]: ...

    @abstractmethod
    def _lines(self, record: Record) -> str: ...


class ForecastLog(Log):
    """A line for each step of each forecast."""

    def _columns(self, record: Record) -> list[str]:
        names = record.description.channels
        targets = [names[channel] for channel in record.description.targets]
        bounds = [f"{name}_{side}" for side in ("low", "high") for name in targets]
        seen = [f"{name}_seen" for name in names]
        flags = ["score", "anomaly", "overruns", "saturated", "blame"]
        return ["sample", "step", *targets, *bounds, *seen, *flags]

    def _lines(self, record: Record) -> str:
        targets = list(record.description.targets)
        forecast, widths = record.forecast[:, targets], record.half_widths[:, targets]
        alarm, saturated = (int(record.status & flag > 0) for flag in (ANOMALY, SATURATED))
        rest = [*record.sample.tolist(), record.score, alarm, record.overruns, saturated, record.blame]
        rows = np.hstack([forecast, forecast - widths, forecast + widths]).tolist()
        return "".join(tables.line([record.number, step, *row, *rest]) for step, row in enumerate(rows, 1))


class SampleLog(Log):
    """A recording that training reads, of the readings themselves. An empty row marks each gap."""

    def _columns(self, record: Record) -> list[str]:
        return ["time (s)", *record.description.channels]

    def _lines(self, record: Record) -> str:
        rate, gap = record.description.rate, ""
        if self._last and record.number > self._last.number + 1:
            gap = tables.line([(self._last.number + 1) / rate, *[math.nan] * len(record.sample)])
        return gap + tables.line([record.number / rate, *record.sample.tolist()])


def _shape(record: Record) -> tuple[object, ...]:
    return record.description.channels, record.description.targets, record.description.rate
