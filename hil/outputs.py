"""The files that a bench writes. Each may replace only what an earlier bench wrote there."""

from pathlib import Path

from export.base import claims
from export.errors import UserError

# How each of the bench's own files begins. The monitor's log counts overruns, and cannot be made again.
_OURS = {
    "--save": rb"sample,step,(?!.*,overruns\b)",
    "--alarms": rb"sample,score,alarm\r?\n",
    "--junit": rb'<\?xml .*\s*<testsuites>\s*<testsuite name="foretick\.',
    "--report": claims.report("Bench"),
}
_OUR_PICTURE = rb"(?s)\x89PNG.*tEXtSoftware\x00Foretick"


def claim(paths: dict[str, Path], recording: Path | None) -> None:
    """Refuse outputs that cannot be written or would destroy a file. `paths` go by option."""
    report = paths.get("--report")
    if report and report.suffix.lower() == ".png":
        raise UserError(f"--report names an HTML file, not {report}. Its picture is written beside it.")
    taken = {recording.resolve(): f"the recording, {recording}"} if recording else {}
    for option, path in paths.items():
        claims.require_place(path)
        for file in (path, picture(path)) if option == "--report" else (path,):
            if (other := taken.get(file.resolve())) is not None:
                raise UserError(f"{option} would overwrite {other}. Give it another name.")
            taken[file.resolve()] = f"{file}, which {option} writes"
        claims.claim(path, _OURS[option], "bench", option)
    if report and not report.exists() and not may_draw(report):
        raise UserError(
            f"the report's picture would replace {picture(report)}, which no bench drew. Move it, or give "
            "--report another name."
        )


def picture(report: Path) -> Path:
    return report.with_suffix(".png")


def may_draw(report: Path) -> bool:
    """Whether the place of the report's picture is free, or holds one that a bench drew."""
    return claims.is_replaceable(picture(report), _OUR_PICTURE)
