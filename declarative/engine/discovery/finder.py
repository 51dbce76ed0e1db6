"""Fetching a frontier's leads ahead, and taking their pages in order."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator
from functools import partial
from http import HTTPStatus
from itertools import islice

from msgspec import Struct, structs

from declarative.base.diagnostics import Code, Problem
from declarative.base.errors import Failure, FetchFailure, Forbidden
from declarative.base.limits import MIB
from declarative.base.responses import Response
from declarative.engine.discovery.aliases import Aliases, family_of
from declarative.engine.discovery.fetching import Fetch
from declarative.engine.discovery.found import FoundPage, OpenPages
from declarative.engine.discovery.frontier import Frontier, Lead
from declarative.engine.discovery.quota import Quota
from declarative.engine.discovery.screening import Screen
from declarative.engine.fetching.requests import LoadedPage, Request
from declarative.engine.fetching.retries import GONE
from declarative.engine.log import RunLog
from declarative.engine.login.session_fetcher import SessionFetcher
from declarative.engine.scope import CrawlScope
from declarative.engine.walk.record_keys import key_of
from declarative.engine.walk.row_filter import RowFilter
from declarative.extraction.documents import Document, unparsed
from declarative.tree.spec import Block, Sitemap

# Pages wait for their turn as they came, so this is a bound on their bodies.
_AHEAD_BYTES = 24 * MIB
_AHEAD_FACTOR = 16


class _Started(Struct, frozen=True):
    number: int
    fetch: Fetch
    key: bytes | None
    holds_place: bool


def _refused_redirect(error: Failure) -> str | None:
    """Where a redirect leads that was not followed."""
    if isinstance(error, FetchFailure) and error.response and error.response.status < HTTPStatus.BAD_REQUEST:
        return error.response.headers.get("Location")
    return None


class Finder:
    """Gives the pages of one run of a block. A page that fails counts against the limit; one that is gone does not."""

    def __init__(
        self,
        block: Block,
        first: Request,
        frontier: Frontier,
        screen: Screen,
        fetcher: SessionFetcher,
        row_filter: RowFilter,
        scope: CrawlScope,
        log: RunLog,
    ) -> None:
        self._block = block
        self._first = first
        self._frontier = frontier
        self._screen = screen
        self._fetcher = fetcher
        self._row_filter = row_filter
        self._scope = scope
        self._log = log
        self._is_listed = isinstance(block.discovery, Sitemap)
        self._is_mixed = not (block.discovery and block.discovery.match)
        # A crawl needs every page's links.
        self._known_pages = scope.known_pages if self._is_listed else None
        self._quota = Quota(scope.most_found_pages or scope.max_pages)
        # A shard cannot know which of the others' pages are gone, so shards count a sitemap's entries instead.
        self._entries = Quota(scope.max_pages if scope.shard and self._is_listed else None)
        self._ahead: deque[_Started] = deque()
        self._open_pages = OpenPages(fetcher, log)
        # By a page's number, the links that it turned out to have when it was asked for again.
        self._late_links: dict[int, tuple[Lead, str, list[str]]] = {}
        self._usual_bytes = _AHEAD_BYTES // scope.concurrency
        self._leads = 0
        self._aliases = Aliases()
        self._owned_families: dict[bytes, bool] = {}
        self._walked = 0
        self._read = 0
        self._forbidden = 0
        self._has_pages = False

    async def pages(self) -> AsyncGenerator[FoundPage]:
        """Raises Failure if the run cannot go on."""
        try:
            while await self._has_next():
                if found := await self._take():
                    self._has_pages = True
                    yield found
            self._conclude()
        finally:
            for started in self._ahead:
                started.fetch.task.cancel()
            await asyncio.gather(*(started.fetch.task for started in self._ahead), return_exceptions=True)

    async def _has_next(self) -> bool:
        if self._quota.is_used_up or self._walked == self._scope.most_walked_pages:
            return False
        await self._fill()
        if not self._ahead and not self._is_listed:
            await self._open_pages.until_closed()
            for number in sorted(self._late_links):
                self._frontier.extend(*self._late_links.pop(number))
            await self._fill()
        return bool(self._ahead)

    async def _fill(self) -> None:
        concurrency = self._scope.concurrency
        room = min(max(concurrency, _AHEAD_BYTES // (self._usual_bytes + 1)), _AHEAD_FACTOR * concurrency)
        while len(self._ahead) < room and self._quota.has_room and self._entries.has_room:
            lead = await self._frontier.next()
            if lead is None:
                return
            self._leads += 1
            if self._is_listed:
                self._start_listed(lead)
            else:
                self._start(lead, None)

    def _owns(self, url: str) -> bool:
        """Addresses that may be one page go to the shard of the first of them, which can then compare them."""
        if self._scope.shard is None:
            return True
        return self._owned_families.setdefault(family_of(url), self._row_filter.owns(url))

    def _start_listed(self, lead: Lead) -> None:
        """Start a sitemap's page, unless another shard has it or an earlier run has stored it."""
        self._entries.use()
        has_seen, key = self._scope.has_seen, None
        if has_seen:
            key = key_of([f"{lead.url} {lead.stamp}"], self._log)
        if self._owns(lead.url) and not (has_seen and key and has_seen(key)):
            self._start(lead, key)
        else:
            self._has_pages = True

    def _start(self, lead: Lead, key: bytes | None) -> None:
        is_chosen = self._frontier.is_chosen(lead.url)
        request = structs.replace(self._first, url=lead.url, wants_only_pages=not (self._is_listed and is_chosen))
        if lead.source:
            request = structs.replace(request, tolerated=GONE, follows=self._frontier.follows)
        is_read = self._frontier.is_read(lead.url)
        if is_read and self._known_pages:
            request = self._known_pages.conditional(self._block.where, request)
        if is_read:
            self._quota.hold()
        else:
            request = structs.replace(request, is_ready=None)  # a browser would wait for lines that are not for it
        fetch = Fetch(lead, request, self._fetcher, self._screen.is_logged_out, takes_data=self._is_listed or is_chosen)
        self._ahead.append(_Started(self._leads, fetch, key, is_read))

    async def _take(self) -> FoundPage | None:
        """What becomes of the first lead that is on its way."""
        started = self._ahead[0]
        fetch = started.fetch
        await fetch.task
        self._ahead.popleft()
        if started.holds_place:
            self._quota.release()
        if self._frontier.is_closed(fetch.lead):
            return None
        try:
            document = await self._page(fetch)
        except Failure as error:
            failed = self._frontier.settle(fetch.lead, error)
            if failed and not self._is_no_page(*failed):
                self._screen.report(*failed)
                self._count_lost(fetch.lead)
            return None
        if document is None:
            return None
        url = document.place.url
        is_read = self._frontier.is_read(url)
        is_repeat = is_read and not document.response.is_unchanged and self._aliases.is_repeat(document)
        self._check_size(fetch.lead, is_read=is_read and not is_repeat)
        # After a last slash, the same links lead elsewhere. After another session id, they would never end.
        if not is_repeat or "?" not in url:
            self._frontier.extend(fetch.lead, url, self._frontier.links_on(fetch.lead, document))
        if is_repeat or not is_read:
            return None
        self._quota.use()
        on_reload = partial(self._reloaded, started.number, fetch.lead)
        loader = self._open_pages.open(fetch.request, LoadedPage(document.response, document=document), on_reload)
        return FoundPage(started.number, loader, started.key)

    async def _page(self, fetch: Fetch) -> Document | None:
        """None if the lead brings no new page of the site. Raises Failure."""
        lead, response = fetch.lead, await fetch.response()
        self._usual_bytes = (3 * self._usual_bytes + len(response.body) + len(response.text)) // 4
        if not fetch.is_page(response):
            if not lead.source:
                raise Failure(f"a crawl starts at a page of HTML, and this is {response.media_type}")
            return None
        document = await self._screened(fetch, response)
        if document is None:
            self._count_lost(lead)
            return None
        url = document.place.url
        if lead.source and url == lead.url:
            return document
        is_admitted = self._frontier.admits(lead, url)
        if not (is_admitted and self._frontier.is_read(url)):
            self._note_moved(lead, url)
        elif lead.source and self._is_mixed:  # no line has said yet whether it is a record's page
            self._screen.note_moved(lead, url, is_unread=False)
        if is_admitted and self._frontier.claim(lead, url):
            return document
        return None

    async def _screened(self, fetch: Fetch, response: Response) -> Document | None:
        """A page that has answered 304 passed last time, and has an empty document. Raises Failure."""
        # Only their bodies tell whether two addresses are one page.
        for url in self._aliases.must_be_read(response) if self._known_pages else ():
            if url == response.first_url:
                response = await fetch.again()
            else:
                ask = partial(self._fetcher.fetch, structs.replace(self._first, url=url))
                self._aliases.is_repeat(self._screen.parse(await self._fetcher.with_session(ask)))
        if response.is_unchanged:
            return unparsed(response)
        upcoming = [started.fetch for started in islice(self._ahead, self._scope.concurrency - 1)]
        return await self._screen.real_page(fetch, response, upcoming)

    def _is_no_page(self, lead: Lead, error: Failure) -> bool:
        """Whether a failure only says that a link leads to no page that we may read."""
        if not lead.source:
            return False
        if isinstance(error, Forbidden):
            self._forbidden += 1
        elif location := _refused_redirect(error):
            self._note_moved(lead, location)
        elif isinstance(error, FetchFailure) and error.status in GONE:
            verb = "listed in" if self._is_listed else "linked from"
            self._log.warn(Code.PAGE_GONE, f"{lead.url}: {error} (it is {verb} {lead.source})", url=lead.url)
            self._screen.note_gone(lead)
        else:
            return False
        return True

    def _note_moved(self, lead: Lead, url: str) -> None:
        if self._frontier.is_chosen(lead.url):
            message = f"{lead.url} gave no record: it redirects to {url}, which this block does not read"
            self._log.warn(Code.PAGES_SKIPPED, message, url=lead.url)
        self._screen.note_moved(lead, url, is_unread=self._frontier.is_chosen(lead.url))

    def _count_lost(self, lead: Lead) -> None:
        """Other pages do not make up for one that has failed, or a broken site would be asked for them all."""
        self._has_pages = True
        if self._frontier.is_read(lead.url):
            self._quota.use()

    def _reloaded(self, number: int, lead: Lead, response: Response) -> None:
        if self._is_listed:
            return
        _, _, earlier = self._late_links.get(number, (lead, "", []))
        urls = self._frontier.links_on(lead, self._screen.parse(response))
        self._late_links[number] = (lead, response.url, earlier + urls)

    def _check_size(self, lead: Lead, *, is_read: bool) -> None:
        """Count a page. Raises Failure if a crawl has no end in sight."""
        self._walked += 1
        self._read += is_read
        most, max_pages = self._scope.limits.max_site_pages, self._scope.max_pages
        # `--max-pages` is a limit only on the pages that are read.
        unlimited = self._walked if max_pages is None else self._walked - self._read
        if not self._is_listed and unlimited > most > 0:
            message = f"the crawl has not ended after {most:,} pages, at {lead.url}"
            advice = "narrow it with --within or --skip, or remove the limit with --set DECLARATIVE_MAX_SITE_PAGES=0"
            raise Failure(Problem(message, advice), where=self._block.where, code=Code.PAGE_LIMIT)

    def _conclude(self) -> None:
        where = self._block.where
        self._screen.conclude()
        if not self._has_pages and not self._log.failure_count:
            reason = f"robots.txt forbids {self._forbidden:,} of its links" if self._forbidden else "check its globs"
            self._log.doubt(Code.NO_ROWS, Problem("no page was found that this block reads", reason), where)
        is_stopped = self._quota.is_used_up or self._entries.is_used_up
        if is_stopped and not self._scope.most_found_pages and (self._ahead or self._frontier.has_more):
            self._log.warn(
                Code.PAGE_LIMIT,
                Problem(f"stopped at the limit of --max-pages {self._scope.max_pages}", "0 means no limit"),
                where,
            )
