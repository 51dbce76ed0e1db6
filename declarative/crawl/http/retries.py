"""Retries for Scrapy's requests and for a browser's navigations, which share the pace of each origin."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Self, TypeVar
from weakref import WeakKeyDictionary, proxy

from msgspec import structs
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import DecompressionError, NotConfigured, ResponseDataLossError
from scrapy.http import Response
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from declarative.base import links
from declarative.base.errors import FetchFailure, UsageError
from declarative.base.limits import Limits
from declarative.crawl import run_warnings
from declarative.crawl.http import meta
from declarative.crawl.http.failures import describe, status_text
from declarative.crawl.http.headers import user_agent_for
from declarative.crawl.http.robots import Robots
from declarative.engine.fetching.client import Client, Origin
from declarative.engine.fetching.pace import Pace
from declarative.engine.fetching.retries import (
    FORBIDDEN,
    TOO_MANY_REQUESTS,
    RetryPolicy,
    Setback,
    Tries,
    parse_retry_after,
)

logger = logging.getLogger("declarative")

_T = TypeVar("_T")
_IDEMPOTENT_METHODS = frozenset({"GET", "HEAD", "OPTIONS", "TRACE", "QUERY", "PUT", "DELETE"})
_LONGEST_FIRST_PAUSE = 3600


def retry_policy(settings: BaseSettings) -> RetryPolicy:
    """Raises UsageError."""
    given = settings.get("DECLARATIVE_RETRY_PAUSE", RetryPolicy().first_pause)
    try:
        pause = float(given)
    except (TypeError, ValueError):
        pause = -1
    if not 0 <= pause <= _LONGEST_FIRST_PAUSE:
        raise UsageError(f"the setting DECLARATIVE_RETRY_PAUSE must be a number of seconds, not {given!r}")
    retries = settings.getint("RETRY_TIMES") if settings.getbool("RETRY_ENABLED") else 0
    return RetryPolicy(retries=retries, first_pause=pause, max_wait=Limits.from_settings(settings).max_retry_after)


class Origins:
    """The pace of each origin of a crawl, and which failures are setbacks."""

    def __init__(self, settings: BaseSettings, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self.policy = retry_policy(settings)
        self._statuses = {int(code) for code in settings.getlist("RETRY_HTTP_CODES")}
        self._errors = tuple(load_object(error) for error in settings.getlist("RETRY_EXCEPTIONS"))
        self._paces: dict[Origin, Pace] = {}

    def pace(self, url: str) -> Pace:
        origin = links.origin(url)
        if origin not in self._paces:
            name = "/".join(links.without_user(url).partition("?")[0].split("/")[:3])
            self._paces[origin] = Pace(name, self.policy, self._warn)
        return self._paces[origin]

    def forgive(self) -> None:
        """Give another chance to the origins that have been given up on."""
        self._paces = {origin: pace for origin, pace in self._paces.items() if not pace.is_given_up}

    def setback_of_status(self, status: int, retry_after: str | None) -> Setback | None:
        wait = parse_retry_after(retry_after)
        # Some services, such as GitHub's, answer 403 at their rate limit.
        if status not in self._statuses and (status != FORBIDDEN or wait is None):
            return None
        return Setback(reason=status_text(status), status=status, retry_after=wait)

    def setback_of_response(self, response: Response) -> Setback | None:
        if response.status not in self._statuses and response.status != FORBIDDEN:
            return None
        return self.setback_of_status(response.status, (response.headers.get(b"Retry-After") or b"").decode("latin-1"))

    def setback_of_error(self, error: Exception) -> Setback | None:
        if not isinstance(error, self._errors):
            return None
        is_of_the_body = isinstance(error, DecompressionError | ResponseDataLossError)
        return Setback(reason=describe(error), blames_origin=not is_of_the_body)

    def setback_of_failure(self, failure: FetchFailure) -> Setback | None:
        if failure.status is None:
            return Setback(reason=str(failure))
        retry_after = failure.response.headers.get("Retry-After") if failure.response else None
        return self.setback_of_status(failure.status, retry_after)


_origins: WeakKeyDictionary[Crawler, Origins] = WeakKeyDictionary()


def origins_of(crawler: Crawler) -> Origins:
    if crawler not in _origins:
        # A value that held its key would keep the crawler alive.
        _origins[crawler] = Origins(crawler.settings, partial(run_warnings.warn, proxy(crawler)))
    return _origins[crawler]


def is_repeatable(request: Request) -> bool:
    """Whether a request may be sent again though it may have arrived."""
    if request.method in _IDEMPOTENT_METHODS:
        return True
    wanted = meta.wanted_by(request)
    # A project's own requests are retried as in any spider.
    return wanted is None or wanted.is_repeatable or bool(wanted.client.options.retries)


class Retries:
    """Takes the place of Scrapy's RetryMiddleware, which leaves no pause and repeats a POST."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._origins = origins_of(crawler)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not crawler.settings.getbool("RETRY_ENABLED"):
            raise NotConfigured
        return cls(crawler)

    def process_response(self, request: Request, response: Response) -> Request | Response:
        setback = self._origins.setback_of_response(response)
        if setback is None:
            return response
        return self._retry(request, setback, is_unheeded=setback.status == TOO_MANY_REQUESTS) or response

    def process_exception(self, request: Request, exception: Exception) -> Request | None:
        is_unsent = request.meta.pop(meta.UNSENT, False)
        setback = self._origins.setback_of_error(exception)
        if setback is None:
            return None
        return self._retry(request, setback, is_unheeded=is_unsent)

    def _retry(self, request: Request, setback: Setback, *, is_unheeded: bool) -> Request | None:
        """The request to send next, if any. One that `is_unheeded` cannot have had an effect. Raises OriginDown."""
        if request.meta.get("dont_retry") or not links.is_web(request.url):
            return None
        pace, policy = self._origins.pace(request.url), self._origins.policy
        pace.check()
        if not is_unheeded and not is_repeatable(request):
            return None
        policy = structs.replace(policy, retries=request.meta.get("max_retry_times", policy.retries))
        tries: Tries = request.meta.setdefault(meta.TRIES, Tries())
        pause = tries.pause_after(setback, policy, is_outage=pace.is_outage and setback.blames_origin)

        # Scrapy's helper keeps its stats and copies the request. Whether it has a try left is settled already.
        from scrapy.downloadermiddlewares.retry import get_retry_request

        assert self._crawler.spider
        allowed = 0 if pause is None else request.meta.get("retry_times", 0) + 1
        again = get_retry_request(request, spider=self._crawler.spider, reason=setback.reason, max_retry_times=allowed)
        if again is not None:
            logger.debug("%s %s: %s; trying again", request.method, request.url, setback.reason)
            again.meta["delay"] = pause
        return again


