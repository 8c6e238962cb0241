"""The protocol's frames, and its C and Python servers."""

import struct
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.link_fuzz import fuzz
from device.foretick import checkpoint, protocol
from device.foretick.protocol import (
    ACCEPT,
    FREEZE,
    HELLO,
    REFUSED,
    RESET,
    RUN,
    SAVE,
    SCHEDULE,
    TIMES,
    Decoder,
    encode,
)
from device.foretick.server import Server
from export.learner import choose
from hil.firmware import Firmware
from tests.device.firmware import desktop
from tests.tools import need

FIRMWARE = Firmware("uno", 2, None, choose("rlms", 2, centers=3, lags=2, inputs=1))

awkward = st.lists(st.sampled_from(b"\x00\x03\x0a\x0d\x23\x5d\x5e\x7d\x7e\xff"), max_size=80).map(bytes)
payloads = st.binary(max_size=80) | awkward


@pytest.fixture(scope="module")
def in_c(tmp_path_factory):
    return desktop.build(FIRMWARE, tmp_path_factory.mktemp("server"))


def twin():
    return FIRMWARE.learner.reference(compact=True)


def in_python(data):
    sent = bytearray()
    Server(twin(), FIRMWARE.identity.pack(), sent.extend, lambda: 0, checkpoint).feed(data)
    return bytes(sent)


def test_a_frame_is_laid_out_as_the_manual_says():
    checksum = struct.pack("<I", zlib.crc32(b"\x02\x7e\x03A"))
    assert encode(2, 0x7E, b"\x03A") == b"\x7e\x02\x7d\x5e\x7d\x23A" + checksum + b"\x7e"


@given(st.integers(0, 255), st.integers(0, 255), payloads, payloads, st.integers(1, 9))
def test_a_frame_is_found_after_any_noise_and_holds_nothing_that_a_terminal_acts_on(
    kind, sequence, payload, noise, step
):
    frame, decoder = encode(kind, sequence, payload), Decoder(80)
    line = noise + frame
    found = [each for start in range(0, len(line), step) for each in decoder.feed(line[start : start + step])]
    assert found == [(kind, sequence, payload)]
    assert not set(frame) & {3, 10, 13}


def test_no_change_to_one_byte_gets_a_frame_accepted():
    frame = encode(RUN, 3, bytes(range(0x78, 0x80)))
    for place in range(1, len(frame) - 1):
        for flip in range(1, 256):
            damaged = frame[:place] + bytes([frame[place] ^ flip]) + frame[place + 1 :]
            assert Decoder(80).feed(damaged) == []


def test_endless_noise_takes_no_memory():
    decoder = Decoder(64)
    for _ in range(100):
        decoder.feed(b"x" * 1000)
    assert len(decoder.pending) < 200


small = st.integers(0, 4)
schedules = st.builds(lambda *fields: struct.pack("<IIHB", *fields), small, small, small, st.integers(0, 1))
# A push takes two words here, and a step one, so many of these are sound under some schedule.
runs = st.integers(0, 5).flatmap(
    lambda count: st.binary(min_size=4 * count, max_size=8 * count + 3).map(
        lambda data: bytes([count]) + data[: len(data) // 4 * 4]
    )
)
requests = st.one_of(
    st.tuples(st.just(RUN), runs),
    st.tuples(st.just(SCHEDULE), schedules),
    st.tuples(st.just(FREEZE), st.integers(0, 10).map(lambda value: bytes([value]))),
    st.tuples(st.sampled_from([HELLO, RESET, TIMES, ACCEPT]), st.just(b"")),
    st.just((SAVE, bytes(4))),
    st.tuples(st.sampled_from([0, RUN, SCHEDULE, RESET, FREEZE, TIMES, ACCEPT, 10, 0x82]), payloads),
)


@given(
    st.lists(
        st.tuples(requests, st.sampled_from([1, 1, 1, 1, 0, -1, 2]), st.just(b"") | payloads), max_size=30
    )
)
def test_the_two_servers_answer_any_conversation_with_the_same_bytes(in_c, conversation):
    line, sequence = encode(RESET, 9) + encode(HELLO, 250), 250
    for (kind, payload), move, noise in conversation:
        line += noise + encode(kind, (sequence + move) % 256, payload)
        sequence += move == 1
    assert in_c(line) == in_python(line)


def test_a_run_is_laid_out_as_the_manual_says(in_c):
    """After the second of two samples, two steps with their intervals, cut between two frames."""
    forecaster, row, wanted = twin(), [0, 0], b""
    for sample in ([10, 500], [20, 700]):
        status = forecaster.push(sample)
        wanted += struct.pack("<HB", forecaster.anomaly << 4 | status, forecaster.blame)
    for step, command in ((1, 30), (2, 40)):
        forecaster.next(row, [command])
        wanted += struct.pack(
            "<4i", command, row[1], forecaster.interval(step, 0), forecaster.interval(step, 1)
        )
    line = encode(HELLO, 0) + encode(SCHEDULE, 1, struct.pack("<IIHB", 1, 5, 2, 1))
    line += encode(RUN, 2, struct.pack("<B5i", 3, 10, 500, 20, 700, 30)) + encode(
        RUN, 3, struct.pack("<Bi", 1, 40)
    )
    hello, _, first, second = (payload for _, _, payload in Decoder(50).feed(in_c(line)))
    assert hello == FIRMWARE.identity.pack() and first + second == wanted


def test_a_request_that_comes_again_is_answered_again_and_not_learned_again(in_c):
    first, second = (encode(RUN, number, bytes([2]) + bytes([number * 9] * 16)) for number in (1, 2))
    hello, save = encode(HELLO, 0), encode(SAVE, 3, bytes(4))
    _, one, two, saved = Decoder(50).feed(in_c(hello + first + second + save))
    repeated = Decoder(50).feed(in_c(hello + second + first + first + second + first + second + save + first))
    assert repeated[1:] == [one, one, two, one, two, saved]


def test_a_board_that_was_never_greeted_says_so(in_c):
    assert in_c(encode(RESET, 5)) == encode(REFUSED, 5, bytes([protocol.NOT_GREETED]))


def test_a_checkpoint_cannot_be_continued_once_the_state_may_have_changed(in_c):
    line = (
        encode(HELLO, 0)
        + encode(SAVE, 1, bytes(4))
        + encode(RESET, 2)
        + encode(SAVE, 3, struct.pack("<I", 50))
    )
    assert Decoder(50).feed(in_c(line))[-1] == (REFUSED, 3, bytes([protocol.NOT_NOW]))


def test_a_restore_that_is_abandoned_is_never_saved_as_a_state(in_c):
    learned = twin()
    learned.push([5, 7])
    hello, piece = encode(HELLO, 0), encode(protocol.RESTORE, 1, bytes(4) + checkpoint.save(learned)[:40])
    save = encode(SAVE, 1, bytes(4))
    *_, begun, _, saved = Decoder(50).feed(in_c(hello + piece + hello + save))
    assert begun[2] == b"\x01" and saved == Decoder(50).feed(in_c(hello + save))[-1]


def test_a_short_fuzz_finds_nothing(tmp_path):
    need("clang")
    done = fuzz(tmp_path, 20_000)
    assert done.returncode == 0 and "Done 20000 runs" in done.stderr, done.stderr[-3000:]
