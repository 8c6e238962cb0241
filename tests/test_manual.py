import re
import shlex
import sys
from argparse import ArgumentParser
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from unittest.mock import Mock

import numpy as np
import pytest

from tests.tools import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def links(page):
    found = re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text("utf-8"))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_link_leads_to_a_file_and_its_heading(page):
    for path, anchor in links(page):
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {path for path, _ in links(PAGES[0])}


def command_lines():
    """Each `python -m …` with arguments, in a block or in the text. Optional parts are given too."""
    text = "\n".join(page.read_text("utf-8") for page in PAGES)
    found = re.findall(r"(?:^|`)python -m ([a-z][^`#\n]*)", text, re.MULTILINE)
    return sorted({re.sub(r"[][]", "", line).strip() for line in found})


class Parsed(Exception):
    """Stops a command once its parser has accepted the line."""


@pytest.mark.parametrize("line", command_lines())
def test_every_command_line_is_accepted_by_its_parser(line, monkeypatch):
    name, *arguments = shlex.split(line)
    found = find_spec(name)
    module = f"{name}.__main__" if found.submodule_search_locations else name
    assert find_spec(module)
    if arguments:
        parse = ArgumentParser.parse_args

        def parse_and_stop(parser, _=None):
            raise Parsed(parse(parser, arguments))

        for peer in "padasip", "reservoirpy", "reservoirpy.nodes":  # installed only for the benchmarks
            monkeypatch.setitem(sys.modules, peer, Mock())
        monkeypatch.setattr(ArgumentParser, "parse_args", parse_and_stop)
        with pytest.raises(Parsed):
            import_module(module).main()


def test_every_name_of_the_python_api_exists():
    text = "\n".join(page.read_text("utf-8") for page in PAGES)
    names = set(re.findall(r"`((?:export|host|hil|device)(?:\.\w+)+)[`(]", text))
    names = {name for name in names if not name.endswith(".py")}
    assert len(names) > 10
    for name in names:
        resolve_name(name)


def test_the_readmes_make_targets_exist():
    targets = set(re.findall(r"\bmake (\w+) +#", PAGES[0].read_text("utf-8")))
    assert targets and targets <= set(re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.MULTILINE))


def test_the_readmes_commands_take_a_log_to_firmware(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    level = np.sin(np.arange(300) * 0.37) + np.random.default_rng(0).normal(0, 0.05, 300)
    Path("log.csv").write_text(
        "time (ms),level\n" + "".join(f"{50 * n},{2048 + 900 * x:.0f}\n" for n, x in enumerate(level))
    )
    lines = re.findall(r"^python -m ([^#\n]*)", PAGES[0].read_text("utf-8"), re.MULTILINE)
    # No board is attached, and the choice of a model has its own tests.
    extra = {"host.train": ["--model", "linear"], "hil.flash": ["--dry-run"]}
    for name, *arguments in map(shlex.split, lines):
        main = import_module("hil.__main__" if name == "hil" else name).main
        assert main(arguments + extra.get(name, [])) == 0
    assert Path("out/log/firmware/stm32f4/firmware.hex").exists()
