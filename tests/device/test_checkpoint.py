import os
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from device.foretick import checkpoint, crc, ranges
from device.foretick.checkpoint import DAMAGED, MISMATCH, NEWER
from export import learner
from export.bundle import load_program
from export.learner import METHODS, Settings, native
from export.quantise import quantise
from hil.target import Target
from tests.device import forecasters
from tests.device.forecasters import Compiled, Twin, forged, sealed
from tests.device.signals import counts, error_db
from tests.models import random_model, waves
from tests.tools import ROOT, need

RESTORED, INCOMPLETE = 0, 1
SIGNAL = counts(np.sin(np.arange(1200) * 0.7) + np.sin(np.arange(1200) * 0.13))
each_method = pytest.mark.parametrize("method", METHODS)


def small(method):
    return Settings(method, 1, 4, 1, 5)


def fixture(name, version):
    """For a method's name, what `small(name)` saved after the first 1,000 rows of SIGNAL."""
    return (Path(__file__).parent / "fixtures" / f"{name}-v{version}.checkpoint").read_bytes()


@pytest.fixture(scope="module", params=METHODS)
def pair(request, driver):
    """A forecaster in C and in Python, and a checkpoint for them."""
    with Compiled(driver, small(request.param)) as chip:
        chip.stream(SIGNAL[:1000])
        yield chip, Twin(small(request.param).reference()), chip.save()


def learned_words(saved, skipped):
    return np.frombuffer(saved[24 + 4 * skipped : -4], "<i4").tolist()


@each_method
@pytest.mark.parametrize("version", [1, 2])
def test_every_version_loads_whole_and_knows_its_signal(driver, method, version):
    saved, twin = fixture(method, version), Twin(small(method).reference())
    with Compiled(driver, small(method)) as chip:
        for each in chip, twin:
            assert each.restore(saved) == RESTORED
            if version == 1:  # version 2 has six more words before the learner's, and the outputs' after
                old = learned_words(saved, 0)
                assert learned_words(each.save(), 6)[: len(old)] == old
            else:
                assert each.save() == saved
            assert error_db(each.stream(SIGNAL[1000:1031]), SIGNAL[:1031], 30) < -10
        assert chip.save() == twin.save()


def test_version_1_loads_in_pieces_and_from_a_store_of_todays_size(driver):
    """A program that follows the manual reads back `ftk_checkpoint_size` bytes, whatever was written."""
    saved, twin = fixture("rlms", 1), Twin(small("rlms").reference())
    with Compiled(driver, small("rlms")) as chip:
        chip.restore(saved)
        migrated = chip.save()
        padded = saved.ljust(len(migrated), b"\xff")
        for each in chip, twin:
            each.reset()
            assert each.restore(padded) == RESTORED and each.save() == migrated
        chip.reset()
        answers = [chip.receive(at, padded[at : at + 23]) for at in range(0, len(saved), 23)]
        assert answers[-2:] == [INCOMPLETE, RESTORED] and chip.save() == migrated


def test_version_1s_packed_flags_become_named_fields(driver):
    words = np.frombuffer(fixture("rlms", 1)[:-4], "<i4").copy()
    words[11] = 1 | 2 | 4 | 9 * 8  # after a glitch, in a silence between bursts, with 9 epochs left
    twin = Twin(small("rlms").reference())
    with Compiled(driver, small("rlms")) as chip:
        assert chip.restore(sealed(words.tobytes())) == twin.restore(sealed(words.tobytes())) == RESTORED
        assert chip.save() == twin.save()
    progress = twin.forecaster.state.progress
    assert (progress.expects_glitch, progress.mode, progress.timeout) == (1, ranges.SILENCE, 9)


def correcting():
    """The program, learner and samples of `correcting-v1.checkpoint`, which was saved after 1,000 of them."""
    program = load_program(ROOT / "tests/export/fixtures/v2")
    waves = 0.3 * program.scaling.span * np.sin(np.arange(1030)[:, None] * 0.7 + np.arange(2))
    return program, Settings("adaptive", 2, 3, 1, 4), program.scaling.middle + np.rint(waves).astype(np.int64)


@pytest.mark.parametrize("compact", [False, True])
def test_a_version_1_correction_carries_on_at_once(compact):
    program, shape, samples = correcting()
    chip, twin = native.Forecaster(program, shape, compact), Twin(learner.reference(program, shape, compact))
    chip.restore(fixture("correcting", 1))
    assert twin.restore(fixture("correcting", 1)) == RESTORED
    run = chip.run(samples[1000:])
    assert np.array_equal(run.forecasts, twin.stream(samples[1000:]).forecasts) and chip.save() == twin.save()
    assert error_db(run, samples, 26) < -40


@pytest.mark.parametrize("board", ["uno", "micropython"])
def test_version_1_restores_through_the_link(board):
    need("micropython", "avr-gcc", "simavr")
    twin = Twin(small("rlms").reference())
    twin.restore(fixture("rlms", 1))
    with Target(board).connect(1, None, small("rlms")) as connection:
        connection.device.restore(fixture("rlms", 1))
        forecasts = connection.device.run(SIGNAL[1000:1030]).forecasts
    assert np.array_equal(forecasts, twin.stream(SIGNAL[1000:1030]).forecasts)


