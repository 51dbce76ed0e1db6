"""`@number`: what a value's element and its place add to the reading of its text."""

import re
from typing import Any

from declarative.base.links import Place
from declarative.extraction.documents import Kind
from declarative.extraction.elements import Element
from declarative.extraction.filters.amounts import is_ambiguous
from declarative.extraction.filters.numbers import read_number

_DIGIT = re.compile(r"\d")
_SPACED_GROUP = re.compile(r"(?<!\d)(\d\d?) (\d{3})")
_BOUND_GROUP = re.compile(r"(?<!\d)(\d\d?)[\u00a0\u2007\u2009\u202f](\d{3})")


def _is_for_machines(value: Any, place: Place) -> bool:
    """Whether the value is from JSON-LD, microdata or RDFa, whose decimal mark is a point in every language."""
    if place.is_structured_data:
        return True
    if not isinstance(value, Element) or value.attribute.lower() != "content":
        return False
    markup = value.document.kind.markup
    return markup is not None and any(markup.attribute(value.node, name) for name in ("itemprop", "property"))


def _has_inner_markup(value: Any) -> bool:
    if not isinstance(value, Element) or value.attribute or value.document.kind is not Kind.HTML:
        return False
    return next(iter(value.node.iter_elements()), None) is not None


def _with_no_break_spaces(text: str, value: Any) -> str:
    """An element's tidy text has only plain spaces, which leave open whether they group digits."""
    if not isinstance(value, Element) or value.attribute or not _SPACED_GROUP.search(text):
        return text
    markup = value.document.kind.markup
    bound = set(_BOUND_GROUP.findall(markup.text(value.node))) if markup else set()
    return _SPACED_GROUP.sub(lambda found: "\u00a0".join(found.groups()) if found.groups() in bound else found[0], text)


def _is_joined_debit(value: Any, text: str) -> bool:
    if ")" not in text or not isinstance(value, Element) or value.attribute or value.document.kind is not Kind.HTML:
        return False
    from declarative.extraction.meaning.split_amounts import DEBIT_MARK

    return value.node.attr(DEBIT_MARK) is not None


def number(value: Any, text: str, mark: str | None, place: Place, *, is_price: bool = False) -> int | float | None:
    """Return the number in a value whose text is `text`, or None if that is empty. Raises Failure."""
    if not text:
        return None
    if _has_inner_markup(value) and _DIGIT.search(text):
        from declarative.extraction.filters.price_markup import price_text

        text = price_text(value.node)
    elif not mark and is_ambiguous(text.removeprefix("-")) and _is_for_machines(value, place):
        mark = "."
    amount = read_number(_with_no_break_spaces(text, value), mark, place.lang, is_price=is_price)
    return -abs(amount) if _is_joined_debit(value, text) else amount
