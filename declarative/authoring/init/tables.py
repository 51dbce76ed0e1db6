"""A table's header, however it is marked up."""

import re
from itertools import islice

from declarative.authoring.init.outline import CELLS, Box

_WIDEST = 200
_ROWS_TRIED = 8


def cells(row: Box) -> list[Box]:
    return [cell for cell in row.children if cell.tag in CELLS]


def span(cell: Box, attribute: str = "colspan") -> int:
    found = re.match(r"\s*([1-9][0-9]{0,2})", cell.attribute(attribute))
    return int(found[1]) if found else 1


def table_of(row: Box) -> Box:
    return next((box for box in row.ancestors() if box.tag == "table"), row)


def is_header(row: Box) -> bool:
    if row.parent and row.parent.tag == "thead":
        return True
    return row.size > 0 and all(cell.tag == "th" or not cell.size for cell in row.children) and not _is_labelled(row)


def _is_labelled(row: Box) -> bool:
    """A record whose cells are empty but for the one that names it."""
    return len(row.children) > 1 and row.children[0].tag == "th" and row.children[-1].tag == "td"


def _is_bold(cell: Box) -> bool:
    return not cell.own and bool(cell.children) and all(child.tag in ("b", "strong") for child in cell.children)


def _acts_as_header(first: Box, others: list[Box]) -> bool:
    """Whether a row of `td` names the columns: it looks different, or has words above a column of numbers or links."""
    top = cells(first)
    below = [row for row in map(cells, others) if len(row) == len(top)]
    if len(top) < 2 or len(below) < 2 or any(cell.size > 40 or re.match(r"\W*\d", cell.text) for cell in top):
        return False
    if re.search("head", first.word, re.IGNORECASE) and not any(row.word == first.word for row in others):
        return True
    if all(_is_bold(cell) or not cell.size for cell in top) and not all(map(_is_bold, below[0])):
        return first.size > 0
    numeric = sum(all(re.match(r"\W*\d", row[index].text) for row in below) for index, c in enumerate(top) if c.size)
    linked = not _has_link(first) and all(map(_has_link, others))
    return (numeric > 0 and not _has_link(first)) or (linked and all(cell.size for cell in top))


def _has_link(row: Box) -> bool:
    return any(box.is_link for box in islice(row.walk(), 50))


def header_rows(table: Box) -> list[Box]:
    every = (row for part in table.children for row in part.children if row.tag == "tr")
    rows = list(islice(every, _ROWS_TRIED))
    while len(rows) > 1 and len(cells(rows[0])) == 1 < len(cells(rows[1])):  # a title across the table
        del rows[0]
    count = next((index for index, row in enumerate(rows) if not is_header(row)), 0)
    if not count and rows and _acts_as_header(rows[0], rows[1:]):
        count = 1
    return rows[:count]


def is_head_of(box: Box | None, row: Box) -> bool:
    """Whether a box names the columns of a table that is made of other elements, such as `div`."""
    if box is None or len(box.children) != len(row.children) or len(row.children) < 2:
        return False
    if box.children[0].attribute("role") == "columnheader":
        return True
    return any(re.search("head", hook.word, re.IGNORECASE) for hook in box.hooks if hook not in row.hooks)


def column_titles(table: Box) -> list[str]:
    """The words above each column, from all rows of the header."""
    titles: dict[int, list[str]] = {}
    covered: set[tuple[int, int]] = set()
    for level, row in enumerate(header_rows(table)):
        if level and len(cells(row)) == 1 and span(row.children[0]) > 1:  # the title of the first group of rows
            break
        column = 0
        for cell in cells(row)[:_WIDEST]:
            while (level, column) in covered:
                column += 1
            text = re.sub(r"\[\w{1,3}\]", "", cell.text)  # less footnote marks
            for index in range(column, min(column + span(cell), _WIDEST)):
                titles.setdefault(index, []).append(text)
                covered.update((level + down, index) for down in range(min(span(cell, "rowspan"), _ROWS_TRIED)))
            column += span(cell)
    return [" ".join(titles.get(index, ())).strip() for index in range(max(titles, default=-1) + 1)]
