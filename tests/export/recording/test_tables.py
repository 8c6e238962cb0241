"""One table, saved in the ways that people and instruments save it."""

import numpy as np
import pytest

from export.errors import UserError

ROWS = 60
X = np.round(3 * np.sin(np.arange(ROWS)), 3)
Y = np.round(1500 + 900 * np.cos(0.7 * np.arange(ROWS)), 1)
VALUES = np.column_stack([X, Y])


def rows(form):
    return [form.format(i=i, t=i / 100, x=x, y=y) for i, (x, y) in enumerate(VALUES)]


def commas(lines):
    return [line.translate(str.maketrans(".,", ",.")) for line in lines]


HEADER, BODY = "time,x,y", rows("{t:.2f},{x:.3f},{y:.1f}")
CLEAN = "\n".join([HEADER, *BODY]) + "\n"

SAME = {
    "clean": CLEAN,
    "byte-order mark and Windows line ends": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "zeros after a power cut": CLEAN + "\0" * 300,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "comma and tab": CLEAN.replace(",", ",\t"),
    "spaces": ["  time     x     y", *rows("{t:6.2f} {x:9.3f} {y:9.1f} ")],
    "commented header": ["# made by savetxt", "# time x y", *rows("{t:.18e} {x:.3e} {y:.4e}")],
    "quotes": ['"time","x","y"', *rows('"{t}","{x}","{y}"')],
    "whole lines in quotes": [f'"{line}"' for line in (HEADER, *BODY)],
    "saved again with another separator": CLEAN.replace("\n", ";;\n"),
    "a degree sign that is not UTF-8": "\n".join([HEADER, "s,°C,µV", *rows("{t},{x} °C,{y}"), ""]).encode(
        "cp1252"
    ),
    "settings over an empty column": [
        "Count,60,60",
        "Gain,2,2",
        "X0,0,0",
        "Delta_X,0.01,",
        "X,x,y",
        *rows(",{x},{y}"),
    ],
    "trailing separators": ["time,x,y,", *rows("{t},{x},{y},")],
    "trailing separators in the rows only": [HEADER, *rows("{t},{x},{y},,")],
    "decimal commas": ["time;x;y", *commas(rows("{t:.2f};{x:.3f};{y:.1f}"))],
    "decimal commas and tabs": ["time\tx\ty", *commas(rows("{t:.2f}\t{x:.3f}\t{y:.1f}"))],
    "decimal commas and spaces": ["time x y", *commas(rows("{t:.2f} {x:.3f} {y:.1f}"))],
    "decimal commas in quotes": [
        HEADER,
        *(line.replace(";", ",") for line in commas(rows('"{t}";"{x}";"{y}"'))),
    ],
    "thousands commas": [HEADER, *rows('{t},{x},"{y:,.1f}"')],
    "thousands points": ["time;x;y", *commas(rows("{t:.2f};{x:.3f};{y:,.1f}"))],
    "typographic minus": CLEAN.replace("-", "−"),
    "units in the cells": [HEADER, *rows("{t} s,{x} V,{y}°C")],
    "title": ["Run 7, second try", "", HEADER, *BODY],
    "title with separators": ["Run 7,,", ",,", HEADER, *BODY],
    "settings above": ["Model,DS1054", "Points,60", "Date,2024-01-31", "Gain,1.5,2.5", "", HEADER, *BODY],
    "a long preamble": [*(f"setting {n},{n}" for n in range(200)), HEADER, *BODY],
    "a separator for Excel": ["sep=,", HEADER, *BODY],
    "a code fence": ["```csv", HEADER, *BODY, "```"],
    "a units row": [HEADER, "s,mV,degC", *BODY],
    "two rows under the names": [HEADER, "s,mV,hPa", "Smp,Avg,Avg", *BODY],
    "group names": ["when,sensor,sensor", HEADER, *BODY],
    "a rule under the header": [HEADER, "---,---,---", *BODY],
    "empty rows": [HEADER, "", *BODY[:9], "", "  ", ",,", *BODY[9:], ",,", ""],
    "comments between rows": [HEADER, *BODY[:9], "# valve 2 opened", *BODY[9:]],
    "a message between rows": [HEADER, *BODY[:9], 'said "hello', *BODY[9:20], HEADER, *BODY[20:]],
    "totals": [HEADER, *BODY, f"Total,{X.sum()},{Y.sum()}"],
    "a text column": ["time,state,x,y", *rows("{t},all is well,{x},{y}")],
    "a constant column": ["time,gain,x,y", *rows("{t},4,{x},{y}")],
    "an index too": [",time,x,y", *rows("{i},{t},{x},{y}")],
    "row numbers with no name": [
        '"time" "x" "y"',
        *(f"{n} {row}" for n, row in enumerate(rows("{t} {x} {y}"), 1)),
    ],
    "the time last": ["x,y,time", *rows("{x},{y},{t}")],
    "newest first": [HEADER, *BODY[::-1]],
    "a repeated row": [HEADER, *BODY[:9], *BODY[8:]],
    "a line cut between cells": CLEAN + "0.60,1.2",
    "a line cut inside a number": CLEAN + "0.60,1.234,15",
    "UTF-16": CLEAN.encode("utf-16"),
    "long, in turns": ["time,probe,value", *rows("{t},x,{x}\n{t},y,{y}")],
    "long, each at its own time": ["time,what,value,unit", *rows("{t},x,{x},V\n{t:.2f}3,y,{y},Pa")],
    "long, in blocks": ["sensor,value,time", *rows("x,{x},{t}"), *rows("y,{y},{t}")],
    "trailers": [HEADER, *rows("{t},{x},{y}\n,77,1")],
    "status lines": [HEADER, *(row + "\nBAT,3.7" * (n % 3 == 0) for n, row in enumerate(BODY))],
    "event rows": [
        "time,x,y,note",
        *(f"{r}," + f"\n{r[:4]}4,,,door" * (n % 9 == 4) for n, r in enumerate(BODY)),
    ],
    "a rate in a comment": ["% Sample rate: 100 Hz", "x y", *rows("{x} {y}")],
    "a period in the units row": [
        "'sample interval','x','y'",
        "'0.01 sec','mV','mmHg'",
        *rows("{i},{x},{y}"),
    ],
    "settings in the header": [
        "X,x,y,Start,Increment,",
        "Sequence,Volt,Volt,-1e-5,1.0e-02",
        *rows("{i},{x},{y},"),
    ],
}


