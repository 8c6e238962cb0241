"""The functions of `checkpoint`, for a forecaster that runs the C runtime."""

from .thumb import RESTORE, SAVE, SIZE, Forecaster, call

REFUSALS = {
    2: "is damaged",
    3: "is from a newer Foretick",
    4: "was saved with another model, learner or settings",
}


class CheckpointError(ValueError):
    code = 0


def size(forecaster: Forecaster) -> int:
    return call(forecaster.image, SIZE, 0)


def save(forecaster: Forecaster) -> bytes:
    data = bytearray(size(forecaster))
    forecaster.control(SAVE, data)
    return bytes(data)


def checksum(forecaster: Forecaster) -> bytes:
    return save(forecaster)[-4:]


def restore(forecaster: Forecaster, data: bytes) -> None:
    code = forecaster.control(RESTORE, bytearray(data))
    if code:
        error = CheckpointError("The checkpoint " + REFUSALS[code] + ".")
        error.code = code
        raise error
