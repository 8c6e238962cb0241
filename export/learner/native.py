"""The host's fast forecaster: the chip's portable C, built for this computer. It gives the chip's bits."""

import ctypes
import dataclasses
import sys
from collections.abc import Mapping, MutableSequence, Sequence
from ctypes import c_int32, c_size_t, c_uint8, c_uint16, c_uint32, c_void_p
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from device.foretick import checkpoint
from export import c, learner
from export.compilers import host
from export.compilers.cache import cached
from export.errors import UserError
from export.learner import Settings
from export.model import Ints
from export.program import Program

# Linux finds memcpy and memset as it loads a library. Linking them would take zig seconds on a cold cache.
_FLAGS = ("-DFTK_PORTABLE", "-fvisibility=default", *(["-nostdlib"] if sys.platform == "linux" else []))

# Each function's result, and its arguments after the first pointer.
_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "native_bytes": (c_size_t, [c_size_t]),
    "native_init": (None, [c_void_p, c_void_p, c_void_p, c_uint32]),
    "native_run": (None, [c_void_p, c_void_p, c_size_t, c_size_t, c_size_t, c_void_p, c_void_p, c_void_p]),
    "ftk_forecaster_push": (c_uint8, [c_void_p]),
    "ftk_forecaster_rewind": (None, []),
    "ftk_forecaster_step": (None, [c_void_p, c_void_p]),
    "ftk_forecaster_interval": (c_int32, [c_uint16, c_uint8]),
    "ftk_forecaster_accept": (None, []),
    "ftk_forecaster_freeze": (None, [ctypes.c_int]),
    "ftk_forecaster_reset": (None, []),
    "ftk_checkpoint_size": (c_size_t, []),
    "ftk_checkpoint_save": (None, [c_size_t, c_void_p, c_size_t]),
    "ftk_checkpoint_restore": (ctypes.c_int, [c_void_p, c_size_t]),
}
_REFUSALS = {
    checkpoint.DAMAGED: (checkpoint.CheckpointError, "is damaged or cut short"),
    checkpoint.NEWER: (checkpoint.NewerError, "is from a newer Foretick"),
    checkpoint.MISMATCH: (checkpoint.MismatchError, "was saved with another model, learner or settings"),
}


class Run(NamedTuple):
    status: Ints  # (rows,), as are the next two
    scores: Ints
    blame: Ints
    forecasts: Ints  # (forecasts, horizon, channels)
    widths: Ints | None  # likewise


class _Fields(ctypes.Structure):
    """The start of `ftk_forecaster`."""

    _fields_ = (("anomaly", c_uint16), ("blame", c_uint8), ("status", c_uint8), ("frozen", c_uint8))


