"""What the firmware takes of a board, and what a sample costs it."""

from dataclasses import dataclass, replace

from device.foretick.trust import SLEEP_SAMPLES
from export.learner import state_bytes
from export.model import Ints
from hil.device import Times
from hil.firmware import PASS
from hil.target import PUSH, STEP, WHOLE_PASS, WINDOW_PUSH, Connection

# Counting slows an emulator, so it counts the end of a run only. More steady the means, and take longer.
COUNTED_SAMPLES = 2 * (SLEEP_SAMPLES + 1)  # a sleeping learner learns from two of them
COUNTED_STEPS = 64  # beyond the first of each forecast


@dataclass(frozen=True)
class Cost:
    """None where a board cannot tell."""

    instructions_per_pass: int | None = None  # of the model, for every channel
    instructions_per_update: int | None = None  # what learner and detector add to a sample and its first step
    instructions_per_sample: int | None = None  # to take a sample and make its whole forecast
    flash_bytes: int | None = None
    ram_bytes: int | None = None  # with the peak stack
    learner_bytes: int | None = None
    microseconds_per_sample: float | None = None  # for that sample and forecast, by the chip's timer
    worst_microseconds: int | None = None


def timed(connection: Connection, times: Times | None) -> Cost:
    """The figures that need no emulator."""
    firmware = connection.firmware
    state = state_bytes(firmware.program, firmware.learner, connection.device.identity.compact)
    return Cost(
        learner_bytes=state if firmware.learner else 0,
        microseconds_per_sample=times.mean if times else None,
        worst_microseconds=times.worst if times else None,
    )


def counted(connection: Connection, samples: Ints, horizon: int) -> Cost:
    """Run `samples` on an emulated board that has seen those before them, and count what they cost.

    Most get a forecast of one step, since a sample's cost varies. The last few show what later steps add.
    """
    device, emulator, image = connection.device, connection.emulator, connection.image
    assert emulator and image
    long = min(len(samples) // 2, max(COUNTED_STEPS // horizon, 1)) if horizon > 1 else 0
    short = len(samples) - long
    device.times()
    emulator.counting = True
    device.run(samples[:short], ahead=samples[short:])
    push, first_step = emulator.instructions(PUSH), emulator.instructions(STEP)
    times, all_steps = device.times(), first_step
    if long:
        device.run(samples[short:], horizon)
        if first_step and (mean_step := emulator.instructions(STEP)):
            all_steps = (mean_step * (short + long * horizon) - first_step * short) / long
        if times and (longer := device.times()):
            times = Times(longer.mean, max(longer.worst, round(times.worst + longer.mean - times.mean)))
    emulator.counting = False

    per_pass = emulator.instructions(WHOLE_PASS) or emulator.instructions(PASS)
    per_update = per_sample = None
    if push and first_step and all_steps:
        per_sample = round(push + all_steps)
        if connection.firmware.learner:
            per_update = round(
                push + first_step - (per_pass or 0) - (emulator.instructions(WINDOW_PUSH) or 0)
            )
    return replace(
        timed(connection, times if emulator.keeps_time else None),
        instructions_per_pass=round(per_pass) if per_pass else None,
        instructions_per_update=per_update,
        instructions_per_sample=per_sample,
        flash_bytes=image.flash_bytes,
        ram_bytes=image.static_bytes + (emulator.peak_stack() or image.stack_bytes),
    )
