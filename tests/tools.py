"""Finding the outside programs that tests run."""

import os
import shutil

import pytest

STRICT = ["-Wall", "-Wextra", "-Wconversion", "-Werror"]
SANITISED = ["-g", "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def need(*programs):
    """Skip the test if a program is missing, except in CI, where that is a failure."""
    if missing := [program for program in programs if not shutil.which(program)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"not installed: {', '.join(missing)}")
