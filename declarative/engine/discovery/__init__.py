"""Finding a block's pages from a sitemap or by a crawl: each once, in a stable order, and exactly as many as asked."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator

from msgspec import Struct, structs

from declarative.base.errors import Failure, FetchFailure, Forbidden, OriginDown
from declarative.base.limits import MIB
from declarative.base.responses import Response
from declarative.engine.access import Access
from declarative.engine.discovery.crawls import CrawlFrontier
from declarative.engine.discovery.frontier import Frontier, Lead
from declarative.engine.discovery.sitemaps import SitemapFrontier
from declarative.engine.discovery.urls import page_digest
from declarative.engine.extent import Extent
from declarative.engine.keys import key_of
from declarative.engine.login import LoginFailure
from declarative.engine.reader import GONE
from declarative.engine.report import Report
from declarative.engine.requests import Request, View
from declarative.engine.sifting import Sieve
from declarative.engine.verdicts import looks
from declarative.engine.verdicts.strangers import Strangers
from declarative.extraction import documents
from declarative.tree.spec import Block, Crawl, Sitemap

# Pages wait for their turn as they came, so this is a bound on their bodies.
_AHEAD_BYTES = 24 * MIB
_AHEAD_FACTOR = 16
# The first page alone may be of another kind than the block's lines are meant for.
_TRIAL_PAGES = 5
_PAGE_TYPES = ("text/html", "application/xhtml+xml", "")


class Found(Struct, frozen=True):
    """A page of the block. `number` gives its place among them, and is the same in every shard."""

    number: int
    request: Request
    view: View
    key: bytes | None


class _Fetching(Struct, frozen=True):
    number: int
    lead: Lead
    request: Request
    key: bytes | None
    is_read: bool
    task: asyncio.Task[Response | Failure]


class _Finder:
    """Fetches ahead, and takes the answers in the order of their leads."""

    def __init__(
        self,
        block: Block,
        first: Request,
        frontier: Frontier,
        access: Access,
        sieve: Sieve,
        extent: Extent,
        report: Report,
    ) -> None:
        self._block = block
        self._first = first
        self._frontier = frontier
        self._access = access
        self._sieve = sieve
        self._extent = extent
        self._report = report
        self._is_listed = isinstance(block.discovery, Sitemap)
        self._ahead: deque[_Fetching] = deque()
        self._leads = 0
        self._usual_bytes = _AHEAD_BYTES // extent.concurrency
        self._limit = _TRIAL_PAGES if extent.is_trial else extent.max_pages
        # The pages that count against the limit: those found, and those on their way that are to be read.
        self._counted = 0
        self._has_pages = False

    def _has_room(self) -> bool:
        if self._limit and self._counted >= self._limit:
            return False
        room = max(self._extent.concurrency, _AHEAD_BYTES // (self._usual_bytes + 1))
        return len(self._ahead) < min(room, _AHEAD_FACTOR * self._extent.concurrency)

    async def _fill(self) -> None:
        while self._has_room() and (lead := await self._frontier.next()):
            self._leads += 1
            if not self._is_listed and self._limit is None and self._leads > self._extent.limits.max_site_pages:
                message = f"the crawl has not ended after {self._leads - 1:,} pages, at {lead.url}"
                advice = "narrow it with --within or --skip, or lift the limit with --max-pages 0"
                raise Failure(f"{self._block.where}: {message}; {advice}")
            self._start(lead)

    def _start(self, lead: Lead) -> None:
        key = None
        if self._is_listed:
            self._has_pages = True
            if not self._sieve.owns(lead.url):
                self._counted += 1
                return
            if self._extent.has_seen:
                key = key_of([f"{lead.url} {lead.stamp}"], self._report)
                if self._extent.has_seen(key):
                    return
        is_chosen = self._is_listed and bool(self._block.discovery and self._block.discovery.match)
        tolerated = GONE if lead.source else frozenset()
        request = structs.replace(self._first, url=lead.url, tolerated=tolerated, wants_only_pages=not is_chosen)
        is_read = self._frontier.is_read(lead.url)
        self._counted += is_read
        self._ahead.append(
            _Fetching(self._leads, lead, request, key, is_read, asyncio.create_task(self._fetch(request)))
        )

    async def _fetch(self, request: Request) -> Response | Failure:
        try:
            response = await self._access.with_session(lambda: self._access.fetch(request))
        except Failure as error:
            return error
        self._usual_bytes = (3 * self._usual_bytes + len(response.body) + len(response.text)) // 4
        return response

    def _report_failure(self, lead: Lead, error: Failure) -> None:
        if isinstance(error, LoginFailure):
            raise error
        if not isinstance(error, FetchFailure):
            self._report.fail(f"{lead.url}: {error}")
        elif isinstance(error, OriginDown):
            self._report.fail_once(str(error))
        elif lead.source and error.status in GONE:
            self._report.warn(f"{lead.url}: {error} (it is linked from {lead.source})")
        elif not lead.source or not isinstance(error, Forbidden):
            self._report.fail(f"{lead.url}: {looks.with_site_words(error)}")

    def _is_a_page(self, fetching: _Fetching, response: Response) -> bool:
        """Raises Failure."""
        lead = fetching.lead
        if fetching.request.wants_only_pages and response.media_type not in _PAGE_TYPES:
            if not lead.source:
                raise Failure(f"a crawl starts at a page of HTML, and this is {response.media_type}")
            return False
        is_elsewhere = page_digest(response.url) != page_digest(lead.url) if response.redirects else False
        if is_elsewhere and not self._frontier.is_new(response.url):
            return False
        return self._frontier.admits(lead, response.url)

    def _arrived(self, fetching: _Fetching, response: Response) -> Found | None:
        """Raises Failure."""
        if not self._is_a_page(fetching, response):
            return None
        if self._is_listed:
            return Found(fetching.number, fetching.request, View(response), fetching.key)
        document = documents.parse(response, self._block.dialect)
        self._frontier.arrived(fetching.lead, document)
        if not self._frontier.is_read(response.url):
            return None
        return Found(fetching.number, fetching.request, View(response, document=document), fetching.key)

    async def _take(self, fetching: _Fetching) -> Found | None:
        outcome = await fetching.task
        self._ahead.popleft()
        found = None
        try:
            if isinstance(outcome, Failure):
                raise outcome
            found = self._arrived(fetching, outcome)
        except Failure as error:
            self._report_failure(fetching.lead, error)
        self._counted += (found is not None) - fetching.is_read
        return found

    async def pages(self) -> AsyncGenerator[Found]:
        found_count = 0
        try:
            await self._fill()
            while self._ahead and not (self._limit and found_count >= self._limit):
                if found := await self._take(self._ahead[0]):
                    found_count += 1
                    self._has_pages = True
                    yield found
                await self._fill()
            self._conclude()
        finally:
            for fetching in self._ahead:
                fetching.task.cancel()
            await asyncio.gather(*(fetching.task for fetching in self._ahead), return_exceptions=True)

    def _conclude(self) -> None:
        where = self._block.where
        if not self._has_pages and not self._report.failure_count:
            self._report.doubt("no page was found that this block reads; check its globs", where)
        is_stopped = self._limit and self._counted >= self._limit and not self._extent.is_trial
        if is_stopped and self._frontier.has_more:
            self._report.warn(f"stopped at the limit of --max-pages {self._limit}; 0 lifts it", where)


def discover(
    block: Block, first: Request, access: Access, sieve: Sieve, strangers: Strangers, extent: Extent, report: Report
) -> AsyncGenerator[Found]:
    """Raises Failure if the run cannot go on."""
    frontier: Frontier
    if isinstance(block.discovery, Crawl):
        frontier = CrawlFrontier(block.discovery, first.url, strangers)
    else:
        assert isinstance(block.discovery, Sitemap)
        frontier = SitemapFrontier(block.discovery, first, access, extent.max_size, report)
    return _Finder(block, first, frontier, access, sieve, extent, report).pages()
