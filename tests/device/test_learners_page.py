from tests.tools import examples


def test_the_example_runs():
    (example,) = examples("learners", "python")
    exec(example, {})
