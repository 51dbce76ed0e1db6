"""A trial, laid out for a terminal. All text goes in as `Text`, so nothing from a page is read as markup."""

from collections.abc import Iterator
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from declarative.authoring.explain.notes import Note
from declarative.authoring.explain.reasons import reasons
from declarative.authoring.explain.trial import Trial
from declarative.base.errors import printable
from declarative.base.jsontext import as_text, compact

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
    style = "bold red"
    if note.count:
        style = "green"
    elif note.optional:
        style = "yellow"
    return Text(f"{note.count:,}/{note.of:,}" if partly else f"{note.count:,}", style)


def _why(note: Note) -> list[str]:
    if note.count or note.miss is None:
        return []
    return reasons(note.miss) or ["nothing like it is on the page"]


class _Listing:
    """The spec's lines, each with its count and a sample beside it, and what else it has to say below it."""

    def __init__(self, trial: Trial, console: Console) -> None:
        self._trial = trial
        self._console = console
        self._lines = trial.spec.source.text.rstrip("\n").split("\n")
        self._notes: dict[int, list[Note]] = {}
        for where, note in sorted(trial.notes.items(), key=lambda item: item[0].start):
            if not note.hidden:
                self._notes.setdefault(where.line, []).append(note)
        self._events = {where.line: event for where, event in trial.events.items()}
        self._digits = len(str(len(self._lines)))
        self._count_width = max((len(_count(note)) for note in trial.notes.values()), default=1)
        longest = max((len(self._lines[number - 1]) for number in self._notes), default=0)
        self._code_width = max(12, min(longest, console.width * 11 // 20 - self._digits))
        self._sample_width = max(8, console.width - self._digits - self._code_width - self._count_width - 6)

    def __iter__(self) -> Iterator[Text]:
        for number, line in enumerate(self._lines, 1):
            notes = self._notes.get(number, [])
            margin = Text(f"{number:>{self._digits}}  ", "dim")
            if len(notes) == 1:
                yield self._row(margin, line, notes[0])
                yield from self._remarks(line, _why(notes[0]), "yellow")
            else:
                whole = _text(self._trial, line, "" if notes else "dim")
                whole.truncate(self._console.width - self._digits - 2, overflow="ellipsis")
                yield Text.assemble(margin, whole)
                # Several selectors on one line, as in JSON, each get a row of their own.
                for note in notes:
                    yield self._row(Text(" " * len(margin)), f"  · {note.key}", note)
                    yield from self._remarks(line, _why(note), "yellow")
            if number in self._events:
                yield from self._remarks(line, [self._events[number]], "cyan")

    def _row(self, margin: Text, code: str, note: Note) -> Text:
        count = _count(note)
        count.align("right", self._count_width)
        sample = ""
        if note.sample is not None and note.count:
            sample = compact(note.sample)[:_LONGEST_VALUE]
        shown = _cell(_text(self._trial, sample, "cyan"), self._sample_width)
        row = Text.assemble(margin, _cell(_text(self._trial, code), self._code_width), "  ", count, "  ", shown)
        row.rstrip()
        return row

    def _remarks(self, line: str, remarks: list[str], style: str) -> Iterator[Text]:
        indent = self._digits + 2 + min(len(line) - len(line.lstrip()), 8)
        for remark in remarks:
            lead = "↳ "
            for part in _text(self._trial, remark, style).wrap(self._console, self._console.width - indent - 2):
                part.rstrip()
                yield Text.assemble(" " * indent, lead, part)
                lead = "  "


def _value(trial: Trial, value: Any) -> Text:
    return _text(trial, " ".join(as_text(value)[:_LONGEST_VALUE].split()))


def _widths(heads: list[Text], rows: list[list[Text]]) -> list[int]:
    return [max(cell.cell_len for cell in column) for column in zip(heads, *rows, strict=True)]


def _sideways(trial: Trial, records: list[dict[str, Any]], fields: list[str]) -> tuple[list[Text], list[list[Text]]]:
    heads = [Text("field"), *(Text(f"record {number}") for number in range(1, len(records) + 1))]
    rows = [
        [_text(trial, field, "bold"), *(_value(trial, record.get(field)) for record in records)] for field in fields
    ]
    return heads, rows


def _narrowed(widths: list[int], width: int) -> list[int]:
    """The widest columns give way first."""
    widths = list(widths)
    while sum(widths) + 3 * (len(widths) - 1) > width and max(widths) > 1:
        widths[widths.index(max(widths))] -= 1
    return widths


def _table(trial: Trial, width: int) -> Table:
    """A column for each field or, if there is no room for that, for each record."""
    records = trial.records[:_RECORDS_SHOWN]
    fields = list(dict.fromkeys(key for record in records for key in record if key != "_url"))
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    heads = [_text(trial, field) for field in fields]
    rows = [[_value(trial, record.get(field)) for field in fields] for record in records]
    if sum(min(size, _NARROWEST_COLUMN) + 3 for size in _widths(heads, rows)) > width:
        heads, rows = _sideways(trial, records[: max(1, width // (2 * _NARROWEST_COLUMN))], fields)
    widths = _narrowed(_widths(heads, rows), width)
    for head, size in zip(heads, widths, strict=True):
        table.add_column(head, width=size, no_wrap=True, overflow="ellipsis")
    for row in rows:
        table.add_row(*row)
    return table


def show(trial: Trial, console: Console) -> None:
    for line in _Listing(trial, console):
        console.print(line, no_wrap=True, crop=False)
    count, pages = len(trial.records), trial.report.pages
    console.print(Text(f"\n{count:,} record{'s' * (count != 1)} from {pages} page{'s' * (pages != 1)}"))
    if count:
        console.print(_table(trial, console.width))
