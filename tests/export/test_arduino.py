"""The example sketches, built from the zip by Arduino's own builder."""

import io
import re
import subprocess
import zipfile
from dataclasses import replace

import numpy as np

from device import boards
from export.base.folder import publish
from export.c import library
from export.learner import Settings, reference
from export.quantise import quantise
from hil import bench
from hil.emulators.simavr import Simavr
from hil.firmware import fit
from hil.image import Image
from hil.monitor.listener import Listener
from tests.models import random_model, waves
from tests.tools import need

UNO = boards.load("uno")


def pin_program():
    """A network over an ADC's counts."""
    model = random_model(name="pin", channels=1, lags=range(4), hidden=(12, 12))
    counts = {"offset": np.array([512.0]), "scale": np.array([512.0]), "examples": 512 + 450 * waves(1500, 1)}
    return quantise(replace(model, **counts), 16)


def build(files, sketch, folder):
    need("arduino-builder", "avr-gcc", "simavr")
    (zipped,) = (content for name, content in files.items() if name.endswith(".zip"))
    zipfile.ZipFile(io.BytesIO(zipped)).extractall(folder / "libraries")
    (source,) = folder.glob(f"libraries/*/examples/{sketch}/{sketch}.ino")
    (folder / "build").mkdir()
    command = [
        "arduino-builder",
        "-compile",
        "-fqbn",
        "arduino:avr:uno",
        "-warnings",
        "all",
        "-tools",
        "/usr/bin",
    ]
    command += ["-hardware", "/usr/share/arduino-builder", "-hardware", "/usr/share/arduino/hardware"]
    command += ["-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"]  # Debian's core needs it
    command += ["-libraries", folder / "libraries", "-build-path", folder / "build", source]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Foretick" not in done.stderr, done.stderr
    subprocess.run(
        ["avr-objcopy", "-Obinary", "-Reeprom", folder / f"build/{sketch}.ino.elf", folder / "firmware.bin"],
        check=True,
    )
    flash, static = map(int, re.findall(r"uses? (\d+) bytes", done.stdout))
    return Image(UNO, folder, flash, static, 0)


def printed(image, lines):
    """The readings and forecasts of ForecastPin. simavr feeds A0 a sine wave."""
    with Simavr(image, {}) as board:
        board.port.timeout = 60
        text = b"".join(board.port.readline() for _ in range(lines)).decode()
        assert image.static_bytes + board.peak_stack() < UNO.ram
    return np.array(re.findall(r"reading0:(\S+) forecast0:(\S+)", text), float).T


def test_forecast_sketch_prints_the_references_forecasts(tmp_path):
    program = pin_program()
    readings, forecasts = printed(build(library.files(program, dt=0.005), "ForecastPin", tmp_path), 60)
    forecaster, row, expected = reference(program, None, compact=True), [0], []
    for sample in program.units.encode(readings[:, None]).tolist():
        forecaster.push(sample)
        forecaster.next(row)
        expected.append(program.units.decode(np.array(row))[0])
    assert len(readings) == 60 and np.ptp(readings) > 500
    np.testing.assert_allclose(forecasts, expected, atol=1e-3)


def test_learner_alone_learns_a_pin_on_an_uno(tmp_path):
    readings, forecasts = printed(build(library.files(None, dt=0.005), "ForecastPin", tmp_path), 200)
    assert np.std(forecasts[149:-1] - readings[150:]) < 0.1 * np.std(np.diff(readings))


def test_the_default_learner_of_an_uno_keeps_the_size_that_its_stored_checkpoints_have():
    assert "{&ftk_adaptive, 1, 7, 1, 4," in library.files(None)["c/src/learner.h"]
    assert fit("uno", 1).learner == Settings("adaptive", 1, 7, 1, 4)


def test_the_bench_verifies_and_times_the_bench_sketch(tmp_path):
    program = pin_program()
    image = build(library.files(program), "Bench", tmp_path)
    with Simavr(image, {}) as board:
        result = bench.run(512 + 450 * waves(80, 1), program, horizon=3, port=board.port, timeout=60)
        assert image.static_bytes + board.peak_stack() < UNO.ram
    assert result.mismatches == 0 and result.identity.compact and result.cost.microseconds_per_sample > 1000


def test_the_monitor_reads_the_monitor_sketch(tmp_path):
    listener, records = Listener(), []
    with Simavr(image := build(library.files(None, dt=0.05), "Monitor", tmp_path), {}) as board:
        while len(records) < 30 and (data := board.receive(60)):
            records += listener.feed(data)
        assert image.static_bytes + board.peak_stack() < UNO.ram
    assert [record.number for record in records[:30]] == list(range(30)) and records[0].description.rate == 20
    assert (
        all(0 <= record.sample[0] < 1024 for record in records) and np.ptp([r.sample for r in records]) > 100
    )


def test_the_sketches_name_no_pin_but_a0():
    """A classic ESP32 has no A1 or A2, and an ESP8266 has only A0."""
    files = library.files(quantise(random_model(hidden=())))
    assert set(re.findall(r"\bA\d+\b", "".join(files[name] for name in files if name.endswith(".ino")))) == {
        "A0"
    }


ARDUINO = """
#include <math.h>
#include <stdint.h>
#include <iostream>
#define F(text) text
#define __FlashStringHelper char
enum { A0 };
int readings;
unsigned long micros() { static unsigned long now; return now += 1000; }
int analogRead(int) { int n = readings++; return 500 + 300 * sin(n / 5.0) + n * n % 7 + 200 * (n >= 900); }
struct {
    void begin(long) {}
    int read() { return readings == 920 ? 'a' : -1; }
    template <class T> void print(T) {}
    void println(unsigned) { std::cout << readings - 1 << "\\n"; }
} Serial;
#include "c/examples/FlagAnomalies/FlagAnomalies.ino"
int main() { for (setup(); readings < 1000;) loop(); }
"""


def test_anomaly_sketch_holds_the_alarm_from_a_shift_until_it_is_accepted(tmp_path):
    need("cc", "c++")
    publish(tmp_path, library.files(None))
    (tmp_path / "main.cpp").write_text(ARDUINO)
    subprocess.run(
        ["cc", "main.cpp", *tmp_path.glob("c/src/*.c"), "-Ic/src", "-lstdc++", "-lm"],
        cwd=tmp_path,
        check=True,
    )
    alarms = subprocess.run([tmp_path / "a.out"], capture_output=True, text=True).stdout.split()
    assert list(map(int, alarms)) == list(range(900, 920))
