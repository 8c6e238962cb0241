"""Sending samples to a board, and measuring what they cost it."""

from collections.abc import Callable

from export.model import Ints
from hil.bench import cost
from hil.device import Outputs
from hil.target import Connection

Progress = Callable[[float], object]


def stream(
    connection: Connection,
    samples: Ints,
    count: int,
    horizon: int,
    every: int,
    intervals: bool,
    progress: Progress | None,
) -> tuple[Outputs, cost.Cost]:
    """Send the first `count` of `samples`. The rest give the inputs of the last forecasts."""
    device = connection.device
    total, done = device.reply_bytes(count, len(range(0, count, every)), horizon, intervals), 0

    def advance(size: int) -> None:
        nonlocal done
        done += size
        if progress:
            progress(done / total)

    def part(start: int, stop: int) -> Outputs:
        ahead = samples[stop : stop + horizon]
        first = -start % every
        return device.run(
            samples[start:stop], horizon, every, first, advance, intervals=intervals, ahead=ahead
        )

    if not (connection.emulator and connection.image):
        return part(0, count), cost.timed(connection, None if connection.emulator else device.times())
    # The last samples are sent again for counting, so that it need not follow `every` and `horizon`.
    start = max(count - cost.COUNTED_SAMPLES, 0)
    earlier, checkpoint = part(0, start), device.save()
    outputs = Outputs.joined([earlier, part(start, count)])
    device.restore(checkpoint)
    return outputs, cost.counted(connection, samples[start:count], horizon)
