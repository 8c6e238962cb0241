"""The host's side of the protocol, on good lines and bad."""

import dataclasses
import random
import re
from types import SimpleNamespace

import numpy as np
import pytest
import serial
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.faulty_line import FaultyPort
from device.foretick import protocol
from device.foretick.forecaster import ANOMALY
from export.errors import UserError
from export.learner import choose
from export.protocol.identity import Identity
from hil.bench import expected
from hil.device import Device, Outputs
from hil.firmware import Firmware
from hil.link import LinkError
from hil.link.ports import open_port
from hil.target import emulate
from tests.hil.twin import Twin
from tests.models import waves


def signal(rows, channels=1):
    return np.rint(waves(rows, channels) * 2**29).astype(np.int64)


def same(one, other):
    return expected.compare(one, other, 1, "abc") == (0, None)


@pytest.fixture
def board():
    with emulate(Firmware("microbit", 1, None, choose("rlms", 1))) as emulator:
        yield emulator


@given(
    st.sampled_from([(1, 0), (2, 0), (2, 1), (3, 5)]),
    st.integers(1, 40),
    st.sampled_from([1, 2, 3, 17, 300]),
    st.integers(32, 300),
    st.booleans(),
)
def test_results_do_not_depend_on_how_they_are_cut_into_frames(roles, horizon, every, capacity, intervals):
    channels, inputs = roles
    twin = Twin(channels, capacity=capacity, window=capacity + 40, inputs=inputs)
    samples = signal(20 + every, channels)
    outputs = Device(twin.port).run(samples, horizon, every, intervals=intervals)
    assert same(outputs, expected.outputs(samples, None, twin.learner, horizon, every, intervals))
    assert (outputs.widths is not None) == intervals


def test_a_run_in_parts_takes_its_last_forecasts_inputs_from_the_rows_ahead():
    samples, device = signal(90, 2), Device(Twin(2, inputs=1).port)
    parts = [device.run(samples[:40], 6, 3, ahead=samples[40:]), device.run(samples[40:], 6, 3, first=2)]
    joined = Outputs.joined(parts)
    assert joined.forecasts[13, :, 0].tolist() == samples[40:46, 0].tolist()
    assert same(joined, Device(Twin(2, inputs=1).port).run(samples, 6, 3))


def test_an_alarm_names_its_channel_and_ends_when_it_is_accepted():
    noise = np.random.default_rng(0).normal(0, 1000, (1300, 3)).round().astype(np.int64)
    noise[1200:, 2] += 30_000
    with emulate(Firmware("stm32f4", 3, None, choose("rlms", 3))) as board:
        device = Device(board.port, 60)
        fault = device.run(noise[:1210])
        device.accept()
        after = device.run(noise[1210:])
    assert (fault.status[1201:] & ANOMALY).all() and (fault.blame[1201:] == 2).all()
    assert not (after.status & ANOMALY).any()


def test_the_window_is_respected_even_when_every_byte_needs_an_escape():
    twin = Twin()
    Device(twin.port).run(np.full((200, 1), 0x7E7D7E7D))
    assert 64 < twin.most_unanswered <= 128


def test_a_checkpoint_keeps_to_a_window_that_is_smaller_than_the_capacity():
    twin = Twin(capacity=448, window=56)
    device = Device(twin.port)
    device.run(signal(200))
    device.restore(device.save())
    assert twin.most_unanswered <= 56


def test_a_bad_line_changes_no_result_and_nothing_that_is_learned(board):
    samples, results = signal(6000), []
    for port in (board.port, faulty := FaultyPort(board.port, rate=0.08)):
        device = Device(port)
        device.reset()
        results.append((device.run(samples, horizon=3), device.save()))
    assert same(results[0][0], results[1][0]) and results[0][1] == results[1][1]
    assert min(faulty.faults[fault] for fault in ("corrupted", "dropped", "repeated")) >= 5


def test_one_step_forecasts_take_few_enough_bytes_for_1500_samples_a_second():
    device = Device(Twin().port)  # with an Uno's frames, which are the shortest
    device.run(signal(2000))
    assert 11_520 / (max(device.link.sent, device.link.received) / 2000) >= 1500


def test_a_restored_board_continues_bit_for_bit(board):
    device, samples = Device(board.port), signal(600)
    device.run(samples[:300])
    checkpoint, continued = device.save(), device.run(samples[300:], 2)
    for other in (device, Device(Twin().port)):
        other.reset()
        other.restore(checkpoint)
        assert same(other.run(samples[300:], 2), continued)


def test_a_refused_checkpoint_leaves_the_board_as_it_was(board):
    device = Device(board.port)
    device.run(signal(100))
    good = device.save()
    for bad, cause in [
        (good[:200] + bytes([good[200] ^ 1]) + good[201:], "damaged"),
        (good + bytes(600), "damaged"),
        (good[:-9], "cut short"),
        (b"", "cut short"),
        (Device(Twin(2).port).save(), "another model, learner or settings"),
    ]:
        with pytest.raises(UserError, match=cause):
            device.restore(bad)
        assert device.save() == good


