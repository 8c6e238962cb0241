"""Laying sections out as one HTML file that needs nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from export.base.atomic import write_file


@dataclass(frozen=True)
class Section:
    title: str
    caption: str
    svg: str = ""
    table: Sequence[Sequence[str]] = ()  # its first row is the heading
    wide: bool = False


def write(
    path: Path,
    title: str,
    passed: bool | None,
    facts: Mapping[str, str],
    remarks: Sequence[str],
    sections: Sequence[Section | None],
) -> None:
    """Everything but a section's `svg` is escaped. Sections that are None are left out."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("host.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    html = environment.get_template("page.html").render(
        title=title, passed=passed, facts=facts, remarks=remarks, sections=filter(None, sections)
    )
    write_file(path, html)
