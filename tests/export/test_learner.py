import pytest

from export.base import limits
from export.errors import UserError
from export.learner import FEATURES, METHODS, choose


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("corrects", [False, True])
def test_defaults_exist_for_every_number_of_channels(method, corrects):
    for channels in range(1, limits.CHANNELS + 1):
        settings = choose(method, channels, corrects=corrects)
        assert settings.channels * settings.lags + settings.centers <= FEATURES
        assert settings.centers >= 4 and (settings.learned_bytes <= 8192 or settings.lags == 1)


@pytest.mark.parametrize("ram", [1000, 1500, 5000])
def test_defaults_shrink_to_the_ram_and_use_most_of_it(ram):
    assert 0.8 * ram < choose("adaptive", 1, ram=ram).state_bytes <= ram


def test_default_sizes_are_those_that_old_checkpoints_were_saved_with():
    found = [
        choose("adaptive", channels, corrects=corrects)
        for channels in (1, 2, 3, 8)
        for corrects in (False, True)
    ]
    sizes = [(8, 37), (8, 16), (6, 33), (4, 16), (6, 27), (2, 16), (4, 4), (2, 16)]
    assert [(each.lags, each.centers) for each in found] == sizes


def test_what_the_user_asks_for_is_kept_beyond_the_default_budget():
    settings = choose("adaptive", 1, ram=100_000, centers=60)
    assert (settings.centers, settings.lags) == (60, choose("adaptive", 1).lags)
    settings = choose("adaptive", 1, ram=100_000, lags=100, delay=3)
    assert (settings.lags, settings.delay) == (100, 3)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"centers": 0}, "--centers must be from 1"),
        ({"lags": 10**9}, "--lags must be from 1"),
        ({"delay": -1}, "--delay must be from 1"),
        ({"lags": 100, "centers": 100}, "at most 127"),
        ({"lags": 10, "delay": 200}, "span 1,801 samples"),
        ({"centers": 30, "ram": 2000}, "the board has 2,000 left"),
    ],
)
def test_impossible_settings_are_refused_with_the_cause(options, reason):
    with pytest.raises(UserError, match=reason):
        choose("adaptive", 1, **options)
