"""A pytest plugin: the `board` fixture runs one test on an emulator or on hardware. It is light to import."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from export.model import Floats
    from export.program import Program
    from hil.bench import Result
    from hil.device import Device
    from hil.firmware import Learner

_OPTIONS = {
    "port": "a flashed board's port or pyserial URL (default: emulate)",
    "baud": "default: 115200",
    "emulator": "unicorn, qemu, simavr or rp2040js",
    "compiler": "zig or gcc",
    "timeout": "seconds to wait for a reply (default: 5)",
}


class Board:
    """A `model` is a folder that training wrote, a `Program`, or None for the learner alone."""

    def __init__(self, where: dict[str, Any], stack: ExitStack, node: pytest.Item) -> None:
        self._where, self._stack, self._node = where, stack, node

    def bench(
        self, series: "Floats", model: "str | Path | Program | None" = None, **options: Any
    ) -> "Result":
        """Call `hil.bench.run`, and fail the test on a mismatch. The figures go into pytest's JUnit XML."""
        __tracebackhide__ = True
        from hil import bench
        from hil.bench import verdict

        self._stack.close()
        program, options["learner"], where = self._as_exported(model, options.get("learner"))
        result = bench.run(series, program, **where | options)
        self._node.user_properties += verdict.facts(result).items()
        if failure := verdict.judge(result)[0].failure:
            pytest.fail(failure)
        return result

    def connect(
        self,
        model: "str | Path | Program | None" = None,
        learner: "str | Learner | None" = None,
        channels: int = 1,
    ) -> "Device":
        """The board, just reset. It lasts until the next `connect` or `bench`, or the end of the test."""
        from hil.target import Target

        self._stack.close()
        program, learner, where = self._as_exported(model, learner)
        channels = len(program.channels) if program else channels
        return self._stack.enter_context(Target(**where).connect(channels, program, learner)).device

    def _as_exported(
        self, model: "str | Path | Program | None", learner: Any
    ) -> "tuple[Program | None, Any, dict[str, Any]]":
        """The program, the learner and the board to run. A folder's export settles what is left open."""
        if not isinstance(model, str | Path):
            return model, learner, self._where
        from export import bundle
        from hil.bench.job import as_exported
        from hil.firmware import Learner
        from hil.target import Target

        exported = bundle.load(Path(model))
        target, learner = as_exported(exported, Target(**self._where), Learner.of(learner))
        return exported.program, learner, self._where | {"board": target.board}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("foretick", "Foretick's board fixture")
    group.addoption("--foretick-board", action="append", metavar="NAME", help="repeat it to run on several")
    for name, text in _OPTIONS.items():
        group.addoption(f"--foretick-{name}", type={"baud": int, "timeout": float}.get(name, str), help=text)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "foretick_board_name" in metafunc.fixturenames and (names := metafunc.config.option.foretick_board):
        metafunc.parametrize("foretick_board_name", names)


@pytest.fixture
def foretick_board_name() -> str | None:
    """Each --foretick-board in turn. Parametrise it to choose the boards in the test itself."""
    return None


@pytest.fixture
def board(request: pytest.FixtureRequest, foretick_board_name: str | None) -> Iterator[Board]:
    """An emulated board, or the one on --foretick-port."""
    given = {name: request.config.getoption(f"foretick_{name}") for name in _OPTIONS}
    where = {name: value for name, value in given.items() if value is not None}
    with ExitStack() as stack:
        yield Board(where | {"board": foretick_board_name}, stack, request.node)
