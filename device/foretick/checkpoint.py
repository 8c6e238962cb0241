"""Saving a `Forecaster`, and restoring it to continue bit for bit: the bytes of `ftk_checkpoint`."""

import struct

from .crc import RESIDUE, crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    from .forecaster import Forecaster

VERSION = 2
DAMAGED, NEWER, MISMATCH = 2, 3, 4  # as in ftk_restoration
HEADER_BYTES = 16
AT_FORM = 7  # the byte that gives the words for each output: 0 in version 1, and fewer on an AVR
FLAGS = "<BBHHBB"  # status, frozen, anomaly score, samples that the predictor has seen, blame, furthest
FULL_FORM = 64  # forms from this one up have trials
ARRAYS = 24  # where they start
PIECE = 64  # words that are packed at once. More are quicker, and take more heap


class CheckpointError(ValueError):
    code = DAMAGED


class NewerError(CheckpointError):
    code = NEWER


class MismatchError(CheckpointError):
    code = MISMATCH


def _own_form(forecaster: "Forecaster") -> int:
    output = forecaster.outputs[0]
    return output.fallback.WORDS + len(output.detector.words) + len(output.intervals.words)


def _header(forecaster: "Forecaster", form: int) -> bytes:
    learner, predictor = forecaster.learner, forecaster.predictor
    sizes = (learner.channels, learner.lags, learner.delay, learner.centers) if learner else (0, 0, 0, 0)
    kind = (VERSION if form else 1, learner.code if learner else 0, 1 if predictor else 0, form)
    return b"FTKC" + bytes(kind + sizes) + struct.pack("<I", predictor.id if predictor else forecaster.inputs)


def _unused_trial(forecaster: "Forecaster") -> "Any":
    """For a compact forecaster, which passes over another core's trial."""
    from .trial import Trial

    return Trial(forecaster.predictor, forecaster.state, forecaster.outputs)


def _parts(forecaster: "Forecaster", form: int, window: "Any") -> "list[tuple[Any, Any]]":
    """The words after the flags. Each part is an array and None, or a record and the names of its fields."""
    state = forecaster.state
    parts: list[tuple[Any, Any]] = [(window, None)]
    if state:
        if form:
            parts += [(channel, channel.SURGE_FIELDS) for channel in state.channels]
        parts.append((state.progress, state.progress.FIELDS if form else state.progress.OLD_FIELDS))
        parts += [(channel, channel.RANGE_FIELDS) for channel in state.channels]
        parts += [(state.other_view, None), (state.window, None)]
        parts += [(words, None) for words, _, _ in forecaster.learner.parts()]
    if forecaster.predictor and form >= FULL_FORM:
        trial = forecaster.trial or _unused_trial(forecaster)
        parts += [(trial, trial.FIELDS), (trial.counts, None)]
        parts += [(words, None) for words in trial.scores]
        parts += [(trial.window, None), (trial.rows, None)]
    for output in forecaster.outputs:
        if form == _own_form(forecaster):
            parts += [(output.fallback, output.fallback.FIELDS), (output.fallback.errors, None)]
            parts += [(output.detector.words, None), (output.intervals.words, None)]
        else:
            parts.append(([0] * form, None))  # another core's, which are passed over
    return parts


def _window(forecaster: "Forecaster") -> "Any":
    return forecaster.predictor.words() if forecaster.predictor else []


def _size(forecaster: "Forecaster", form: int) -> int:
    parts = _parts(forecaster, form, _window(forecaster))
    return ARRAYS + 4 * sum(len(names or holder) for holder, names in parts) + 4


def size(forecaster: "Forecaster") -> int:
    return _size(forecaster, _own_form(forecaster))


def _pieces(forecaster: "Forecaster") -> "Iterator[bytes]":
    """All but the CRC."""
    form, seen = _own_form(forecaster), forecaster.predictor.seen if forecaster.predictor else 0
    furthest = forecaster.get("furthest")
    flags = forecaster.status, forecaster.frozen, forecaster.anomaly, seen, forecaster.blame, furthest
    yield _header(forecaster, form) + struct.pack(FLAGS, *flags)
    for holder, names in _parts(forecaster, form, _window(forecaster)):
        words = [holder.get(name) for name in names] if names else holder
        for start in range(0, len(words), PIECE):
            piece = words[start : start + PIECE]
            yield struct.pack("<" + str(len(piece)) + "i", *piece)


def _checksum(pieces: "Iterable[bytes]") -> bytes:
    crc = 0
    for piece in pieces:
        crc = crc32(piece, crc)
    return struct.pack("<I", crc)


def checksum(forecaster: "Forecaster") -> bytes:
    """The last four bytes of what `save` gives, without the heap for the rest."""
    return _checksum(_pieces(forecaster))


def save(forecaster: "Forecaster") -> bytes:
    pieces = list(_pieces(forecaster))
    pieces.append(_checksum(pieces))
    return b"".join(pieces)


def _check(forecaster: "Forecaster", data: bytes) -> None:
    if len(data) < 5 or data[:4] != b"FTKC" or not data[4]:
        raise CheckpointError("This is not a Foretick checkpoint.")
    if data[4] > VERSION:
        raise NewerError("The checkpoint has format version " + str(data[4]) + ", from a newer Foretick.")
    suits = len(data) >= HEADER_BYTES and data[:HEADER_BYTES] == _header(forecaster, data[AT_FORM])
    if suits and data[AT_FORM] < _own_form(forecaster):
        # The caller may have read as many bytes as this build saves.
        data = data[: _size(forecaster, data[AT_FORM])]
    if len(data) < HEADER_BYTES or crc32(data) != RESIDUE or (data[4] == 1) != (data[AT_FORM] == 0):
        raise CheckpointError("The checkpoint is damaged or cut short: its checksum is wrong.")
    if not suits:
        raise MismatchError("The checkpoint was saved with another model, learner or settings.")
    if len(data) != _size(forecaster, data[AT_FORM]):
        raise CheckpointError("The checkpoint is damaged: its length does not suit its settings.")


def _migrate(progress: "Any") -> None:
    """Version 1 packed three fields in the word that is now `mode`."""
    packed = progress.get("mode") & 255
    progress.set("expects_glitch", packed & 1)
    progress.set("mode", packed >> 1 & 3)
    progress.set("timeout", packed >> 3)


def restore(forecaster: "Forecaster", data: bytes) -> None:
    """Raises a `CheckpointError`, and changes nothing, unless `data` came from a forecaster like this one."""
    _check(forecaster, data)
    forecaster.reset()
    status, frozen, anomaly, seen, blame, furthest = struct.unpack_from(FLAGS, data, HEADER_BYTES)
    forecaster.status, forecaster.anomaly = status, anomaly
    forecaster.set("furthest", furthest)
    forecaster.frozen, forecaster.blame = frozen > 0, blame if blame < forecaster.channels else 0
    window, at = _window(forecaster), ARRAYS
    for holder, names in _parts(forecaster, data[AT_FORM], window):
        for index in range(len(names or holder)):
            word = struct.unpack_from("<i", data, at)[0]
            at += 4
            if names:
                holder.set(names[index], word)
            else:
                holder[index] = word
    if forecaster.predictor:
        forecaster.predictor.load(window)
        forecaster.predictor.seen = seen
    if forecaster.trial:
        forecaster.trial.confine()
    if forecaster.state:
        forecaster.state.confine()
        if not data[AT_FORM]:
            _migrate(forecaster.state.progress)
    for output in forecaster.outputs:
        output.fallback.confine()
        output.detector.confine()
        output.intervals.confine()
    forecaster.prepare()
