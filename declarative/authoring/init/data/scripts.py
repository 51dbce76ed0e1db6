"""Drafts for records that a page holds only as JSON in a script: JSON-LD, a framework's data or a variable."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from msgspec import structs

from declarative.authoring.init import trial
from declarative.authoring.init.data import frameworks, json_lists, linked_lists
from declarative.authoring.init.data.json_lists import Collection
from declarative.authoring.init.draft import Draft
from declarative.authoring.init.examples import Example
from declarative.authoring.init.markup.hooks import is_plain
from declarative.authoring.init.markup.outline import may_be_drawn, shown_text
from declarative.authoring.init.words import word_set, words_of
from declarative.base.jsontext import parse_or
from declarative.extraction.documents import Document
from declarative.extraction.documents.html import HTML
from declarative.extraction.documents.markup import squeeze
from declarative.extraction.page_data.positions import holds_positions

_MOST_VARIABLES = 20
_ASSIGNMENT = re.compile(r"""\b(\w{2,40}) ?= ?(?=\{\s*"|\[\s*\{\s*")""")
_NOTE = "the records are from JSON in a script; if the page shows others, try --browser"
_MOST_TRIED = 8
_ROWS_COMPARED = 40
_NAME_KEYS = word_set("name title headline")
_RECORD_KEYS = _NAME_KEYS | {"text", "url"}
_FACT_KEYS = word_set("date datetime start starts begin price published posted")
# JSON-LD's other lists are breadcrumbs, authors and the like.
_ITEM_LIST = 'script[type$="ld+json"]:contains("\\"ItemList\\"") | @json'


def _variables(script: str) -> Iterator[tuple[str, Any]]:
    """The query for each variable that a script sets to JSON, and its value."""
    for found in islice(_ASSIGNMENT.finditer(script), _MOST_VARIABLES):
        try:
            value, end = json.JSONDecoder().raw_decode(script, found.end())
        except (ValueError, RecursionError):
            continue
        close = re.escape(script[end - 1])
        for body in (rf"(.*?{close});", rf"([^\n]*{close})", rf"(.*{close})"):
            regex = rf"(?s)\b{found[0]}{body}"
            cut = re.match(regex, script[found.start() :])
            if cut and len(cut[1]) == end - found.end():
                yield f"""script:contains("{found[0].strip()}") | @match '{regex}' | @json""", value
                break


def _sources(document: Document) -> Iterator[tuple[str, Any]]:
    """The parent line's query for each JSON value in a script, and that value."""
    for script in HTML.named(document.root, "script"):
        text, name = HTML.text(script), HTML.attribute(script, "id") or ""
        value = parse_or(text, None)
        if not isinstance(value, dict | list):
            yield from _variables(text)
        elif "ld+json" in (HTML.attribute(script, "type") or ""):
            if '"ItemList"' in text:
                # The lines under `@json` run on each element of an array.
                yield from ((_ITEM_LIST, root) for root in (value[:10] if isinstance(value, list) else [value]))
        elif holds_positions(value):
            continue
        elif is_plain(name):
            yield f"script#{name} | @json", value
        else:
            yield 'script[type$="json"] | @json', value


def _is_listing(collection: Collection) -> bool:
    _, path, items = collection
    return len(items) > 2 and isinstance(items[0], dict) and not json_lists.is_aside(path)


def _collections(
    document: Document, examples: Sequence[Example], *, takes_any: bool
) -> Iterator[tuple[Collection, str]]:
    for source, root in _sources(document):
        if takes_any or source == _ITEM_LIST:
            for collection in json_lists.collections(root, examples):
                is_within_reach = not (collection.path and isinstance(root, list))
                if is_within_reach and (examples or _is_listing(collection)):
                    yield collection, source


def _from_json(document: Document, examples: Sequence[Example], *, takes_any: bool) -> Iterator[Draft]:
    found = _collections(document, examples, takes_any=takes_any)
    for collection, source in sorted(found, key=lambda pair: pair[0].rank, reverse=True):
        draft = json_lists.draft(collection, examples)
        yield structs.replace(draft, source=source, query=draft.query if collection.path else "")


def _all_drafts(document: Document, examples: Sequence[Example], *, takes_any: bool) -> Iterator[Draft]:
    from_frameworks = frameworks.drafts(document, examples) if takes_any else ()
    from_json = _from_json(document, examples, takes_any=takes_any)
    for draft in chain(linked_lists.drafts(document), from_json, from_frameworks):
        yield structs.replace(draft, notes=(_NOTE,))


def _has_key(draft: Draft, keys: frozenset[str]) -> bool:
    return any(keys.intersection(words_of(field.name)) for field in draft.fields)


def drafts(document: Document, examples: Sequence[Example]) -> Iterator[Draft]:
    """Likeliest first."""
    # Unless the page is bare of content, the lists in its scripts are mostly settings, such as countries.
    for draft in _all_drafts(document, examples, takes_any=bool(examples) or may_be_drawn(document)):
        if examples or _has_key(draft, _RECORD_KEYS):
            yield draft


def _varying(draft: Draft, rows: trial.Rows, keys: frozenset[str]) -> list[str]:
    """The values of the first field that has one of the keys in its name, and is filled and differs in most rows."""
    for index, field in sorted(enumerate(draft.fields), key=lambda pair: len(words_of(pair[1].name))):
        if keys.intersection(words_of(field.name)):
            texts = [str(row[index]) for row in rows if isinstance(row[index], str | int | float) and row[index]]
            if len(texts) > 0.7 * len(rows) and len(set(texts)) > max(2, len(rows) / 4):
                return texts
    return []


def unshown_drafts(document: Document) -> Iterator[Draft]:
    """Those that the markup does not show: a stated list, or records with a name and a day or a price."""
    shown = shown_text(document).casefold()
    for draft in islice(_all_drafts(document, (), takes_any=True), _MOST_TRIED):
        is_stated = draft.source == _ITEM_LIST
        if _has_key(draft, _NAME_KEYS) and (is_stated or _has_key(draft, _FACT_KEYS)):
            rows = trial.read(draft, document)[:_ROWS_COMPARED]
            names = _varying(draft, rows, _NAME_KEYS)
            is_shown = sum(squeeze(name).casefold() in shown for name in names) >= len(names) / 2
            if not is_shown and (is_stated or _varying(draft, rows, _FACT_KEYS)):
                yield draft
