"""robots.txt by RFC 9309, asked for with the request's own headers and proxy. Scrapy's allows all on an error."""

import asyncio
from typing import TYPE_CHECKING, Self
from urllib.parse import urljoin

from scrapy import Request
from scrapy.crawler import Crawler

from declarative.base import links
from declarative.base.errors import Failure, Forbidden, OriginDown
from declarative.base.limits import Limits
from declarative.crawl.http import meta
from declarative.crawl.http.failures import describe
from declarative.crawl.run_warnings import warn
from declarative.engine.fetching import requests
from declarative.engine.fetching.client import Origin
from declarative.engine.fetching.retries import TOO_MANY_REQUESTS

if TYPE_CHECKING:
    from protego import Protego

_KEPT_META = (meta.CLIENT, "download_timeout", "proxy", "verbatim_url")
_MOST_BYTES = 512 * 1024
_ANNOUNCED_SECONDS = 5
_UNREADABLE = "nothing on this site may be fetched, since its robots.txt"


class Robots:
    def __init__(self, crawler: Crawler) -> None:
        settings = crawler.settings
        self._crawler = crawler
        self._is_on = settings.getbool("ROBOTSTXT_OBEY")
        self._is_set_off = not self._is_on and bool(settings.getpriority("ROBOTSTXT_OBEY"))
        self._agent = settings["ROBOTSTXT_USER_AGENT"]
        self._longest_delay = Limits.from_settings(settings).max_retry_after
        self._rules: dict[Origin, asyncio.Task[Protego | Failure]] = {}
        self._announced: set[Origin] = set()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def _obeys(self, request: Request) -> bool:
        if request.meta.get("dont_obey_robotstxt"):
            return False
        if self._is_on:
            return True
        client = meta.client_of(request)
        if client is None or not client.options.robots:
            return False
        return not (client.options.crawl_delay and self._is_set_off)

    async def process_request(self, request: Request) -> None:
        if not self._obeys(request) or not links.is_web(request.url):
            return
        origin = links.origin(request.url)
        if origin not in self._rules:
            self._rules[origin] = asyncio.create_task(self._fetch(request))
        rules = await asyncio.shield(self._rules[origin])
        if isinstance(rules, Failure):
            raise type(rules)(str(rules))

        agent = self._agent or (request.headers.get(b"User-Agent") or b"*").decode("latin-1")
        if not rules.can_fetch(request.url, agent):
            page = request.url if "redirect_urls" in request.meta else "it"
            raise Forbidden(f"robots.txt forbids {page}")
        self._set_delay(request, rules.crawl_delay(agent) or 0)

    def _set_delay(self, request: Request, seconds: float) -> None:
        client, origin = meta.client_of(request), links.origin(request.url)
        if not self._is_on and not (client and client.options.crawl_delay):
            return
        if seconds > self._longest_delay:
            raise Failure(f"the Crawl-delay of {seconds:g} s in robots.txt passes DECLARATIVE_MAX_RETRY_AFTER")
        if seconds > _ANNOUNCED_SECONDS and origin not in self._announced:
            self._announced.add(origin)
            warn(self._crawler, f"waiting {seconds:g} s between the pages of {origin[1]}, as its robots.txt asks")
        request.meta[meta.CRAWL_DELAY] = seconds

    async def _fetch(self, page: Request) -> "Protego | Failure":
        """The rules for a page's origin, or why there are none to be had."""
        from protego import Protego

        try:
            response = await self._crawler.engine.download_async(_robots_request(page))
        except OriginDown as error:
            return error
        except Exception as error:
            return Failure(f"{_UNREADABLE} could not be fetched: {describe(error)}")
        if response.status >= 500 or response.status == TOO_MANY_REQUESTS:
            return Failure(f"{_UNREADABLE} answers {response.status}")
        if response.status >= 300:
            return Protego.parse("")
        return Protego.parse(response.body[:_MOST_BYTES].decode("utf-8-sig", "replace"))


def _robots_request(page: Request) -> Request:
    url, client = urljoin(page.url, "/robots.txt"), meta.client_of(page)
    kept = {key: value for key, value in page.meta.items() if key in _KEPT_META}
    if client is not None:
        kept[meta.WANTED] = requests.Request(url, client)
    return Request(url, meta=kept | {"dont_obey_robotstxt": True})
