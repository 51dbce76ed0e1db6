"""The downloader middlewares of every run: the spec's headers and cookies, redirects, and the pace."""

import asyncio
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from string import punctuation
from typing import Any, Self
from urllib.parse import quote

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.redirect import RedirectMiddleware
from scrapy.http import Headers, Response

from declarative.base import links
from declarative.base.errors import Failure
from declarative.base.escapes import to_bytes
from declarative.base.limits import Limits
from declarative.engine.client import Client
from declarative.tree.requests import Cookies, Header

_CURL_AGENT = "curl/8.11.1"


class SpecHeaders:
    """Sets the headers anew for each hop, so that none follows a link or a redirect to another origin."""

    def __init__(self, crawler: Crawler) -> None:
        settings = crawler.settings
        self._uses_cookies = settings.getbool("COOKIES_ENABLED")
        project = {name.lower(): v for name, v in settings.getdict("DEFAULT_REQUEST_HEADERS").items() if v is not None}
        # Scrapy would send the project's credentials to every host too.
        private = [name for name in project if Header(name, ()).is_private]
        self._private = {
            name: [v.decode(errors="surrogateescape") for v in Headers(project).getlist(name)] for name in private
        }
        project = {name: value for name, value in project.items() if name not in private}
        agent = {"user-agent": settings["USER_AGENT"]} if settings["USER_AGENT"] else {}
        curl = {"user-agent": _CURL_AGENT, "accept": "*/*"}
        # What the user has set beats curl's defaults.
        curl |= agent if settings.getpriority("USER_AGENT") else {}
        curl |= project if settings.getpriority("DEFAULT_REQUEST_HEADERS") else {}
        self._defaults = {False: agent | project, True: curl}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        trip: Client | None = request.meta.get("declarative_trip")
        if trip is None:
            return
        url, headers, stated = request.url, request.headers, trip.headers_for(request.url)
        if request.body and request.meta["declarative_request"].has_secret_body and not trip.trusts(url):
            raise Failure(f"its body holds a secret, which is not sent to another origin ({url})")
        if self._private and trip.trusts(url):
            stated = self._private | stated
        for name in request.meta.get("declarative_headers", ()):
            headers.pop(name, None)
        for name, value in self._defaults[trip.options.curl_defaults].items():
            if name not in stated:
                headers.setdefault(name, value)
        cookies = stated.get("cookie", [])
        if request.cookies:  # from a middleware of the project
            given = request.cookies
            pairs = given.items() if isinstance(given, dict) else ((each["name"], each["value"]) for each in given)
            cookies = [*cookies, *(f"{name!s}={value!s}" for name, value in pairs)]
        if trip.session.cookies and self._keeps_cookies(trip):
            cookies = list(filter(None, [trip.session.cookies.header(url, "; ".join(cookies))]))
            stated = {name: values for name, values in stated.items() if name != "cookie"}
        for name, values in stated.items():
            if values and (
                name != "content-type"
                or (
                    request.method == request.meta["declarative_request"].method
                    and (request.body or request.url == trip.start)
                )
            ):
                headers[name] = [to_bytes(value) for value in values]
        if cookies:
            headers["cookie"] = to_bytes("; ".join(cookies))
        request.meta["declarative_headers"] = (*stated, "cookie")

    def _keeps_cookies(self, trip: Client) -> bool:
        return self._uses_cookies and trip.options.cookies is not Cookies.NONE

    def process_response(self, request: Request, response: Response) -> Response:
        if b"Set-Cookie" in response.headers:
            trip: Client | None = request.meta.get("declarative_trip")
            if trip and self._keeps_cookies(trip):
                values = response.headers.getlist(b"Set-Cookie")
                trip.session.cookies.receive(request.url, (v.decode(errors="surrogateescape") for v in values))
        return response


class Redirects(RedirectMiddleware):
    """Resolves a location as any other link, and leaves Referer to the spec, as curl does."""

    def process_response(self, request: Request, response: Response) -> Request | Response:  # type: ignore[override]
        if b"Location" not in response.headers or not self._is_redirect(request, response):
            return response
        try:
            location = quote(response.headers[b"Location"] or b"", safe=punctuation)
            response.headers[b"Location"] = links.join(request.url, location)
            return super().process_response(request, response)
        except ValueError as error:
            raise Failure(f"it redirects to a bad URL: {error}") from None

    def _spider_opened(self) -> None:
        pass

    def handle_referer(self, request: Request, response: Response) -> None:
        pass


def retry_after(value: str | None) -> float | None:
    """The seconds that a Retry-After header asks for."""
    if value:
        with suppress(ValueError):
            return max(0.0, float(value))
        with suppress(ValueError, OverflowError):
            return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return None


def too_long_a_wait(seconds: float, limits: Limits) -> str:
    return (
        f"; its Retry-After of {seconds:,.0f} s passes the {limits.max_retry_after:g} s of DECLARATIVE_MAX_RETRY_AFTER"
    )


class Pace:
    """Waits as long as a host asks, and keeps the pause that a spec or a robots.txt wants between its requests."""

    def __init__(self, crawler: Crawler) -> None:
        self._limits = Limits.from_settings(crawler.settings)
        self._retried = {int(code) for code in crawler.settings.getlist("RETRY_HTTP_CODES")}
        self._held_until: dict[str, float] = {}
        self._turns: dict[str, asyncio.Lock] = {}
        self._last_ended: dict[str, float] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_request(self, request: Request) -> None:
        trip: Client | None = request.meta.get("declarative_trip")
        delay = max(trip.options.delay if trip else 0, request.meta.get("declarative_delay", 0))
        if not delay and not self._held_until:
            return
        host = links.origin(request.url)[1]
        if delay:
            await self._turns.setdefault(host, asyncio.Lock()).acquire()
            request.meta["declarative_turn"] = host
            await asyncio.sleep(self._last_ended.get(host, -delay) + delay - time.monotonic())
        while (wait := self._held_until.get(host, 0) - time.monotonic()) > 0:
            await asyncio.sleep(wait)

    def _end_turn(self, request: Request) -> None:
        if (host := request.meta.pop("declarative_turn", None)) is not None:
            self._last_ended[host] = time.monotonic()
            self._turns[host].release()

    def process_exception(self, request: Request, exception: Any) -> None:
        self._end_turn(request)

    def process_response(self, request: Request, response: Response) -> Response:
        self._end_turn(request)
        if response.status in self._retried:
            meta = request.meta
            wait = retry_after((response.headers.get(b"Retry-After") or b"").decode("latin-1"))
            if wait is None and response.status == 429:
                wait = 1.0 + meta.get("retry_times", 0)
            if wait:
                meta["declarative_waited"] = meta.get("declarative_waited", 0) + wait
                if meta["declarative_waited"] > self._limits.max_retry_after:
                    meta |= {"dont_retry": True, "declarative_note": too_long_a_wait(wait, self._limits)}
                else:
                    host = links.origin(request.url)[1]
                    self._held_until[host] = max(self._held_until.get(host, 0), time.monotonic() + wait)
        return response
