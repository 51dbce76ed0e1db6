"""Chromium shows a compressed stream that breaks off as a whole page, and keeps no trace of the break."""

import re

from playwright.async_api import Error, Response
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import DecompressionError

from declarative.crawl.browser.thread import BrowserThread
from declarative.crawl.http.meta import WITHIN_TURN

_CLOSED = re.compile(rb"</html\s*>", re.IGNORECASE)
_END_SIZE = 1 << 14
_ASKED_AS_IT_IS = dict.fromkeys(
    ("dont_cache", "dont_merge_cookies", "dont_obey_robotstxt", "dont_redirect", "dont_retry", "verbatim_url"), True
)


def _is_closed(page: bytes) -> bool:
    return _CLOSED.search(page[-_END_SIZE:]) is not None


async def is_cut_short(response: Response, crawler: Crawler, thread: BrowserThread) -> bool:
    """A compressed page that does not close its `<html>` is asked for once more, by a client that sees the stream."""
    sent, headers = response.request, response.headers
    if "content-encoding" not in headers or "html" not in headers.get("content-type", "") or sent.method != "GET":
        return False
    try:
        shown, own = await response.body(), await sent.all_headers()
    except Error:  # the page has gone on to another
        return False
    if _is_closed(shown):
        return False
    # It takes no turn of its own, since the rendered pages that wait for it may have them all.
    meta = _ASKED_AS_IT_IS | {WITHIN_TURN: True}
    again = Request(response.url, headers={name: own[name] for name in own if name[0] != ":"}, meta=meta)
    try:
        body = (await thread.run_in_reactor(crawler.engine.download_async(again))).body
    except DecompressionError:
        return True
    except Exception:  # any other failure says nothing about the first reply
        return False
    return len(body) > len(shown) and body.startswith(shown) and _is_closed(body)
