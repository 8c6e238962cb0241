"""Laying sections out as one HTML file that needs nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2

from export.atomic import write_file


@dataclass(frozen=True)
class Section:
    title: str
    caption: str
    svg: str = ""
    table: Sequence[Sequence[str]] = ()  # its first row is the heading
    wide: bool = False


@dataclass
class Page:
    """Everything but a section's `svg` is escaped."""

    title: str
    facts: Mapping[str, str]
    remarks: list[str]
    passed: bool | None = None
    sections: list[Section] = field(default_factory=list)

    def add(self, *sections: Section | None) -> None:
        self.sections += filter(None, sections)

    def write(self, path: Path) -> None:
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("host.report", "."),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
        )
        write_file(path, environment.get_template("page.html").render(vars(self)))
