"""Drafts for a page that states each of its records in schema.org data, with no list around them."""

from collections.abc import Iterator

from declarative.authoring.init.draft import MOST_FIELDS, Draft
from declarative.authoring.init.things.page import things_of
from declarative.authoring.init.things.stated import stated_fields
from declarative.authoring.init.words import plural, words_of
from declarative.extraction.documents import Document

_TYPES = ("Event", "JobPosting", "Product", "Article", "Course")
_LEAST_RECORDS = 3


def drafts(document: Document) -> Iterator[Draft]:
    for name in _TYPES:
        things = things_of(name, document)
        if len({str([thing.get(key) for key in ("name", "title", "headline")]) for thing in things}) >= _LEAST_RECORDS:
            fields = {field.name: field for thing in reversed(things[:50]) for field in stated_fields(thing)}
            yield Draft(plural("_".join(words_of(name))), f"schema={name}", tuple(fields.values())[:MOST_FIELDS])
