import shlex

import pytest

from export import modelfile
from export.__main__ import main as export
from hil.__main__ import main as bench
from tests.tools import examples


@pytest.mark.filterwarnings("ignore")
def test_the_guides_network_compiles_and_passes_its_bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(examples("guides/your-network", "python")[0], {})
    for _, _, module, *arguments in map(shlex.split, examples("guides/your-network", "sh")[0].splitlines()):
        assert {"export": export, "hil": bench}[module](arguments) == 0
    assert modelfile.load(tmp_path / "out/oven").targets == ("temp",)
