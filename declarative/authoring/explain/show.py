"""A trial, laid out for a terminal. All text goes in as `Text`, so nothing from a page is read as markup."""

from collections.abc import Iterator
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from declarative.authoring.explain.reasons import reasons
from declarative.authoring.explain.trial import Note, Trial
from declarative.base.errors import printable
from declarative.base.jsontext import compact

_RECORDS_SHOWN = 5
_NARROWEST_COLUMN = 14
_LONGEST_VALUE = 200


def _text(trial: Trial, text: str, style: str = "") -> Text:
    return Text(printable(trial.report.secrets.mask(text)).expandtabs(4), style)


def _cell(text: Text, width: int) -> Text:
    text.truncate(width, overflow="ellipsis", pad=True)
    return text


def _count(note: Note) -> Text:
    partly = note.of is not None and 0 < note.count < note.of
    style = "green" if note.count else "yellow" if note.optional else "bold red"
    return Text(f"{note.count:,}/{note.of:,}" if partly else f"{note.count:,}", style)


def _why(note: Note) -> list[str]:
    if note.count or note.miss is None:
        return []
    return reasons(note.miss) or ["nothing like it is on the page"]


def _lines(trial: Trial, console: Console) -> Iterator[Text]:
    lines = trial.spec.source.text.rstrip("\n").split("\n")
    by_line: dict[int, list[Note]] = {}
    for where, note in sorted(trial.notes.items(), key=lambda item: item[0].start):
        if not note.hidden:
            by_line.setdefault(where.line, []).append(note)
    digits = len(str(len(lines)))
    counts = max((len(_count(note)) for note in trial.notes.values()), default=1)
    longest = max((len(lines[number - 1]) for number in by_line), default=0)
    code = max(12, min(longest, console.width * 11 // 20 - digits))
    rest = max(8, console.width - digits - code - counts - 6)
    for number, line in enumerate(lines, 1):
        notes, margin = by_line.get(number, []), Text(f"{number:>{digits}}  ", "dim")
        if len(notes) != 1:
            whole = _text(trial, line, "" if notes else "dim")
            whole.truncate(console.width - digits - 2, overflow="ellipsis")
            yield Text.assemble(margin, whole)
        for note in notes:
            # Several selectors on one line, as in JSON, each get a row of their own.
            head = (
                (margin, _text(trial, line))
                if len(notes) == 1
                else (" " * len(margin), _text(trial, f"  · {note.key}"))
            )
            count = _count(note)
            count.align("right", counts)
            sample = "" if note.sample is None or not note.count else compact(note.sample)[:_LONGEST_VALUE]
            row = Text.assemble(
                head[0], _cell(head[1], code), "  ", count, "  ", _cell(_text(trial, sample, "cyan"), rest)
            )
            row.rstrip()
            yield row
            for reason in _why(note):
                indent = digits + 2 + min(len(line) - len(line.lstrip()), 8)
                for index, part in enumerate(_text(trial, reason, "yellow").wrap(console, console.width - indent - 2)):
                    part.rstrip()
                    yield Text.assemble(" " * indent, "  " if index else "↳ ", part)


def _value(trial: Trial, value: Any) -> Text:
    text = "" if value is None else value if isinstance(value, str) else compact(value)
    return _text(trial, " ".join(text[:_LONGEST_VALUE].split()))


def _widths(heads: list[Text], rows: list[list[Text]]) -> list[int]:
    return [max(cell.cell_len for cell in column) for column in zip(heads, *rows, strict=True)]


def _table(trial: Trial, width: int) -> Table:
    """A column for each field or, if there is no room for that, for each record."""
    records = trial.records[:_RECORDS_SHOWN]
    fields = list(dict.fromkeys(key for record in records for key in record if key != "_url"))
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    heads = [_text(trial, field) for field in fields]
    rows = [[_value(trial, record.get(field)) for field in fields] for record in records]
    if sum(min(size, _NARROWEST_COLUMN) + 3 for size in _widths(heads, rows)) > width:
        records = records[: max(1, width // (2 * _NARROWEST_COLUMN))]
        heads = [Text("field"), *(Text(f"record {number}") for number in range(1, len(records) + 1))]
        rows = [
            [_text(trial, field, "bold"), *(_value(trial, record.get(field)) for record in records)] for field in fields
        ]
    widths = _widths(heads, rows)
    while sum(widths) + 3 * (len(widths) - 1) > width and max(widths) > 1:
        widths[widths.index(max(widths))] -= 1
    for head, size in zip(heads, widths, strict=True):
        table.add_column(head, width=size, no_wrap=True, overflow="ellipsis")
    for row in rows:
        table.add_row(*row)
    return table


def show(trial: Trial, console: Console) -> None:
    for line in _lines(trial, console):
        console.print(line, no_wrap=True, crop=False)
    count, pages = len(trial.records), trial.report.pages
    console.print(Text(f"\n{count:,} record{'s' * (count != 1)} from {pages} page{'s' * (pages != 1)}"))
    if count:
        console.print(_table(trial, console.width))
