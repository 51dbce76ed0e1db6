"""Drafts for XML: feeds, sitemaps, and any other document that repeats an element."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from declarative.authoring.init.draft import MOST_FIELDS, Draft, Field, Role, as_name, words_of
from declarative.authoring.init.examples import Example
from declarative.authoring.init.naming import plural
from declarative.authoring.init.outline import spread
from declarative.extraction.documents import Document
from declarative.extraction.documents.xml import XML

_SAMPLE = 500
_DEEPEST = 3
_RECORDS = {"rss": "item", "rdf:RDF": "item", "feed": "entry", "urlset": "url", "sitemapindex": "sitemap"}
_NAMES = {"link": "url", "loc": "url", "pubDate": "published", "author_name": "author", "encoded": "content"}
_DATES = frozenset({"pubDate", "published", "updated", "lastmod", "date"})
_DETAILS = frozenset({"isPermaLink", "type", "rel", "scheme", "domain", "length", "width", "height", "medium"})


def _css(name: str) -> str:
    return re.sub(r"[.:]", r"\\\g<0>", name)


def _values(element: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str, str]]:
    """The path, attribute and text of each value in a record."""
    children = list(XML.children(element))
    is_text = not children or bool(XML.own_text(element).strip()) or XML.attribute(element, "type") == "xhtml"
    if is_text and (text := XML.tidy_text(element)):
        yield path, "", text
    for name, value in element.items():
        if re.fullmatch(r"[\w-]+", name) and not (path and name in _DETAILS):
            yield path, name, value
    for child in children if not is_text and len(path) < _DEEPEST else ():
        step, relation = _css(XML.name(child)), XML.attribute(child, "rel")
        if step == "link" and XML.attribute(child, "href") and re.fullmatch(r"[\w-]*", relation or ""):
            step += f'[rel="{relation}"]' if relation else ":not([rel])"
        yield from _values(child, (*path, step))


def _name(path: tuple[str, ...], attribute: str) -> str:
    steps = [re.sub(r':not.*|^\w+\\:|rel=(?:"alternate")?', "", step) for step in path]
    name = as_name("_".join([*steps, attribute if attribute not in ("href", "term") or not path else ""]))
    return _NAMES.get(name, name)


def _fields(tag: str, rows: list[Any]) -> Iterator[Field]:
    most: Counter[tuple[tuple[str, ...], str]] = Counter()
    for row in spread(rows, _SAMPLE):
        most |= Counter((path, attribute) for path, attribute, _ in _values(row))
    steps = Counter(step.partition(":not")[0].partition("[")[0] for path in {p for p, _ in most} for step in path[-1:])
    for (path, attribute), count in list(most.items())[:MOST_FIELDS]:
        name = _name(path, attribute)
        if path and path[-1].startswith("link:not") and steps["link"] == 1:
            path = (*path[:-1], "link")
        # A name that also occurs deeper in the record needs its parent.
        is_unique = len(path) != 1 or steps[path[0]] <= 1
        query = " > ".join(path if is_unique and path else (tag, *path))
        if attribute:
            query = f"{query if path else ''}::attr({attribute})"
        is_link = words_of(name)[-1:] == ["url"] or attribute == "href"
        role = Role.LINK if is_link else Role.DATE if name in _DATES else Role.TEXT
        many = count > 1 and name != "url"
        yield Field(plural(name) if many else name, query, role, many)


def drafts(document: Document, examples: Sequence[Example]) -> Iterator[Draft]:
    root = next(iter(XML.children(document.root)))
    groups: dict[tuple[str, str], list[Any]] = {}
    for element in XML.elements(root):
        groups.setdefault((XML.name(element.getparent()), XML.name(element)), []).append(element)
    known = _RECORDS.get(XML.name(root))
    parents = Counter(name for _, name in groups)

    def score(key: tuple[str, str]) -> tuple[bool, float]:
        rows = groups[key]
        return key[1] == known, len(rows) ** 0.6 * len(
            {value[:2] for row in spread(rows, 10) for value in _values(row)}
        )

    for parent, name in sorted(groups, key=score, reverse=True):
        rows = groups[parent, name]
        is_record = name == known or (len(rows) > 1 and (known is None or bool(examples)))
        if is_record and all(example.best(v[2] for row in rows for v in _values(row)) for example in examples):
            query = _css(name) if parents[name] == 1 else f"{_css(parent)} > {_css(name)}"
            yield Draft(plural(as_name(name.rpartition(":")[2]) or "item"), query, tuple(_fields(_css(name), rows)))
