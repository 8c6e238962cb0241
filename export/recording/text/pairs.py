"""The labelled values on one line of a serial capture."""

import re
from functools import lru_cache
from typing import NamedTuple

from export.recording import measures

# Not those of `1/30`, `0x1f` or `[main.c:94]:`, nor those that line noise parts from more.
_DIGITS = r"(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?+(?![.:/-]\d|x\w|\]:|�++[\d.])"
_PLAIN = r"-?+[0-9]++\.?+[0-9]*+(?![^\s,;])"  # the usual case, which is quicker to match
NUMBER = rf"(?:{_PLAIN}|[-+]?+(?:{_DIGITS}|(?i:nan|inf)\b)|ovf|null)"
_OPENING = r"""[\s(\["']*+"""
# One or more numbers, at the start of the line or after a label. The colon in 12:30 is no label's.
_VALUES = re.compile(
    rf"(?:^|=|(?<!\b\d)(?<!\b\d\d):|:(?=\s)){_OPENING}({NUMBER}(?:[,;\s]+{NUMBER}(?![^\W\d]))*)"
)
_UNIT = re.compile(rf"\s*(?:{measures.UNIT}|\*[CF])(?=[\s,;|]|$)")
_STATE = "(?i:on|off|true|false|high|low|yes|no|ok|open|closed)"
# What stands before a label: a separator, or a value that is a word, as in `led=on` and `Door: open`.
_BREAK = re.compile(rf"(?:=\s*|:)\w+ |: {_STATE} |[,;:|\t{{>]|\s{{2}}|^b'")
_LEAD = re.compile(r"(?:\[[^]]*\]|\d\S* |\W)*")  # such as `[INFO] `, or a number that is not read
_GROUP = re.compile(rf"\b(?!{_STATE}\b)([^\W\d]\w*+(?: \d+)?)\W+$")


class Pair(NamedTuple):
    label: str  # empty for numbers at the start of the line
    numbers: str
    unit: str
    group: str  # `gyro` in `gyro: x=1 y=2`, `gyro x=1 y=2` and `id=gyro x=1 y=2`


class Field(NamedTuple):
    label: str
    size: int  # how many numbers follow it
    group: str = ""

    @property
    def name(self) -> str:
        return self.label if self.label.startswith(f"{self.group} ") else f"{self.group} {self.label}".strip()


Shape = tuple[Field, ...]


def pairs(line: str) -> list[Pair]:
    parts = _VALUES.split(line)
    found, group = [], ""
    for place in range(0, len(parts) - 1, 2):
        before, numbers, after = parts[place : place + 3]
        label, opened = _label(before, place > 0)
        if label or (place == 0 and not before):
            unit, group = _UNIT.match(after), opened or group
            is_next_label = unit and place + 3 < len(parts) and not after[unit.end() :].strip()
            found.append(Pair(label, numbers, unit[0].strip() if unit and not is_next_label else "", group))
    return found if any(pair.label for pair in found) else []


def shape(line: str, shared: set[str]) -> Shape:
    """Only the labels that are `shared` between groups are told apart by their group."""
    return tuple(
        Field(label, len(re.split(r"[,;\s]+", numbers)), group if label in shared else "")
        for label, numbers, _, group in pairs(line)
    )


def pattern(shape: Shape, flags: int) -> re.Pattern[str]:
    """Matches a line of this shape, with a group for each number. Two lines run together do not match."""
    text = rf"(?!(?:[^\W\d]\w*+ )+{re.escape(shape[0].label)}\s*[:=])"  # `max x` is not `x`
    text += "".join(rf"(?=.*?{_whole(group)}\b)" for group in {field.group for field in shape} if group)
    for label, size, _ in shape:
        if label:  # It usually comes at once, and trying that first is quicker.
            text += rf"""(?>[\s,]*+{re.escape(label)}[:=]|.*?{_whole(label)}["'\s]*+[:=])"""
        text += _OPENING + r"[,;\s]++".join([f"({NUMBER})"] * size)
    first = next(field.label for field in shape if field.label)
    return re.compile(rf"{text}(?!.*{_whole(first)}\s*[:=])", flags)


def _whole(label: str) -> str:
    """Not the end of a longer word. Looking back only once the label is found is much faster."""
    return rf"{re.escape(label)}(?<![^\W\d]{re.escape(label)})"


@lru_cache(4096)
def _label(before: str, after_value: bool) -> tuple[str, str]:
    """The label in the text before a value, and the group that it opens. A unit may come first."""
    unit = after_value and _UNIT.match(before)
    if unit and re.search(r"\w", before[unit.end() :]):
        before = before[unit.end() :]
    before = before.rstrip()
    label = _LEAD.sub("", _BREAK.split(before)[-1], 1).rstrip(" \"'-")
    if not re.search(r"[^\W\d]", label):
        return "", ""
    group = _GROUP.search(before[: before.rindex(label)])
    return label, group[1] if group else label.rpartition(" ")[0]
