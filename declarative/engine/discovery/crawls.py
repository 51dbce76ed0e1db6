"""The pages that links lead to from a first one, breadth first."""

from collections import deque
from contextlib import suppress

from declarative.base import links
from declarative.base.errors import Failure
from declarative.engine.discovery.frontier import Frontier, Lead
from declarative.engine.discovery.urls import Globs, logs_out, says_log_out
from declarative.engine.verdicts import looks
from declarative.engine.verdicts.strangers import Strangers
from declarative.extraction.documents import Document
from declarative.extraction.targets import to_target
from declarative.tree.spec import Crawl

_LINKS = ":is(a, area)[href]:not(template *)"
# Most of a page's links are those of its menus, which need not be looked at again on every page.
_RECENT_LINKS = 20_000


class CrawlFrontier(Frontier):
    """Pages arrive in the order of their leads, so the order of all pages does not depend on timing."""

    def __init__(self, crawl: Crawl, first: str, strangers: Strangers) -> None:
        super().__init__(crawl)
        self._within = Globs(crawl.within)
        self._depth = crawl.depth
        self._strangers = strangers
        self._origin: tuple[str, str, int] | None = None
        self._leads = deque([Lead(first)])
        self._recent: dict[tuple[str, str], bool] = {}
        self.is_new(first)

    @property
    def has_more(self) -> bool:
        return bool(self._leads)

    async def next(self) -> Lead | None:
        return self._leads.popleft() if self._leads else None

    def _is_walked(self, url: str) -> bool:
        if links.origin(url) != self._origin or self._skip.fit(url):
            return False
        return not self._within or self._within.fit(url)

    def admits(self, lead: Lead, url: str) -> bool:
        if self._origin is None:
            self._origin = links.origin(url)
            return True
        return self._is_walked(url)

    def arrived(self, lead: Lead, document: Document) -> None:
        if lead.depth == self._depth:
            return
        leads_on = False
        for anchor in looks.select(document, _LINKS):
            leads_on |= self._take_link(anchor, lead, document)
        if not lead.source:
            self._strangers.know(document)
        elif not leads_on and not self.is_read(document.place.url):
            self._strangers.note(document)

    def _take_link(self, anchor: object, lead: Lead, document: Document) -> bool:
        """Whether the link stays on the site."""
        markup = document.kind.markup
        assert markup
        href = links.without_fragment(markup.attribute(anchor, "href") or "").strip()
        # What such a link leads to depends on the page's folder alone.
        base = (
            document.place.base if href[:1] in ("", "?") else document.place.base.partition("?")[0].rpartition("/")[0]
        )
        if (base, href) in self._recent:
            return self._recent[base, href]
        if says_log_out(markup.text(anchor).strip()):
            return True
        if len(self._recent) >= _RECENT_LINKS:
            self._recent.clear()
        url = _url_of(href, document)
        stays = self._recent[base, href] = url is not None and links.origin(url) == self._origin
        if url and self._is_wanted(url, lead.depth + 1) and self.is_new(url):
            self._leads.append(Lead(url, document.place.url, lead.depth + 1))
        return stays

    def _is_wanted(self, url: str, depth: int) -> bool:
        """A page at the greatest depth leads nowhere, so it is fetched only to be read."""
        return self._is_walked(url) and not logs_out(url) and (depth != self._depth or self.is_read(url))


def _url_of(href: str, document: Document) -> str | None:
    with suppress(Failure):
        if target := to_target(href, document.place):
            return target.url
    return None
