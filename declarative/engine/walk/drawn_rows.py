"""Whether the pages of a chain have drawn as much of a grid as its `aria-rowcount` and `aria-colcount` state."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from declarative.base.diagnostics import Code, Problem
from declarative.base.source import Span
from declarative.engine.evaluated import EvaluatedPage
from declarative.engine.log import RunLog
from declarative.extraction.documents import Kind, LazyDocument
from declarative.extraction.queries import first_match
from declarative.tree.queries import Css, XPath
from declarative.tree.selections import Gives, Group, Lines, Selection, leaf_of, queries_of

if TYPE_CHECKING:
    from turbohtml import Element

_ROW_COUNT = "aria-rowcount"
_COLUMN_COUNT = "aria-colcount"
# Some grids count a header that is no row of theirs, or a hidden column of ids.
_MARGIN = 1
_HINT = 'a grid draws only the rows in view; read it in a browser block with "> scroll", or add a line for its pages'
_COLUMNS_HINT = "a grid draws only the columns in view; read the JSON that the page loads, or name each with column="


@lru_cache(maxsize=1024)
def _lines_with_rows(lines: Lines) -> list[tuple[Selection, bool]]:
    """Those that may read a grid, each with whether it does so with `@table`."""
    found = []
    for line in lines:
        if not isinstance(next(iter(queries_of(line)), None), Css | XPath):
            continue
        leaf = leaf_of(line)
        is_table = leaf is not None and any(stage.gives is Gives.ROWS for stage in leaf.filters)
        if is_table or (isinstance(line, Group) and line.many):
            found.append((line, is_table))
        # The children of a parent with a pipe run on what that gives, which is not the page.
        if isinstance(line, Group) and line.source is None:
            found += _lines_with_rows(line.children)
    return found


def _may_have_grid(page: LazyDocument) -> bool:
    """A page that a worker has read is parsed again only if its text gives a reason."""
    if not (page.is_parsed or _ROW_COUNT in page.response.text or _COLUMN_COUNT in page.response.text):
        return False
    document = page.get()
    return document.kind is Kind.HTML and document.root.select_one(f"[{_ROW_COUNT}], [{_COLUMN_COUNT}]") is not None


def _grids(evaluated: EvaluatedPage) -> Iterator[tuple[Span, "Element", bool]]:
    """The grids whose rows lines match, or that they read with `@table`, which the last value says."""
    from declarative.extraction.meaning.table_markup import is_row, table_of, tables_in

    for line, is_table in _lines_with_rows(evaluated.lines):
        match = first_match(queries_of(leaf_of(line) or line)[0], evaluated.document)
        if hasattr(match, "closest") and (is_table or is_row(match)):
            inner = tables_in(match) if is_table else []
            if (table := inner[0] if inner else table_of(match)) is not None:
                yield line.where, table, is_table


def _row_marks(grid: "Element") -> Iterator[int]:
    """What tells each row from the others, on any page. A pager may count `aria-rowindex` from 1 again."""
    from declarative.extraction.meaning.table_markup import sections_of

    seen: Counter[object] = Counter()
    for group in (group for section in sections_of(grid) for group in section.groups):
        for row, cells in group.items():
            content = row.attr("aria-rowindex"), *(cell.text for cell in cells)
            seen[content] += 1
            yield hash((content, seen[content]))


def _width(grid: "Element") -> int:
    """The most cells in one row."""
    from declarative.extraction.meaning.table_markup import sections_of

    rows = (cells for section in sections_of(grid) for group in section.groups for cells in group.values())
    return max(map(len, rows), default=0)


def _stated(grid: "Element", attribute: str) -> int | None:
    from declarative.extraction.meaning.table_markup import stated_number

    holder = grid.closest(f"[{attribute}]")
    return None if holder is None else stated_number(holder, attribute)


class DrawnRows:
    def __init__(self) -> None:
        self._stated: dict[Span, int] = {}
        self._drawn: defaultdict[Span, set[int]] = defaultdict(set)
        # For each line with `@table`, the columns that were stated and those that were drawn.
        self._columns: dict[Span, tuple[int, int]] = {}

    def add(self, evaluated: EvaluatedPage) -> None:
        if not _lines_with_rows(evaluated.lines) or not _may_have_grid(evaluated.lazy_document):
            return
        for where, grid, is_table in _grids(evaluated):
            # A line that names its column fails by itself if that is not drawn.
            if is_table and (stated := _stated(grid, _COLUMN_COUNT)) and (width := _width(grid)):
                self._columns[where] = stated, max(width, self._columns.get(where, (0, 0))[1])
            if stated := _stated(grid, _ROW_COUNT):
                self._stated[where] = stated
                self._drawn[where].update(_row_marks(grid))

    def check(self, url: str, log: RunLog) -> None:
        for where, stated in self._stated.items():
            if (drawn := len(self._drawn[where])) < stated - _MARGIN:
                message = f"the grid on {url} says that it has {stated:,} rows, and only {drawn:,} were drawn"
                log.doubt(Code.TOTAL_MISMATCH, Problem(message, _HINT), where, url=url)
        for where, (stated, drawn) in self._columns.items():
            if drawn < stated - _MARGIN:
                message = f"the grid on {url} says that it has {stated:,} columns, and only {drawn:,} were drawn"
                log.doubt(Code.TOTAL_MISMATCH, Problem(message, _COLUMNS_HINT), where, url=url)
