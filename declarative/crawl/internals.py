"""All that we use of Scrapy and Twisted beyond their documented API. Check this module at each upgrade.

Check `http/downloader.py` too, which subclasses Scrapy's Downloader and does the engine's part of a download, and
`runner.py`, which starts a crawler as Scrapy's runner does.
"""

import sys
from collections.abc import AsyncIterator
from typing import Any

from pydispatch.dispatcher import getAllReceivers, liveReceivers
from scrapy import Request
from scrapy.core.downloader import Downloader, Slot
from scrapy.crawler import Crawler
from scrapy.http import Headers, Response
from scrapy.http.request import _active_crawler


class TitledHeaders(Headers):
    """Headers whose names are all spelt as `Set-Cookie` is. Scrapy's compare a missing name with every other."""

    def _normkey(self, key: str | bytes) -> bytes:
        return (key.encode(self.encoding) if isinstance(key, str) else key).title()


def receivers(crawler: Crawler, signal: object) -> list[Any]:
    """Return the callables that are connected to a signal."""
    return list(liveReceivers(getAllReceivers(crawler, signal)))


async def callback_output(crawler: Crawler, response: Response) -> AsyncIterator[Any]:
    """Call the callback of a response's request, and return its output as the spider middlewares leave it."""
    assert response.request
    scraper = crawler.engine.scraper
    return await scraper.spidermw.scrape_response_async(scraper.call_spider_async, response, response.request)


async def process_item(crawler: Crawler, item: Any, response: Response) -> None:
    """Send an item through the pipelines, and then send the signal that says what became of it."""
    await crawler.engine.scraper.start_itemproc_async(item, response=response)


def pipelines(crawler: Crawler) -> tuple[Any, ...]:
    """Return the item pipelines that are enabled."""
    return tuple(getattr(crawler.engine.scraper.itemproc, "middlewares", ()))


async def drop_downloads(crawler: Crawler) -> None:
    """Cancel the requests that are queued or in flight, which the engine would otherwise wait for."""
    await crawler.engine.downloader.stop()


def forget_reactor() -> None:
    """Let this process install a reactor, though it has inherited one from the process that it was forked from."""
    del sys.modules["twisted.internet.reactor"]
    del vars(sys.modules["twisted.internet"])["reactor"]


def let_requests_be_awaited(crawler: Crawler) -> None:
    """Tell the current task's `await Request(...)`, as in a downloader middleware, which crawler is to fetch it."""
    _active_crawler.set(crawler)


def stop_counting_responses(downloader: Downloader) -> None:
    """The count only holds the scheduler back, which no request of ours passes."""
    downloader.middleware._count_response_size = lambda response, request: None  # type: ignore[method-assign]


def slot_for(downloader: Downloader, request: Request) -> tuple[str, Slot]:
    """Return the key and the slot of a request, which is made if it is new."""
    return downloader._get_slot(request)
