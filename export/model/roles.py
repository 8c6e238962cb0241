"""The channels that `--inputs` and `--targets` name."""

import csv
from collections.abc import Sequence

import numpy as np

from export.errors import UserError

Names = Sequence[str | int] | str | None


def pick(channels: Sequence[str], wanted: Names, option: str) -> list[int]:
    """Their columns, in the order of `channels`. They go by name, as in `--columns`, or by number from 1."""
    if not wanted:
        return []
    from export.recording.roles.channels import find  # loads pandas
    from export.recording.table import Column

    if isinstance(wanted, str):
        wanted = [wanted] if wanted in channels else next(csv.reader([" ".join(wanted.splitlines())]))
    columns = [Column(number, name, np.empty(0)) for number, name in enumerate(channels, 1)]
    try:
        return sorted({find(columns, str(name).strip()).number - 1 for name in wanted})
    except UserError as error:
        raise UserError(f"{option} does not suit the signal: {error}") from None


def assign(channels: Sequence[str], inputs: Names, targets: Names) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A `Model`'s `inputs` and `observed`. The targets are by default all but the inputs."""
    known, wanted = pick(channels, inputs, "--inputs"), pick(channels, targets, "--targets")
    if both := set(known) & set(wanted):
        raise UserError(f"{channels[min(both)]!r} is in both --inputs and --targets. Give it one role.")
    if len(known) == len(channels):
        raise UserError("--inputs names every channel, which leaves none to forecast.")
    observed = [c for c in range(len(channels)) if wanted and c not in known + wanted]
    return tuple(channels[c] for c in known), tuple(channels[c] for c in observed)


def input_mask(channels: Sequence[str], inputs: Names) -> int:
    """With a bit for each input, as a learner takes them."""
    known, _ = assign(channels, inputs, None)
    return sum(1 << channels.index(name) for name in known)
