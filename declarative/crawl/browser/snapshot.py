"""The HTML of a live page, and the way back from a match in it to the live element."""

from collections.abc import Iterable
from html import escape
from typing import Any

from msgspec import Struct
from playwright.async_api import ElementHandle

from declarative.base.responses import Response
from declarative.crawl.browser.scripts import source_of
from declarative.crawl.browser.tab import Tab
from declarative.extraction import documents
from declarative.extraction.documents import Document, Kind
from declarative.extraction.documents.html import HTML
from declarative.extraction.queries import finder
from declarative.tree.queries import Query

_MARK = "data-declarative-element"
_PICK = """([places, mustShow]) => {
  const elements = places.map((place) => window[Symbol.for("declarative.elements")]?.[place]);
  const shows = (element) => element.getClientRects().length && getComputedStyle(element).visibility === "visible";
  const present = elements.filter((element) => element?.isConnected);
  return present.find(shows) ?? (mustShow ? null : present[0]) ?? null;
}"""


class Snapshot(Struct, frozen=True):
    """`state` is the document's `readyState`."""

    html: str
    state: str
    watches_pictures: bool


async def take_snapshot(tab: Tab, *, shows_shadow_roots: bool) -> Snapshot:
    return Snapshot(*await tab.evaluate(source_of("snapshot.js"), {"flat": shows_shadow_roots}))


def bare_page(base: str, lang: str) -> str:
    """All that filters need of a page whose values scripts have found."""
    return f'<html lang="{escape(lang)}"><base href="{escape(base)}">'


class MarkedPage:
    """A parsed snapshot whose elements can be found again in the tab, so that a step's query means what a line's does."""

    def __init__(self, tab: Tab, document: Document) -> None:
        self._tab = tab
        self.document = document

    @classmethod
    async def of(cls, tab: Tab) -> "MarkedPage":
        html, *_ = await tab.evaluate(source_of("snapshot.js"), {"flat": True, "mark": _MARK})
        return cls(tab, documents.parse(Response(tab.page.url, html)))

    def matches(self, query: Query) -> list[Any]:
        """Raises ValueError or Failure."""
        return list(finder(query, Kind.HTML)(self.document.root, self.document))

    async def live(self, nodes: Iterable[Any], *, must_show: bool) -> ElementHandle | None:
        """The first of these elements that is visible; else, unless it `must_show`, the first that is still there."""
        marks = [HTML.attribute(node, _MARK) for node in nodes]
        places = [int(mark) for mark in marks if mark and mark.isdecimal()]
        if not places:
            return None
        handle = await self._tab.read(lambda: self._tab.page.evaluate_handle(_PICK, [places, must_show]))
        return handle.as_element()