@pytest.mark.parametrize("compact", [False, True])
def test_what_was_learned_moves_between_an_avr_and_another_core(compact):
    program, shape, samples = correcting()
    source, chip = native.Forecaster(program, shape, not compact), native.Forecaster(program, shape, compact)
    twin = Twin(learner.reference(program, shape, compact))
    source.run(samples[:1000])
    chip.restore(source.save())
    assert twin.restore(source.save()) == RESTORED and chip.save() == twin.save()
    assert error_db(chip.run(samples[1000:]), samples, 26) < -40


@each_method
def test_a_restored_learner_continues_bit_for_bit(driver, method):
    shape, samples = Settings(method, 2, 3, 2, 7), counts(waves(1300, 2))
    samples[899] = 0x7000_0000  # it is saved while an outlier is pending
    with Compiled(driver, shape) as chip, Compiled(driver, shape) as other:
        chip.stream(samples[:900])
        saved, twin = chip.save(piece=13), Twin(shape.reference())
        assert zlib.crc32(saved[:-4]).to_bytes(4, "little") == saved[-4:]
        answers = [other.receive(at, saved[at : at + 19]) for at in range(0, len(saved), 19)]
        assert answers == [INCOMPLETE] * (len(answers) - 1) + [RESTORED] and twin.restore(saved) == RESTORED
        assert chip.forecast(4) == other.forecast(4) == twin.forecast(4)
        assert (
            chip.stream(samples[900:], 2) == other.stream(samples[900:], 2) == twin.stream(samples[900:], 2)
        )


def test_every_changed_byte_and_every_cut_is_refused_and_loses_nothing(pair):
    *both, saved = pair
    changed = [
        saved[:at] + bytes([saved[at] ^ 0x10]) + saved[at + 1 :] for at in range(len(saved)) if at != 4
    ]
    wrong_length = [sealed(saved[:-8]), sealed(saved), saved + b"\0"]
    for each in both:
        each.restore(saved)
        refusals = {
            each.restore(bad) for bad in changed + wrong_length + [saved[:at] for at in range(len(saved))]
        }
        assert refusals == {DAMAGED} and each.save() == saved


def test_a_newer_version_and_other_settings_are_refused_by_name(pair):
    chip, twin, saved = pair
    newer, other = saved[:4] + b"\x03 anything", Twin(Settings("rlms", 1, 4, 2, 5).reference()).save()
    chip.restore(saved)
    assert (chip.restore(newer), chip.receive(0, newer.ljust(16))) == (NEWER, NEWER)
    assert (chip.restore(other), chip.receive(0, other)) == (MISMATCH, MISMATCH)
    assert chip.save() == saved
    for data, reason in (newer, "format version 3, from a newer Foretick"), (other, "another model, learner"):
        with pytest.raises(checkpoint.CheckpointError, match=reason):
            checkpoint.restore(twin.forecaster, data)


def test_pieces_that_go_wrong_leave_a_new_learner(pair):
    chip, _, saved = pair
    chip.reset()
    new, first = chip.save(), chip.stream(SIGNAL[:20])
    for offset, rest in (
        (40, saved[40:-1] + bytes([saved[-1] ^ 1])),
        (44, saved[44:]),
        (40, saved[40:] + b"\0"),
    ):
        assert (chip.receive(0, saved[:40]), chip.receive(offset, rest)) == (INCOMPLETE, DAMAGED)
        assert chip.save() == new
    chip.receive(0, saved[:100])
    assert chip.stream(SIGNAL[:20]) == first


@given(st.integers(0, 2**32), st.sampled_from([0.02, 0.3, 1]))
def test_any_state_with_a_right_checksum_is_safe_and_the_same_in_both(pair, seed, share):
    chip, twin, saved = pair
    crafted = forged(saved, seed, share)
    assert chip.restore(crafted) == twin.restore(crafted) == RESTORED
    assert chip.stream(SIGNAL[1000:1020], 2) == twin.stream(SIGNAL[1000:1020], 2)
    assert chip.save() == twin.save()


@given(st.binary(), st.binary())
def test_the_crc_for_ports_without_one_is_zlibs(first, second):
    assert crc.bitwise(second, crc.bitwise(first)) == zlib.crc32(first + second)


def test_libfuzzer_finds_nothing_in_the_loader(tmp_path):
    need("clang")
    flags = ["-g", "-O2", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"]
    flags += ["-fno-sanitize-coverage=trace-cmp"]  # several times faster, and the seeds have the headers
    program = quantise(random_model(2, (2,), lags=(1, 0), inputs=("x1",), states=1))
    fuzzer = forecasters.build(tmp_path, program, "fuzz_checkpoint.c", "clang", flags)
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    for kind, shape in enumerate([Settings("rlms", 2, 2, 2, 2, 1), Settings("adaptive", 2, 2, 1, 2, 1)]):
        for way in (1, 10):
            (corpus / f"{kind}-{way}").write_bytes(bytes([kind + 5 * way]) + Twin(shape.reference()).save())
    runs = os.environ.get("FUZZ_RUNS", "15000")
    command = [fuzzer, corpus, f"-runs={runs}", "-seed=1", "-max_len=1600"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    print(done.stderr[-2000:])
    assert done.returncode == 0 and f"Done {runs} runs" in done.stderr
