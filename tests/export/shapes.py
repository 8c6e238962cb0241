"""Random models and hard inputs, for the back ends' property tests."""

import numpy as np
from hypothesis import strategies as st

from export.program import word_limit
from export.quantise.chain import compile_chain
from export.quantise.precision import HALF_WORDS, PRECISIONS
from tests.models import random_model

DRAWN = (HALF_WORDS, *PRECISIONS.values())  # 16 bits twice, as most models use it


@st.composite
def programs(draw, precisions=DRAWN, degrees=True):
    channels = draw(st.integers(1, 4))
    lags = draw(st.lists(st.integers(0, 12), min_size=1, max_size=5, unique=True))
    model = random_model(
        channels=channels,
        lags=lags,
        hidden=draw(st.lists(st.integers(1, 33), max_size=3)),
        steps=draw(st.integers(1, 5)),
        activation=draw(st.sampled_from(["elu", "relu", "tanh", "sigmoid", None])),
        degree=draw(st.integers(1, 4 if channels * len(lags) <= 4 else 2)) if degrees else 1,
        skip=draw(st.booleans()),
        seed=draw(st.integers(0, 999)),
    )
    return compile_chain(model, draw(st.sampled_from(precisions)))


def hard_windows(program, seed=0):
    """Windows of words: at random, on the rails, and with the signs that drive the first layer furthest."""
    rng, limit = np.random.default_rng(seed), word_limit(program.bits)
    shape = (max(program.depth * program.width, program.offsets[-1] + 1),)
    windows = [rng.integers(-limit // k, limit // k, shape) for k in (2, 3, 9)]
    windows += [np.full(shape, limit), np.full(shape, -limit), rng.choice([-limit, limit], shape)]
    first = next(stage for stage in program.stages if hasattr(stage, "weight"))
    for sign in (limit, -limit):
        windows.append(np.zeros(shape, np.int64))
        windows[-1][program.offsets] = sign * np.sign(first.weight[0, : program.reads])
    return np.array(windows)
