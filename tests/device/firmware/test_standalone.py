"""Firmware that runs on its own, on a clock that the test controls."""

import dataclasses
import subprocess

import numpy as np
import pytest

from device import boards
from device.foretick import protocol
from device.foretick.forecaster import ANOMALY, NO_SAMPLE, SATURATED
from device.foretick.protocol import Decoder, encode
from export import modelfile
from export.c import runtime_sources
from export.errors import UserError
from export.learner import choose, reference
from export.quantise import quantise
from hil import emulate, options
from hil.firmware import Firmware, adc, standalone
from hil.monitor.listener import Listener
from tests.device.firmware import desktop
from tests.models import laid_out, random_model, waves
from tests.tools import STRICT, need

LEARNER = choose("rlms", 1)

SLOW_SOURCE = """
#include "source.h"
extern uint32_t desktop_clock;
void source_read(int32_t *sample)
{
    static int32_t count;
    count++;
    sample[0] = count == 50 ? FTK_NO_SAMPLE : model_from_whole(0, count == 999 ? 90000 : count % 7 * 10 - 25);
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


def assert_is_the_references(records, forecaster, plans=None, interval_spacing=1):
    row, last = [0] * forecaster.channels, -1
    for record in records:
        if record.number > last + 1:
            forecaster.push([NO_SAMPLE] * len(row))
        units, last = record.description.units, record.number
        assert forecaster.push(units.encode(record.sample).tolist()) == record.status
        assert (min(forecaster.anomaly, 4095) / 16, forecaster.blame) == (record.score, record.blame)
        for step, forecast in enumerate(record.forecast, 1):
            forecaster.next(row, plans and plans(record.number + step))
            widths = np.array([forecaster.interval(step, channel) for channel in range(len(row))])
            assert units.decode(np.array(row)).tolist() == forecast.tolist()
            if record.number % interval_spacing == 0:
                np.testing.assert_allclose(record.half_widths[step - 1], units.decode(widths) - units.origin)


def test_the_stream_holds_what_the_reference_gives_for_its_samples(slow):
    records = Listener().feed(slow())
    assert_is_the_references(records, LEARNER.reference(compact=True), interval_spacing=4)
    assert [record.sample[0] for record in records[:3]] == [-15, -5, 5] and np.isnan(records[49].sample[0])
    assert records[998].status & ANOMALY and np.isfinite(records[-1].half_widths).all()


def test_a_driven_demo_forecasts_with_the_inputs_that_are_to_come(tmp_path):
    model = laid_out("driven", interval=np.ones((1, 3)))
    program = quantise(model)
    alone = standalone.plan("demo", "uno", 3, model, program, rate=50, horizon=3)
    records = Listener().feed(desktop.build(Firmware("uno", 3, program, None, alone), tmp_path, seconds=4)())
    assert len(records) > len(alone.source) and records[0].description.targets == (1,)
    signal = alone.source[:, [0, 2]].tolist()
    assert_is_the_references(
        records, reference(program, None, compact=True), lambda row: signal[row % len(signal)]
    )


def test_on_a_busy_line_intervals_go_with_fewer_records(slow):
    sizes = [len(payload) for kind, _, payload in Decoder(100).feed(slow()) if kind == protocol.RECORD]
    assert sizes[:8] == [22, 18, 18, 18] * 2 and len(slow()) / 10 < 11_520


def volts_model(**fields):
    """Trained at 20 Hz, on 1 to 1.002 V."""
    signal = {
        "offset": np.array([1.001]),
        "scale": np.array([1e-3]),
        "examples": 1.001 + waves(1500, 1) / 1e3,
    }
    return dataclasses.replace(random_model(1, (), dt=0.05), **signal | fields)


def test_the_adcs_records_carry_the_reading_even_where_the_model_saturates(tmp_path):
    model = volts_model()
    program, scale = quantise(model), adc.Scale(5 / 1024, -0.2)
    alone = standalone.plan("adc", "uno", 1, model, program, adc_scale=scale)
    records = Listener().feed(desktop.build(Firmware("uno", 1, program, None, alone), tmp_path, seconds=3)())
    assert "20 Hz" in str(alone) and len(records) == 60
    counts = np.arange(60) * 41 % 1024  # those of desktop.c
    assert [record.sample[0] for record in records] == pytest.approx(counts * 5 / 1024 - 0.2)
    assert [record.number for record in records if not record.status & SATURATED] == [6]
    assert_is_the_references(records, reference(program, None, compact=True))


COUNTS = {
    "offset": np.array([500.0]),
    "scale": np.array([400.0]),
    "examples": np.rint(500 + 300 * waves(1500, 1)),
}


@pytest.mark.parametrize(
    ("fields", "given", "cause"),
    [
        ({}, {}, "whole counts from 0 to 1023.*--adc-scale"),
        (COUNTS | {"examples": COUNTS["examples"] * 4}, {}, "whole counts from 0 to 1023"),
        (COUNTS | {"notes": {"units": ["mV"]}}, {}, "mV.*--adc-scale"),
        ({}, {"adc_scale": adc.Scale(1e-6)}, "Check --adc-scale"),
        ({}, {"adc_scale": adc.Scale(0)}, "cannot be 0"),
        (COUNTS, {"rate": 50}, "trained at 20 samples a second.*--rate 50"),
    ],
)
def test_a_scale_or_rate_that_is_not_the_models_is_refused(fields, given, cause):
    with pytest.raises(UserError, match=cause):
        standalone.plan("adc", "uno", 1, volts_model(**fields), **given)


def test_a_model_trained_on_counts_needs_no_scale():
    alone = standalone.plan("adc", "uno", 1, volts_model(**COUNTS), rate=20.1)
    assert alone.description.counts == (1, 0) and "20.1 Hz" in str(alone)


def test_the_demo_holds_none_of_the_users_rows(tmp_path):
    model = random_model(1, (3,), lags=(0, 1))
    modelfile.save(model, tmp_path)
    arguments = [str(tmp_path), "--board", "micropython", "--source", "demo"]
    firmware = options.firmware_from(emulate.parser().parse_args(arguments))
    played, recorded = firmware.standalone.source, firmware.program.units.encode(model.examples)
    assert len(played) > 100 and np.isin(played, recorded).mean() < 0.05


def test_a_listener_that_joins_anywhere_loses_no_whole_record(slow):
    line = slow()
    for start in (1, 777, 50_001):
        whole = sum(kind == protocol.RECORD for kind, _, _ in Decoder(100).feed(line[start:]))
        assert len(Listener().feed(line[start:])) == whole > 1000


def test_it_shakes_hands_but_takes_no_samples_from_a_host(slow):
    frames = Decoder(100).feed(slow(encode(protocol.HELLO, 0) + encode(protocol.RUN, 1, bytes([0]))))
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
    forecaster, row, said = reference(program, None, compact=True), [0] * 3, []
    for sample in alone.source[: len(rows)].tolist():
        forecaster.push(sample)
        forecaster.next(row)
        said.append([row[:], [row[channel] - forecaster.interval(1, channel) for channel in range(3)]])
    forecasts, lows = program.units.decode(np.array(said)).swapaxes(0, 1)
    assert len(rows) >= 10 and rows[0]["anomaly"] == rows[0]["overruns"] == rows[0]["saturated"] == "0"
    assert float(rows[0]["score"]) >= 0 and rows[0]["blame"] in "012"
    for suffix, expected in [("", examples), ("_ahead", forecasts), ("_low", lows)]:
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
    model = random_model(2, (3,), inputs=("x1",))
    program = quantise(model)
    alone = standalone.plan("demo", "uno", 2, model, program, text=text)
    sources = Firmware("uno", 2, program, choose("rlms", 2, program=program), alone).sources()
    for name, content in sources.items():
        (tmp_path / name).write_text(content, "utf-8")
    flags = [
        "-mmcu=atmega328p",
        "-std=c99",
        "-fsyntax-only",
        "-DBOARD_STORE_BYTES=0",
        f"-I{boards.FOLDER}",
    ]
    ours = [name for name in sources.keys() - runtime_sources() if name.endswith(".c") and name != "model.c"]
    subprocess.run(["avr-gcc", *STRICT, *flags, *ours], cwd=tmp_path, check=True)
