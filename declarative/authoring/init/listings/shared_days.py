"""The day of records that share one: it stands in the first of them, or in a plain line above."""

from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from statistics import fmean

from declarative.authoring.init import trial
from declarative.authoring.init.draft import Draft, Field
from declarative.authoring.init.listings.days import is_day_caption, is_only_a_day
from declarative.authoring.init.listings.groups import RowGroup
from declarative.authoring.init.markup.boxes import Box
from declarative.authoring.init.texts import has_clock, tells_a_day
from declarative.extraction.documents import Document

_ROWS_READ = 60
_BOXES_READ = 30


def _test(box: Box) -> str:
    return box.tag + "".join(hook.xpath for hook in box.hooks[:1])


def _in_an_earlier_row(first: Box) -> Iterator[str]:
    if first.children and is_day_caption(cell := first.children[0]):
        rows = f"(. | preceding-sibling::{first.tag})"
        yield f"({rows}/*[1][self::{_test(cell)}][normalize-space()])[last()]"
        yield f"{rows}[count(*)={len(first.children)}][last()]/*[1]"  # a cell that spans the later rows


def _opening_day(row: Box) -> Box | None:
    """The named element with which the row starts, if that is only a day."""
    first = next((box for box in islice(row.walk(), _BOXES_READ) if box.own), None)
    if first is None:
        return None
    around = takewhile(lambda box: box is not row and is_only_a_day([box]), (first, *first.ancestors()))
    return next((box for box in around if box.is_named and is_day_caption(box)), None)


def _inside_an_earlier_row(group: RowGroup) -> Iterator[str]:
    day = _opening_day(group.rows[0])
    if day and fmean(has_clock(row.text) for row in group.sample) > 0.5:
        yield f"(preceding::{_test(day)}[normalize-space()][1] | .//{_test(day)}[normalize-space()])[last()]"


def _in_a_line_above(first: Box) -> Iterator[str]:
    if (line := first.sibling(-1)) and is_day_caption(line) and is_only_a_day([line]):
        tests = (
            "not(.//a)",
            f"count(*)={len(line.children)}",
            *map(_test, line.children[:1]),
            "*[last()][not(node())]",
        )
        yield from (f"preceding-sibling::{line.tag}[{test}][1]" for test in tests)
    if first.parent and first.parent.parent and first.parent.parent.own:  # an outer list's item
        yield "../../text()[normalize-space()][1]"


def shared_day(group: RowGroup, query: str, fields: Sequence[Field], document: Document) -> Field | None:
    """`query` finds the rows, and `fields` are those that they have so far."""
    if group.is_dated or any(field.name == "date" and field.query.startswith("xpath=") for field in fields):
        return None
    inside = list(_inside_an_earlier_row(group))
    for path in (*_in_an_earlier_row(group.rows[0]), *inside, *_in_a_line_above(group.rows[0])):
        field = Field("date", f"xpath={path}")
        texts = [text for (text,) in trial.read(Draft("rows", query, (field,)), document, _ROWS_READ)]
        is_telling = len(set(texts)) > (path not in inside)  # a busy day may fill the page
        if is_telling and all(text and tells_a_day(text, document.place.lang) for text in texts):
            return field
    return None
