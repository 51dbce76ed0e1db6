"""A curl URL: its globs and variables become slots."""

import re
from collections.abc import Sequence
from typing import Any, overload

from declarative.base.errors import SpecError
from declarative.base.escapes import Escape
from declarative.languages.context import VARIABLE, Context
from declarative.languages.words import Word
from declarative.tree.requests import Axis, Slot, Text

_PART = re.compile(
    rf"{VARIABLE.pattern}|\\(?P<plain>[\[\]{{}}])"
    r"|\[(?:(?P<low>[0-9]{1,18})-(?P<high>[0-9]{1,18})|(?P<letters>[a-z]-[a-z]|[A-Z]-[A-Z]))(?::(?P<step>[0-9]{1,18}))?\]"
    r"|\{(?P<choices>(?:\\.|[^{}\\,])*+(?:,(?:\\.|[^{}\\,])*+)++)\}"
)
_MOST_GLOBS = 100


class _Numbers(Sequence[str]):
    """A range as zero-padded text, which takes no memory however long it is."""

    def __init__(self, numbers: range, width: int) -> None:
        self._numbers, self._width = numbers, width

    def __len__(self) -> int:
        return len(self._numbers)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[str]: ...
    def __getitem__(self, index: Any) -> Any:
        found = self._numbers[index]
        if isinstance(found, range):
            return _Numbers(found, self._width)
        return str(found).zfill(self._width)


def _values(glob: re.Match[str]) -> Sequence[str]:
    if glob["choices"]:
        return [re.sub(r"\\(.)", r"\1", choice) for choice in re.split(r"(?<!\\),", glob["choices"])]
    step = int(glob["step"] or 1)
    if not step:
        return []
    if glob["letters"]:
        first, last = glob["letters"].split("-")
        return [chr(code) for code in range(ord(first), ord(last) + 1, step)]
    numbers = range(int(glob["low"]), int(glob["high"]) + 1, step)
    if glob["low"].startswith("0"):
        return _Numbers(numbers, width=len(glob["low"]))
    return _Numbers(numbers, width=0)


def _axis(glob: re.Match[str], number: int, word: Word) -> Axis:
    values = _values(glob)
    if not values:
        raise SpecError.at(word.where, f"the range {glob[0]} is empty")
    if number == _MOST_GLOBS:
        raise SpecError.at(word.where, f"a URL can have at most {_MOST_GLOBS} globs")
    return Axis(f"[{number}]", values, shown=False)


def read_url(word: Word, context: Context, *, has_globs: bool) -> tuple[Text, list[Axis]]:
    """The URL with a slot for each variable and glob, and the globs' values. Raises SpecError."""
    parts: list[str | Slot] = []
    plain: list[str] = []
    axes: list[Axis] = []
    index = 0
    for found in _PART.finditer(word.text):
        plain.append(word.text[index : found.start()])
        index = found.end()
        if found[1]:
            slot = context.slot(found[1], Escape.PERCENT, word.where)
        elif found["plain"] or not has_globs:
            plain.append(found["plain"] or found[0])
            continue
        else:
            axes.append(_axis(found, len(axes), word))
            slot = Slot(axes[-1].name)
        parts += ["".join(plain), slot]
        plain.clear()
    parts.append("".join(plain) + word.text[index:])
    return tuple(part for part in parts if part), axes