@pytest.mark.parametrize("form", SAME)
def test_every_way_of_saving_gives_the_same_recording(load, form):
    recording = load(SAME[form])
    assert recording.channels == ("x", "y")
    assert recording.dt == pytest.approx(0.01)
    np.testing.assert_array_equal(recording.values, VALUES)


def test_a_heading_may_take_two_lines_of_its_cell(load):
    recording = load(['"time\n(ms)","x\n(V)",y', *rows("{i},{x},{y}")])
    assert (recording.channels, recording.dt) == (("x (V)", "y"), 0.001)


def test_a_row_of_processing_words_does_not_name_the_columns(load):
    lines = ["time,x,y", "TS,mV,hPa", ",Avg,Max", *rows("2024-01-31 10:00:{i:02},{x},{y}")]
    assert load(lines).channels == ("x", "y")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-8-sig"])
def test_signs_in_headings_survive_each_encoding(load, encoding):
    recording = load("\n".join(["time (µs),T (°C)", *rows("{i},{x:.3f}")]).encode(encoding))
    assert (recording.channels, recording.units, recording.dt) == (("T (°C)",), ("°C",), 1e-6)


@pytest.mark.parametrize(
    "noise", [b"\xfc\xfe\x9c\x80\n", b"\0\xff\x81\n", b"\xe2\x82\n", b"\xfe", b"\xfc\xe7"]
)
@pytest.mark.parametrize("place", [0, 30])
def test_line_noise_loses_no_line_and_garbles_no_sign(load, noise, place):
    lines = [line.encode() for line in rows("Rs = {x} kΩ ΔT = {y} °C\n")]
    recording = load(b"".join([*lines[:place], noise, *lines[place:]]))
    assert (recording.channels, recording.units) == (("Rs", "ΔT"), ("kΩ", "°C"))
    np.testing.assert_array_equal(recording.values, VALUES)


