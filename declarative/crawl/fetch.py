"""The walk's pages, from Scrapy's engine."""

import asyncio
import mimetypes
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Any

import scrapy
from scrapy.crawler import Crawler
from scrapy.http import BodyFileResponse, TextResponse

from declarative.base import links
from declarative.base.diagnostics import Code, Problem
from declarative.base.errors import FetchFailure
from declarative.base.limits import Limits
from declarative.base.responses import Headers, Response
from declarative.crawl.http import meta
from declarative.crawl.http.address_guard import bound_secrets
from declarative.crawl.http.downloader import PacedDownloader
from declarative.crawl.http.failures import (
    NOT_CACHED,
    CrawlStopped,
    as_fetch_failure,
    proxy_refusal,
    status_failure,
    status_text,
)
from declarative.crawl.http.project_handlers import BROWSER_HANDLER
from declarative.crawl.http.proxies import logins_in_environment
from declarative.crawl.http.retries import origins_of
from declarative.crawl.http.transfer import is_page, media_type
from declarative.crawl.secret_screen import ScreenedVisit, SecretScreen
from declarative.engine.fetching.cookies import CookieJar
from declarative.engine.fetching.pace import too_long_a_wait
from declarative.engine.fetching.requests import Browsing, Caching, Request, TabVisit
from declarative.engine.log import RunLog
from declarative.tree.requests import Cookies

if TYPE_CHECKING:
    from declarative.crawl.browser.chromium import Chromium

_OLD_AFTER_SECONDS = 3600


class ScrapyFetcher:
    def __init__(self, crawler: Crawler, log: RunLog, limits: Limits, *, offline: bool = False) -> None:
        self.retry_policy = origins_of(crawler).policy
        self._crawler = crawler
        downloader = crawler.engine.downloader
        # A project may have set a downloader of its own.
        self._download = (
            downloader.download if isinstance(downloader, PacedDownloader) else crawler.engine.download_async
        )
        self._limits = limits
        self._offline = offline
        self._log = log
        self._timeout = crawler.settings.getfloat("DOWNLOAD_TIMEOUT")
        self._has_told_of_old_pages = False
        self._screens = [SecretScreen(secret) for secret in bound_secrets(crawler.settings)]
        self._chromium: Chromium | None = None
        # The fetcher that starts Chromium and closes it.
        self._owner = self
        for login in logins_in_environment():
            log.secrets.add_proxy_login(login)

    def for_log(self, log: RunLog) -> "ScrapyFetcher":
        """A fetcher for another pass, with the same Chromium."""
        other = ScrapyFetcher(self._crawler, log, self._limits, offline=self._offline)
        other._owner = self
        return other

    @property
    def chromium(self) -> "Chromium":
        if self._owner is not self:
            return self._owner.chromium
        if self._chromium is None:
            from declarative.crawl.browser.chromium import Chromium

            self._chromium = Chromium(self._crawler, self._limits)
        return self._chromium

    async def close(self) -> None:
        if self._chromium:
            await self._chromium.close()

    def visit(self, request: Request | None, browsing: Browsing) -> TabVisit:
        from declarative.crawl.browser.visit import open_visit

        if self._offline:
            raise FetchFailure("a browser's steps are never cached, and --offline never asks the site")
        visit = open_visit(request, browsing, self.chromium, self._log)
        screens = self._screens_for(browsing.variables)
        return ScreenedVisit(visit, screens) if screens else visit

    def _screens_for(self, variables: Mapping[str, Any]) -> list[SecretScreen]:
        return [screen for screen in self._screens if screen.applies_to(variables)]

    async def fetch(self, request: Request) -> Response:
        """Raises FetchFailure."""
        if self._offline and request.caching is Caching.NEVER and links.is_web(request.url):
            raise FetchFailure(NOT_CACHED)
        for screen in self._screens_for(request.client.session.variables):
            request = screen.restored(request)
        sent = self._meta(request)
        if request.client.options.render and links.is_web(request.url):
            sent |= {"download_handler": BROWSER_HANDLER, "declarative_chromium": self.chromium}
        try:
            return await self._send(request, sent)
        except FetchFailure as error:
            if not _is_an_answer(error, request):
                self._forget(sent[meta.STORED])
            raise

    async def download(self, request: Request, path: Path) -> Response:
        """Stream the body into a file. Offline, a file that the caller has a copy of (`Caching.USE`) is unchanged."""
        if self._offline and links.is_web(request.url):
            if request.caching is Caching.USE:
                raise status_failure(HTTPStatus.NOT_MODIFIED)
            raise FetchFailure("it has not been downloaded, and --offline never asks the site")
        streaming = {"body_file": path, "download_maxsize": self._limits.max_download_size, "dont_cache": True}
        return await self._send(request, self._meta(request) | streaming)

    def _meta(self, request: Request) -> dict[str, Any]:
        options = request.client.options
        sent: dict[str, Any] = {
            meta.WANTED: request,
            meta.CLIENT: request.client,
            meta.STORED: [],
            "verbatim_url": True,
            "download_timeout": options.timeout or self._timeout,
        }
        if request.caching is Caching.NEVER or request.scripts is not None:
            sent["dont_cache"] = True
        if request.is_guess:
            sent |= {"dont_retry": True, "dont_redirect": True}
        if options.retries is not None:
            sent["max_retry_times"] = options.retries
        if options.redirects is not None:
            sent["redirect_ttl"] = options.redirects
        if options.max_size:
            sent["download_maxsize"] = options.max_size
        return sent

    async def _send(self, request: Request, sent: dict[str, Any]) -> Response:
        try:
            reply = await self._download(
                scrapy.Request(request.url, method=request.method, body=request.body, meta=sent)
            )
        except CrawlStopped:
            raise asyncio.CancelledError from None
        except Exception as error:
            raise as_fetch_failure(error) from None
        if "cached" in reply.flags and not self._has_told_of_old_pages:
            self._tell_if_old(reply)
        if reply.status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:  # without its page, which may echo the login
            raise FetchFailure(proxy_refusal(reply.status), reply.status)
        response = self._response(request, reply)
        for screen in self._screens_for(request.client.session.variables):
            response = screen.masked(response)
        if not 200 <= reply.status < 300 and not (response.is_unchanged and request.is_conditional):
            raise FetchFailure(self._status_message(reply), reply.status, response)
        if reply.status == HTTPStatus.PARTIAL_CONTENT and reply.request and b"Range" not in reply.request.headers:
            raise FetchFailure(f"{status_text(reply.status)}, though the whole page was asked for", reply.status)
        return response

    def _tell_if_old(self, reply: scrapy.http.Response) -> None:
        age = time.time() - reply.meta.get("cache_timestamp", time.time())
        if age > _OLD_AFTER_SECONDS:
            self._has_told_of_old_pages = True
            message = f"pages over an hour old came from the cache, such as {reply.url} ({age / 3600:,.1f} hours)"
            self._log.warn(Code.NOTE, Problem(message, "for fresh pages, delete the folder of --cache"), url=reply.url)

    def _status_message(self, reply: scrapy.http.Response) -> str:
        message = status_text(reply.status)
        if _redirects(reply):
            message += f" at {reply.url}"
        if reply.status == HTTPStatus.FORBIDDEN and reply.meta.get(meta.SEEN_BY_PROXY):
            message += ", from the proxy or the site"
        tries = reply.meta.get(meta.TRIES)
        if tries is not None and tries.waited > self.retry_policy.max_wait:
            message += f"; {too_long_a_wait(0, self.retry_policy)}"
        return message

    def _response(self, request: Request, reply: scrapy.http.Response) -> Response:
        url, headers, notes, is_from_cache = reply.url, reply.headers, reply.meta, "cached" in reply.flags
        kind = media_type(headers.get(b"Content-Type"))
        if links.is_file(url):
            kind = mimetypes.guess_type(url.partition("?")[0])[0] or ""
        body, encoding = b"", "utf-8"
        if not isinstance(reply, BodyFileResponse) and (is_page(kind) or not request.wants_only_pages):
            page = reply if isinstance(reply, TextResponse) else reply.replace(cls=TextResponse)
            body, encoding = page.body, page.encoding
        return Response(
            url,
            None,
            kind,
            encoding,
            reply.status,
            Headers(headers),
            body,
            redirects=_redirects(reply),
            cookie=partial(_cookie, request, url, None if is_from_cache else headers),
            forget=partial(self._forget, notes.get(meta.STORED, [])),
            is_from_cache=is_from_cache,
            values=notes.get("declarative_values"),
            is_rendered=request.client.options.render and links.is_web(url),
            own_requests=notes.get("declarative_own_requests", ()),
        )

    def _forget(self, stored: list[Path]) -> None:
        """Remove the cache's entries for a page and its redirects, unless they could not be had again."""
        if self._offline:
            return
        for path in stored:
            with suppress(OSError):
                path.unlink()


