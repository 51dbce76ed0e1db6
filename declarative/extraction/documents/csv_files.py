"""Separated values as people save them: with any separator, and with titles, comments and footers around the table."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from msgspec import Struct

from declarative.base.errors import Failure
from declarative.base.names import DistinctNames
from declarative.extraction.recognize.totals import is_total_row
from declarative.tree.dialect import RowFields

SEPARATORS = ",;\t|"
EMPTY = "the file is empty"

_SEPARATOR_LINE = re.compile(r"\"?sep=([^\r\n\"])\"?[,;]*(\r\n?|\n)", re.IGNORECASE)
# The header is looked for among so many of the first rows.
_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 1 << 20
_COMMENT = re.compile(r"(#+|//) +\S|##")
_NOTE = re.compile(r"[#*©]|[^\W\d][\w ]*: |(?i:\(?\d[\d,]* (rows?|records?)\b|end of (file|report|list|data))")
# A long name, such as "Isle of Man", has only short words without a capital.
_SENTENCE = re.compile(r" (?:[a-zß-ÿа-я]{3}|(?:by|on) |\d{4}-\d\d)|[a-z]{4}\.$")
# A year may well name a column.
_NUMBER = re.compile(r"(?!(19|20)\d\d$)[^\w#]*\d[\d\W]*")


class _CsvRow(Struct, frozen=True):
    """`start` counts the lines before it, and `width` its cells up to the last that holds anything."""

    cells: list[str]
    start: int
    width: int
    follows_gap: bool

    @property
    def has_number(self) -> bool:
        return any(map(_NUMBER.fullmatch, self.cells))


class _CsvLayout(Struct, frozen=True):
    """One way to read a file. `columns` are the names under which a row gives each of its cells."""

    separator: str
    header: _CsvRow
    columns: list[tuple[str, int]]
    holds_fields: bool
    # Of the first rows below the header, how many have as many cells as it, and how many have more.
    even_rows: int
    wide_rows: int

    @property
    def rank(self) -> tuple[int, ...]:
        is_split = len(self.header.cells) > 1
        even_rows = self.even_rows * is_split
        return self.holds_fields, is_split, not _is_comment(self.header), even_rows, -self.wide_rows, self.header.width


def _rows(text: str, separator: str, *, start: int = 0, strict: bool = False) -> Iterator[_CsvRow]:
    """The rows that hold anything, from line `start` on. Raises Failure."""
    lines = islice(io.StringIO(text, newline=""), start, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", strict=strict)
    line, follows_gap = start, False
    try:
        for cells in reader:
            width = len(cells)
            while width and not cells[width - 1].strip():
                width -= 1
            if width:
                yield _CsvRow(cells, line, width, follows_gap)
            line, follows_gap = start + reader.line_num, not width
    except csv.Error as error:
        raise Failure(f"malformed CSV in line {line + 1}: {error}") from None


def _column_names(header: list[str]) -> list[str]:
    """An unnamed column is called by its number, and a repeated name gets that number after it."""
    names = DistinctNames(ignore_case=False)
    return [names.take(cell.strip() or str(number), number=number) for number, cell in enumerate(header, 1)]


def _columns(header: _CsvRow, fields: Iterable[str]) -> list[tuple[str, int]]:
    """A column takes the spelling of the fields that only it fits."""
    names = _column_names(header.cells)
    spellings: dict[int, list[str]] = {}
    for field in fields:
        fitting = [index for index, name in enumerate(names) if name == field]
        fitting = fitting or [index for index, name in enumerate(names) if name.casefold() == field.casefold()]
        if len(fitting) == 1:
            spellings.setdefault(fitting[0], []).append(field)
    return [(spelling, index) for index, name in enumerate(names) for spelling in spellings.get(index, [name])]


def _usual_width(rows: Sequence[_CsvRow]) -> int:
    """Titles of one cell do not count, nor do columns that are empty in every row."""
    first = next((index for index, row in enumerate(rows) if row.width > 1), 0)
    counts = Counter(len(row.cells) for row in rows[first:])
    usual = max(counts, key=lambda width: (counts[width], width))
    return max(row.width for row in rows[first:] if len(row.cells) == usual)


def _header_by_fields(rows: Sequence[_CsvRow], tables: Sequence[RowFields]) -> int | None:
    """The first row with all the fields of a table, or else with those that it needs. A title may have one too."""
    names = [{name.casefold() for name in _column_names(row.cells[: row.width])} for row in rows]
    for fields in (*(table.all for table in tables), *(table.required for table in tables)):
        wanted = {field.casefold() for field in fields}
        if holding := [index for index, held in enumerate(names) if wanted and wanted <= held]:
            return next((index for index in holding[:2] if rows[index].width > 1), holding[0])
    return None


def _header_by_width(rows: Sequence[_CsvRow]) -> int:
    """The first row that is as wide as those below. One that holds numbers is data, below an uneven header."""
    width = _usual_width(rows)
    table = [index for index, row in enumerate(rows) if row.width > 1 or width == 1]
    even = next((index for index in table if rows[index].width == width and not _is_comment(rows[index])), table[0])
    above = [index for index in table if index < even]
    if not above:
        return even
    if rows[even].has_number or even == len(rows) - 1:
        return next((index for index in above if not _is_comment(rows[index])), above[-1])
    # Rows may leave their last cells out, so a wider line is the header unless this row differs from the data.
    wider = (index for index in above if rows[index].width > width and not _is_comment(rows[index]))
    return even if rows[even + 1].has_number or rows[even].follows_gap else next(wider, even)


def _is_comment(row: _CsvRow) -> bool:
    return _COMMENT.match(row.cells[0]) is not None and not row.cells[0].lower().startswith("# of ")


def _layout(text: str, separator: str, tables: Sequence[RowFields], start: int) -> _CsvLayout | None:
    rows = list(islice(_rows(text, separator, start=start), _SAMPLE_ROWS))
    if not rows:
        return None
    by_fields = _header_by_fields(rows, tables)
    index = _header_by_width(rows) if by_fields is None else by_fields
    header, below = rows[index], rows[index + 1 :]
    size = len(header.cells)
    return _CsvLayout(
        separator,
        header,
        _columns(header, dict.fromkeys(field for table in tables for field in table.all)),
        holds_fields=by_fields is not None,
        even_rows=sum(row.width <= size <= len(row.cells) for row in below),
        wide_rows=sum(row.width > size for row in below),
    )


def _best_layout(text: str, separators: str, tables: Sequence[RowFields]) -> _CsvLayout | None:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    text = text[:_SAMPLE_CHARACTERS]
    stated = _SEPARATOR_LINE.match(text)
    if stated:
        separators = stated[1]
    # A separator that the file lacks would read it as one column, which the first does already if it is missing.
    separators = "".join(each for each in separators if each in text or each == separators[0])
    layouts = (_layout(text, separator, tables, start=int(bool(stated))) for separator in separators)
    return max(filter(None, layouts), key=lambda layout: layout.rank, default=None)


def _note_test(table: list[_CsvRow]) -> Callable[[str], bool]:
    """A spreadsheet pads a footer to the width of its table, so only its words tell it from a record's first cell."""
    first_cells = [row.cells[0] for row in table]
    has_marks = any(map(_NOTE.match, first_cells))
    most_words = max((len(cell.split()) for cell in first_cells), default=0)
    is_filled = bool(table) and all(row.width > 1 for row in table)

    def is_note(text: str) -> bool:
        is_sentence = len(text.split()) > most_words + 1 and _SENTENCE.search(text) is not None
        return (is_sentence and is_filled) or (not has_marks and _NOTE.match(text) is not None)

    return is_note