def test_line_noise_inside_a_number_makes_a_gap(load):
    lines = [line.encode() for line in rows("a:{x} b:{y}\n")]
    lines[30] = b"a:1\xfe2.5 b:3\n"
    assert np.isnan(load(b"".join(lines)).values[30]).all()


def test_a_label_with_an_accent_is_not_the_label_that_it_ends_in(load):
    assert load(rows("r: {x}\nTür: {y}")).values.tolist() == VALUES.tolist()


def test_utf_16_with_no_mark_needs_its_name(load):
    with pytest.raises(UserError, match="--encoding, such as utf-16-le"):
        load(CLEAN.encode("utf-16-le"))
    assert load(CLEAN.encode("utf-16-le"), encoding="utf-16-le").rows == ROWS


def test_a_last_line_that_is_cut_off_after_a_sign_is_left_out(load):
    assert load("\n".join(["x,y", *rows("{x},{y:+.0f}"), "1.5,+"])).rows == ROWS


def test_another_encoding_can_be_named(load):
    text = "\n".join(["Давление", *rows("{x:.3f}")]).encode("cp1251")
    assert "--encoding" in load(text).remarks[-1]
    assert load(text, encoding="cp1251").channels == ("Давление",)


def test_a_state_that_the_signal_follows_does_not_split_it(load):
    lines = [
        "time,heater,x",
        *(f"{n},{'on' if n % 10 < 5 else 'off'},{x + 9 * (n % 10 < 5)}" for n, x in enumerate(X)),
    ]
    assert load(lines).channels == ("x",)


def test_a_series_that_loses_a_row_stays_in_step_with_the_other(load):
    lines = "\n".join(["time,probe,value", *rows("{t},x,{x}\n{t},y,{y}")]).split("\n")
    del lines[41]
    np.testing.assert_array_equal(
        load(lines).values, np.where(np.arange(ROWS)[:, None] == 20, np.nan, VALUES)
    )


@pytest.mark.parametrize("code", [99, 999.9, -6999, -200, 65535, -127])
def test_a_code_for_no_reading_is_a_gap(load, code):
    marked = np.where(np.arange(ROWS) % 25 == 20, code, X)
    np.testing.assert_array_equal(load(map(str, marked)).values[:, 0], np.where(marked == code, np.nan, X))
    np.testing.assert_array_equal(load(map(str, marked), missing="none").values[:, 0], marked)


@pytest.mark.parametrize(
    "values", [np.minimum(80 + 9 * X, 99), np.where(X > 0, 99.0, 0), np.where(X > 0, 0, -200.0)]
)
def test_a_reading_that_only_looks_like_a_code_is_kept(load, values):
    np.testing.assert_allclose(load(map(str, values)).values[:, 0], values, rtol=1e-15)


def test_other_codes_can_be_named(load):
    assert load(["x", *rows("{x}"), "85", "1.5"], missing="85, 0").rows == ROWS


def test_a_plain_table_needs_no_remark(load):
    assert load(["x,y", *rows("{x},{y}")]).remarks == ()


@pytest.mark.parametrize("above", [[], ["% The first column is x, the second is y"], ["Starting..."]])
def test_columns_without_a_header_are_named_by_number(load, above):
    recording = load([*above, *rows("{x} {y}")])
    assert (recording.channels, recording.dt) == (("column1", "column2"), None)
    np.testing.assert_array_equal(recording.values, VALUES)


def test_a_data_frames_numbered_header_is_no_sample(load):
    np.testing.assert_array_equal(load([",0,1", *rows("{i},{x},{y}")]).values, VALUES)


def test_settings_beside_the_first_rows_are_no_channels(load):
    settings = ["Record Length,60", "Source,CH1", ",", "Probe,10", "Offset,-4.2"] + [","] * (ROWS - 5)
    recording = load(
        f"{setting},,{row}," for setting, row in zip(settings, rows("{t:.4f},  {x}"), strict=True)
    )
    assert (recording.channels, recording.dt) == (("column5",), 0.01)
    np.testing.assert_array_equal(recording.values[:, 0], X)


def test_each_trace_may_have_its_own_copy_of_the_time(load):
    np.testing.assert_array_equal(load(rows("{t},{x},,{t},{y}")).values, VALUES)


