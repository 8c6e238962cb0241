"""What a serial monitor shows, copied to a file."""

import numpy as np
import pytest

from export.errors import UserError

VALUES = np.round(np.column_stack([20 + 3 * np.sin(np.arange(50)), 9 * np.cos(np.arange(50) * 0.7)]), 2)


def capture(form, start=8 * 3600):
    lines = []
    for n, (a, b) in enumerate(VALUES):
        minutes, seconds = divmod((start + n / 2) % 86_400, 60)
        clock = f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
        lines += form.format(n=n + 1, ms=500 * n, clock=clock, a=f"{a:.2f}", b=f"{b:.2f}").split("\n")
    return lines


@pytest.mark.parametrize(
    ("form", "channels", "dt"),
    [
        ("a:{a},b:{b}", ("a", "b"), None),
        ("A0:{a} A1:{b}", ("A0", "A1"), None),
        ("x = {a}\tmax x = {b}", ("x", "max x"), None),
        ("Humidity: {a} % Heat index: {b} °C", ("Humidity", "Heat index"), None),
        ("X: {a} m/s^2 Y: {b} m/s^2", ("X", "Y"), None),
        ("V: {a} A: {b}", ("V", "A"), None),
        (">a:{a}\n>b:{b}", ("a", "b"), None),
        ("Sensor 1: {a}\nSensor 2: {b}\n-----", ("Sensor 1", "Sensor 2"), None),
        ("Sample {n}: {a}, b: {b}", ("Sample", "b"), None),
        ("accel: {a}, {b}", ("accel 1", "accel 2"), None),
        ('{{"millis": {ms}, "a": {a}, "b": {b}}}', ("a", "b"), 0.5),
        ("t={ms} ms, a={a}, b={b}", ("a", "b"), 0.5),
        ("{ms} a={a} b={b}", ("a", "b"), None),
        ("\x1b[0;32mI ({ms}) adc: a={a} b={b}\x1b[0m", ("a", "b"), 0.5),
        ("\x1b[2Ja={a} b={b}", ("a", "b"), None),
        ("[INFO] a={a} b={b}", ("a", "b"), None),
        ("flags=0xF{n} a={a} b={b}", ("a", "b"), None),
        ("led=on a={a} Door: open b={b}", ("a", "b"), None),
        ("温度：{a}，湿度：\u00a0{b}", ("温度", "湿度"), None),
        ("x: {a}\nmax x: {b}", ("x", "max x"), None),
        ("x: {a}\nX: {b}", ("x (1)", "X (2)"), None),
        ("accel: x={a}\ngyro: x={b}", ("accel x", "gyro x"), None),
        ("id=left x={a}\nid=right x={b}", ("left x", "right x"), None),
        ("Accel X: 1, Y: {a}\nGyro X: 1, Y: {b}", ("Accel Y", "Gyro Y"), None),
        ('{{"accel": {{"x": {a}}}, "gyro": {{"x": "{b}"}}}}', ("accel x", "gyro x"), None),
        ('{{"time": "2024-01-31T{clock}Z", "a": {a}, "b": {b}}}', ("a", "b"), 0.5),
        ("Time: {clock} a: {a} b: {b}", ("a", "b"), 0.5),
        ("a:{a},{clock} -> b:{b}", ("a", "b"), 0.5),
        ('"{clock} -> a:{a}","b:{b}"', ("a", "b"), 0.5),
        ('"{clock} -> {a}","{b}"', ("column2", "column3"), 0.5),
        ("2024-01-31 {clock} Z: {a} SET: {b}", ("Z", "SET"), 0.5),
        ("{clock} {a} b={b}", ("column2", "b"), 0.5),
        ("2024-01-31 {clock}\t{a},{b}", ("column2", "column3"), 0.5),
        ("{clock} [RX] - {a},{b}<CR><LF>", ("column2", "column3"), 0.5),
        ("b'{a},{b}\\r\\n'", ("column1", "column2"), None),
        ("00> {a},{b}", ("column1", "column2"), None),
        ("/*{a},{b}*/", ("column1", "column2"), None),
        ("\0{a},{b}", ("column1", "column2"), None),
        ("{clock} -> Reading {n}/50: Rs = {a} kΩ, Rs/R0 = {b}", ("Rs", "Rs/R0"), 0.5),
        ("{clock} -> a: {a}\n{clock} -> b: {b}", ("a", "b"), 0.5),
        ("[2024-01-31 {clock}] a:{a} b:{b}", ("a", "b"), 0.5),
        ("{clock} a:{a} b:{b}", ("a", "b"), 0.5),
        ("id=1 x={a}\nid=2 x={b}", ("id 1", "id 2"), None),
        ("a: {a} Soil moisture {b}", ("a", "Soil moisture"), None),
        (">a:{ms}:{a}§V|g\n>b:{ms}:{b}", ("a", "b"), 0.5),
        ("a: {a}, Hum(%) - {b}", ("a", "Hum(%)"), None),
        ("a: {a} C | {b} hPa", ("a", "after C"), None),
        ("({a}, {b})", ("column1", "column2"), None),
        ("{clock} -> {a},{b}", ("column2", "column3"), 0.5),
        ("{clock} -> {a} {b}", ("column2", "column3"), 0.5),
    ],
)
def test_values_are_found_by_their_labels(load, form, channels, dt):
    recording = load(["ets Jun  8 2016 00:22:57", "rst:0x1 (POWERON_RESET),boot:0x13", *capture(form)])
    assert (recording.channels, recording.dt) == (channels, dt)
    np.testing.assert_array_equal(recording.values, VALUES)


