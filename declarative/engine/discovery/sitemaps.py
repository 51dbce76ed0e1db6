"""The pages that a site's sitemaps list, in their order."""

import re
from collections import deque
from io import BytesIO
from xml.parsers import expat

from msgspec import structs

from declarative.base import links
from declarative.base.errors import Failure, FetchFailure
from declarative.base.responses import Response
from declarative.engine.access import Access
from declarative.engine.client import Client
from declarative.engine.discovery.frontier import Frontier, Lead
from declarative.engine.discovery.urls import page_digest, path_and_query
from declarative.engine.login import LoginFailure
from declarative.engine.report import Report
from declarative.engine.requests import Request
from declarative.engine.verdicts import looks
from declarative.extraction import documents
from declarative.extraction.documents.data_files import unpacked
from declarative.extraction.targets import to_target
from declarative.tree.spec import Sitemap

_ENTRIES = {"urlset": "url", "sitemapindex": "sitemap"}
_ROBOTS_LINE = re.compile(r"^\s*sitemap\s*:\s*(\S+)", re.IGNORECASE | re.MULTILINE)
_MOST_DEPTH = 5


class _XmlReader:
    """Reads as it goes, since a sitemap's tree would take ten times its size."""

    def __init__(self) -> None:
        self.root = ""
        self.entries: list[tuple[str, str]] = []
        self._open: list[str] = []
        self._texts: dict[str, list[str]] = {}

    def _start(self, name: str, _: object) -> None:
        self._open.append(name.rpartition(":")[2].lower())
        self.root = self._open[0]
        if self.root not in _ENTRIES:
            raise ValueError("it is no sitemap")

    def _text(self, text: str) -> None:
        # Deeper ones are those of pictures and videos.
        if len(self._open) == 3:
            self._texts.setdefault(self._open[2], []).append(text)

    def _end(self, _: str) -> None:
        if len(self._open) == 2:
            address, stamp = ("".join(self._texts.get(name, ())).strip() for name in ("loc", "lastmod"))
            if self._open[1] == _ENTRIES[self.root] and address:
                self.entries.append((address, stamp))
            self._texts = {}
        self._open.pop()

    def _refuse_entity(self, *_: object) -> None:
        raise ValueError("it declares entities")

    def read(self, text: str) -> None:
        """Raises ValueError."""
        parser = expat.ParserCreate("utf-8")
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.CharacterDataHandler = self._text
        parser.EndElementHandler = self._end
        parser.EntityDeclHandler = self._refuse_entity
        try:
            parser.ParseFile(BytesIO(text.encode(errors="replace")))
        except expat.ExpatError as error:
            raise ValueError(f"it is malformed or cut off: {error}") from None


def read_sitemap(text: str) -> tuple[bool, list[tuple[str, str]]]:
    """Whether it is an index of other sitemaps, and each address in it with its `lastmod`. Raises ValueError."""
    text = text.lstrip("\ufeff \t\r\n")
    if text.startswith("<"):
        reader = _XmlReader()
        reader.read(text)
        return reader.root == "sitemapindex", reader.entries
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if not lines or not all(map(links.is_web, lines)):
        raise ValueError("it is no sitemap")
    return False, [(line, "") for line in lines]


class SitemapFrontier(Frontier):
    """A sitemap is fetched when the pages before its own have been used up."""

    def __init__(self, sitemap: Sitemap, first: Request, access: Access, max_size: int, report: Report) -> None:
        super().__init__(sitemap)
        client = first.client
        plain = Client(structs.replace(client.options, render=False), client.session, client.start)
        self._request = Request(first.url, plain)
        self._access = access
        self._max_size = max_size
        self._report = report
        self._sitemaps = deque([Lead(first.url)])
        self._known_sitemaps: set[bytes] = set()
        self._pages: deque[Lead] = deque()

    @property
    def has_more(self) -> bool:
        return bool(self._pages or self._sitemaps)

    async def next(self) -> Lead | None:
        while self.has_more:
            if self._pages:
                lead = self._pages.popleft()
                if self.is_read(lead.url) and self.is_new(lead.url):
                    return lead
                continue
            sitemap = self._sitemaps.popleft()
            try:
                await self._open(sitemap)
            except LoginFailure:
                raise
            except FetchFailure as error:
                self._report.fail(f"{sitemap.url}: {looks.with_site_words(error)}")
            except Failure as error:
                self._report.fail(f"{sitemap.url}: {error}")
        return None

    async def _fetch(self, url: str, tolerated: frozenset[int] = frozenset()) -> Response:
        request = structs.replace(self._request, url=url, tolerated=tolerated)
        return await self._access.with_session(lambda: self._access.fetch(request))

    async def _of_site(self, root: str) -> list[Lead]:
        robots, absent = links.join(root, "/robots.txt"), frozenset({401, 403, 404, 410})
        try:
            response = await self._fetch(robots, absent)
        except FetchFailure as error:
            if error.status not in absent:
                raise
            response = Response(robots, "")
        named = _ROBOTS_LINE.findall(response.text) or ["/sitemap.xml"]
        return self._leads([(address, "") for address in named], response.url, depth=1)

    def _leads(self, entries: list[tuple[str, str]], source: str, depth: int) -> list[Lead]:
        place, leads = links.Place(source, source), []
        for address, stamp in entries:
            try:
                if target := to_target(address, place):
                    leads.append(Lead(target.url, source, depth, stamp))
            except Failure as error:
                self._report.fail(f"{source}: {error}")
        return leads

    async def _open(self, sitemap: Lead) -> None:
        """Raises Failure."""
        if not sitemap.source and path_and_query(sitemap.url) == "/":
            self._sitemaps.extend(await self._of_site(sitemap.url))
            return
        if page_digest(sitemap.url) in self._known_sitemaps:
            return
        self._known_sitemaps.add(page_digest(sitemap.url))
        if sitemap.depth > _MOST_DEPTH:
            raise Failure(f"the indexes of sitemaps are nested more than {_MOST_DEPTH} deep")
        response = unpacked(await self._fetch(sitemap.url), self._max_size)
        try:
            is_index, entries = read_sitemap(response.text)
        except ValueError as error:
            response.forget()
            start = Response(response.url, response.text[:100_000], redirects=response.redirects)
            raise Failure(f"{error}; {looks.describe(documents.parse(start))}") from None
        leads = self._leads(entries, response.url, sitemap.depth + 1)
        if is_index:
            self._sitemaps.extendleft(reversed(leads))
        else:
            self._pages.extend(leads)
