from benchmarks import sample
from tests.tools import need


def test_a_sleeping_learner_and_the_detector_add_under_2500_instructions_to_one_channel():
    need("arm-none-eabi-gcc")
    program, samples = sample.repeater(1, 8)
    alone, asleep = (sample.counts(program, method, samples, 1).mean() for method in (None, "adaptive"))
    awake = sample.counts(program, "adaptive", samples[:320], 1, warm=300).mean()
    assert 0 < alone < asleep < alone + 2500 < awake
