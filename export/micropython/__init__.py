"""The MicroPython back end."""

import json

from export.learner import METHODS, Settings, choose
from export.micropython import microbit
from export.micropython.package import Files, files
from export.micropython.settings import Contents
from export.program import Program

__all__ = ["Contents", "Files", "files", "folder"]

_EXAMPLE = """\
import foretick
forecaster = foretick.load({limit})
while True:
    forecaster.push({reading})  # your sensor goes here
    print(forecaster.forecast({horizon})){note}
"""


def folder(program: Program | None, learner: Settings | None = None) -> Files:
    """What an export holds for MicroPython, by relative path. The learner has its default unless given."""
    learner = learner or choose(METHODS[0], len(program.channels) if program else 1, program=program)
    contents = Contents(program, learner, learner.channels)
    package = files(program, learner, learner.channels)
    manifest = {"urls": [[name, name] for name in package], "version": "1.0.0"}
    everything = package | {"package.json": json.dumps(manifest, indent=1), "example.py": _example(contents)}
    for board, select in ("microbit-v2", microbit.for_second), ("microbit-v1", microbit.for_first):
        everything |= {f"{board}/{name}": content for name, content in select(contents).files.items()}
    return {f"micropython/{name}": content for name, content in everything.items()}


def _example(contents: Contents) -> str:
    program = contents.program
    return _EXAMPLE.format(
        limit="" if program else "limit=1023",
        reading="float(input())" if contents.channels == 1 else "[float(x) for x in input().split()]",
        horizon=program.horizon if program else 1,
        note="  # or give inputs=, a row for each step" if program and program.inputs else "",
    )
