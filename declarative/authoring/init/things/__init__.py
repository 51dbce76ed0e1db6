"""Drafts for a page about one thing: a product, an article, what its data states, or labelled properties."""

from collections.abc import Sequence

from msgspec import structs

from declarative.authoring.init.draft import Draft, Field, Role
from declarative.authoring.init.examples import Example
from declarative.authoring.init.markup.boxes import Zone
from declarative.authoring.init.markup.outline import is_about_something_else, outline
from declarative.authoring.init.markup.slot_query import locate, written
from declarative.authoring.init.things import article, facts, product, stated
from declarative.extraction.documents import Document


def draft(document: Document, *, uses_schema: bool = True, is_last_resort: bool = False) -> Draft | None:
    """None if the page is not about one thing. Without `uses_schema`, no line has a parent."""
    found = product.draft(document, uses_schema=uses_schema)
    if uses_schema and not (found and any(field.name == "price" and not field.of_page for field in found.fields)):
        found = stated.draft(document) or found
    found = found or article.draft(document, uses_schema=uses_schema, is_last_resort=is_last_resort)
    return found or facts.draft(document)


def is_sure(thing: Draft) -> bool:
    """A text without a date, or what a site says of its owner, may only stand around a list that scripts will draw."""
    is_of_the_site = stated.may_be_the_site(thing.query.removeprefix("schema="))
    return not is_of_the_site and (thing.name != "article" or any(field.name == "date" for field in thing.fields))


def with_examples(thing: Draft, document: Document, examples: Sequence[Example]) -> Draft:
    """The draft with a spare field for each example that stands in the page's own content."""
    fields = list(thing.fields)
    for example in examples:
        hits = (hit for hit in example.hits(outline(document)) if hit.box.zone is Zone.CONTENT)
        for hit in [hit for hit in hits if not is_about_something_else(hit.box)][:1]:
            if query := locate(hit.box, document):
                role = Role.LINK if hit.read in ("href", "src") else Role.TEXT
                fields.append(Field("", written(query, hit.read), role, spare=True, of_page=True))
    return structs.replace(thing, fields=tuple(fields))
