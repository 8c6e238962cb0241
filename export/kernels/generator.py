"""The kernel generator: the loops, the blocks of neurons and the order of the stream, for any core."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import TypeVar

import numpy as np

from export.kernels import monomials
from export.kernels.core import INPUT_END, OUT, OUT_END, ROWS, TABLE, Core
from export.kernels.output import Listing
from export.model import Ints
from export.program import Products, Program, Sums

T = TypeVar("T")

FUSED_VALUES = 480  # the most that a fused layer reads; every core reaches them from the stack pointer
FINISH = 6  # a neuron's code beyond its multiplications, in multiplications


@dataclass(frozen=True)
class Kernel:
    condition: str
    lines: list[str]
    stream: Ints
    instructions: int  # in one pass, when no value saturates
    cycles: int  # an estimate
    flash: int  # an estimate
    stack: int


def generate(program: Program, core: Core) -> Kernel:
    core.save(core.rows, ROWS)
    _Writer(monomials.depth_first(program), core).write()
    body, core.emit = core.emit, Listing()
    # The forecast goes straight to the caller. One spare value lets a core read or write them in pairs.
    stack = core.wrap(body, -(-core.place(program.last.target + 1) // 4) * 4)
    code, stream = core.emit.instructions, core.data.words
    return Kernel(
        core.condition,
        [line for line, _ in core.emit.lines],
        stream,
        instructions=round(sum(times for _, times in code)),
        cycles=round(sum(core.cycles(line) * times for line, times in code if times)),
        flash=round(len(code) * core.instruction_bytes) + 4 * len(stream),
        stack=stack,
    )


class _Writer:
    def __init__(self, program: Program, core: Core) -> None:
        self.program, self.core = program, core
        self._labels = count(10)  # a core's own short branches use the digits

    def write(self) -> None:
        self._gather()
        stages = self.program.stages[:-1]
        for stage in stages:
            if isinstance(stage, Sums):
                self._dense(stage)
            elif stage is stages[-1] and (registers := self._registers_to_fuse()):
                return self._polynomial(stage, *registers)
            else:
                self.core.emit(f"/* {len(stage.pairs)} monomials */")
                monomials.write(self.core, stage)
        self._dense(self.program.last)

    @contextmanager
    def _loop(self, times: int) -> Iterator[int]:
        top = next(self._labels)
        self.core.label(top)
        with self.core.emit.repeated(times), self.core.data.repeated(times):
            yield top

    @contextmanager
    def _until(self, pointer: str, end: int, times: int) -> Iterator[None]:
        """Repeat the body until `pointer` is the stack pointer plus `end`."""
        core = self.core
        core.point(core.scratch, end)
        core.save(core.scratch, INPUT_END)
        with self._loop(times) as top:
            yield
            core.restore(core.scratch, INPUT_END)
            core.repeat(pointer, top)

    def _gather(self) -> None:
        core, offsets, size = self.core, self.program.offsets.tolist(), len(self.core.gathered)
        core.emit("/* the window */")
        core.point(core.out, core.place(0))
        position = 0
        if len(offsets) >= max(32, core.straight // 4) and offsets[-1] == len(offsets) - 1:
            position = len(offsets) // 16 * 16
            with self._until(core.out, core.place(position), position // 16):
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

    def _registers_to_fuse(self) -> tuple[list[str], list[str]] | None:
        """Those for weights and those for factors, if enough are left beside all of the last layer's sums."""
        core, last = self.core, self.program.last
        weights, outputs = list(core.weights), len(last.bias)
        factors, needed = " ".join([*core.inputs, *core.accumulators[outputs:]]).split(), 2 + 2 * core.lanes
        while len(factors) < needed and len(weights) > 3:
            factors.append(weights.pop())
        fits = outputs <= len(core.accumulators) and len(factors) >= needed and last.target <= FUSED_VALUES
        return (weights, factors) if core.fuses and fits else None

    def _polynomial(self, stage: Products, free: list[str], factors: list[str]) -> None:
        """Each monomial is added to the outputs as soon as it is formed."""
        core, last = self.core, self.program.last
        core.emit(f"/* {len(stage.pairs)} monomials, summed into {len(last.bias)} */")
        core.begin(last)
        weights, biases = core.layout(last)
        spare = factors.pop() if core.lanes > 1 else ""
        held = monomials.columns(core, stage, range(last.source, last.source + last.weight.shape[1]), factors)
        columns = (core.join(registers, spare) for registers in held)
        core.start(last, biases, lambda _, fresh: self._multiply(_by_column(weights), free, columns, fresh))
        self._aim(last, 0)
        core.prepare(last, len(biases))
        self._finish(last, range(len(biases)))

    def _dense(self, stage: Sums) -> None:
        """Neurons share each load of an input, a block at a time."""
        core = self.core
        core.emit(f"/* dense, {stage.weight.shape[1]} to {len(stage.bias)} */")
        if stage.table is not None:
            before = core.data.size
            core.data.put(core.table(stage.table), f"<i{self.program.bits // 8}")
            core.data.align()
            core.save(core.stream, TABLE)
            core.advance(core.stream, core.data.size - before)
        core.begin(stage)
        weights, biases = core.layout(stage)
        size, looped = _plan(weights, core)
        if looped:
            self._blocks(stage, weights[:looped], biases[:looped], size)
        for first in range(looped, len(biases), size):
            block = slice(first, first + size)
            self._accumulate(stage, weights[block], biases[block])
            self._aim(stage, first)
            core.prepare(stage, len(biases[block]))
            self._finish(stage, range(len(biases[block])))

    def _blocks(self, stage: Sums, weights: Ints, biases: Ints, size: int) -> None:
        """A loop over blocks. If the last is padded, the loop is left once its own neurons are written."""
        core, outputs = self.core, len(biases)
        blocks, in_last, done = -(-outputs // size), (outputs - 1) % size + 1, next(self._labels)

        def in_blocks(array: Ints) -> Ints:
            padding = np.zeros((blocks * size - outputs, *array.shape[1:]), np.int64)
            return np.concatenate([array, padding]).reshape(blocks, size, *array.shape[1:])

        self._aim(stage, 0)
        core.save(core.out, OUT)
        core.advance(core.out, outputs * self._output_bytes(stage))
        core.save(core.out, OUT_END)
        with self._loop(blocks) as top:
            self._accumulate(stage, in_blocks(weights), in_blocks(biases))
            core.restore(core.out, OUT)
            core.prepare(stage, size)
            self._finish(stage, range(in_last))
            core.restore(core.scratch, OUT_END)
            if in_last == size:
                core.save(core.out, OUT)
                return core.repeat(core.out, top)
            core.leave(core.out, done)
            read = core.data.size
            with core.emit.repeated(1 - 1 / blocks):
                self._finish(stage, range(in_last, size))
                core.save(core.out, OUT)
                core.jump_back(top)
            unread = core.data.size - read
        core.data.cut(unread)
        core.label(done)

    def _output_bytes(self, stage: Sums) -> int:
        return 4 if stage is self.program.last else self.core.value_bytes

    def _aim(self, stage: Sums, neuron: int) -> None:
        core = self.core
        if stage is self.program.last:
            core.restore(core.out, ROWS)
            core.advance(core.out, 4 * neuron)
        else:
            core.point(core.out, core.place(stage.target + neuron))

    def _finish(self, stage: Sums, neurons: range) -> None:
        write = self.core.write_words if stage is self.program.last else self.core.write
        for group in _groups(neurons, self.core.batch):
            write([self.core.finish(stage, neuron) for neuron in group])

    def _accumulate(self, stage: Sums, weights: Ints, biases: Ints) -> None:
        start, weights = self.core.place(stage.source), _by_column(weights)
        self.core.start(stage, biases, lambda offset, fresh: self._sweep(weights, start + offset, fresh))

    def _sweep(self, weights: Ints, start: int, fresh: bool) -> None:
        core, stride = self.core, self.core.lanes * self.core.value_bytes
        *loops, columns, accumulators, words = weights.shape
        end = start + columns * stride

        def run(weights: Ints, base: str, offset: int, fresh: bool) -> None:
            def loaded() -> Iterator[str]:
                for group in _groups(range(weights.shape[-3]), len(core.inputs)):
                    core.load_inputs(core.inputs[: len(group)], base, offset + group[0] * stride)
                    yield from core.inputs

            self._multiply(weights, [free for free in core.weights if free != base], loaded(), fresh)

        unrolled = columns * accumulators <= max(core.unrolled, 0 if loops else core.straight)
        if unrolled and end <= core.reach:
            return run(weights, "sp", start, fresh)
        core.point(core.base, start)
        most = max(1, min(columns if unrolled else core.looped // accumulators, core.base_reach // stride))
        if columns <= most + 1:
            return run(weights, core.base, 0, fresh)
        body = min(range(most, most // 2, -1), key=lambda body: (columns - fresh) % body)
        if head := (columns - fresh) % body + fresh:
            run(weights[..., :head, :, :], core.base, 0, fresh)
            core.pass_inputs(head * stride)
        with self._until(core.base, end, (columns - head) // body):
            run(weights[..., head:, :, :].reshape(*loops, -1, body, accumulators, words), core.base, 0, False)
            core.pass_inputs(body * stride)

    def _multiply(self, weights: Ints, free: Sequence[str], columns: Iterator[str], fresh: bool) -> None:
        """Load as many of `(..., columns, accumulators, words)` at a time as there are `free` registers."""
        core, (*loops, _, accumulators, words) = self.core, weights.shape
        jobs, column = weights.reshape(*loops, -1, words), ""
        for group in _groups(range(jobs.shape[-2]), len(free) // words):
            operands = core.take_weights(free, jobs[..., group[0] : group[-1] + 1, :].reshape(*loops, -1))
            for job, weight in zip(group, _groups(operands, words), strict=True):
                column = column if job % accumulators else next(columns)
                core.multiply(
                    core.accumulators[job % accumulators], weight, column, fresh and job < accumulators
                )


def _plan(weights: Ints, core: Core) -> tuple[int, int]:
    """The neurons in a block that take the fewest instructions, and the neurons that a loop covers."""
    outputs, limbs, columns, _ = weights.shape
    written_out = core.straight // (limbs * columns + FINISH)

    def looped(size: int) -> int:
        if outputs <= max(size, written_out):
            return 0
        whole = outputs - outputs % size if outputs % size <= written_out else outputs
        return whole if whole > size else 0

    def instructions(size: int) -> float:
        neurons = outputs + -looped(size) % size
        blocks = -(-outputs // size) * (columns * core.lanes + 8)
        return neurons * limbs * columns * core.effort + blocks + 2 * max(0, size - core.unsaved)

    size = min(range(1, min(outputs, len(core.accumulators) // limbs) + 1), key=instructions)
    return size, looped(size)


def _by_column(weights: Ints) -> Ints:
    """`(..., neurons, limbs, columns, words)` as `(..., columns, accumulators, words)`."""
    return weights.reshape(*weights.shape[:-4], -1, *weights.shape[-2:]).swapaxes(-3, -2)


def _groups(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
