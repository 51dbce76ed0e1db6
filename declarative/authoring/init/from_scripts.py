"""Drafts for records that a page holds only as JSON in a script: JSON-LD, a framework's data or a variable."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from msgspec import structs

from declarative.authoring.init import from_json
from declarative.authoring.init.draft import Draft, words_of
from declarative.authoring.init.examples import Example
from declarative.authoring.init.hooks import is_plain
from declarative.base.jsontext import parse_or
from declarative.extraction.documents import Document
from declarative.extraction.documents.html import HTML

_MOST_VARIABLES = 20
_ASSIGNMENT = re.compile(r"""\b(\w{2,40}) ?= ?(?=\{\s*"|\[\s*\{\s*")""")
_NOTE = "the records are from JSON in a script; if the page shows others, try --browser"
_RECORD_KEYS = frozenset({"name", "title", "headline", "text", "url"})


def _sources(document: Document) -> Iterator[tuple[str, Any]]:
    """Each JSON value in a script, and the parent line's query for it."""
    for script in HTML.named(document.root, "script"):
        text, name = HTML.text(script), HTML.attribute(script, "id") or ""
        if isinstance(value := parse_or(text, None), dict | list):
            kind = "ld+json" if "ld+json" in (HTML.attribute(script, "type") or "") else "json"
            css = f"script#{name}" if is_plain(name) else f'script[type$="{kind}"]'
            if kind == "ld+json":  # its other lists are breadcrumbs, authors and the like
                if '"ItemList"' not in text:
                    continue
                css += ':contains("\\"ItemList\\"")'
            yield f"{css} | @json", value
            continue
        for found in islice(_ASSIGNMENT.finditer(text), _MOST_VARIABLES):
            with suppress(ValueError, RecursionError):
                value, end = json.JSONDecoder().raw_decode(text, found.end())
                close = re.escape(text[end - 1])
                for body in (rf"(.*?{close});", rf"([^\n]*{close})", rf"(.*{close})"):
                    regex = rf"(?s)\b{found[0]}{body}"
                    if (cut := re.match(regex, text[found.start() :])) and len(cut[1]) == end - found.end():
                        yield f"""script:contains("{found[0].strip()}") | @match '{regex}' | @json""", value
                        break


def drafts(document: Document, examples: Sequence[Example], is_bare: bool) -> Iterator[Draft]:
    """Unless the page is bare of content, the lists in its scripts are mostly settings, such as countries."""
    ranked = []
    for source, value in _sources(document):
        if not (examples or is_bare or "ld+json" in source):
            continue
        # The lines under `@json` run on each element of an array.
        for root in value[:10] if isinstance(value, list) and "ld+json" in source else [value]:
            for rank, path, items in from_json.candidates(root, examples):
                is_listing = len(items) > 2 and isinstance(items[0], dict) and not from_json.is_aside(path)
                if (examples or is_listing) and not (path and isinstance(root, list)):
                    ranked.append((rank, source, path, items))
    for _, source, path, items in sorted(ranked, key=lambda entry: entry[0], reverse=True):
        draft = from_json.draft(path, items, examples)
        if examples or any(_RECORD_KEYS.intersection(words_of(field.name)) for field in draft.fields):
            yield structs.replace(draft, source=source, query=draft.query if path else "", note=_NOTE)
