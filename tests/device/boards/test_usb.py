"""The Pico's image against a strict USB host, which checks every packet's address, toggle and length."""

import random
import struct
import subprocess
from pathlib import Path

import pytest

from device import boards
from hil.emulators import start
from hil.emulators.chips.usb_host import Transfer, UsbError
from tests.hil.emulators.exerciser import ask, await_boot, image
from tests.tools import SANITISED, STRICT, need

DEVICE, CONFIGURATION, STRING, INTERFACE, ENDPOINT, QUALIFIER, ASSOCIATION, BOS = 1, 2, 3, 4, 5, 6, 11, 15
ENGLISH, RESET, STALL = 0x0409, (None, None), None


def describe(kind, length, answer, index=0, language=0):
    return Transfer(0x8006, kind << 8 | index, language, length), answer


def order(request, value=0, index=0, data=b"", answer=0):
    return Transfer(request, value, index, data=data), answer


def coding(baud):
    return order(0x2120, data=struct.pack("<IBBB", baud, 0, 0, 8))


def query(request, length, index=0):
    return Transfer(request, 0, index, length), length


# Each step is a request, and the length of its answer. The first ones come at address 0. Linux's follow its
# hub.c and cdc-acm.c. Of the others, only the start of Windows' is from a published account.
LINUX = [
    *(RESET, describe(DEVICE, 64, 18), RESET, order(0x0005, 17), describe(DEVICE, 18, 18)),
    *[describe(QUALIFIER, 10, STALL)] * 3,
    *(describe(CONFIGURATION, 9, 9), describe(CONFIGURATION, 75, 75)),
    *(describe(STRING, 255, 4), describe(STRING, 255, 18, 1, ENGLISH)),
    *(order(0x0009, 1), coding(9600), order(0x2122, 3), coding(115_200)),
]
LINUX_OLD_SCHEME = [RESET, order(0x0005, 17), describe(DEVICE, 8, 8), *LINUX[4:]]  # its other way to begin
WINDOWS = [
    *(RESET, describe(DEVICE, 64, 18), RESET, order(0x0005, 127), describe(DEVICE, 18, 18)),
    *(describe(CONFIGURATION, 255, 75), describe(STRING, 18, STALL, 0xEE)),  # Microsoft's own descriptor
    *(describe(STRING, 255, 4), describe(STRING, 255, 18, 1, ENGLISH), describe(QUALIFIER, 10, STALL)),
    *(describe(CONFIGURATION, 9, 9), describe(CONFIGURATION, 265, 75), query(0x8000, 2), order(0x0009, 1)),
    *(query(0xA121, 7), order(0x2122, 0), coding(115_200), query(0xA121, 7), order(0x2122, 3)),
    *(order(0x0201, 0, 0x82), order(0x0201, 0, 0x02)),  # purging the port clears both pipes
]
MACOS = [
    *(RESET, order(0x0005, 5), describe(DEVICE, 8, 8), describe(DEVICE, 18, 18)),
    *(describe(STRING, 2, 2, 1, ENGLISH), describe(STRING, 18, 18, 1, ENGLISH)),
    *(describe(CONFIGURATION, 9, 9), describe(CONFIGURATION, 75, 75), query(0x8000, 2), order(0x0009, 1)),
    *(order(0x010B, 0, 1), order(0x2122, 0), coding(9600), order(0x2122, 3), coding(115_200)),
]


@pytest.fixture
def pico():
    with start(image("pico")) as board:
        await_boot(board.port)
        assert ask(board.port, "v") == 12345  # one packet each way, which leaves the toggles odd
        yield board


def perform(board, transfer):
    board.chip.host.transfers.append(transfer)
    board.run_until_idle()
    assert not board.chip.host.transfers
    return transfer and transfer.reply


def follow(board, *steps):
    for transfer, length in steps:
        reply = perform(board, transfer)
        assert (None if reply is None else len(reply)) == length, transfer