class Forecaster:
    """With the calls of `device.foretick.forecaster.Forecaster`. An AVR's is `compact`."""

    def __init__(self, program: Program | None, settings: Settings | None, compact: bool = False) -> None:
        self.channels, self.inputs = learner.roles(program, settings)
        self._input_columns = [column for column in range(self.channels) if self.inputs >> column & 1]
        self._library = library = _runtime(compact)
        model = ctypes.byref(c_uint8.in_dll(_model(program), "model_model")) if program else None
        method = ctypes.byref(c_uint8.in_dll(library, f"ftk_{settings.method}")) if settings else None
        sizes = bytes([settings.channels, settings.lags, settings.delay, settings.centers] if settings else 4)
        size = library.native_bytes(model, learner.memory_words(program, settings, compact))
        self._state = (ctypes.c_uint64 * (size // 8 + 1))()
        self._fields = _Fields.from_buffer(self._state)
        self._row, self._plan = (c_int32 * self.channels)(), (c_int32 * len(self._input_columns))()
        library.native_init(self._state, model, method, sizes, self.inputs)

    @property
    def anomaly(self) -> int:
        return self._fields.anomaly

    @property
    def blame(self) -> int:
        return self._fields.blame

    @property
    def status(self) -> int:
        return self._fields.status

    @property
    def frozen(self) -> bool:
        return bool(self._fields.frozen)

    def push(self, sample: Sequence[int]) -> int:
        self._row[:] = list(sample)
        return self._library.ftk_forecaster_push(self._state, self._row)

    def rewind(self) -> None:
        self._library.ftk_forecaster_rewind(self._state)

    def next(self, row: MutableSequence[int], inputs: Sequence[int] | None = None) -> None:
        if inputs is not None:
            self._plan[:] = list(inputs)
        self._library.ftk_forecaster_step(self._state, None if inputs is None else self._plan, self._row)
        for column, value in enumerate(self._row[:]):
            row[column] = value

    def interval(self, step: int, channel: int) -> int:
        return self._library.ftk_forecaster_interval(self._state, step, channel)

    def accept(self) -> None:
        self._library.ftk_forecaster_accept(self._state)

    def freeze(self, frozen: bool = True) -> None:
        self._library.ftk_forecaster_freeze(self._state, bool(frozen))

    def reset(self) -> None:
        self._library.ftk_forecaster_reset(self._state)

    def save(self) -> bytes:
        data = ctypes.create_string_buffer(self._library.ftk_checkpoint_size(self._state))
        self._library.ftk_checkpoint_save(self._state, 0, data, len(data))
        return data.raw

    def restore(self, data: bytes) -> None:
        """Raises a `checkpoint.CheckpointError`, and changes nothing, unless `data` suits this forecaster."""
        if code := self._library.ftk_checkpoint_restore(self._state, bytes(data), len(data)):
            error, reason = _REFUSALS[code]
            raise error(f"The checkpoint {reason}.")

    def run(
        self,
        samples: Ints,
        horizon: int = 1,
        every: int = 1,
        intervals: bool = False,
        ahead: Ints | None = None,
    ) -> Run:
        """Push `(rows, channels)` samples, and forecast after rows 0, `every` and so on.

        A forecast's inputs are those of the later rows, then of the rows `ahead`, and then stay as they are.
        """
        if samples.shape[1:] != (self.channels,) or horizon < 0 or every < 1:
            raise UserError(
                f"a run takes rows of {self.channels} channels, a horizon from 0 and a spacing from 1, "
                f"and was given the shape {samples.shape}, {horizon} and {every}."
            )
        known = samples if ahead is None else np.concatenate([samples, ahead[:horizon]])
        inputs = known[:, self._input_columns]
        inputs = np.concatenate([inputs, inputs[-1:].repeat(horizon, axis=0)])
        rows, inputs = np.ascontiguousarray(samples, np.int32), np.ascontiguousarray(inputs, np.int32)
        reports = np.empty((len(rows), 3), np.int32)
        forecasts = np.empty((len(rows[::every]), horizon, self.channels), np.int32)
        widths = np.empty_like(forecasts) if intervals else None
        results = [None if array is None else array.ctypes.data for array in (reports, forecasts, widths)]
        self._library.native_run(
            self._state, rows.ctypes.data, inputs.ctypes.data, len(rows), horizon, every, *results
        )
        status, scores, blame = reports.T.astype(np.int64)
        return Run(
            status,
            scores,
            blame,
            forecasts.astype(np.int64),
            None if widths is None else widths.astype(np.int64),
        )


@cache
def _runtime(compact: bool) -> ctypes.CDLL:
    """It is the same for every model, and so is built once."""
    sources = c.runtime_sources() | {"native.c": Path(__file__).with_suffix(".c").read_text("utf-8")}
    library = _load(sources, [f"-DFTK_COMPACT={int(compact)}"])
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, [c_void_p, *arguments]
    return library


@lru_cache(4)
def _model(program: Program) -> ctypes.CDLL:
    """A library with the model's tables and its pass, which the runtime reaches through `ftk_model`."""
    runtime = c.runtime_sources()
    needed = {name: text for name, text in runtime.items() if name.endswith(".h") or name == "ftk_layers.c"}
    return _load(needed | c.model_sources(dataclasses.replace(program, name="model"), only="portable"))


def _load(sources: Mapping[str, str], flags: Sequence[str] = ()) -> ctypes.CDLL:
    def write(folder: Path) -> None:
        for name, text in sources.items():
            (folder / name).write_text(text, "utf-8")

    folder = cached(dict(sources), write)
    return host.load([folder / name for name in sorted(sources)], [*_FLAGS, *flags])
