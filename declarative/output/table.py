"""Records as a table for a person to read."""

import shutil
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from wcwidth import wcswidth, wcwidth

from declarative.base.jsontext import compact
from declarative.base.source import printable
from declarative.output.printing import is_terminal, write_out
from declarative.output.records.stamps import OWN_FIELDS

_GAP = "  "
# A column that is cut below this shows nothing of use, so the table is left too wide instead.
_LEAST_WIDTH = 8


def _cell(value: Any) -> str:
    """Return a value as one line that cannot steer a terminal."""
    if value is None:
        return ""
    if not isinstance(value, str):
        value = compact(value)
    return printable(" ".join(value.split()))


def _fit(widths: list[int], numeric: list[bool], room: int) -> list[int]:
    """Return the columns' widths, with the widest texts cut alike until all fit. A cut number would read as another."""
    for limit in range(max(room, _LEAST_WIDTH), _LEAST_WIDTH - 1, -1):
        fitted = [width if is_numeric else min(width, limit) for width, is_numeric in zip(widths, numeric, strict=True)]
        if sum(fitted) <= room:
            break
    return fitted


def _cut(text: str, width: int) -> str:
    """Return the text, or as much of it as fits before an ellipsis."""
    if wcswidth(text) <= width:
        return text
    used = 0
    for index, character in enumerate(text):
        used += wcwidth(character)
        if used >= width:
            return text[:index] + "…"
    return text


def _line(cells: Sequence[str], widths: Sequence[int], numeric: Sequence[bool]) -> str:
    parts = []
    for cell, width, is_numeric in zip(cells, widths, numeric, strict=True):
        text = _cut(cell, width)
        padding = " " * (width - wcswidth(text))
        if is_numeric:
            parts.append(padding + text)
        else:
            parts.append(text + padding)
    return _GAP.join(parts).rstrip() + "\n"


def render_table(records: Sequence[Mapping[str, Any]], columns: Sequence[str], *, width: int | None = None) -> str:
    """Return a table of the columns and of any other field that a record has. Text is cut to fit `width`."""
    names = sorted(dict.fromkeys(chain(columns, *records)), key=lambda name: name in OWN_FIELDS)
    header = [_cell(name) for name in names]
    rows = [[_cell(record.get(name)) for name in names] for record in records]
    numeric = [all(type(record.get(name)) in (int, float, type(None)) for record in records) for name in names]
    widths = [max(map(wcswidth, cells)) for cells in zip(header, *rows, strict=True)]
    if width is not None:
        widths = _fit(widths, numeric, width - len(_GAP) * (len(names) - 1))
    rule = ["─" * column_width for column_width in widths]
    return "".join(_line(cells, widths, numeric) for cells in (header, rule, *rows))


def print_table(records: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> None:
    """Print records as a table that fits the terminal. A pipe or a file gets every value whole. Raises Failure."""
    width = None
    if is_terminal():
        width = shutil.get_terminal_size().columns
    write_out(render_table(records, columns, width=width))
