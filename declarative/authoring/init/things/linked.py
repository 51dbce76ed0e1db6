"""The fields of the pages that a listing's records lead to, whatever those are about."""

import re
from collections.abc import Iterator, Sequence

from msgspec import structs

from declarative.authoring.init import things, trial
from declarative.authoring.init.data.json_lists import fields_of
from declarative.authoring.init.draft import Draft, Field
from declarative.authoring.init.markup.boxes import Box, Zone
from declarative.authoring.init.markup.outline import outline
from declarative.authoring.init.markup.slot_query import in_quotes, locate, written
from declarative.authoring.init.words import as_name, last_word, word_set
from declarative.extraction.documents import Document, Kind
from declarative.extraction.meaning.labels import pairs_in

_MOST_LABELS = 12
_WANTED = word_set(
    "address author availability brand category company date description location price rating salary sku stock summary"
)


def _labelled(document: Document) -> Iterator[Field]:
    labels = dict.fromkeys(pair.label for pair in pairs_in(document.root, document))
    for label in list(labels)[:_MOST_LABELS]:
        if re.match(r"[^\W\d]", label) and len(label) <= 30 and in_quotes(label):
            yield Field(as_name(label).lower(), f"label={in_quotes(label)}", of_page=True)


def _named(document: Document) -> Iterator[Field]:
    """The page's heading, and each element that alone has a class or id such as `description`."""
    by_name: dict[str, list[Box]] = {}
    for box in outline(document):
        name = "title" if box.tag == "h1" else last_word(box.word or box.attribute("id"))
        if box.size and box.zone is Zone.CONTENT and (name in _WANTED or box.tag == "h1"):
            by_name.setdefault(name, []).append(box)
    for name, boxes in by_name.items():
        if all(map(boxes[0].holds, boxes)) and (query := locate(boxes[-1], document)):
            yield Field(name, written(query), of_page=True)


def _thing(document: Document) -> Draft:
    """Under a link, a parent line would make a list of one, so `schema=` is used only for what nothing else gives."""
    flat, full = things.draft(document, uses_schema=False), things.draft(document)
    if full is None:
        return Draft("", "", ())
    if flat is None:
        return full
    stated = dict(zip((field.name for field in full.fields), trial.read(full, document)[0], strict=True))
    shown = dict(zip((field.name for field in flat.fields), trial.read(flat, document)[0], strict=True))
    if stated.get("price") != shown.get("price") and "price" in stated:
        return full
    return flat


def other_fields(documents: Sequence[Document]) -> Draft:
    """A draft for pages of one kind, from the first of them. Each value stands under one name."""
    first = documents[0]
    if first.kind is Kind.JSON:
        fields = fields_of([document.root for document in documents], ())
        return Draft("", "", tuple(structs.replace(field, of_page=True) for field in fields))
    draft = _thing(first)
    known = {field.name: field for field in draft.fields}
    values = {str(value) for row in trial.read(draft, first) for value in row}
    for field in (*_named(first), *_labelled(first)):
        value = str(trial.value_of(field.query, first) or "")
        if value and value not in values and field.name not in known:
            known[field.name] = field
            values.add(value)
    return structs.replace(draft, fields=tuple(known.values()))
