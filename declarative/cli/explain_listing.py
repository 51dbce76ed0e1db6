"""An explanation, laid out for a terminal. All text goes in as `Text`, so nothing from a page is read as markup."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from declarative.authoring.explain.explanation import Explanation, LineResult
from declarative.base.diagnostics import Code, Problem, Severity
from declarative.base.errors import counted
from declarative.base.jsontext import as_text, compact
from declarative.base.source import printable

_RECORDS_SHOWN = 5
_NARROWEST_COLUMN = 14
_LONGEST_VALUE = 200
_STYLES = {Severity.INFO: "cyan", Severity.WARNING: "yellow", Severity.ERROR: "red"}


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text).expandtabs(4), style)


def _remarks(explanation: Explanation) -> defaultdict[int | None, list[tuple[str, Severity]]]:
    """What is said below each line, less what a count of 0 says and the spec's own warnings."""
    remarks: defaultdict[int | None, list[tuple[str, Severity]]] = defaultdict(list)
    for event in explanation.events:
        remarks[event.line].append((event.text, Severity.INFO))
    for found in explanation.further_diagnostics():
        if found.code is not Code.SPEC_SUSPICIOUS:
            said = " ".join(f"{Problem(found.message, found.hint)} {found.note}".split())
            remarks[found.line].append((f"{found.severity}: {said}", found.severity))
    return remarks


def _cell(text: Text, width: int) -> Text:
    text.truncate(width, overflow="ellipsis", pad=True)
    return text


def _count(result: LineResult) -> Text:
    if result.tried is not None and 0 < result.count < result.tried:
        return Text(f"{result.count:,}/{result.tried:,}", "green")
    if result.count:
        return Text(f"{result.count:,}", "green")
    if result.optional:
        return Text("0", "yellow")
    return Text("0", "bold red")


class _SpecListing:
    """The spec's lines, each with its count and a sample beside it, and what else it has to say below it."""

    def __init__(self, explanation: Explanation, console: Console) -> None:
        self._console = console
        self._lines = explanation.spec.rstrip("\n").split("\n")
        self._results: dict[int, list[LineResult]] = {}
        for result in explanation.lines:
            self._results.setdefault(result.line, []).append(result)
        self._remarks = _remarks(explanation)
        self._digits = len(str(len(self._lines)))
        self._count_width = max((len(_count(result)) for result in explanation.lines), default=1)
        longest = max((len(line) for number, line in enumerate(self._lines, 1) if number in self._results), default=0)
        self._code_width = max(12, min(longest, console.width * 11 // 20 - self._digits))
        self._sample_width = max(8, console.width - self._digits - self._code_width - self._count_width - 6)

    def __iter__(self) -> Iterator[Text]:
        for number, line in enumerate(self._lines, 1):
            yield from self._line(number, line)
            for remark, tone in self._remarks[number]:
                yield from self._below(line, remark, tone)
        for remark, tone in self._remarks[None]:
            if tone is Severity.WARNING:
                yield from _text(remark, _STYLES[tone]).wrap(self._console, self._console.width)

    def _line(self, number: int, line: str) -> Iterator[Text]:
        results = self._results.get(number, [])
        margin = Text(f"{number:>{self._digits}}  ", "dim")
        if len(results) != 1:
            whole = _text(line, "" if results or self._remarks[number] else "dim")
            whole.truncate(self._console.width - self._digits - 2, overflow="ellipsis")
            yield Text.assemble(margin, whole)
        for result in results:
            if len(results) == 1:
                yield self._row(margin, line, result)
            else:  # several selectors on one line, as in JSON, each get a row of their own
                yield self._row(Text(" " * len(margin)), f"  · {result.name}", result)
            for reason in result.reasons:
                yield from self._below(line, reason, Severity.WARNING)

    def _row(self, margin: Text, code: str, result: LineResult) -> Text:
        count = _count(result)
        count.align("right", self._count_width)
        sample = ""
        if result.sample is not None and result.count:
            sample = compact(result.sample)[:_LONGEST_VALUE]
        shown = _cell(_text(sample, "cyan"), self._sample_width)
        row = Text.assemble(margin, _cell(_text(code), self._code_width), "  ", count, "  ", shown)
        row.rstrip()
        return row

    def _below(self, line: str, remark: str, tone: Severity) -> Iterator[Text]:
        indent = self._digits + 2 + min(len(line) - len(line.lstrip()), 8)
        lead = "↳ "
        for part in _text(remark, _STYLES[tone]).wrap(self._console, self._console.width - indent - 2):
            part.rstrip()
            yield Text.assemble(" " * indent, lead, part)
            lead = "  "


def _value(value: Any) -> Text:
    return _text(" ".join(as_text(value)[:_LONGEST_VALUE].split()))


def _widths(heads: list[Text], rows: list[list[Text]]) -> list[int]:
    return [max(cell.cell_len for cell in column) for column in zip(heads, *rows, strict=True)]


def _sideways(records: list[dict[str, Any]], fields: list[str]) -> tuple[list[Text], list[list[Text]]]:
    heads = [Text("field"), *(Text(f"record {number}") for number in range(1, len(records) + 1))]
    rows = [[_text(field, "bold"), *(_value(record.get(field)) for record in records)] for field in fields]
    return heads, rows


def _narrowed(widths: list[int], width: int) -> list[int]:
    """The widest columns give way first."""
    widths = list(widths)
    while sum(widths) + 3 * (len(widths) - 1) > width and max(widths) > 1:
        widths[widths.index(max(widths))] -= 1
    return widths


def _table(records: list[dict[str, Any]], width: int) -> Table:
    """A column for each field or, if there is no room for that, for each record."""
    fields = list(dict.fromkeys(key for record in records for key in record if key not in ("_url", "_group")))
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    heads = [_text(field) for field in fields]
    rows = [[_value(record.get(field)) for field in fields] for record in records]
    if sum(min(size, _NARROWEST_COLUMN) + 3 for size in _widths(heads, rows)) > width:
        heads, rows = _sideways(records[: max(1, width // (2 * _NARROWEST_COLUMN))], fields)
    widths = _narrowed(_widths(heads, rows), width)
    for head, size in zip(heads, widths, strict=True):
        table.add_column(head, width=size, no_wrap=True, overflow="ellipsis")
    for row in rows:
        table.add_row(*row)
    return table


def show(explanation: Explanation, console: Console) -> None:
    """Print the listing, the warnings that belong to no line, and the first records of each group."""
    for line in _SpecListing(explanation, console):
        console.print(line, no_wrap=True, crop=False)
    console.print(Text(f"\n{counted(len(explanation.records), 'record')} from {counted(explanation.pages, 'page')}"))
    groups: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    for record in explanation.records:
        groups[str(record.get("_group"))].append(record)
    for name, records in groups.items():
        if len(groups) > 1:
            console.print(_text(f"\n_group {name}: {counted(len(records), 'record')}", "bold"))
        console.print(_table(records[:_RECORDS_SHOWN], console.width))
