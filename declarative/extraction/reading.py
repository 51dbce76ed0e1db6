"""From a match to its value."""

import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any, assert_never

from declarative.base.jsontext import as_text, compact, indented, parse_or, whole
from declarative.extraction.documents import Document, Kind
from declarative.extraction.documents.markup import Markup, squeeze
from declarative.tree.selections import Command, Read, Selection

Reading = Callable[[Any, Document], Any]


def _as_it_is(value: Any, _: Document) -> Any:
    return value


def _reparsed(value: Any, _: Document) -> Any:
    if isinstance(value, str):
        parsed = parse_or(value, value)
        return value if parsed is value else whole(parsed)
    return "" if value is None else whole(value)


def _of_element(selection: Selection, markup: Markup, kind: Kind) -> Callable[[Any], Any]:
    def address_or_href(node: Any) -> str:
        text, href = markup.text(node), markup.attribute(node, "href")
        is_address = text.strip().startswith(("/", "http://", "https://")) if kind is Kind.HTML else text.strip()
        return text if href is None or is_address else href

    match selection.read:
        case Read.TEXT:
            return markup.tidy_text if selection.tidy else markup.text
        case Read.OWN_TEXT:
            return markup.tidy_own_text if selection.tidy else markup.own_text
        case Read.OUTER:
            return markup.outer
        case Read.ATTRIBUTE:
            return lambda node: markup.attribute(node, selection.attribute)
        case Read.HREF:
            return lambda node: markup.attribute(node, "href")
        case Read.ADDRESS_OR_HREF:
            return address_or_href
        case _:
            assert_never(selection.read)


def _of_xpath_value(value: Any, markup: Markup, tidy: bool) -> Any:
    if not isinstance(value, str):
        return whole(value) if math.isfinite(value) else None
    found: Any = value
    is_text_node = getattr(found, "is_text", False) or getattr(found, "is_tail", False)
    return squeeze(value) if tidy and is_text_node and markup.name(found.getparent()) != "script" else str(value)


def reading(selection: Selection, kind: Kind) -> Reading:
    if markup := kind.markup:
        is_node, of_element = markup.is_node, _of_element(selection, markup, kind)
        of_other = partial(_of_xpath_value, markup=markup, tidy=selection.tidy)
        if kind is Kind.JSON_TREE:
            return lambda node, document: document.members[node][1] if is_node(node) else of_other(node)
        return lambda node, _: of_element(node) if is_node(node) else of_other(node)
    feeds_command = bool(selection.stages) and isinstance(selection.stages[0], Command)
    if kind is Kind.VALUES and feeds_command:
        return lambda value, _: compact(value) if value is None else value
    if kind is Kind.JSON and feeds_command and re.search(r"(^|[.|])@pretty$", selection.queries[-1].text):
        return lambda value, _: value if isinstance(value, str) else indented(whole(value))
    if kind is Kind.JSON and selection.reparse:
        if feeds_command:
            return lambda value, _: as_text(value)
        return (lambda value, _: "" if value is None else value) if selection.stages else _reparsed
    return _as_it_is
