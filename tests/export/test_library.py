"""The C folder, in the hands of each build system."""

import io
import json
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest

from export import c, learner, reference
from export.base.folder import publish
from export.c import library
from export.quantise import quantise
from tests.models import random_model
from tests.tools import ROOT, SANITISED, STRICT, examples, need

LORENZ = random_model(name="lorenz", hidden=(12, 12))
GLASS = random_model(name="mackey-glass", channels=1, lags=(0, 1, 3), hidden=(9,), bits=32)


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports") / "mes modèles"
    for model in (LORENZ, GLASS):
        publish(folder / model.name, library.files(quantise(model)))
    publish(folder / "learner", library.files(None))
    return folder


def assert_forecasts_of_both_models(executable):
    rows = np.hstack([LORENZ.examples[:300], GLASS.examples[:300]])
    printed = run(executable, input="\n".join(" ".join(map(repr, row)) for row in rows.tolist()))
    found = np.loadtxt(io.StringIO(printed))

    lorenz, glass = quantise(LORENZ), quantise(GLASS)
    samples = reference.forecast(lorenz, lorenz.units.encode(rows[:, None, :3]), 5)
    assert np.array_equal(found[:, :3], lorenz.units.decode(samples[:, -1]))
    twin, row = learner.choose("adaptive", 1, program=glass).reference(reference.Predictor(glass)), [0]
    for sample, forecast in zip(glass.units.encode(rows[:, 3:]).tolist(), found[:, 3], strict=True):
        twin.push(sample)
        for _ in range(5):
            twin.next(row)
        assert forecast == glass.units.decode(np.array(row))[0]


@pytest.mark.parametrize("language", ["C", "CXX"])
def test_cmake_links_two_models_that_match_the_reference(exports, tmp_path, language):
    need("cmake", "cc", "c++")
    project = Path(shutil.copytree(ROOT / "examples/two_models", tmp_path / "project"))
    if language == "CXX":
        (project / "main.c").rename(project / "main.cpp")
        lists = (project / "CMakeLists.txt").read_text()
        lists = lists.replace("LANGUAGES C", "LANGUAGES CXX").replace("main.c", "main.cpp")
        (project / "CMakeLists.txt").write_text(lists)
    flags = [f"-DCMAKE_{name}_FLAGS={' '.join(STRICT)} -pedantic" for name in ("C", "CXX")]
    run("cmake", "-S", project, "-B", tmp_path / "build", f"-DEXPORTS={exports}", *flags)
    run("cmake", "--build", tmp_path / "build")
    assert_forecasts_of_both_models(tmp_path / "build/two_models")


def test_two_folders_compile_into_one_program_with_no_build_system(exports, tmp_path):
    """Arduino and Zephyr link every object too, so the runtime is there twice."""
    need("cc")
    folders = [exports / model.name / "c/src" for model in (LORENZ, GLASS)]
    arguments = [item for folder in folders for item in (f"-I{folder}", *folder.glob("*.c"))]
    main = ROOT / "examples/two_models/main.c"
    run("cc", "-std=c99", *STRICT, *SANITISED, "-O0", main, *arguments, "-o", tmp_path / "both")
    assert_forecasts_of_both_models(tmp_path / "both")


def test_exports_of_two_versions_share_no_symbol_and_no_file(exports, tmp_path, monkeypatch):
    """Their structures may differ, so a function of one would corrupt a state of the other."""
    need("cc", "nm")
    later = {name: f"{text}\n" for name, text in c.runtime_sources().items()}
    monkeypatch.setattr(c, "runtime_sources", lambda: later)
    publish(tmp_path, library.files(quantise(GLASS)))
    folders = [exports / "lorenz/c/src", tmp_path / "c/src"]

    def defined(folder):
        run("cc", "-r", *folder.glob("*.c"), "-o", tmp_path / "all.o")
        return set(run("nm", "-gj", "--defined-only", tmp_path / "all.o").split())

    first, second = map(defined, folders)
    assert len(first) == len(second) > 20 and not first & second
    command = ["cc", "-E", *(f"-I{folder}" for folder in folders), ROOT / "examples/two_models/main.c"]
    assert "export them all again" in subprocess.run(command, capture_output=True, text=True).stderr


