"""A table's header and columns, as boxes. For a `table` element, the engine's `Grid` says what they are."""

from collections.abc import Sequence
from itertools import pairwise

from declarative.authoring.init.markup.boxes import Box
from declarative.authoring.init.texts import DAY_NUMBER, is_weekday

FOOTNOTE = r" ?\[\w{1,3}\]"
_LONGEST_DAY = 5000


def table_of(row: Box) -> Box:
    return next((box for box in row.ancestors() if box.tag == "table"), row)


def is_header(row: Box) -> bool:
    return row.table is not None and (row.table.is_header(row.node) or row.node == row.table.likely_plain_header)


def is_head_of(box: Box | None, row: Box) -> bool:
    """Whether a box names the columns of a table that is made of other elements, such as `div`."""
    if box is None or len(box.children) != len(row.children) or len(row.children) < 2:
        return False
    if box.children[0].attribute("role") == "columnheader":
        return True
    return any("head" in hook.word.lower() for hook in box.hooks if hook not in row.hooks)


def column_titles(row: Box) -> list[str]:
    """The header of each column in a table row's `grid`."""
    if row.table is None or not (headers := row.table.likely_headers):
        return []
    cells = row.table.cells(row.node)
    if cells == [cell.node for cell in row.grid]:
        return headers
    by_cell = dict(zip(cells, headers, strict=False))  # a hidden cell takes no column
    return [by_cell.get(cell.node, "") for cell in row.grid]


def _is_week(row: Box) -> bool:
    starts = [DAY_NUMBER.match(cell.text) for cell in row.children[-7:] if cell.size < _LONGEST_DAY]
    days = [int(found[1]) for found in starts if found]
    return len(row.children) in (7, 8) and sum(later == earlier + 1 for earlier, later in pairwise(days)) > 4


def is_in_calendar(row: Box) -> bool:
    """Whether it is a week of a month."""
    titles = [title.split() for title in column_titles(row)[-7:]]
    if len(titles) == 7 and all(
        any(is_weekday(word, row.lang) or word in tuple("SMTWF") for word in words) for words in titles
    ):
        return True
    return len(row.siblings) < 9 and sum(map(_is_week, row.siblings)) > 2


def titles_above(row: Box) -> list[str]:
    """The titles of a row's columns, in a real table or in one that is made of other elements."""
    if titles := column_titles(row):
        return titles
    for head in (row.sibling(-1), (row.parent or row).sibling(-1)):
        if head and is_head_of(head, row):
            return [cell.text for cell in head.children]
    return []


def steady_columns(rows: Sequence[Box]) -> int | None:
    """How many columns, from the left, no merged cell shifts in any row. None if that is all of them."""
    shifted = []
    columns: dict[int, int] = {}
    for row in rows:
        for column, cell in enumerate(row.grid):
            is_start = not column or row.grid[column - 1] is not cell
            if cell.parent is not row:
                shifted.append(column)
            elif is_start and columns.setdefault(cell.place, column) != column:
                shifted.append(min(column, columns[cell.place]))
    return min(shifted, default=None)
