import re
from pathlib import Path


def test_the_example_runs():
    page = (Path(__file__).parents[2] / "docs/learners.md").read_text("utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(example, {})
