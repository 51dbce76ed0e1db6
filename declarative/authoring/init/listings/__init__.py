"""Drafts for the repeated records of an HTML page."""

from collections.abc import Iterator, Sequence

from declarative.authoring.init.draft import Draft
from declarative.authoring.init.examples import Example
from declarative.authoring.init.listings.fields import fields_of
from declarative.authoring.init.listings.naming import records_name
from declarative.authoring.init.listings.ranking import record_groups
from declarative.authoring.init.markup.outline import outline
from declarative.authoring.init.markup.row_selector import row_selector
from declarative.base.errors import quoted
from declarative.extraction.documents import Document


def drafts(document: Document, examples: Sequence[Example]) -> Iterator[Draft]:
    """Likeliest first. Each holds all the examples."""
    boxes = outline(document)
    hits = [example.hits(boxes) for example in examples]
    seen = set()
    for group in record_groups(document, [[hit.box for hit in each] for each in hits]):
        if group.members in seen:
            continue
        seen.add(group.members)
        fields, lost = fields_of(group, document, [hit for each in hits for hit in each if group.row_of(hit.box)])
        note = ""
        if lost:
            note = f"left out, since merged cells shift them: the columns {', '.join(map(quoted, lost))}"
        yield Draft(records_name(group.rows), row_selector(group.rows, document), tuple(fields), note=note)
