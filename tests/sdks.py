"""What `.ci/sdks` installs."""

import os

import pytest

from tests.tools import ROOT


def installed(path):
    """A path under .tools. If it is missing the test is skipped, except in CI, where that is a failure."""
    if not (found := ROOT / ".tools" / path).exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{found} is missing: run .ci/sdks")
    return found
