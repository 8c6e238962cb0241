"""The kernel generator: the loops, the blocking and the order of the stream, for any core."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import TypeVar

import numpy as np

from export.kernels.core import INPUT_END, LOCALS, OUT, OUT_END, ROWS, TABLE, Core, Layout
from export.model import Ints
from export.program import Products, Program, Sums

T = TypeVar("T")


@dataclass(frozen=True)
class Kernel:
    condition: str
    lines: list[str]
    stream: Ints
    instructions: int  # in one pass, when no value saturates
    cycles: int  # an estimate
    flash: int  # an estimate


def frame_bytes(program: Program, core: Core) -> int:
    """The forecast goes straight to the caller. One spare value lets a core read or write them in pairs."""
    return -(-(LOCALS + (program.last.target + 1) * core.value_bytes) // 16) * 16


def generate(program: Program, core: Core) -> Kernel:
    writer, frame = _Writer(program, core), frame_bytes(program, core)
    core.enter(frame)
    core.save(core.rows, ROWS)
    writer.gather()
    for stage in program.stages:
        if isinstance(stage, Products):
            writer.products(stage)
        else:
            writer.sums(stage)
    core.leave(frame)

    stream = np.frombuffer(b"".join(writer.stream), "<i4").astype(np.int64)
    code = [(line, times) for line, times in core.emit.lines if line[0] not in "./" and line[-1] != ":"]
    return Kernel(
        core.condition,
        [line for line, _ in core.emit.lines],
        stream,
        instructions=round(sum(times for _, times in code)),
        cycles=round(sum(core.cycles(line) * times for line, times in code)),
        flash=round(len(code) * core.instruction_bytes) + 4 * len(stream),
    )


class _Writer:
    def __init__(self, program: Program, core: Core) -> None:
        self.program, self.core = program, core
        self.stream: list[bytes] = []
        self._labels = count(10)  # a core's own short branches use the digits

    def _place(self, value: int) -> int:
        return LOCALS + value * self.core.value_bytes

    @contextmanager
    def _loop(self, pointer: str, end: int, times: int) -> Iterator[None]:
        """Repeat the body until `pointer` is the stack pointer plus `end`."""
        core, top = self.core, next(self._labels)
        core.point(core.scratch, end)
        core.save(core.scratch, INPUT_END)
        core.label(top)
        core.emit.times *= times
        yield
        core.restore(core.scratch, INPUT_END)
        core.branch("ne", pointer, core.scratch, f"{top}b")
        core.emit.times /= times

    def gather(self) -> None:
        core, offsets, size = self.core, self.program.offsets.tolist(), len(self.core.gathered)
        core.emit("/* the window */")
        core.point(core.out, LOCALS)
        position = 0
        if len(offsets) >= 32 and offsets[-1] == len(offsets) - 1:
            position = len(offsets) // 16 * 16
            with self._loop(core.out, self._place(position), position // 16):
                for _ in range(16 // size):
                    core.read(core.window, core.gathered)
                    core.write(core.gathered)
        for group in _groups(offsets[position:], size):
            registers = list(core.gathered)
            for run in np.split(group, np.flatnonzero(np.diff(group) > 1) + 1):
                core.advance(core.window, 4 * (int(run[0]) - position))
                core.read(core.window, [registers.pop(0) for _ in run])
                position = int(run[-1]) + 1
            core.write(core.gathered[: len(group)])

    def products(self, stage: Products) -> None:
        """Factors stay in registers, and the one that is needed last gives way."""
        core = self.core
        core.emit(f"/* {len(stage.pairs)} monomials */")
        core.point(core.out, self._place(stage.target))
        wanted = [factor for a, b in stage.pairs.tolist() for factor in ((a, False), (b, core.doubles))]
        held: dict[tuple[int, bool], str] = {}
        pending: list[str] = []
        for index, pair in enumerate(_groups(wanted, 2)):
            unwritten = stage.target + index - len(pending)
            if len(pending) == core.batch or any(value >= unwritten for value, _ in pair):
                core.write(pending)
                pending = []
            for factor in pair:
                if factor not in held:
                    soonest = [*wanted[2 * index : 2 * index + 200], *held]
                    free = core.factors[len(held) :]
                    held[factor] = free[0] if free else held.pop(max(held, key=soonest.index))
                    core.load_factor(held[factor], self._place(factor[0]), factor[1])
            pending.append(core.product(held[pair[0]], held[pair[1]], len(pending)))
        core.write(pending)

    def sums(self, stage: Sums) -> None:
        """Neurons share each load of an input, a block at a time. The last block may be padded."""
        core, layout = self.core, self.core.layout(stage)
        outputs, limbs, _ = layout.weights.shape
        size = _block_size(layout, core)
        blocks, in_last = -(-outputs // size), (outputs - 1) % size + 1
        core.emit(f"/* dense, {stage.weight.shape[1]} to {outputs} */")
        if stage.table is not None:
            self.stream.append(_aligned(core.table(stage.table)))
            core.save(core.stream, TABLE)
            core.advance(core.stream, len(self.stream[-1]))
        padding = self._stream_blocks(layout, size, blocks)

        def accumulate() -> None:
            core.start(stage, size, lambda offset, fresh: self._sweep(layout, size * limbs, offset, fresh))
            core.advance(core.stream, padding)

        if blocks == 1:
            accumulate()
            self._aim(stage)
            core.prepare(stage)
            return self._finish(stage, range(size), size)

        top, done = next(self._labels), next(self._labels)
        self._aim(stage)
        core.save(core.out, OUT)
        core.advance(core.out, outputs * (4 if stage is self.program.last else core.value_bytes))
        core.save(core.out, OUT_END)
        core.label(top)
        core.emit.times = blocks
        accumulate()
        core.restore(core.out, OUT)
        core.prepare(stage)
        self._finish(stage, range(in_last), size)
        core.restore(core.scratch, OUT_END)
        if in_last == size and core.branches_far:
            core.save(core.out, OUT)
            core.branch("ne", core.out, core.scratch, f"{top}b")
        else:
            core.branch("eq", core.out, core.scratch, f"{done}f")
            core.emit.times = blocks - 1
            self._finish(stage, range(in_last, size), size)
            core.save(core.out, OUT)
            core.jump_back(top)
            core.label(done)
        core.emit.times = 1
        core.advance(core.stream, core.unread(in_last - 1, size))

    def _aim(self, stage: Sums) -> None:
        if stage is self.program.last:
            self.core.restore(self.core.out, ROWS)
        else:
            self.core.point(self.core.out, self._place(stage.target))

    def _finish(self, stage: Sums, neurons: range, size: int) -> None:
        write = self.core.write_words if stage is self.program.last else self.core.write
        for group in _groups(neurons, self.core.batch):
            write([self.core.finish(stage, neuron, size) for neuron in group])

    def _stream_blocks(self, layout: Layout, size: int, blocks: int) -> int:
        """Add each block's biases and weights to the stream. Returns the padding that follows the weights."""
        missing = size * blocks - len(layout.weights)
        weights = np.split(np.pad(layout.weights, ((0, missing), (0, 0), (0, 0))), blocks)
        biases = np.split(np.pad(layout.biases, ((0, missing), (0, 0))), blocks)
        for weight, bias in zip(weights, biases, strict=True):
            parts = [bias.tobytes(), _aligned(weight.transpose(2, 0, 1))]
            self.stream += parts if layout.biases_first else parts[::-1]
        return -weights[0].nbytes % 4

    def _sweep(self, layout: Layout, accumulators: int, offset: int, fresh: bool) -> None:
        core, columns, stride = self.core, layout.weights.shape[2], layout.column_bytes
        start = self._place(layout.first) + offset
        end = start + columns * stride

        def run(columns: int, base: str, offset: int, fresh: bool) -> None:
            free = [register for register in core.weights if register != base]
            jobs = [(column, into) for column in range(columns) for into in range(accumulators)]
            for group in _groups(jobs, len(free)):
                core.read_weights(free[: len(group)])
                for (column, into), weight in zip(group, free, strict=False):
                    slot = column % len(core.inputs)
                    if slot == into == 0:
                        core.load_inputs(core.inputs[: columns - column], base, offset + column * stride)
                    core.multiply(core.accumulators[into], weight, core.inputs[slot], fresh and column == 0)

        if end <= core.reach and columns * accumulators <= core.unrolled:
            return run(columns, "sp", start, fresh)
        core.point(core.base, start)
        most = min(core.looped // accumulators, 120 // stride)
        if columns <= most + 1:
            return run(columns, core.base, 0, fresh)
        body = min(range(most, most // 2, -1), key=lambda body: (columns - fresh) % body)
        head = (columns - fresh) % body + fresh
        run(head, core.base, 0, fresh)
        core.advance(core.base, head * stride)
        with self._loop(core.base, end, (columns - head) // body):
            run(body, core.base, 0, False)
            core.advance(core.base, body * stride)


def _block_size(layout: Layout, core: Core) -> int:
    """The neurons in a block that take the fewest instructions, with the padding."""
    outputs, limbs, columns = layout.weights.shape

    def instructions(size: int) -> float:
        return -(-outputs // size) * (columns * (size * limbs * core.effort + 1) + 8)

    return min(range(min(outputs, len(core.accumulators) // limbs), 0, -1), key=instructions)


def _groups(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _aligned(array: Ints) -> bytes:
    return array.tobytes() + bytes(-array.nbytes % 4)
