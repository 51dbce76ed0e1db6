"""Skipping the bodies of pictures, fonts and media, in such a way that the page's HTML does not depend on it.

Their requests are held, which a page cannot tell from a slow network. A page that listens for them, or asks their
size, gets the real ones. Only where they alone keep a page from its `load` event are they given a blank stand-in,
and a page that looks at them after that is loaded again.
"""

import asyncio
from typing import Any

from playwright.async_api import Request

from declarative.crawl.browser.scripts import source_of
from declarative.crawl.browser.snapshot import Snapshot
from declarative.crawl.browser.tab import Tab
from declarative.crawl.browser.traffic import PICTURE_TYPES

_PATTERNS = [{"resourceType": kind} for kind in ("Image", "Font", "Media")]
_BLANK_GIF = "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"
# Were it cached, a later page could be given the stand-in for the real picture.
_STAND_IN = {
    "responseCode": 200,
    "responseHeaders": [{"name": "Cache-Control", "value": "no-store"}],
    "body": _BLANK_GIF,
}


class PicturesNeeded(Exception):
    """The page has looked at a stand-in, so it must be loaded again. The tab now skips nothing."""


class PictureSkipper:
    """Skips in one tab, until one of its pages turns out to watch its pictures."""

    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        self._is_skipping = True
        self._has_stood_in = False
        # The same requests, as the protocol and as Playwright know them.
        self._held_ids: list[str] = []
        self._open: set[Request] = set()

    async def start(self) -> None:
        page = self._tab.page
        page.on("request", self._on_request)
        page.on("requestfinished", lambda request: self._open.discard(request))
        page.on("requestfailed", lambda request: self._open.discard(request))
        self._tab.session.on("Fetch.requestPaused", self._on_paused)
        await page.add_init_script(source_of("pictures.js"))
        await self._tab.session.send("Fetch.enable", {"patterns": _PATTERNS})

    def _on_request(self, request: Request) -> None:
        if self._is_skipping and request.resource_type in PICTURE_TYPES:
            self._open.add(request)

    def _on_paused(self, event: dict[str, Any]) -> None:
        self._held_ids.append(event["requestId"])

    def begin_page(self) -> None:
        self._held_ids.clear()
        self._open.clear()
        self._has_stood_in = False

    async def attend_to(self, snapshot: Snapshot) -> bool:
        """Give the page what it needs of its pictures, and say whether that may change it. Raises PicturesNeeded."""
        if not self._is_skipping:
            return False
        if snapshot.watches_pictures:
            await self._stop_skipping()
            return True
        if snapshot.state == "complete" or not self._held_ids:
            return False
        held, self._held_ids = self._held_ids, []
        self._has_stood_in = True
        await asyncio.gather(
            *(self._tab.tell("Fetch.fulfillRequest", {"requestId": each} | _STAND_IN) for each in held)
        )
        return True

    async def _stop_skipping(self) -> None:
        self._is_skipping = False
        self._tab.traffic.awaits_pictures = True
        for request in self._open:
            self._tab.traffic.add(request)
        await self._tab.session.send("Fetch.disable")  # which lets the held requests go on
        if self._has_stood_in:
            raise PicturesNeeded
