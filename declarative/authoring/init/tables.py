"""A table's header, however it is marked up."""

import re
from itertools import islice

from declarative.authoring.init.filters import FOOTNOTE
from declarative.authoring.init.outline import CELLS, Box, span

_ROWS_TRIED = 8
_BOLD = ("b", "strong")


def cells(row: Box) -> list[Box]:
    return [cell for cell in row.children if cell.tag in CELLS]


def table_of(row: Box) -> Box:
    return next((box for box in row.ancestors() if box.tag == "table"), row)


def is_header(row: Box) -> bool:
    if row.parent and row.parent.tag == "thead":
        return True
    return row.size > 0 and all(cell.tag == "th" or not cell.size for cell in row.grid) and not _is_labelled(row)


def _is_labelled(row: Box) -> bool:
    """A record whose cells are empty but for the one that names it."""
    return len(row.children) > 1 and row.children[0].tag == "th" and row.children[-1].tag == "td"


def _is_bold(cell: Box) -> bool:
    texts = [box for box in islice(cell.walk(), 10) if box.own]
    return bool(texts) and all(box.tag in _BOLD or (box.parent and box.parent.tag in _BOLD) for box in texts)


def _acts_as_header(first: Box, others: list[Box]) -> bool:
    """Whether a row of `td` names the columns: it looks different, or has words above a column of numbers or links."""
    top = first.grid
    below = [row.grid for row in others if len(row.grid) == len(top)]
    if (
        len(first.children) < 2
        or len(below) < 2
        or any(cell.size > 40 or re.match(r"\W*\d", cell.text) for cell in top)
    ):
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
    titles: dict[int, dict[Box, str]] = {}
    for level, row in enumerate(header_rows(table)):
        if level and len(cells(row)) == 1 and span(row.children[0]) > 1:  # the title of the first group of rows
            break
        for column, cell in enumerate(row.grid):
            titles.setdefault(column, {})[cell] = re.sub(FOOTNOTE, "", cell.text)
    return [" ".join(texts.values()).strip() for texts in titles.values()]
