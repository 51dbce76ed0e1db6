"""Keeping a tab from the redirects that a crawl must not follow, such as one that logs out."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

from playwright.async_api import Error

from declarative.crawl.browser.errors import NavigationFailure
from declarative.crawl.browser.tab import Tab
from declarative.crawl.browser.thread import BrowserThread


class RedirectRefused(NavigationFailure):
    """`url` has answered with `status`, and the tab has not gone on to `target`."""

    def __init__(self, url: str, status: int, target: str) -> None:
        super().__init__(url, f"it redirects to {target}", status)
        self.target = target


@asynccontextmanager
async def following_only(follows: Callable[[str], bool] | None, tab: Tab, thread: BrowserThread) -> AsyncIterator[None]:
    """Within this, a navigation whose redirect `follows` turns down raises RedirectRefused."""
    if follows is None:
        yield
        return
    session = await tab.page.context.new_cdp_session(tab.page)
    main_frame = (await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
    refused: list[str] = []

    async def on_request(event: dict[str, Any]) -> None:
        url, reply = event["request"]["url"], {"requestId": event["requestId"]}
        is_redirect = "redirectedRequestId" in event and event["frameId"] == main_frame
        with suppress(Error):  # the tab may have gone
            if is_redirect and not await thread.call_in_reactor(follows, url):
                refused.append(url)
                await session.send("Fetch.failRequest", reply | {"errorReason": "Aborted"})
            else:
                await session.send("Fetch.continueRequest", reply)

    session.on("Fetch.requestPaused", on_request)
    await session.send("Fetch.enable", {"patterns": [{"resourceType": "Document"}]})
    try:
        yield
    except NavigationFailure:
        if not refused or tab.response is None:
            raise
        raise RedirectRefused(tab.response.url, tab.response.status, refused[0]) from None
    # After a failure the tab is closed, and the session with it.
    await tab.bounded(session.detach())