def _is_an_answer(error: FetchFailure, request: Request) -> bool:
    """Whether the request has allowed for this failure, which then stays in the cache."""
    is_declined_redirect = request.follows is not None and 300 <= (error.status or 0) < 400
    return is_declined_redirect or request.is_guess or error.status in request.tolerated


def _redirects(reply: scrapy.http.Response) -> tuple[str, ...]:
    """Those that the downloader followed, or else the browser."""
    return tuple(reply.meta.get("redirect_urls") or reply.meta.get("declarative_redirects", ()))


def _cookie(request: Request, url: str, fresh_headers: scrapy.http.Headers | None, name: str) -> str | None:
    """The value that the session would now send to the URL, be it the site's or a pasted one.

    Where the page itself has set it, that value counts: another page in flight may have changed it since.
    """
    pasted = "; ".join(request.client.headers_for(url).get("cookie", ()))
    present = _value_in(request.client.session.cookies.header(url, pasted), name)
    if present is None or request.client.options.cookies is Cookies.NONE:
        return present
    if fresh_headers is None or request.client.options.render:  # a stored page's are old, and scripts may change any
        return present
    jar = CookieJar()
    jar.receive(url, [header.decode(errors="surrogateescape") for header in fresh_headers.getlist(b"Set-Cookie")])
    set_by_page = _value_in(jar.header(url), name)
    return present if set_by_page is None else set_by_page


def _value_in(cookie_header: str, name: str) -> str | None:
    for pair in cookie_header.split(";"):
        key, _, value = pair.strip().partition("=")
        if key == name:
            return value
    return None
