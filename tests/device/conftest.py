import pytest

from tests.device import forecasters
from tests.tools import need


@pytest.fixture(scope="session")
def driver(tmp_path_factory):
    """The C forecaster with no model, under the sanitisers."""
    need("gcc")
    return forecasters.build(tmp_path_factory.mktemp("learner"))