@pytest.mark.parametrize(
    ("variable", "commands"),
    [
        ("ESP_PLATFORM", ["idf_component_register"]),
        (
            "ZEPHYR_CURRENT_MODULE_DIR",
            ["zephyr_library_named", "zephyr_library_sources", "zephyr_include_directories"],
        ),
    ],
)
def test_esp_idf_and_zephyr_are_told_of_every_source(exports, tmp_path, variable, commands):
    """With stand-ins for their commands. ESP-IDF also reads the file as a script, like this."""
    need("cmake")
    folder = exports / "lorenz/c"
    stand_ins = "".join(
        f'function({name})\nmessage(STATUS "${{ARGV}}")\nendfunction()\n' for name in commands
    )
    (tmp_path / "sdk.cmake").write_text(f'{stand_ins}include("{folder}/CMakeLists.txt")\n', "utf-8")
    words = set(re.split(r"[;\s]", run("cmake", f"-D{variable}=1", "-P", tmp_path / "sdk.cmake")))
    assert {word for word in words if word.endswith(".c")} == {
        f"src/{file.name}" for file in folder.glob("src/*.c")
    }
    assert "src" in words


@pytest.mark.parametrize("name", ["a*/b", "int", "<script>", '=cmd("${x}")', "é" * 200])
def test_manifests_keep_to_their_specifications_whatever_the_name(name):
    files = library.files(quantise(random_model(name=name, hidden=())))
    arduino = dict(line.split("=", 1) for line in files["c/library.properties"].splitlines())
    assert {"name", "version", "author", "maintainer", "sentence", "paragraph", "url"} <= arduino.keys()
    assert re.fullmatch(r"[A-Za-z0-9][\w.-]{0,62}", arduino["name"], re.ASCII)
    assert f"c/src/{arduino['includes']}" in files
    platformio = json.loads(files["c/library.json"])
    assert re.fullmatch(r"\w{1,50}", platformio["name"], re.ASCII)
    assert re.fullmatch(r"\d+\.\d+\.\d+", platformio["version"])
    assert all(f"c/src/{header}" in files for header in platformio["headers"])
    assert re.fullmatch(r"name: \w+\nbuild:\n  cmake: \.\n", files["c/zephyr/module.yml"], re.ASCII)


def test_the_zip_is_the_folder_and_does_not_change():
    files = library.files(None)
    with zipfile.ZipFile(io.BytesIO(files["learner-arduino.zip"])) as archive:
        zipped = {name: archive.read(name).decode() for name in archive.namelist()}
        assert {member.date_time[0] for member in archive.infolist()} == {1980}
    assert zipped == {f"Foretick_learner/{p[2:]}": text for p, text in files.items() if p.startswith("c/")}


@pytest.mark.parametrize(
    ("dt", "period"), [(0.004, "4000; // in micros()"), (3600, "3600000; // in millis()")]
)
def test_sketches_sample_at_the_models_rate(dt, period):
    assert f"PERIOD = {period}" in library.files(None, dt=dt)["c/examples/ForecastPin/ForecastPin.ino"]


def test_the_manuals_examples_compile_and_run(exports, tmp_path):
    """Its blocks make one program with a main that gives them a sensor and a store."""
    need("cc")
    blocks = examples("reference/c-api", "c")
    publish(tmp_path, library.files(quantise(random_model(name="tide", channels=1, hidden=(), horizon=24))))
    oven = quantise(random_model(name="oven", channels=2, hidden=(), inputs=("x1",)))
    publish(tmp_path / "oven", c.model_sources(oven))
    (tmp_path / "manual.inc").write_text("\n".join(blocks), "utf-8")
    sources = [
        *(tmp_path / "c/src").glob("*.c"),
        tmp_path / "oven/oven.c",
        Path(__file__).with_name("manual.c"),
    ]
    includes = [
        f"-I{folder}"
        for folder in (tmp_path, tmp_path / "c/src", tmp_path / "oven", exports / "learner/c/src")
    ]
    run("cc", "-std=c99", *STRICT, *SANITISED, "-O0", *includes, *sources, "-o", tmp_path / "manual")
    assert run(tmp_path / "manual") == "alarms at 700\nrestored\n"
