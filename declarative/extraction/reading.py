"""From a match to its value."""

import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from declarative.base.jsontext import as_text, compact, indented, parse_or, whole
from declarative.extraction.documents import Document, Kind
from declarative.extraction.documents.markup import Markup, squeeze
from declarative.extraction.elements import Element
from declarative.extraction.queries import choose
from declarative.tree.dialect import Dialect
from declarative.tree.queries import Css
from declarative.tree.selections import Command, Leaf, Read

Reading = Callable[[Any, Document], Any]

_PRETTY = re.compile(r"(^|[.|])@pretty$")


def reparsed(value: Any) -> Any:
    """A JSON value as it is after being made text and parsed again."""
    if value is None:
        return ""
    if isinstance(value, str):
        return whole(parse_or(value, value))
    return whole(value)


def _href(node: Any, markup: Markup) -> str | None:
    if markup.name(node) in ("iframe", "frame"):
        return markup.attribute(node, "src")
    return markup.attribute(node, "href")


def nearest_href(node: Any, markup: Markup) -> str | None:
    """The element's own link, else the one link inside it, else the link around it."""
    own = _href(node, markup)
    if own is not None:
        return own
    inner = {markup.attribute(each, "href") for each in markup.elements(node) if markup.name(each) == "a"} - {None}
    if inner:
        return inner.pop() if len(inner) == 1 else None
    while (node := markup.parent(node)) is not None:
        if markup.name(node) == "a":
            return markup.attribute(node, "href")
    return None


def _address_or_href(node: Any, markup: Markup, kind: Kind) -> str:
    text = markup.text(node)
    href = markup.attribute(node, "href")
    if href is None:
        return text
    if text.strip().startswith(("/", "http://", "https://")) or (kind is not Kind.HTML and text.strip()):
        return text
    return href


def _of_element(leaf: Leaf, markup: Markup, kind: Kind, dialect: Dialect) -> Callable[[Any], Any]:
    readers: dict[Read, Callable[[Any], Any]] = {
        Read.TEXT: markup.text,
        Read.OWN_TEXT: markup.own_text,
        Read.OUTER: markup.outer,
        Read.ATTRIBUTE: lambda node: markup.attribute(node, leaf.attribute),
        Read.HREF: partial(_href, markup=markup),
        Read.NEAREST_HREF: partial(nearest_href, markup=markup),
        Read.ADDRESS_OR_HREF: partial(_address_or_href, markup=markup, kind=kind),
    }
    if dialect.reads_visible_text:
        readers |= {Read.TEXT: markup.tidy_text, Read.OWN_TEXT: markup.tidy_own_text}
    return readers[leaf.read]


def _of_other_match(value: Any, markup: Markup, dialect: Dialect) -> Any:
    """For what is no element: a text node, an attribute, a computed value or a thing of schema.org."""
    if isinstance(value, float):
        return whole(value) if math.isfinite(value) else None
    if not isinstance(value, str):
        return value
    found: Any = value
    is_text_node = getattr(found, "is_text", False) or getattr(found, "is_tail", False)
    if is_text_node and dialect.reads_visible_text and markup.name(found.getparent()) != "script":
        return squeeze(value)
    return str(value)


def _of_markup(leaf: Leaf, markup: Markup, kind: Kind, dialect: Dialect, *, as_element: bool) -> Reading:
    is_node = markup.is_node
    of_element = _of_element(leaf, markup, kind, dialect)
    keeps_element = as_element and leaf.read in (Read.TEXT, Read.ATTRIBUTE)

    if not as_element and isinstance(choose(leaf.queries, kind, dialect), Css):  # which finds only elements
        return lambda element, _: of_element(element)

    def read(match: Any, document: Document) -> Any:
        if as_element and getattr(match, "attrname", None):
            return Element(match.getparent(), document, str(match), match.attrname)
        if not is_node(match):
            return _of_other_match(match, markup, dialect)
        if keeps_element:
            return Element(match, document, of_element(match), leaf.attribute)
        return of_element(match)

    return read


def _of_json_tree(markup: Markup, dialect: Dialect) -> Reading:
    def read(match: Any, document: Document) -> Any:
        if markup.is_node(match):
            return document.members[match][1]
        return _of_other_match(match, markup, dialect)

    return read


def _as_it_is(value: Any, _: Document) -> Any:
    return value


def _null_as_json(value: Any, _: Document) -> Any:
    return compact(value) if value is None else value


def _null_as_empty(value: Any, _: Document) -> Any:
    return "" if value is None else value


def _pretty(value: Any, _: Document) -> Any:
    return value if isinstance(value, str) else indented(whole(value))


def _of_data(leaf: Leaf, kind: Kind, dialect: Dialect) -> Reading:
    feeds_command = bool(leaf.stages) and isinstance(leaf.stages[0], Command)
    if kind is Kind.VALUES and feeds_command:
        return _null_as_json
    if kind is not Kind.JSON:
        return _as_it_is
    if feeds_command and _PRETTY.search(leaf.queries[-1].text):
        return _pretty
    if not dialect.reparses_json:
        return _as_it_is
    if feeds_command:
        return lambda value, _: as_text(value)
    if leaf.stages:
        return _null_as_empty
    return lambda value, _: reparsed(value)


def reading(leaf: Leaf, kind: Kind, dialect: Dialect, *, as_element: bool = False) -> Reading:
    """The function that gives a match's value. With `as_element`, an element's value is an `Element`."""
    markup = kind.markup
    if markup is None:
        return _of_data(leaf, kind, dialect)
    if kind is Kind.JSON_TREE:
        return _of_json_tree(markup, dialect)
    return _of_markup(leaf, markup, kind, dialect, as_element=as_element)
