"""A query that matched nothing, and trying parts of it where it was tried."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct, structs

from declarative.base.errors import Failure, quoted
from declarative.base.scanning import bracket_end, find_outside
from declarative.extraction.documents import Document
from declarative.extraction.documents.markup import Markup
from declarative.extraction.queries import finder
from declarative.tree.queries import Query, XPath

WORD = re.compile(r"[^\W\d][\w-]*")
_MOST_ELEMENTS = 200_000
_MOST_NAMES = 12


class Miss(Struct):
    """A query, and the nodes that it was tried on. With `found`, it did match, and the value was lost afterwards."""

    key: str
    query: Query
    scopes: list[Any]
    document: Document
    attribute: str = ""
    found: bool = False
    rendered: bool = False

    @property
    def markup(self) -> Markup:
        markup = self.document.kind.markup
        assert markup
        return markup

    def matches(self, query: Query, scopes: list[Any] | None = None) -> list[Any]:
        """Return a query's matches in these nodes, or else in the miss's own. An invalid query has none."""
        document = self.document
        if scopes is None:
            scopes = self.scopes
        # A path from the top of the page gives the same matches in every row.
        if isinstance(query, XPath) and query.text.startswith("/") and not document.dialect.xpath_root_is_row:
            scopes = scopes[:1]
        try:
            find = finder(query, document.kind, document.dialect, top=scopes[:1] == [document.root])
            return [match for scope in scopes for match in find(scope, document)]
        except (ValueError, Failure, AttributeError):
            return []

    def matches_as(self, text: str) -> list[Any]:
        """Return the matches of another query of the same kind."""
        return self.matches(structs.replace(self.query, text=text))

    def elements(self, scopes: Iterable[Any]) -> list[Any]:
        """Return the elements among the nodes, and all inside them."""
        markup = self.markup
        below = (each for scope in scopes if markup.is_node(scope) for each in (scope, *markup.elements(scope)))
        return [element for element in below if markup.name(element)][:_MOST_ELEMENTS]


class Split(Struct, frozen=True):
    """The longest start of a query that matches, which may be empty, its matches, and the piece that comes next."""

    head: str
    found: list[Any]
    piece: str

    def reasons(self) -> Iterator[str]:
        if self.head:
            count, piece = len(self.found), self.piece.strip()
            yield f"{quoted(self.head)} matches {count:,}, and nothing is left after {quoted(piece)}"


def _cuts(text: str, before: str) -> list[int]:
    """Return where the text can be cut short, ahead of any of these characters outside brackets and quotes."""
    cuts = []
    index = find_outside(text, before)
    while index < len(text):
        if index:
            cuts.append(index)
        following = index + 1
        # A bracket that is itself a place to cut is passed over whole.
        if text[index] == "[":
            following = bracket_end(text, index) or following
        index = find_outside(text, before, following)
    return cuts


def _first_piece(text: str, before: str) -> str:
    for cut in _cuts(text, before):
        if WORD.search(text[:cut]):
            return text[:cut]
    return text


def split(miss: Miss, before: str) -> Split:
    """Find where the query stops matching. Its pieces start with the characters in `before`."""
    text = miss.query.text
    for cut in reversed(_cuts(text, before)):
        head = text[:cut].strip()
        found = miss.matches_as(head)
        if found:
            return Split(head, found, _first_piece(text[cut:], before))
    return Split("", [], _first_piece(text, before))


def listed(names: Iterable[str]) -> str:
    """Return the first distinct names, joined by commas."""
    distinct = list(dict.fromkeys(names))
    if len(distinct) > _MOST_NAMES:
        distinct[_MOST_NAMES:] = ["…"]
    return ", ".join(distinct)