@pytest.mark.parametrize(
    "steps", [LINUX, LINUX_OLD_SCHEME, WINDOWS, MACOS], ids=["linux", "old-linux", "windows", "macos"]
)
def test_each_system_enumerates_it_and_then_data_flows(pico, steps):
    follow(pico, *steps)
    assert pico.chip.usb.transact(0x81) is None  # an open port's notifications are polled, and get a NAK
    assert ask(pico.port, "v") == 12346


def test_a_reset_may_cut_the_first_descriptor_short(pico):
    """Windows resets the bus as soon as it has the first packet."""
    follow(pico, RESET)
    pico.chip.usb.setup(struct.pack("<BBHHH", 0x80, 6, DEVICE << 8, 0, 64))
    pico.run_until_idle()
    assert len(pico.chip.usb.transact(0x80).data) == 18
    follow(pico, *WINDOWS[2:])
    assert ask(pico.port, "v") == 12346


def test_the_descriptors_hang_together_as_those_of_a_cdc_serial_port(pico):
    device = struct.unpack("<BBH4B3H4B", perform(pico, describe(DEVICE, 255, 18)[0]))
    assert device[:7] == (18, DEVICE, 0x0200, 0xEF, 2, 1, 64) and device[-1] == 1
    assert (f"{device[7]:04x}:{device[8]:04x}",) == boards.load("pico").usb
    for index in filter(None, device[10:13]):
        text = perform(pico, describe(STRING, 255, 0, index, ENGLISH)[0])
        assert text[:2] == bytes([len(text), STRING]) and text[2:].decode("utf-16-le") == "Foretick"

    rest = whole = perform(pico, describe(CONFIGURATION, 0xFFFF, 0)[0])
    parts = []
    while rest:
        parts.append(rest[: rest[0]])
        rest = rest[rest[0] :]
    kinds = [CONFIGURATION, ASSOCIATION, INTERFACE, *[0x24] * 4, ENDPOINT, INTERFACE, ENDPOINT, ENDPOINT]
    assert [part[1] for part in parts] == kinds and sum(part[0] for part in parts) == len(whole)
    head, association, control, header, calls, acm, union, notify, data, *pipes = map(list, parts)
    assert head[2:6] == [len(whole), 0, 2, 1] and head[7] == 0x80
    assert association[2:7] == [0, 2, *control[5:8]] and control[2:7] == [0, 0, 1, 2, 2]
    assert [header[2], calls[2], acm[2], union[2]] == [0, 1, 2, 6]
    assert calls[4] == data[2] == 1 and union[3:] == [0, 1] and acm[3] == 2  # line coding, and no break
    assert data[4:6] == [2, 10] and notify[2:4] == [0x81, 3] and notify[4] >= 10 and notify[6] > 0
    assert sorted(pipe[2:6] for pipe in pipes) == [[0x02, 2, 64, 0], [0x82, 2, 64, 0]]


def test_the_line_coding_comes_back_and_only_1200_baud_starts_the_boot_loader(pico):
    for baud in (300, 1201, 65_536 + 1200, 921_600):
        follow(pico, coding(baud))
        assert perform(pico, query(0xA121, 7)[0]) == struct.pack("<IBBB", baud, 0, 0, 8)
    assert not pico.chip.in_boot_loader
    follow(pico, coding(1200))  # which is acknowledged first
    assert pico.chip.in_boot_loader


@pytest.mark.parametrize("endpoint", [0x02, 0x82])
def test_a_halted_endpoint_says_so_and_starts_from_data0_when_cleared(pico, endpoint):
    follow(pico, order(0x0203, 0, endpoint))
    assert perform(pico, query(0x8200, 2, endpoint)[0]) == b"\1\0"
    pico.port.write(b"ex")
    assert pico.receive(0) == b""
    follow(pico, order(0x0201, 0, endpoint))
    assert perform(pico, query(0x8200, 2, endpoint)[0]) == b"\0\0"
    pico.port.reset_input_buffer()
    assert ask(pico.port, "v") == 12347


