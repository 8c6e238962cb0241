"""Time columns, the period that they give, and the gaps that they show."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from export.errors import UserError

NOON = datetime(2024, 3, 9, 12)


def signal(times):
    return np.round(np.sin(np.asarray(times) * 0.3), 4)


def table(heading, stamps, times=None):
    values = signal(range(len(stamps)) if times is None else times)
    return [f"{heading},x"] * bool(heading) + [
        f"{stamp},{x:.4f}" for stamp, x in zip(stamps, values, strict=True)
    ]


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%Y-%m-%dT%H:%M:%S+01:00",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%Y %H:%M:%S",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%Y %H:%M:%S.%f",
        "%d.%m.%y %H:%M",
        '"%m/%d/%y, %I:%M:%S %p"',
        "%d %b %Y %H:%M",
        "%d-%b-%Y %H:%M:%S",
        '"%B %d, %Y %H:%M"',
        "%a %b %d %H:%M:%S %Y",
        "%d.%m.%Y,%H:%M:%S",
        "%Y-%m-%d %H:%M:%S CET",
        "%a %b %d %Y %H:%M:%S GMT+0100 (CET)",
        "%Y/%m/%d (%A) %H:%M:%S",
        "%Y%m%dT%H%M%SZ",
        "%Y%m%d_%H%M%S",
        "%H:%M:%S:000",
        "%H:%M",
        "%I:%M:%S %p",
        "'[%H:%M:%S.%f]'",
    ],
)
@pytest.mark.parametrize("start", [datetime(2024, 3, 1, 9), datetime(2023, 12, 30, 22)])
def test_dates_give_the_period_however_they_are_spelled(load, form, start):
    recording = load(table("", [(start + timedelta(hours=n)).strftime(form) for n in range(100)]))
    assert recording.dt == 3600
    np.testing.assert_array_equal(recording.values, signal(range(100))[:, None])


@pytest.mark.parametrize(
    ("heading", "stamp", "dt"),
    [
        ("Time (s)", lambda n: n / 50, 0.02),
        ("TIME [MS]", lambda n: 20 * n, 0.02),
        ("Zeit t / min", lambda n: n / 2, 30),
        ("t_us", lambda n: 250 * n, 250e-6),
        ("millis", lambda n: 1000 + 20 * n, 0.02),
        ("elapsedSeconds", lambda n: 2 * n, 2),
        ("t", lambda n: n / 8, 0.125),
        ("", lambda n: n / 8, 0.125),
        ("timestamp", lambda n: 1_700_000_000 + 60 * n, 60),
        ("timestamp", lambda n: 1_700_000_000_000 + 20 * n, 0.02),
        ("Date", lambda n: 45_000 + n, 86_400),
        ("time", lambda n: f"{45_000 + n / 24:.8f}", 3600),
        ("date", lambda n: f"{datetime(2024, 1, 1) + timedelta(n):%Y%m%d}", 86_400),
        ("month", lambda n: f"{2000 + n // 12}-{n % 12 + 1:02}", 30.44 * 86_400),
        ("year,month", lambda n: f"{2000 + n // 12},{n % 12 + 1}", 30.44 * 86_400),
        ("YY,MM,DD,hh,mm", lambda n: f"2024,01,{1 + n // 24},{n % 24},00", 3600),
        ("elapsed", lambda n: f"{n // 4 // 60}:{n / 4 % 60:06.3f}", 0.25),
        ("time", lambda n: f"{(3500 + n) // 60 % 60:02}:{(3500 + n) % 60:02}.0", 1),
        ("time (mm:ss)", lambda n: f"{n // 60:02}:{n % 60:02}", 1),
        ("time", lambda n: f"9:{n // 60}:{n % 60}", 1),
        ("time", lambda n: f"{NOON + timedelta(minutes=n):%I:%M:%S}", 60),
        ("time", lambda n: f"{NOON + timedelta(seconds=n):%H%M%S}", 1),
        ("time", lambda n: f"{NOON + timedelta(seconds=n):%b %d %H:%M:%S}", 1),
        ("time", lambda n: f"{NOON + timedelta(seconds=n):%Y%m%d%H%M%S}", 1),
        ("time", lambda n: f"{NOON + timedelta(minutes=30 * n):%Y%m%d%H%M}", 1800),
        ("time", lambda n: f"{NOON + timedelta(hours=n):%d/%m/%Y %H:%M}".removesuffix(" 00:00"), 3600),
        ("time", lambda n: f"{NOON + timedelta(seconds=50 + 5 * n):%Y-%m-%d %H:%M}", 5),
        ("time", lambda n: 10 * n, 10),
        ("date,hour", lambda n: f"{NOON + timedelta(hours=n):%Y-%m-%d,%H}", 3600),
        ("date,time", lambda n: f"{NOON + timedelta(hours=n):%Y%m%d,%H%M%S}", 3600),
        ("received", lambda n: 1_700_000_000 + 60 * n + n % 3, 60),
        ("sec,usec", lambda n: f"{1_700_000_000 + n // 50},{n % 50 * 20_000}", 0.02),
        ("stamp.secs,stamp.nsecs", lambda n: f"{n * 3 // 10},{n * 3 % 10 * 10**8}", 0.3),
        ("hour,minute,second,ms", lambda n: f"9,{n // 240},{n // 4 % 60},{n % 4 * 250}", 0.25),
        ("sample", lambda n: n, None),
        ("Sample Index", lambda n: n % 256, None),
        ("", lambda n: n + 1, None),
        ("", lambda n: 20 * n + n % 3, None),
        ("timestamp", lambda n: 20 * n + n % 3, None),
    ],
)
def test_a_time_or_index_column_is_never_a_channel(load, heading, stamp, dt):
    recording = load(table(heading, [stamp(n) for n in range(600)]))
    assert recording.dt == (dt and pytest.approx(dt, rel=1e-3))
    np.testing.assert_array_equal(recording.values, signal(range(600))[:, None])


@pytest.mark.parametrize(
    ("heading", "value"),
    [
        ("T", lambda n: 20 + np.sin(n / 9)),
        ("response time", lambda n: n % 7),
        ("energy", lambda n: n + np.sin(n) / 2),
    ],
)
def test_a_signal_is_not_taken_for_the_time(load, heading, value):
    assert load(table(heading, [value(n) for n in range(100)])).channels == (heading, "x")


def test_a_delay_in_milliseconds_is_not_the_fraction_of_the_seconds_before_it(load):
    assert load(table("sec,ms", [f"{n},{20 + n * n % 17}" for n in range(100)])).channels == ("ms", "x")


def test_a_temperature_that_only_rises_is_a_signal(load):
    lines = ["time,T", *(f"{n},{80 - 60 * 0.98**n:.1f}" for n in range(200))]
    assert load(lines).channels == ("T",)


def test_a_ramp_that_looks_like_the_time_can_be_asked_for(load):
    lines = table("setpoint", [n / 2 for n in range(100)])
    assert load(lines).channels == ("x",)
    assert load(lines, "setpoint,x").channels == ("setpoint", "x")
    assert load(lines[1:], "column1").channels == ("column1",)


@pytest.mark.parametrize("heading", ["time", "index"])
def test_lost_samples_become_rows_of_nan(load, heading):
    kept = np.delete(np.arange(200), [50, 120, 121, 122])
    recording = load(table(heading, kept, kept))
    assert np.flatnonzero(np.isnan(recording.values)).tolist() == [50, 120, 121, 122]
    np.testing.assert_array_equal(recording.values[kept, 0], signal(kept))


def test_a_long_pause_or_a_restart_is_a_gap_of_bounded_size(load):
    recording = load(table("time", np.r_[0:100, 10**8 : 10**8 + 100, 0:100] / 10))
    assert recording.dt == pytest.approx(0.1) and recording.rows == 300 and len(recording.values) <= 600
    assert np.count_nonzero(np.diff(np.isnan(recording.values[:, 0]))) == 4


@pytest.mark.parametrize(
    "stamps",
    [
        np.arange(900) + np.random.default_rng(0).uniform(-0.2, 0.2, 900),
        np.arange(900) + 0.7 * (np.arange(900) % 100 == 50),
        np.arange(900) // 10 * 10,
        np.floor(np.arange(900) * 1.4) / 1.4,
    ],
    ids=["jitter", "late stamps", "coarse stamps", "rounded stamps"],
)
def test_rough_stamps_on_a_steady_clock_leave_the_rows_as_they_are(load, stamps):
    recording = load(table("time (s)", stamps))
    assert recording.dt == pytest.approx(1, rel=0.02)
    np.testing.assert_array_equal(recording.values[:, 0], signal(range(900)))


def test_uneven_samples_are_interpolated_onto_a_grid(load):
    times = np.r_[0, np.cumsum(np.random.default_rng(0).uniform(0.1, 1.9, 900))]
    recording = load(table("time (s)", times, times))
    grid = np.arange(len(recording.values)) * recording.dt
    assert grid[-1] == pytest.approx(times[-1], abs=1.1)
    np.testing.assert_allclose(recording.values[:, 0], signal(grid), atol=0.05)
    assert "interpolated" in recording.remarks[-1]


def test_two_rates_call_for_a_period(load):
    times = np.r_[0, np.cumsum(np.repeat([0.5, 1.5], 450))]
    with pytest.raises(UserError, match=r"0\.5 s apart, and others 1\.5 s.*--period"):
        load(table("time (s)", times, times))
    recording = load(table("time (s)", times, times), period=1.5)
    np.testing.assert_allclose(recording.values[:, 0], signal(np.arange(601) * 1.5), atol=1e-9)


@pytest.mark.parametrize("period", [0.4, 0.95, 1.05, 1.16, 1.7, 2.3])
def test_whole_second_stamps_on_a_steady_loop_show_no_gaps(load, period):
    recording = load(table("time (s)", np.floor(np.arange(400) * period)))
    assert recording.dt == pytest.approx(period, rel=0.005)
    np.testing.assert_array_equal(recording.values[:, 0], signal(range(400)))


@pytest.mark.parametrize(
    "lost", [np.arange(7, 399, 8), np.random.default_rng(0).choice(np.arange(1, 399), 30, replace=False)]
)
def test_samples_that_are_really_lost_are_gaps_however_regularly(load, lost):
    kept = np.delete(np.arange(400), lost)
    recording = load(table("time (s)", kept, kept))
    assert recording.dt == 1 and np.flatnonzero(np.isnan(recording.values)).tolist() == sorted(lost)


@pytest.mark.parametrize(
    ("form", "options"),
    [
        ("%y/%m/%d %H:%M", {}),
        ("%Y,%m,%d,%H,%M", {}),
        ("%d,%m,%Y,%H,%M,%S", {}),
        ("%Y,%j,%H%M", {}),
        ("%y,%m,%d,%H,%M", {}),
        ("%H,%M,%S", {}),
        ("%H%M%S", {}),
        ("%Y%m%d%H%M", {}),
        ("%d-%Y-%m %Hh%M", {"time": "1", "time_format": "%d-%Y-%m %Hh%M"}),
        ("%y%m%d,%H:%M", {"time": "1,2"}),
        ("%H%M", {"time": "1", "time_format": "%H%M"}),
    ],
)
def test_times_with_no_heading_are_read_by_their_form_or_as_told(load, form, options):
    stamps = [(NOON + timedelta(minutes=20 * n)).strftime(form) for n in range(200)]
    recording = load(table("", stamps), **options)
    assert recording.dt == 1200
    np.testing.assert_array_equal(recording.values, signal(range(200))[:, None])


def test_dates_that_are_even_in_two_orders_call_for_their_format(load):
    lines = table("date", [f"01/{n:02}/2024" for n in range(1, 13)])
    with pytest.raises(UserError, match="--time-format"):
        load(lines)
    recording = load(lines, time_format="%m/%d/%Y")
    assert (recording.dt, recording.start_time) == (86_400, 1_704_067_200)


def test_a_times_unit_and_column_can_be_given_or_the_time_ignored(load):
    lines = table("tck", [20 * n + n % 3 + 900 * (n > 50) for n in range(100)])
    assert load(lines, time="tck", time_format="ms").dt == pytest.approx(0.02, rel=0.01)
    assert len(load(lines, time="none", period="50Hz").values) == 100


def test_a_level_holds_between_its_edges(load):
    edges = np.r_[0, np.cumsum([4, 1, 7, 1, 5, 2] * 5)]
    recording = load(["time (s),line", *(f"{t},{n % 2}" for n, t in enumerate(edges))], period=1)
    assert recording.values[:-1, 0].tolist() == np.repeat(np.arange(30) % 2, np.diff(edges)).tolist()


def test_rows_from_before_the_clock_was_set_are_left_out(load):
    stamps = [NOON + timedelta(minutes=n) if n >= 20 else "1970-01-01 00:00:00" for n in range(150)]
    recording = load(table("time", stamps))
    assert (recording.dt, recording.rows) == (60, 130)


def test_shuffled_rows_are_refused(load):
    with pytest.raises(UserError, match="'time' goes backwards"):
        load(table("time", np.random.default_rng(0).permutation(100) / 10))


@pytest.mark.parametrize(("outage", "continuous"), [(0, True), (50, True), (500, False)])
def test_rows_keep_their_dates_unless_a_gap_was_shortened(load, outage, continuous):
    lines = [f"{1_700_000_000 + n + outage * (n >= 50)},{n % 7}" for n in range(100)]
    assert load(["time,x", *lines]).continuous == continuous


def stamped(times):
    return ["time (s),x", *(f"{time:.3f},{np.sin(n / 5):.3f}" for n, time in enumerate(times))]


@pytest.mark.parametrize("period", [0.017, 0.02, 0.025, 0.04])
def test_stamps_from_a_windows_clock_show_no_lost_samples(load, period):
    recording = load(stamped(np.ceil(np.arange(1000) * period * 64) / 64))
    assert len(recording.values) == 1000 and recording.dt == pytest.approx(period, rel=0.002)


def test_late_stamps_that_catch_up_over_several_rows_are_no_gap(load):
    times = np.arange(300.0)
    times[100:104] += 0.8, 0.6, 0.4, 0.2
    times[200:] += 1
    assert np.flatnonzero(np.isnan(load(stamped(times * 0.05)).values)).tolist() == [200]