@pytest.mark.parametrize("above", [[], ["Bench supply"], ["Bench supply", ""], ["sep=,"]])
@pytest.mark.parametrize("spelling", [list, commas])
def test_a_single_column_keeps_its_name(load, above, spelling):
    recording = load([*above, "volts", *spelling(rows("{x:.3f}"))])
    assert recording.channels == ("volts",)
    np.testing.assert_array_equal(recording.values[:, 0], X)


def test_two_columns_of_counts_are_not_one_with_a_decimal_comma(load):
    counts = [(500 + n * 37 % 91, 300 + n * 53 % 97) for n in range(ROWS)]
    assert load(f"{a},{b}" for a, b in counts).values.tolist() == [list(row) for row in counts]
    with pytest.raises(UserError, match="two numbers, or one with a decimal comma"):
        load(["level", *(f"{a},{b}" for a, b in counts)])


@pytest.mark.parametrize("scale", [1e-25, 1e-9, 1, 1e20])
@pytest.mark.parametrize("form", ["{!r}", "{:.45f}"])
def test_numbers_keep_their_precision(load, scale, form):
    values = (np.random.default_rng(0).normal(size=ROWS) * scale).tolist()
    np.testing.assert_allclose(load(map(form.format, values)).values[:, 0], values, rtol=1e-15)


@pytest.mark.parametrize("cell", ["", "NaN", "n/a", "#DIV/0!", "ovf", "1.2.3", "about 2", "-9999"])
def test_a_missing_cell_makes_its_row_a_gap(load, cell):
    lines = rows("{x},{y}")
    lines[20] = f"{cell},{Y[20]}"
    recording = load(["x,y", *lines])
    assert np.isnan(recording.values[20]).all() and recording.rows == ROWS - 1
    np.testing.assert_array_equal(np.delete(recording.values, 20, 0), np.delete(VALUES, 20, 0))
    assert "after sample 20" in recording.remarks[-1]


@pytest.mark.parametrize("separator", [",", " "])
@pytest.mark.parametrize("broken", ["1.5", "1.5|15002.5|1400"])
def test_a_line_with_too_few_or_too_many_fields_is_a_gap(load, separator, broken):
    lines = ["x|y", *rows("{x}|{y}")]
    lines[21] = broken
    recording = load((line.replace("|", separator) for line in lines), "x")
    assert np.flatnonzero(np.isnan(recording.values)).tolist() == [20]
    assert "line 22" in recording.remarks[0]


def test_a_word_deep_in_a_long_file_costs_only_its_row(load):
    values = np.random.default_rng(0).integers(0, 10_000, (120_000, 2)) / 8
    lines = commas([f"{x};{y}" for x, y in values])
    lines[77_777] = "12,5x;3,0"
    values[77_777] = np.nan
    recording = load(["x;y", *lines])
    np.testing.assert_array_equal(recording.values, values)
    assert "'12,5x' in 'x' at line 77,779" in recording.remarks[0]


AMBIGUOUS = {
    "may mark decimals or thousands": ["x\ty", *(f"{1000 + n * 37 % 91:,}\t{n % 7}" for n in range(ROWS))],
    "names 2 columns, and the rows have 4": [
        "x,y",
        *(row.replace(".", ",") for row in rows("{x:.3f},{y:.1f}")),
    ],
    "not plain numbers, first '900 mV' in 'x' at line 4": ["x", *["1.1 V", "1.2 V", "900 mV"] * 20],
    "'1.000', in a column with '9": [
        "x;y",
        *(f"{n % 7};{1012 - n * 7 % 40:,}".replace(",", ".") for n in range(40)),
    ],
    "cells like '0x3B' at line 61": ["x,y", *rows("0x{i:02X},{y}")],
    "cells like '1.910 NTU'": ["x,y", *rows("{x:.3f} NTU,{y}")],
    "line 62 heads a second table": ["x,y", *rows("{x},{y}"), "y,x", *rows("{y},{x}")],
    "values in different rows": ["x,y", *rows("{x},\n,{y}")],
}


@pytest.mark.parametrize("cause", AMBIGUOUS)
def test_what_could_be_misread_is_refused(load, cause):
    with pytest.raises(UserError, match=cause):
        load(AMBIGUOUS[cause])
