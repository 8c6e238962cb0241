"""The outside programs and the manual's examples that tests run."""

import os
import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
STRICT = ["-Wall", "-Wextra", "-Wconversion", "-Werror"]
SANITISED = ["-g", "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def need(*programs):
    """Skip the test if a program is missing, except in CI, where that is a failure."""
    if missing := [program for program in programs if not shutil.which(program)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"not installed: {', '.join(missing)}")


def examples(page, language):
    """The code blocks in one language of a page under docs/."""
    return re.findall(
        rf"```{language}\n(.*?)```", (ROOT / "docs" / f"{page}.md").read_text("utf-8"), re.DOTALL
    )
