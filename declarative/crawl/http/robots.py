"""robots.txt by RFC 9309, asked for with the request's own headers and proxy. Scrapy's allows all on an error."""

import asyncio
from typing import Self
from urllib.parse import urljoin

from protego import Protego
from scrapy import Request
from scrapy.crawler import Crawler

from declarative.base import links
from declarative.base.errors import Failure
from declarative.base.limits import Limits
from declarative.crawl.fetch import describe
from declarative.crawl.http.settings import BROWSER_HANDLER
from declarative.engine.client import Origin

_KEPT_META = (
    "declarative_trip",
    "declarative_request",
    "download_timeout",
    "download_handler",
    "proxy",
    "verbatim_url",
)
_MOST_BYTES = 512 * 1024


class Robots:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._always = crawler.settings.getbool("ROBOTSTXT_OBEY")
        self._most_delay = Limits.from_settings(crawler.settings).max_retry_after
        self._rules: dict[Origin, asyncio.Task[Protego | str]] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def _fetch(self, request: Request) -> Protego | str:
        """The rules, or why there are none to be had."""
        meta = {key: value for key, value in request.meta.items() if key in _KEPT_META and value != BROWSER_HANDLER}
        meta["dont_obey_robotstxt"] = True
        try:
            response = await self._crawler.engine.download_async(
                Request(urljoin(request.url, "/robots.txt"), meta=meta)
            )
        except Exception as error:
            return f"could not be fetched: {describe(error, meta, self._crawler)}"
        if response.status >= 500:
            return f"answers {response.status}"
        return Protego.parse(
            response.body[:_MOST_BYTES].decode("utf-8-sig", "replace") if response.status < 300 else ""
        )

    async def process_request(self, request: Request) -> None:
        trip = request.meta.get("declarative_trip")
        obeys = self._always or (trip and trip.options.robots)
        if not obeys or request.meta.get("dont_obey_robotstxt") or not links.is_web(request.url):
            return
        if (origin := links.origin(request.url)) not in self._rules:
            self._rules[origin] = asyncio.create_task(self._fetch(request))
        if isinstance(rules := await asyncio.shield(self._rules[origin]), str):
            raise Failure(f"nothing on this site may be fetched, since its robots.txt {rules}")
        sent = (request.headers.get(b"User-Agent") or b"*").decode("latin-1")
        agent = self._crawler.settings.get("ROBOTSTXT_USER_AGENT") or sent
        if not rules.can_fetch(request.url, agent):
            raise Failure(
                f"robots.txt forbids {request.url}" if "redirect_urls" in request.meta else "robots.txt forbids it"
            )
        if self._always and (delay := rules.crawl_delay(agent)):
            if delay > self._most_delay:
                raise Failure(f"the Crawl-delay of {delay:g} s in robots.txt passes DECLARATIVE_MAX_RETRY_AFTER")
            request.meta["declarative_delay"] = delay
