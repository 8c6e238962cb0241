"""Firmware that runs on its own, on a clock that the test controls."""

import dataclasses
import subprocess

import numpy as np
import pytest

from device import boards
from device.foretick import protocol
from device.foretick.forecaster import ANOMALY, NO_SAMPLE
from device.foretick.protocol import Decoder, encode
from export.errors import UserError
from export.learner import choose
from export.quantise import quantise
from hil.firmware import Firmware, standalone
from hil.monitor.listener import Listener
from tests.device.firmware import desktop
from tests.models import random_model
from tests.tools import STRICT, need

LEARNER = choose("rlms", 1)

SLOW_SOURCE = """
#include "source.h"
extern uint32_t desktop_clock;
void source_read(int32_t *sample)
{
    static int32_t count;
    count++;
    sample[0] = count == 50 ? FTK_NO_SAMPLE : model_from_whole(0, count == 300 ? 90000 : count % 7 * 10 - 25);
    if (count == 100)
        desktop_clock += 10000;
}
"""


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    """Ten seconds at 360 Hz, of which one reading fails, one is wild, and one takes 3.6 periods."""
    folder = tmp_path_factory.mktemp("slow")
    (folder / "sensor.c").write_text(SLOW_SOURCE)
    alone = standalone.plan(str(folder / "sensor.c"), "uno", rate=360)
    return desktop.build(Firmware("uno", 1, None, LEARNER, alone), folder, seconds=10)


def test_the_rate_holds_although_its_period_is_no_whole_number_of_microseconds(slow):
    assert Listener().feed(slow())[-1].number in (3599, 3600)


def test_periods_that_pass_during_a_slow_reading_are_counted_as_overruns(slow):
    listener = Listener()
    records = listener.feed(slow())
    assert [(record.number, record.overruns) for record in records[99:101]] == [(99, 0), (102, 2)]
    assert records[-1].overruns == 2 and listener.lost == 0


def test_the_stream_holds_what_the_reference_gives_for_its_samples(slow):
    records, reference, row, last = Listener().feed(slow()), LEARNER.reference(), [0], -1
    for record in records:
        if record.number > last + 1:
            reference.push([NO_SAMPLE])
        units, last = record.description.units, record.number
        assert reference.push(units.encode(record.sample).tolist()) == record.status
        for forecast in record.forecast:
            reference.next(row)
            assert units.decode(np.array(row)) == forecast
    assert [record.sample[0] for record in records[:3]] == [-15, -5, 5] and np.isnan(records[49].sample[0])
    assert records[299].status & ANOMALY and records[299].score > 10


def test_a_listener_that_joins_anywhere_loses_no_whole_record(slow):
    line = slow()
    for start in (1, 777, 50_001):
        whole = sum(kind == protocol.RECORD for kind, _, _ in Decoder(100).feed(line[start:]))
        assert len(Listener().feed(line[start:])) == whole > 1000


def test_it_shakes_hands_but_takes_no_samples_from_a_host(slow):
    frames = Decoder(100).feed(slow(encode(protocol.HELLO, 0) + encode(protocol.RUN, 1, bytes([0, 1, 0]))))
    assert frames[0][0] == protocol.REPLY + protocol.HELLO
    assert frames[1] == (protocol.REFUSED, 1, bytes([protocol.NOT_NOW]))


def test_sampling_waits_for_a_checkpoint_and_resumes_if_the_host_goes_away(slow):
    records = Listener().feed(slow(encode(protocol.HELLO, 0) + encode(protocol.SAVE, 1, bytes(4))))
    assert records[0].number == records[0].overruns == pytest.approx(2 * 360, abs=1)


def test_text_gives_values_forecasts_and_intervals_in_the_signals_own_units(tmp_path):
    model = random_model(3, (4,))
    offset, scale = np.array([0, 1e9, -3e12]), np.array([2e-7, 5, 4e12])
    examples = (model.examples - model.offset) / model.scale * scale + offset
    changes = {"offset": offset, "scale": scale, "examples": examples, "interval": scale[None] / 10}
    model = dataclasses.replace(model, channels=("a*/b", 'c:"d, e', "é%s"), **changes)
    program = quantise(model, 32)
    alone = standalone.plan("demo", "uno", 3, model, program, rate=10, text=True)
    lines = desktop.build(Firmware("uno", 3, program, None, alone), tmp_path)().decode().split("\r\n")[:-1]

    rows = [dict(pair.split(":") for pair in line.split(",")) for line in lines]
    forecasts = model.forecast(examples[: len(rows), None], 1)[:, 0]
    assert len(rows) >= 10 and rows[0]["anomaly"] == rows[0]["overruns"] == "0"
    for suffix, expected in [("", examples), ("_ahead", forecasts), ("_low", forecasts - scale / 10)]:
        printed = np.array([[float(row[label + suffix]) for label in ("a_b", "c_d_e", "s")] for row in rows])
        assert (np.abs(printed - expected[: len(rows)]) < 2e-4 * scale).all()


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (("demo", "uno"), {"rate": 1000}, "of the line's 115,200 baud"),
        (("demo", "uno"), {"rate": 1e-9}, "cannot take 1e-09 samples a second"),
        (("adc", "hifive1"), {}, "no ADC"),
        (("adc", "uno", 2), {}, "one channel"),
        (("sensor", "uno"), {}, "demo, adc or a .c file"),
    ],
)
def test_what_a_board_cannot_do_is_refused(arguments, options, cause):
    with pytest.raises(UserError, match=cause):
        standalone.plan(*arguments, **options)


def test_the_default_rate_slows_down_to_fit_the_line():
    assert standalone.plan("demo", "uno", horizon=1000).line_load() <= 1


@pytest.mark.parametrize("text", [False, True])
def test_the_firmware_is_free_of_warnings_where_int_has_16_bits(tmp_path, text):
    need("avr-gcc")
    model = random_model(2, (3,))
    program = quantise(model)
    alone = standalone.plan("demo", "uno", 2, model, program, text=text)
    sources = Firmware("uno", 2, program, choose("rlms", 2), alone).sources()
    for name, content in sources.items():
        (tmp_path / name).write_text(content, "utf-8")
    flags = [
        "-mmcu=atmega328p",
        "-std=c99",
        "-fsyntax-only",
        "-DBOARD_RECEIVE_BYTES=128",
        f"-I{boards.FOLDER}",
    ]
    ours = [name for name in sources if name.endswith(".c") and not name.startswith(("ftk", "model"))]
    subprocess.run(["avr-gcc", *STRICT, *flags, *ours], cwd=tmp_path, check=True)
