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
        return _Numbers(found, self._width) if isinstance(found, range) else str(found).zfill(self._width)


def _values(glob: re.Match[str]) -> Sequence[str]:
    if glob["choices"]:
        return [re.sub(r"\\(.)", r"\1", choice) for choice in re.split(r"(?<!\\),", glob["choices"])]
    if not (step := int(glob["step"] or 1)):
        return []
    if letters := glob["letters"]:
        return [chr(code) for code in range(ord(letters[0]), ord(letters[2]) + 1, step)]
    width = len(glob["low"]) if glob["low"][0] == "0" else 0
    return _Numbers(range(int(glob["low"]), int(glob["high"]) + 1, step), width)


def read_url(word: Word, globbing: bool, context: Context) -> tuple[Text, list[Axis]]:
    parts: list[str | Slot] = []
    plain: list[str] = []
    axes: list[Axis] = []
    index = 0
    for found in _PART.finditer(word.text):
        plain.append(word.text[index : found.start()])
        index = found.end()
        if found[1]:
            slot = context.slot(found[1], Escape.PERCENT, word.where)
        elif found["plain"] or not globbing:
            plain.append(found["plain"] or found[0])
            continue
        else:
            if not (values := _values(found)):
                raise SpecError.at(word.where, f"the range {found[0]} is empty")
            if len(axes) == _MOST_GLOBS:
                raise SpecError.at(word.where, f"a URL can have at most {_MOST_GLOBS} globs")
            axes.append(Axis(f"[{len(axes)}]", values, shown=False))
            slot = Slot(axes[-1].name)
        parts += ["".join(plain), slot]
        plain.clear()
    parts.append("".join(plain) + word.text[index:])
    return tuple(part for part in parts if part), axes
