"""Drafts for an HTML page."""

from collections.abc import Iterator, Sequence

from declarative.authoring.init import from_scripts
from declarative.authoring.init.draft import Draft
from declarative.authoring.init.examples import Example
from declarative.authoring.init.html_fields import html_fields
from declarative.authoring.init.naming import records_name
from declarative.authoring.init.outline import Zone, outline
from declarative.authoring.init.records import record_groups
from declarative.authoring.init.row_selector import row_selector
from declarative.base.errors import quoted
from declarative.extraction.documents import Document

_LITTLE_TEXT = 500


def drafts(document: Document, examples: Sequence[Example]) -> Iterator[Draft]:
    boxes = outline(document.root)
    hits = [example.hits(boxes) for example in examples]
    seen = set()
    for group in record_groups(boxes, [[hit.box for hit in each] for each in hits]):
        if group.members not in seen:
            seen.add(group.members)
            fields, lost = html_fields(group, document, [hit for each in hits for hit in each if group.row_of(hit.box)])
            note = (
                f"left out, since merged cells shift them: the columns {', '.join(map(quoted, lost))}" if lost else ""
            )
            query = row_selector(group.rows, document.root, boxes)
            yield Draft(records_name(group.rows), query, tuple(fields), note=note)
    yield from from_scripts.drafts(document, examples, may_be_drawn(document))


def may_be_drawn(document: Document) -> bool:
    """Whether the page has scripts, and little content of its own."""
    content = sum(box.own for box in outline(document.root) if box.zone is Zone.CONTENT)
    return content < _LITTLE_TEXT and document.root.select_one("script") is not None