def _without_footer(rows: list[_CsvRow]) -> list[_CsvRow]:
    """A last row of one cell is a record only if it is written as the records are."""
    end = len(rows)
    while end and rows[end - 1].width == 1:
        end -= 1
    table = rows[:end]
    if end == len(rows) or (not table and len(rows) > 1):
        return rows
    has_bare_cells = any(len(row.cells) == 1 for row in table)
    has_gaps = any(row.follows_gap for row in table[1:])
    is_note = _note_test(table)
    for index, row in enumerate(rows[end:], end):
        is_bare = len(row.cells) == 1 and not has_bare_cells
        if is_bare or (row.follows_gap and not has_gaps) or is_note(row.cells[0]):
            return rows[:index] + [each for each in rows[index + 1 :] if is_bare and len(each.cells) > 1]
    return rows


def _records(text: str, layout: _CsvLayout) -> list[dict[str, str]]:
    size = len(layout.header.cells)
    rows = list(islice(_rows(text, layout.separator, start=layout.header.start, strict=True), 1, None))
    if size > 1:
        rows = _without_footer([row for row in rows if len(row.cells) == size or not _is_comment(row)])
        if rows and is_total_row(rows[-1].cells, [row.cells for row in rows[:-1]]):
            rows.pop()
    is_aligned = any(cell.endswith(" ") for cell in layout.header.cells)
    records = []
    for row in rows:
        cells = [cell.rstrip(" ") for cell in row.cells] if is_aligned else row.cells
        if row.width > size:
            reason = f"it has {len(cells)} cells, and the header in line {layout.header.start + 1} has {size}"
            raise Failure(f"malformed CSV in line {row.start + 1}: {reason}")
        records.append({name: cells[index] for name, index in layout.columns if index < len(cells)})
    return records


def read(text: str, separators: str, tables: Sequence[RowFields]) -> list[dict[str, str]]:
    """The rows of a file that is known to hold separated values. Raises Failure."""
    layout = _best_layout(text, separators, tables)
    if layout is None:
        raise Failure(EMPTY)
    return _records(text, layout)


def read_if_table(text: str, tables: Sequence[RowFields]) -> list[dict[str, str]] | None:
    """The rows of a text that has the spec's fields or even columns, else None. Raises Failure."""
    layout = _best_layout(text, SEPARATORS, tables)
    if layout and (layout.holds_fields or (layout.header.width > 1 and layout.even_rows and not layout.wide_rows)):
        return _records(text, layout)
    return None
