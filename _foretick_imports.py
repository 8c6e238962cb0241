"""Finding a user's file that hides one of Foretick's packages, whose names are common ones.

This lies outside those packages, so that it can be imported whichever of them is hidden.
"""

import sys
from importlib.util import find_spec
from pathlib import Path

PACKAGES = ("device", "export", "host", "hil")  # each imports those before it


def require(package: str) -> None:
    """Refuse to go on if a package that `package` needs would be imported from somewhere else."""
    needed = PACKAGES[: PACKAGES.index(package)] if package in PACKAGES else PACKAGES
    for name in needed:
        found = find_spec(name)
        if found and found.origin and not Path(__file__).with_name(name).samefile(Path(found.origin).parent):
            hiding = Path(found.origin).parent if found.submodule_search_locations else found.origin
            message = f"{hiding} hides Foretick's package {name!r}. Rename it, or work in another folder."
            if not _starting_a_command():
                raise ImportError(message)
            print(f"error: {message}", file=sys.stderr)
            sys.exit(2)


def require_for_command(package: str) -> None:
    """Only under `python -m`: pytest imports `hil.plugin` in every project, whatever its files are called."""
    if _starting_a_command():
        require(package)


def _starting_a_command() -> bool:
    return sys.argv[:1] == ["-m"]  # until Python has found the module that it is to run
