"""From the value of a link line to its request, and to the chain of pages that it leads to."""

from functools import partial

from msgspec import Struct, structs

from declarative.base.errors import Failure
from declarative.engine.access import Access
from declarative.engine.chain import Chain, in_place
from declarative.engine.client import Client
from declarative.engine.extent import Extent
from declarative.engine.loaders import Loader, TabLoader
from declarative.engine.reader import GONE, Reader
from declarative.engine.report import Report
from declarative.engine.requests import Browsing, Request
from declarative.engine.row_fields import own_fields, row_request
from declarative.engine.window import Position
from declarative.extraction.values import FAILED, Row, Target, Value
from declarative.tree.requests import RequestTemplate
from declarative.tree.selections import Lines, Link
from declarative.tree.spec import Block


class Address(Struct, frozen=True):
    """A link's request, and the link as it was `written`."""

    request: Request
    written: str

    @property
    def name(self) -> str:
        """What tells it from other links."""
        page = self.request.client.page_name(self.request.url)
        return f"{page} {self.request.body!r}" if self.request.body else page


class Follower:
    def __init__(self, access: Access, reader: Reader, extent: Extent, report: Report) -> None:
        self._access = access
        self._reader = reader
        self._extent = extent
        self._report = report
        self._tried: set[Link] = set()

    def address(self, link: Link, value: Value, lines: Lines, row: Row, client: Client | None) -> Address | Value:
        """The `value` of a link in its row as an address, if it is one or the row makes one."""
        if isinstance(value, Target):
            assert client
            return Address(
                Request(value.url, client.for_link(value.url, link.method, link.changes), link.method), value.written
            )
        if value is not None or not isinstance(link.target, RequestTemplate):
            return value
        assert client
        try:
            request = row_request(link, link.target, own_fields(lines, row), client)
        except Failure as error:
            self._report.fail(str(error), link.where)
            return FAILED
        return Address(request, request.url) if request else None

    def rendered(self, request: Request, block: Block, lines: Lines) -> Request:
        """The request with what a browser needs to know about the lines that will run on its page."""
        if not request.client.options.render or request.scripts is not None:
            return request
        is_ready = partial(self._reader.is_ready, block, lines)
        return structs.replace(request, is_ready=is_ready, shows_shadow_roots=block.dialect.reads_visible_text)

    def chain(self, block: Block, link: Link, address: Address, position: Position) -> Chain | None:
        """None for a link that this pass does not follow."""
        if not self._extent.follows_links or link in self._tried:
            return None
        if self._extent.is_trial:
            self._tried.add(link)
        request = self.rendered(address.request, block, link.children)
        if link.may_be_gone:
            request = structs.replace(request, tolerated=GONE)
        loader: Loader | TabLoader
        if in_place(link.paging):
            loader = TabLoader(self._access, request, Browsing((), {}, link.paging))
        else:
            loader = Loader(self._access, self._report, request)
        chain = Chain(block, link, loader, position)
        chain.written = address.written
        return chain
