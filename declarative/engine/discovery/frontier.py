"""What sitemaps and crawls have in common: the pages that are known and not yet fetched."""

from abc import ABC, abstractmethod

from msgspec import Struct

from declarative.engine.discovery.urls import Globs, page_digest
from declarative.extraction.documents import Document
from declarative.tree.spec import Discovery


class Lead(Struct, frozen=True):
    """A URL that the page or sitemap at `source` names. `stamp` says when it last changed."""

    url: str
    source: str = ""
    depth: int = 0
    stamp: str = ""


class Frontier(ABC):
    """It holds about a digest for each URL that it has met."""

    def __init__(self, discovery: Discovery) -> None:
        self._match = Globs(discovery.match)
        self._skip = Globs(discovery.skip)
        self._seen: set[bytes] = set()

    def is_read(self, url: str) -> bool:
        """Whether the block's lines run on this page."""
        return not self._skip.fit(url) and (not self._match or self._match.fit(url))

    def is_new(self, url: str) -> bool:
        """Note a URL, and say whether its page has not been met before."""
        digest = page_digest(url)
        if digest in self._seen:
            return False
        self._seen.add(digest)
        return True

    @property
    @abstractmethod
    def has_more(self) -> bool: ...

    @abstractmethod
    async def next(self) -> Lead | None:
        """None if there is none for now. Pages that arrive may bring more."""

    def admits(self, lead: Lead, url: str) -> bool:
        """Whether the page at which a lead's redirects have ended is one of the site's."""
        return True

    def arrived(self, lead: Lead, document: Document) -> None:
        """Take in a page's links."""
        return
