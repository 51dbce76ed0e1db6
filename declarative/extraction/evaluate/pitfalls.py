"""Lines that match, and yet most likely give another value than their author means."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

from declarative.base.errors import Failure
from declarative.extraction.documents import Document, Kind
from declarative.extraction.evaluate.search import Setting
from declarative.extraction.page_data.positions import USE_PAGE_DATA, holds_positions
from declarative.extraction.recognize.pictures import lazy_source
from declarative.tree.selections import Leaf

# Takes the parent's match, the line's matches and their document, and gives a warning or None. May raise Failure.
Check: TypeAlias = Callable[[Any, Sequence[Any], Document], str | None]

NO_LINK = "it matches, but what it matches has no link to follow; name the link itself, or its ::attr(…)"
_COUNT_OR_WHOLE = re.compile(r"(?:#|@this)$")
# An entry of a flat list may be a number that stands for itself. A number inside an entry is always a position.
_ENTRY = re.compile(r"(?:^|\bdata\.)\d+$")


def _has_only_integers(value: Any) -> bool:
    members = value.values() if type(value) is dict else value if type(value) is list else ()
    return bool(members) and all(type(each) is int for each in members)


def _positions(entry: object, _: Any, matches: Sequence[Any], document: Document) -> None:
    """`entry` is true if the path may name an entry of the list itself."""
    if holds_positions not in document.cache:
        document.cache[holds_positions] = holds_positions(document.root)
    if not document.cache[holds_positions] or not matches:
        return
    if (type(matches[0]) is int and not entry) or _has_only_integers(matches[0]):
        raise Failure(USE_PAGE_DATA)


def _lazy_picture(most: int | None, _: Any, matches: Sequence[Any], document: Document) -> str | None:
    markup = document.kind.markup
    assert markup
    for match in matches[:most]:
        if name := lazy_source(partial(markup.attribute, match)):
            return f"this src is a placeholder, and the address is in {name}; write ::attr({name})"
    return None


def check_for(leaf: Leaf, setting: Setting) -> Check | None:
    """Only where the author can act on the warning, which is in a named block."""
    if setting.kind not in (Kind.HTML, Kind.JSON) or not setting.dialect.has_optional_mark:
        return None
    if setting.kind is Kind.JSON:
        path = leaf.queries[0].text
        return None if _COUNT_OR_WHOLE.search(path) else partial(_positions, _ENTRY.search(path))
    if leaf.attribute.lower() == "src":
        return partial(_lazy_picture, leaf.limit if leaf.many else 1)
    if setting.is_top:
        return None
    from declarative.extraction.meaning.columns import span_check

    slips = span_check(leaf.queries[0])
    if slips is None:
        return None
    return lambda row, _, document: slips(row, document)
