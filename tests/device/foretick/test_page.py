"""The examples in docs/reference/micropython.md, on the unix port."""

import ast
import re

import pytest

from device.foretick import protocol
from export import micropython
from hil.micropython.unix import Unix
from tests.micropython import program, settings
from tests.tools import examples, need

EXAMPLES = examples("reference/micropython", "python")
CHECKS = [
    lambda said, _: len(ast.literal_eval(said.split(b"\n")[0].decode())) == 10,
    lambda said, _: re.fullmatch(rb"-?\d+ 0\ndone\n", said),
    lambda _, folder: (folder / "learned.1").exists(),
    lambda said, _: protocol.RECORD in [kind for kind, _, _ in protocol.Decoder(999).feed(said)],
]


@pytest.mark.parametrize(("example", "check"), list(zip(EXAMPLES, CHECKS, strict=True)), ids=range(4))
def test_the_example_does_what_the_page_says(example, check):
    need("micropython")
    compiled = program("window")
    files = micropython.files(compiled, settings("adaptive", compiled), 1, embedded=False)
    main = f"def read_sensor(): return 1.5\n{example}print('done')\ninput()"
    with Unix(files | {"main.py": main}) as board:
        said = b""
        while len(said) < 400 and not said.endswith(b"done\n"):
            more = board.receive(60)
            assert more, said
            said += more
        assert check(said, board.folder)