def test_a_header_may_have_a_time_prefix_too(load):
    recording = load(["07:59:59.900 -> a,b", *capture("{clock} -> {a},{b}")], "3")
    assert recording.channels == ("b",)


def test_a_header_may_name_the_time_prefix(load):
    assert load(["Time,a,b", *capture("{clock} {a},{b}")]).channels == ("a", "b")


def test_a_minus_sign_is_no_part_of_a_time_prefix(load):
    lines = [f"2024-01-31 08:00:{n:02} {-1000 - 6 * (n % 9)},{n % 7}.5" for n in range(50)]
    assert load(lines).values[:, 0].tolist() == [-1000 - 6 * (n % 9) for n in range(50)]


def test_one_line_may_be_in_another_letter_case(load):
    lines = capture("a:{a} b:{b}")
    lines[20] = lines[20].upper()
    np.testing.assert_array_equal(load(lines).values, VALUES)


def test_a_word_that_changes_now_and_then_does_not_split_a_channel(load):
    lines = [f"{'WARN' if n % 20 > 12 else 'INFO'}: {line}" for n, line in enumerate(capture("a={a} b={b}"))]
    np.testing.assert_array_equal(load(lines).values, VALUES)


@pytest.mark.parametrize("start", ["52,3.10", ".52,3.10", "0.52,3.10"])
def test_a_capture_may_begin_inside_a_line(load, start):
    recording = load([start, *capture("{a},{b}")])
    np.testing.assert_array_equal(recording.values, VALUES)
    assert recording.remarks == ("Line 1 lacks its start, and was left out.",)


def test_the_clock_may_pass_midnight(load):
    recording = load(capture("{clock} -> a:{a} b:{b}", start=86_390))
    assert recording.dt == 0.5 and not np.isnan(recording.values).any()


def test_line_noise_before_the_first_sample_is_skipped(load):
    recording = load(b"\xfc\xfe\x9c\x80\n" + "\n".join(capture("a:{a} b:{b}")).encode())
    np.testing.assert_array_equal(recording.values, VALUES)


@pytest.mark.parametrize("line", ["a:21.0", "a:21.00 b:1.a:22.00 b:2.00", "a:nan b:ovf", "a:2\0\0\0.00"])
def test_a_damaged_line_is_a_gap(load, line):
    lines = capture("a:{a} b:{b}")
    lines[20] = line
    assert np.flatnonzero(np.isnan(load(lines).values[:, 0])).tolist() == [20]


def test_a_lost_line_does_not_shift_one_channel_against_another(load):
    lines = capture("a: {a}\nb: {b}")
    del lines[40]
    expected = VALUES.copy()
    expected[20] = np.nan
    np.testing.assert_array_equal(load(lines).values, expected)


def test_a_capture_may_stop_inside_a_row(load):
    text = "\n".join(capture("a: {a}\nb: {b}"))[:-1]
    np.testing.assert_array_equal(load(text).values, VALUES[:-1])


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["U = 1.1 V", "U = 900 mV"] * 20, "both"),
        ([f"T: 21,{n % 10}" for n in range(40)], "one number or two"),
        (capture("x:{a} x:{b}"), "twice"),
        (capture("Accelerometer:\nX = {a}\nGyroscope:\nX = {b}"), "same labels come under 'Accelerometer:'"),
        (capture("{a},{b}*4F"), "cells like '.*4F' at line 50"),
    ],
)
def test_what_could_be_misread_is_refused(load, lines, cause):
    with pytest.raises(UserError, match=cause):
        load(lines)
