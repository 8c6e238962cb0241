from tests.tools import examples


def test_the_example_runs():
    (example,) = examples("reference/learners", "python")
    exec(example, {})
