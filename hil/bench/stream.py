"""Sending a run's samples to a board. A long emulated run is shared among several, one for each core."""

import os
import threading
from collections.abc import Callable
from itertools import pairwise
from multiprocessing.pool import ThreadPool

from export.model import Ints
from hil.bench import cost
from hil.bench.plan import Plan
from hil.device import Device, Outputs
from hil.target import Connection

Progress = Callable[[float], object]

# Each board first catches up on the samples before its share, with no forecasts.
SHARED_STEPS = 100_000  # forecast steps in all, from which another emulator repays its start
SHARED_HORIZON = 20  # steps for each sample, from which catching up is cheap beside forecasting
MOST_BOARDS = 4  # beyond this, the host's one Python thread at a time is the limit


class Stream:
    """The first `count` of `samples` are sent. The rest give the inputs of the last forecasts."""

    def __init__(
        self, connection: Connection, samples: Ints, count: int, plan: Plan, progress: Progress | None
    ) -> None:
        self._connection, self._samples, self._count, self._plan = connection, samples, count, plan
        self._progress, self._stopped, self._lock = progress, False, threading.Lock()
        self._forecasts = len(range(0, count, plan.every))
        self._bytes_done = 0
        self._bytes = connection.device.reply_bytes(count, self._forecasts, plan.horizon, plan.intervals)

    def run(self) -> tuple[Outputs, cost.Cost]:
        connection, device, count = self._connection, self._connection.device, self._count
        if not (connection.emulator and connection.image):
            outputs = self._send(device, 0, count)
            return outputs, cost.timed(connection, None if connection.emulator else device.times())
        # The last samples are sent again for counting, so that it need not follow `every` and `horizon`.
        start = max(count - cost.COUNTED_SAMPLES, 0)
        earlier, checkpoint = self._share(start), device.save()
        outputs = Outputs.joined([*earlier, self._send(device, start, count)])
        device.restore(checkpoint)
        return outputs, cost.counted(connection, self._samples[start:count], self._plan.horizon)

    def _share(self, stop: int) -> list[Outputs]:
        """The rows before `stop`. The connection's own board takes the last share, and so sees them all."""
        plan, boards = self._plan, 1
        # A board's intervals learn from the forecasts that it is asked for, and nothing else does.
        if not plan.intervals and self._forecasts * plan.horizon >= max(SHARED_STEPS, SHARED_HORIZON * stop):
            boards = min(os.cpu_count() or 1, MOST_BOARDS)
        *others, own = pairwise(stop * board // boards for board in range(boards + 1))
        with ThreadPool(max(len(others), 1)) as pool:
            shares = pool.starmap_async(self._on_another_board, others)
            try:
                last = self._catch_up_and_send(self._connection.device, *own)
                return [*shares.get(), last]
            except BaseException:
                self._stopped = True
                raise

    def _on_another_board(self, start: int, stop: int) -> Outputs:
        with self._connection.another() as device:
            return self._catch_up_and_send(device, start, stop)

    def _catch_up_and_send(self, device: Device, start: int, stop: int) -> Outputs:
        if start:
            device.run(self._samples[:start], first=start, advance=lambda _: self._advance(0))
        return self._send(device, start, stop)

    def _send(self, device: Device, start: int, stop: int) -> Outputs:
        plan, samples = self._plan, self._samples
        schedule = plan.horizon, plan.every, -start % plan.every
        ahead = samples[stop : stop + plan.horizon]
        return device.run(
            samples[start:stop], *schedule, self._advance, intervals=plan.intervals, ahead=ahead
        )

    def _advance(self, size: int) -> None:
        if self._stopped:
            raise InterruptedError("the run has ended on another board")
        if self._progress:
            with self._lock:
                self._bytes_done += size
                self._progress(self._bytes_done / self._bytes)
