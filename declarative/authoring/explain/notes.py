"""What each line of a spec did in a trial."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from declarative.authoring.explain.reasons import Miss
from declarative.base.errors import Span
from declarative.base.responses import Response
from declarative.engine.verdicts import looks
from declarative.extraction.documents import Document
from declarative.extraction.queries import problem
from declarative.extraction.values import Rows, Target, Value, plain
from declarative.tree.queries import Css, Itself, Query, Scraped, XPath
from declarative.tree.selections import Group, Link, Need, Read, Selection, leaf_of

_SCOPES_KEPT = 50


class Note(Struct):
    """What one line did. `of` is how often it was tried, where that says more than the count."""

    key: str
    optional: bool = False
    hidden: bool = False
    count: int = 0
    of: int | None = None
    sample: Any = None
    miss: Miss | None = None


def _as_query(selector: str, *, is_in_row: bool) -> Query | None:
    """A selector that was written for a browser, if we can run it on the page's HTML."""
    text = selector.removeprefix("css=").removeprefix("xpath=")
    query: Query = Css(text)
    if selector.startswith(("xpath=", "/", "./", "..", "(")):
        query = XPath(f".{text}" if is_in_row and text.startswith("/") else text)
    return None if problem((query,)) else query


def _is_implied(line: Selection) -> bool:
    """Whether the tree has this line, and the spec does not."""
    leaf = leaf_of(line)
    if leaf is None:
        return False
    return leaf.spreads or (leaf.read is Read.ADDRESS_OR_HREF and isinstance(leaf.queries[0], Itself))


class Notes:
    """An observer of a run. `events` say what the first lines and the steps of blocks did."""

    def __init__(self) -> None:
        self.by_place: dict[Span, Note] = {}
        self.events: dict[Span, str] = {}
        # The last rendered page whose values a script has found, and the elements of its rows.
        self._rendered: tuple[Document, Miss | None] | None = None

    def _of(self, line: Selection) -> Note:
        key = ">>" if isinstance(line, Link) else line.key
        return self.by_place.setdefault(line.where, Note(key, line.need is Need.OPTIONAL, _is_implied(line)))

    def loaded(self, where: Span, method: str, response: Response) -> None:
        if response.redirects:
            first = f"{method} {response.redirects[0]}" if method else "it"
            self.events.setdefault(where, f"{first} was redirected to {response.url}")
        elif method:
            self.events.setdefault(where, f"{method} {response.url}")

    def did(self, where: Span, what: str) -> None:
        self.events.setdefault(where, what)

    def searched(self, line: Selection, query: Query, node: Any, document: Document, found: Sequence[Any]) -> None:
        note = self._of(line)
        if isinstance(query, Scraped):
            note.miss = note.miss or self._miss_in_browser(note, query, document, is_top=node is document.root)
            return
        if note.miss is None:
            leaf = leaf_of(line)
            note.miss = Miss(note.key, query, [], document, leaf.attribute if leaf else "")
        if len(note.miss.scopes) < _SCOPES_KEPT and document is note.miss.document:
            note.miss.scopes.append(node)
        note.miss.found |= bool(found)

    def _miss_in_browser(self, note: Note, scraped: Scraped, document: Document, *, is_top: bool) -> Miss | None:
        query = _as_query(scraped.text, is_in_row=not is_top)
        if is_top:
            page = looks.as_sent(document)
            miss = Miss(note.key, query, [page.root], page, rendered=True) if query else None
            self._rendered = page, miss
            return miss
        if query is None or self._rendered is None:
            return None
        page, rows = self._rendered
        scopes = rows.matches(rows.query)[:_SCOPES_KEPT] if rows else [page.root]
        return Miss(note.key, query, scopes, page, rendered=True)

    def gave(self, line: Selection, value: Value) -> None:
        note = self._of(line)
        value = value.url if isinstance(value, Target) else plain(value)
        items = value.rows if isinstance(value, Rows) else value
        if not isinstance(line, Link) and line.many and isinstance(items, list):
            note.count += len(items)
        else:
            note.of = (note.of or 0) + 1
        if note.sample in (None, "", []) and not isinstance(line, Group):
            note.sample = [getattr(item, "url", item) for item in value] if isinstance(value, list) else value
