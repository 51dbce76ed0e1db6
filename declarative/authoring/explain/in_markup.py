"""Why a CSS selector or an XPath matched nothing."""

import re
from collections.abc import Iterator
from typing import Any

from declarative.authoring.explain.miss import WORD, Miss, split
from declarative.base.errors import nearest, quoted
from declarative.extraction import queries
from declarative.extraction.documents.markup import Markup
from declarative.tree.queries import Css

# The characters that start a piece of a query.
_CSS_PIECES = " .#[:>+~"
_XPATH_PIECES = "/["
_WHOLE_CLASS = re.compile(r"""^\[@class\s*=\s*("[^"]*"|'[^']*')\]""")
# How a selector or an XPath names each thing. The name is in the last group that matches.
_NAMINGS = {
    "class": re.compile(r"""\.([^\W\d][\w-]*)|class[^'"]*?['"]\s*([\w-]+)"""),
    "id": re.compile(r"""#([\w-]+)|\bid\s*=\s*['"]([\w-]+)"""),
    "attribute": re.compile(r"[\[@]([\w:-]+)"),
}


def _named_in(piece: str) -> tuple[str, str]:
    """Return which kind of thing a piece of a query names, and the name, which may be empty."""
    for what, naming in _NAMINGS.items():
        found = naming.search(piece)
        if found:
            return what, found[found.lastindex or 0]
    found = WORD.search(piece.rpartition("::")[2])
    if found:
        return "element", found[0]
    return "element", ""


def _names_of(what: str, element: Any, markup: Markup) -> list[str]:
    if what == "element":
        return [markup.name(element)]
    if what != "attribute":
        return (markup.attribute(element, what) or "").split()
    if hasattr(element, "attrs"):
        return list(element.attrs)
    return list(element.attrib)


def _near_name(miss: Miss, piece: str, within: list[Any]) -> list[str]:
    """Offer a near name for the first class, id, attribute or tag in a piece of a query, if the nodes lack it."""
    what, word = _named_in(piece)
    known = {name for element in miss.elements(within) for name in _names_of(what, element, miss.markup)}
    if not word or word in known:
        return []
    close = nearest(word, known, 0.7)
    if close is None and len(word) > 2:
        # Generated class names keep the old word inside them, as in price_a1B2.
        close = min((name for name in known if word.lower() in name.lower()), default=None)
    if close is None:
        return []
    if isinstance(miss.query, Css):
        close = close.replace(":", "\\:")
    return [f'there is no {what} "{word}" here; did you mean "{close}"?']


def elsewhere(miss: Miss) -> Iterator[str]:
    """Tell of matches outside the parent's."""
    root = miss.document.root
    if miss.scopes[:1] == [root]:
        return
    count = len(miss.matches(miss.query, [root]))
    if count:
        yield f"it matches {count:,} in the page, but none inside its parent's matches"


def _looser(miss: Miss, head: str) -> Iterator[str]:
    """Offer the query with the step after `head` made looser, if that matches."""
    rest = miss.query.text[len(head) :]
    if isinstance(miss.query, Css):
        options = {
            "it is not a direct child": head + re.sub(r"^\s*>\s*", " ", rest),
            "it is on another kind of element": re.sub(r"(?<![^\s>+~])\w+$", "", head) + rest,
        }
    else:
        options = {
            "it is not a direct child": head + re.sub("^/(?!/)", "//", rest),
            "the element has further classes": head + _WHOLE_CLASS.sub(r"[contains(@class, \1)]", rest),
        }
    for why, text in options.items():
        if text != miss.query.text and miss.matches_as(text):
            yield f"{why}: try {text}"


def without_attribute(miss: Miss) -> Iterator[str]:
    """Tell of matches that only lack the attribute that the line reads."""
    if not miss.attribute:
        return
    bare = miss.matches(miss.query)
    if bare:
        yield f"{len(bare):,} match, but none has the attribute {quoted(miss.attribute)}"
        yield from _near_name(miss, f"[{miss.attribute}]", bare)


def reasons(miss: Miss) -> Iterator[str]:
    parts = split(miss, _CSS_PIECES if isinstance(miss.query, Css) else _XPATH_PIECES)
    yield from parts.reasons()
    yield from elsewhere(miss)
    yield from _near_name(miss, parts.piece, parts.found) or _near_name(miss, parts.piece, miss.scopes)
    if parts.head:
        yield from _looser(miss, parts.head)
    hint = queries.hint(miss.query)
    if hint:
        yield hint