def test_a_frozen_board_forecasts_but_does_not_learn(board):
    device, samples = Device(board.port), signal(2200)
    device.run(samples[:2000])  # until RLMS clearly beats the last value, which would take its place
    device.freeze()
    first, again = (device.run(samples[2000:]).forecasts[50:] for _ in range(2))
    device.freeze(False)
    assert (first == again).all() and (device.run(samples[2000:]).forecasts[50:] != first).any()


def test_a_reset_in_mid_run_is_named(board):
    resets = iter([False] * 5 + [True])
    with pytest.raises(LinkError, match="was reset in mid-run"):
        Device(board.port).run(signal(2000), advance=lambda _: next(resets, False) and board.reset())


def test_a_board_that_falls_silent_is_named():
    twin = Twin()
    device, twin.send = Device(twin.port, timeout=0.3), lambda data: None
    with pytest.raises(LinkError, match="fell silent"):
        device.run(signal(100))


def test_a_slow_board_is_not_taken_for_a_silent_one(monkeypatch):
    twin, now = Twin(capacity=600, window=1200), [0.0]
    monkeypatch.setattr("hil.link.time", SimpleNamespace(monotonic=lambda: now[0]))
    receive, ready = twin.receive, [0.0]

    def send(data):
        before = len(twin.sent)
        twin.server.feed(data)
        if data not in seen:  # a third of a second a sample
            ready[0] = max(ready[0], now[0]) + (len(twin.sent) - before - 8) / 6 / 3
        seen.add(data)

    def slowly(timeout):
        now[0] += 0.05
        return receive(0) if now[0] >= ready[0] else b""

    seen, device = set(), Device(twin.port)
    twin.send, twin.receive, twin.port.timeout = send, slowly, 0
    assert len(device.run(signal(300)).status) == 300 and now[0] > 100


def test_an_unplugged_port_is_named():
    twin = Twin()
    device = Device(twin.port)
    twin.port.close()
    with pytest.raises(LinkError, match="port was lost"):
        device.reset()


def test_a_board_that_is_deaf_while_it_boots_is_greeted_again():
    twin, ignored = Twin(), []
    twin.send = lambda data: twin.server.feed(data) if len(ignored) == 2 else ignored.append(data)
    assert Device(twin.port).identity == twin.identity


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (b"", "the board is silent"),
        (b"Temperature: 21.5 C\r\n", "wrong firmware: the board says 'Temperature"),
        (random.Random(0).randbytes(40), "garbage at 115200 baud"),
        (protocol.encode(protocol.RECORD, 0, bytes(18)), "does not hear"),
        (protocol.encode(protocol.REPLY + protocol.HELLO, 0, b"\x01"), "version 1 of the protocol"),
    ],
)
def test_a_failed_handshake_names_its_cause(answer, cause, monkeypatch):
    monkeypatch.setattr("hil.link._OTHER_BAUDS", (9600,))
    twin = Twin()
    twin.send = lambda data: twin.sent.extend(answer)
    with pytest.raises(LinkError, match=cause):
        Device(twin.port, timeout=0.2)


def test_an_echo_is_not_taken_for_a_board():
    with pytest.raises(LinkError, match="only echoes"):
        Device(serial.serial_for_url("loop://"), timeout=0.2)


def test_a_wrong_baud_rate_is_named_with_the_right_one():
    twin = Twin()
    twin.send = lambda data: twin.port.baudrate == 115_200 and twin.server.feed(data)
    twin.port.baudrate = 9600
    with pytest.raises(LinkError, match="answers at 115200, not at 9600"):
        Device(twin.port, timeout=0.2)


@pytest.mark.parametrize("change", [{"model": 7}, {"learner": None}, {"standalone": True}, {"board": "mega"}])
def test_the_wrong_firmware_is_named_beside_the_right_one(change):
    twin = Twin()
    with pytest.raises(LinkError, match=r"wrong firmware.*\n.*it runs .*uno.*\n.*expected"):
        Device(twin.port).require(dataclasses.replace(twin.identity, **change))


@given(st.binary(max_size=40))
def test_any_identity_is_read_or_refused(payload):
    try:
        identity = Identity.unpack(bytes([protocol.VERSION]) + payload)
    except ValueError as error:
        assert "identity" in str(error)
    else:
        assert identity.capacity >= 8 * identity.channels


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("no-such-port", "This computer has|cannot find|not found"),
        ("nonsense://x", "neither a serial port nor a URL"),
        ("socket://127.0.0.1", "socket://HOST:PORT"),
        ("loop://?x", "neither a serial port nor a URL"),
    ],
)
def test_a_port_that_cannot_be_opened_is_named_with_the_cause(url, cause):
    with pytest.raises(UserError, match=f"cannot open the port {re.escape(url)}: .*({cause})"):
        open_port(url)


@pytest.mark.parametrize("value", [0.5, np.nan, 2**31])
def test_a_sample_that_the_line_cannot_carry_is_refused(value):
    with pytest.raises(UserError, match="whole numbers of 32 bits"):
        Device(Twin().port).run(np.array([[1], [value]]))
