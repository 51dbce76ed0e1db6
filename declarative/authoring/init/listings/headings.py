"""Headings that stand above runs of rows, as the days of a programme do."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice, pairwise
from statistics import fmean

from msgspec import structs

from declarative.authoring.init.draft import Field
from declarative.authoring.init.listings.attributes import leads_to_a_page
from declarative.authoring.init.listings.columns import ColumnSearch, FoundColumn
from declarative.authoring.init.listings.days import names_day_and_month
from declarative.authoring.init.listings.groups import RowGroup
from declarative.authoring.init.listings.naming import spaced_text
from declarative.authoring.init.listings.readings import Reading
from declarative.authoring.init.markup.boxes import HEADINGS, Box
from declarative.authoring.init.markup.outline import outline
from declarative.authoring.init.sampling import spread
from declarative.authoring.init.texts import DAY_NUMBER, has_clock, is_month, is_weekday, tells_a_day
from declarative.extraction.documents import Document

_LONGEST_HEADING = 80
_REACH = 36
_MOST_KINDS = 3
_MOST_QUERIES = 6


def is_above_rows(column: FoundColumn) -> bool:
    """Whether it gives most rows a value from outside them, and not all the same one."""
    filled = [boxes[0] for boxes in column.matches if boxes]
    return len(filled) >= 0.8 * len(column.matches) and len({box.text for box in filled}) > 1


def _time_named(box: Box) -> str:
    """The name for a heading that says when, or else an empty one."""
    text = spaced_text(box) if box.size < _LONGEST_HEADING else ""
    if re.fullmatch(r"20[0-3]\d", text):
        return "year"
    month = re.fullmatch(r"(\w+)\W*(?:20\d\d)?", text)
    if month and is_month(month[1], box.lang):
        return "month"
    words = re.findall(r"[^\W\d]+", text)
    is_weekday_and_number = len(words) == 1 and is_weekday(words[0], box.lang) and len(text) < len(words[0]) + 8
    return "date" if tells_a_day(text, box.lang) or is_weekday_and_number else ""


def _headings_before(row: Box, start: int, boxes: list[Box]) -> Iterator[Box]:
    """Between the box numbered `start` and the row: those that say when, and the last of any other."""
    between = boxes[max(start, row.number - _REACH) : row.number]
    short = [box for box in between if 0 < box.size < _LONGEST_HEADING and not box.holds(row) and not box.is_hidden]
    times: list[Box] = []
    for box in short:
        if not any(each.holds(box) for each in times) and _time_named(box):
            times.append(box)
    yield from times[-2:]
    others = (box for box in reversed(short) if box.tag in HEADINGS or (box.tag == "tr" and len(box.children) == 1))
    for box in islice(others, 1):
        if box.number >= row.number - _REACH / 3 and not any(each.holds(box) or box.holds(each) for each in times):
            yield box


def _is_linked(heading: Box) -> bool:
    return any(box.is_link and leads_to_a_page(box) for box in (*heading.walk(), *islice(heading.ancestors(), 4)))


def _finds_the_nearest(column: FoundColumn, rows: Sequence[Box], headings: dict[Box, Box]) -> bool:
    """Whether it gives each row the last heading before it, and not an earlier or a later one."""
    starts = [box.number for box in headings.values()]
    right = []
    for row, boxes in zip(rows, column.matches, strict=True):
        latest = starts[index - 1] if (index := bisect(starts, row.number)) else 0
        right += [box.last >= latest and box.number < row.number for box in boxes[:1]]
    return fmean(right) > 0.95


def _column(headings: dict[Box, Box], rows: Sequence[Box], group: RowGroup, document: Document) -> FoundColumn | None:
    """`headings` has those of one kind, each by the row after it."""
    row, heading = next(iter(headings.items()))
    first = group.rows[0]
    before = outline(document)[max(0, first.number - 3 * _REACH) : first.number]
    is_rare = len(headings) == 1 and len(group.rows) > 30
    name = _time_named(heading)
    # The first rows have such a heading too.
    like = (box for box in before if box.tag == heading.tag)
    if (is_rare and not name) or not any(box.kind == heading.kind or name == _time_named(box) != "" for box in like):
        return None
    if heading.is_named and all(any(box.kind == heading.kind for box in each.walk()) for each in group.sample[:5]):
        return None  # a part of another record, which is not among the rows
    name = name or ("title" if len(headings) > 0.9 * (len(group.rows) - 1) else "section")
    rows = sorted({*rows, row}, key=lambda each: each.number)
    for column in filter(
        is_above_rows, ColumnSearch(rows, document, []).columns([Reading(heading)], (), _MOST_QUERIES)
    ):
        if not _finds_the_nearest(column, rows, headings):
            continue
        found = [box for each in column.matches for box in each]
        # A heading with a link is the title of a record of another sort.
        if name == "section" and any(map(_is_linked, found)):
            continue
        if name in ("title", "section") or fmean(bool(_time_named(box)) for box in found[:50]) > 0.5:
            return column._replace(field=structs.replace(column.field, name=name))
    return None


def _of_the_page(rows: Sequence[Box], document: Document) -> list[Field]:
    """The one day or month above rows that give only their hour, or their day's number."""
    some = spread(rows, 20)
    if any(map(names_day_and_month, some)):
        return []
    if not all(has_clock(row.text) or DAY_NUMBER.match(spaced_text(row)) for row in some):
        return []
    before = outline(document)[max(0, rows[0].number - 3 * _REACH) : rows[0].number]
    headings = [box for box in before if box.tag in HEADINGS and _time_named(box) in ("date", "month")]
    if len(headings) != 1:
        return []
    for column in ColumnSearch(some, document, []).columns([Reading(headings[0])], (), _MOST_QUERIES):
        if all(boxes and boxes[0].text == headings[0].text for boxes in column.matches):
            return [structs.replace(column.field, name=_time_named(headings[0]))]
    return []


def heading_fields(rows: Sequence[Box], group: RowGroup, document: Document) -> list[Field]:
    """A programme may have headings for its months and for its days."""
    by_kind: defaultdict[Hashable, dict[Box, Box]] = defaultdict(dict)
    for earlier, row in islice(pairwise(group.rows), 500):
        for box in _headings_before(row, (group.followers(earlier) or [earlier])[-1].last + 1, outline(document)):
            by_kind[box.kind, _time_named(box)][row] = box
    # Those that say when come first.
    kinds = sorted(by_kind.values(), key=lambda each: (not _time_named(next(iter(each.values()))), -len(each)))
    fields: dict[str, Field] = {}
    for headings in kinds[:_MOST_KINDS]:
        if column := _column(headings, rows, group, document):
            fields.setdefault(column.field.name, column.field)
    return list(fields.values()) or _of_the_page(rows, document)