def test_unconfigured_it_has_only_endpoint_0(pico):
    follow(pico, order(0x0009, 0), order(0x2122, 3, answer=STALL), order(0x0201, 0, 0x82, answer=STALL))
    follow(pico, describe(BOS, 5, STALL), describe(DEVICE, 0, 0), order(0x0009, 2, answer=STALL))
    assert perform(pico, query(0x8008, 1)[0]) == b"\0"
    with pytest.raises(UsbError, match="does not answer"):
        pico.chip.usb.transact(0x82)


@pytest.mark.parametrize("count", [1, 64, 65, 66, 129, 5000])
def test_output_of_any_length_ends_the_hosts_read(pico, count):
    """The first byte travels alone, so 65 and 129 end on a full packet."""
    pico.port.write(b"".join(b"r%c" % min(250, count - done) for done in range(0, count, 250)))
    assert len(pico.receive(0)) == count


def test_with_the_port_closed_or_unread_the_program_runs_on_and_output_resumes(pico):
    follow(pico, order(0x2122, 0))
    pico.port.write(b"r\xfa" * 20)
    pico.run_until_idle()
    follow(pico, order(0x2122, 1))
    assert ask(pico.port, "v") == 12346 + 20  # and nothing stale came first

    pico.chip.host.reading, pico.speed = False, 1e9
    began = pico.chip.clock()
    pico.port.write(b"r\xfa" * 20)
    assert pico.receive(0.05) == b"" and 0.01 <= pico.chip.clock() - began < 0.02  # it waited once
    pico.chip.host.reading = True
    pico.run_until_idle()
    assert len(pico.receive(0)) == 1 + 2048
    assert ask(pico.port, "v") == 12346 + 41


def test_no_packet_is_offered_late_in_a_frame(pico, monkeypatch):
    """Erratum RP2040-E15. The program works for 0.9 ms of a frame, and then writes."""
    packets, transact = [], pico.chip.usb.transact

    def watch(endpoint, data=b""):
        if (packet := transact(endpoint, data)) and endpoint == 0x82:
            packets.append(packet.data)
        return packet

    monkeypatch.setattr(pico.chip.usb, "transact", watch)
    pico.speed = 1e9
    ask(pico.port, "w", 5)  # a frame starts as it wakes
    assert [len(packet) for packet in packets] == [1, 3]
    ask(pico.port, "p", 90)
    assert [len(packet) for packet in packets] == [1, 3, 4]  # all waited for the next frame


def test_after_any_requests_at_all_it_enumerates_again(pico):
    chance = random.Random(0)
    requests = [
        0x8000,
        0x8200,
        0x0201,
        0x0203,
        0x0005,
        0x8006,
        0x0009,
        0x010B,
        0x2120,
        0xA121,
        0x2122,
        0x40FF,
    ]
    fields = [0, 0, 0, 1, 1, 2, 7, 64, 0x81, 0x82, 0x100, 0x200, 0x301]
    for _ in range(1500):
        request, (value, index, length) = chance.choice(requests), chance.choices(fields, k=3)
        data = b"" if request & 0x8000 else chance.randbytes(length)
        perform(pico, Transfer(request, value, index, length, data))
    follow(pico, *LINUX)
    assert ask(pico.port, "v") == 12346


def test_the_request_parser_survives_fuzzing_under_sanitisers(tmp_path):
    need("cc")
    folder = boards.FOLDER / "pico"
    files = Path(__file__).with_name("fuzz_cdc.c"), folder / "cdc.c"
    subprocess.run(["cc", *STRICT, *SANITISED, f"-I{folder}", *files, "-o", tmp_path / "fuzz"], check=True)
    outcomes = map(int, subprocess.check_output([tmp_path / "fuzz"]).split())
    assert min(outcomes) > 100
