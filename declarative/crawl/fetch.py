"""The walk's pages, from Scrapy's engine."""

import asyncio
import mimetypes
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scrapy import Request, exceptions
from scrapy.crawler import Crawler
from scrapy.http import Response as Reply
from scrapy.http import TextResponse

from declarative.base import links
from declarative.base.errors import Failure, FetchFailure
from declarative.base.limits import Limits
from declarative.base.responses import Headers, Response
from declarative.crawl.http.settings import BROWSER_HANDLER, INSECURE_HANDLER
from declarative.engine import requests
from declarative.engine.report import Report
from declarative.extraction.values import Rows
from declarative.tree.steps import Plan

if TYPE_CHECKING:
    from declarative.crawl.browser.chromium import Chromium

# Scrapy keeps only the text of Twisted's errors.
_BROKEN_REPLIES = {
    "ParseError": "the reply is not HTTP",
    "EndlessHeaders": "the reply's headers are larger than 1 MiB",
}


def status_failure(status: int, note: str = "") -> FetchFailure:
    phrase = next((known.phrase for known in HTTPStatus if known == status), "")
    return FetchFailure(f"{status} {phrase}".strip() + note, status)


def too_large(limit: int, is_the_specs: bool = False) -> str:
    source = "set in the spec" if is_the_specs else "DOWNLOAD_MAXSIZE"
    return f"the body is larger than the limit of {limit:,} bytes ({source})"


def describe(error: BaseException, meta: dict[str, Any], crawler: Crawler) -> str:
    """Why a download failed, in a user's words."""
    text, limit = str(error), crawler.settings.getint("DOWNLOAD_MAXSIZE")
    if isinstance(error, Failure):
        return text
    if isinstance(error, exceptions.DownloadTimeoutError):
        return f"timed out after {meta['download_timeout']:g} s (DOWNLOAD_TIMEOUT, unless the spec sets it)"
    if isinstance(error, exceptions.ResponseDataLossError):
        return "the body was cut off"
    if isinstance(error, exceptions.DownloadCancelledError) or "DOWNLOAD_MAXSIZE" in text:
        return too_large(meta.get("download_maxsize", limit), "download_maxsize" in meta)
    if isinstance(error, exceptions.DecompressionError):
        return f"the compressed body is damaged or cut off: {error.__cause__}"
    if isinstance(error, exceptions.CannotResolveHostError):
        return "the host was not found"
    if isinstance(error, exceptions.DownloadConnectionRefusedError):
        return "the connection was refused"
    if "max redirections" in text:
        return "too many redirects (REDIRECT_MAX_TIMES, unless the spec sets it)"
    if "not in cache" in text:
        return "it is not in the cache, and --offline never asks the site"
    if "certificate" in text.lower() or "VerificationError" in text:
        return "its TLS certificate cannot be trusted (curl's -k lifts the check)"
    if "SSL" in text:
        return "the TLS handshake failed"
    if isinstance(error, exceptions.DownloadFailedError):
        causes = (cause for name, cause in _BROKEN_REPLIES.items() if name in text)
        return next(causes, "the connection was reset before the reply was whole")
    return getattr(error, "strerror", None) or text or type(error).__name__


class Fetcher:
    def __init__(self, crawler: Crawler, report: Report, limits: Limits, *, offline: bool = False) -> None:
        self._crawler = crawler
        self._limits = limits
        self._offline = offline
        self._report = report
        self._timeout = crawler.settings.getfloat("DOWNLOAD_TIMEOUT")
        # Awaited requests pass by the engine's own limit.
        self._room = asyncio.Semaphore(crawler.settings.getint("CONCURRENT_REQUESTS") or 1 << 16)
        self._chromium: Chromium | None = None

    @property
    def chromium(self) -> "Chromium":
        if self._chromium is None:
            from declarative.crawl.browser.chromium import Chromium

            self._chromium = Chromium(self._crawler, self._limits)
        return self._chromium

    async def close(self) -> None:
        if self._chromium:
            await self._chromium.close()

    async def download(self, request: requests.Request, path: Path) -> Response:
        raise NotImplementedError

    def visit(self, request: requests.Request | None, browsing: requests.Browsing) -> requests.Visit:
        from declarative.crawl.browser.visit import open_visit

        return open_visit(request, browsing, self.chromium, self._report)

    def scrapes(self, plan: Plan, variables: dict[str, str]) -> AsyncIterator[Rows]:
        from declarative.crawl.browser.plans import run_plan

        return run_plan(plan, variables, self.chromium, self._report)

    def _request(self, wanted: requests.Request) -> Request:
        url, trip, tolerated = wanted.url, wanted.client, wanted.tolerated
        manner = trip.options
        meta: dict[str, Any] = {
            "declarative_trip": trip,
            "declarative_request": wanted,
            "declarative_tolerated": tolerated,
            "declarative_stored": [],
            "verbatim_url": True,
            "download_timeout": manner.timeout or self._timeout,
        }
        if links.is_file(url):
            meta["dont_retry"] = True
        elif manner.render:
            meta |= {"download_handler": BROWSER_HANDLER, "declarative_chromium": self.chromium}
            meta["dont_cache"] = wanted.scripts is not None
        elif manner.insecure:
            meta["download_handler"] = INSECURE_HANDLER
        if manner.proxy:
            meta["proxy"] = trip.proxy
        if manner.redirects is not None:
            meta["redirect_ttl"] = manner.redirects
        if manner.max_size:
            meta["download_maxsize"] = manner.max_size
        return Request(url, method=wanted.method, body=wanted.body, meta=meta)

    def _forget(self, stored: list[Path]) -> None:
        """Remove the cache's entries for a page and its redirects, unless they could not be had again."""
        for path in () if self._offline else stored:
            with suppress(OSError):
                path.unlink()

    async def _response(self, request: Request) -> Reply:
        try:
            response = await self._crawler.engine.download_async(request)
        except Exception as error:
            raise FetchFailure(describe(error, request.meta, self._crawler)) from None
        if not 200 <= response.status < 300:
            moved = f" at {response.url}" if "redirect_urls" in response.meta else ""
            raise status_failure(response.status, moved + response.meta.get("declarative_note", ""))
        if response.status == HTTPStatus.PARTIAL_CONTENT and b"Range" not in request.headers:
            raise status_failure(response.status, ", though the whole page was asked for")
        return response

    async def fetch(self, wanted: requests.Request) -> Response:
        url, tolerated = wanted.url, wanted.tolerated
        async with self._room:
            request = self._request(wanted)
            forget = partial(self._forget, request.meta["declarative_stored"])
            try:
                response = await self._response(request)
            except FetchFailure as error:
                if error.status not in tolerated:
                    forget()
                raise
        if not isinstance(response, TextResponse):
            response = response.replace(cls=TextResponse)
        stated = (response.headers.get(b"Content-Type") or b"").decode("latin-1")
        if links.is_file(url):
            stated = mimetypes.guess_type(url.partition("?")[0])[0] or ""
        media_type = stated.partition(";")[0].strip().lower()
        values = response.meta.get("declarative_values")
        return Response(
            response.url,
            response.text,
            media_type,
            response.encoding,
            response.status,
            Headers(response.headers),
            response.body,
            tuple(response.meta.get("redirect_urls", ())),
            values=values,
            forget=forget,
        )