def delay_of(request: Request) -> float:
    """The seconds that the spec or robots.txt wants between this request and the one before."""
    delay: float = request.meta.get(meta.CRAWL_DELAY, 0)
    client = meta.client_of(request)
    if client is None:
        return delay
    return max(delay, client.options.delay)


async def _check_navigation(crawler: Crawler, url: str, client: Client | None) -> float:
    """The delay for a page that passes by the downloader. Raises Failure if robots.txt does not allow it."""
    agent = user_agent_for(url, client, crawler.settings)
    request = Request(url, headers={"User-Agent": agent}, meta={meta.CLIENT: client, "verbatim_url": True})
    robots = crawler.get_downloader_middleware(Robots)
    if robots is not None:
        await robots.process_request(request)
    return max(delay_of(request), crawler.settings.getfloat("DOWNLOAD_DELAY"))


async def with_retries(
    crawler: Crawler, url: str, attempt: Callable[[], Awaitable[_T]], client: Client | None = None
) -> _T:
    """Run a navigation as a request is run: if robots.txt allows, in its origin's turn, and again after a setback.

    `attempt` raises FetchFailure, with no status for a broken connection. Raises the last of them, or OriginDown.
    """
    origins, tries = origins_of(crawler), Tries()
    pace, delay = origins.pace(url), await _check_navigation(crawler, url, client)
    while True:
        turn = await pace.begin(delay, tries)
        try:
            result = await attempt()
        except FetchFailure as failure:
            setback = origins.setback_of_failure(failure)
            if setback is None:
                pace.succeeded(turn)
                raise
            pace.failed(turn, setback, new_url=None if tries.failures else url)
            pace.check()
            pause = tries.pause_after(setback, origins.policy, is_outage=pace.is_outage)
            if pause is None or not crawler.settings.getbool("RETRY_ENABLED"):
                raise
            logger.debug("GET %s: %s; trying again", url, setback.reason)
        else:
            pace.succeeded(turn)
            return result
        finally:
            pace.end(turn)
        await asyncio.sleep(pause)
