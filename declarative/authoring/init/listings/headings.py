"""Headings that stand above runs of rows, as the days of a programme do."""

from collections.abc import Sequence
from itertools import islice

from msgspec import structs

from declarative.authoring.init.listings.attributes import leads_to_a_page
from declarative.authoring.init.listings.columns import ColumnSearch, FoundColumn
from declarative.authoring.init.listings.groups import RowGroup
from declarative.authoring.init.listings.readings import Reading
from declarative.authoring.init.markup.boxes import HEADINGS, Box
from declarative.authoring.init.markup.outline import outline
from declarative.authoring.init.texts import tells_a_day
from declarative.extraction.documents import Document

_LONGEST_HEADING = 80
_REACH = 12


def is_above_rows(column: FoundColumn) -> bool:
    """Whether it gives most rows a value from outside them, and not all the same one."""
    filled = [boxes[0] for boxes in column.matches if boxes]
    return len(filled) >= 0.8 * len(column.matches) and len({box.text for box in filled}) > 1


def _heading_before(row: Box, earlier: Box, boxes: list[Box]) -> Box | None:
    between = boxes[max(earlier.last + 1, row.number - _REACH) : row.number]
    short = [box for box in between if 0 < box.size < _LONGEST_HEADING and not box.holds(row) and not box.is_hidden]
    days = (box for box in short if tells_a_day(box.text, box.lang))
    headings = (box for box in reversed(short) if box.tag in HEADINGS or (box.tag == "tr" and len(box.children) == 1))
    return next(days, None) or next(headings, None)


def _is_linked(heading: Box) -> bool:
    return any(box.is_link and leads_to_a_page(box) for box in (*heading.walk(), *islice(heading.ancestors(), 4)))


def heading_column(rows: Sequence[Box], group: RowGroup, document: Document) -> FoundColumn | None:
    """The field for headings that stand between runs of rows, as the days of a programme do."""
    boxes = outline(document)
    pairs = islice(zip(group.rows, group.rows[1:], strict=False), 500)
    found = [_heading_before(row, (group.followers(earlier) or [earlier])[-1], boxes) for earlier, row in pairs]
    headings = list(filter(None, found))
    if not headings or (len(headings) == 1 and len(group.rows) > 30):
        return None
    is_day = tells_a_day(headings[0].text, headings[0].lang)
    first = group.rows[0]
    before = boxes[max(0, first.number - 3 * _REACH) : first.number]
    if all(box.kind != headings[0].kind for box in before):  # the first rows have such a heading too
        return None
    rows = sorted({*rows, group.rows[found.index(headings[0]) + 1]}, key=lambda row: row.number)
    for column in filter(is_above_rows, ColumnSearch(rows, document, []).columns([Reading(headings[0])], (), 1)):
        name = "date" if is_day else "title" if len(headings) > 0.9 * len(found) else "section"
        # A heading with a link is the title of a record of another sort.
        if name != "section" or not any(_is_linked(box) for each in column.matches for box in each):
            return column._replace(field=structs.replace(column.field, name=name))
    return None
