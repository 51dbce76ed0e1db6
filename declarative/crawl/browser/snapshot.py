"""The HTML of a live page, and the way back from a match in it to the live element."""

from collections.abc import Iterable
from html import escape
from typing import Any

from msgspec import Struct
from playwright.async_api import ElementHandle

from declarative.base.errors import Failure
from declarative.base.responses import Response
from declarative.crawl.browser.scripts import source_of
from declarative.crawl.browser.tab import Tab
from declarative.extraction import documents
from declarative.extraction.documents import Document, Kind
from declarative.extraction.documents.html import HTML
from declarative.extraction.queries import finder
from declarative.tree.queries import Query

_MARK = "data-declarative-element"
_ELEMENT = '(place) => window[Symbol.for("declarative.elements")]?.[place] ?? null'
_FIRST_SHOWN = """(places) => places.findIndex((place) => {
  const element = window[Symbol.for("declarative.elements")]?.[place];
  return element?.getClientRects().length && getComputedStyle(element).visibility === "visible";
})"""


class Snapshot(Struct, frozen=True):
    """`state` is the document's `readyState`."""

    html: str
    state: str
    watches_pictures: bool
    has_timers: bool


async def watch_timers(tab: Tab) -> None:
    """Without this, no snapshot of the tab `has_timers`."""
    await tab.bounded(tab.page.add_init_script(source_of("timers.js")))


async def take_snapshot(tab: Tab, *, shows_shadow_roots: bool, mark: str = "") -> Snapshot:
    """With a `mark`, each element has an attribute of that name by which it can be found again."""
    text = await tab.evaluate(source_of("snapshot.js"), {"flat": shows_shadow_roots, "mark": mark})
    state, watches, timers, html = text.split(" ", 3)
    return Snapshot(html, state, watches_pictures=watches == "true", has_timers=timers == "true")


def bare_page(base: str, lang: str) -> str:
    """All that filters need of a page whose values scripts have found."""
    return f'<html lang="{escape(lang)}"><base href="{escape(base)}">'


class MarkedPage:
    """A parsed snapshot whose elements can be found again in the tab, so that steps have the queries of lines."""

    def __init__(self, tab: Tab, document: Document) -> None:
        self._tab = tab
        self.document = document

    @classmethod
    async def of(cls, tab: Tab) -> "MarkedPage":
        snapshot = await take_snapshot(tab, shows_shadow_roots=True, mark=_MARK)
        return cls(tab, documents.parse(Response(tab.page.url, snapshot.html)))

    def matches(self, query: Query) -> list[Any]:
        """Raises Failure."""
        try:
            return list(finder(query, Kind.HTML)(self.document.root, self.document))
        except ValueError as error:
            raise Failure(str(error)) from None

    async def first_shown(self, nodes: Iterable[Any]) -> Any:
        """The first of these matches that is an element which a person can see, or None."""
        elements = [node for node in nodes if HTML.attribute(node, _MARK)]
        if not elements:
            return None
        index = await self._tab.evaluate(_FIRST_SHOWN, [_place(element) for element in elements])
        if index < 0:
            return None
        return elements[index]

    async def live(self, element: Any) -> ElementHandle | None:
        """The tab's own element for one of the snapshot's, unless the tab has left the page."""
        handle = await self._tab.read(lambda: self._tab.page.evaluate_handle(_ELEMENT, _place(element)))
        return handle.as_element()


def _place(element: Any) -> int:
    """An element that only the parser has made, such as a missing `tbody`, has none."""
    return int(HTML.attribute(element, _MARK) or -1)
