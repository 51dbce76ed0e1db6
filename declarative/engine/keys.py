"""Knowing a record by all the links that it follows, before its own pages are read."""

from hashlib import blake2b

from msgspec import structs

from declarative.engine.addresses import Address, Follower
from declarative.engine.client import Client
from declarative.engine.commands import Commands
from declarative.engine.pending import Page, Pages, Unfinished
from declarative.engine.reader import Reader
from declarative.engine.report import Report
from declarative.extraction.findings import Findings
from declarative.extraction.values import Failed, Row, Rows, Value
from declarative.tree.selections import Leaf, Lines, Link, Selection, children_of, every
from declarative.tree.spec import Block


def key_of(names: list[str], report: Report) -> bytes:
    """Empty for a record without links. Keys are stored, so this must not change."""
    if not names:
        return b""
    return blake2b(report.secrets.mask("\n".join(names)).encode(), digest_size=16).digest()


def _leads_on(link: Link) -> bool:
    return link.paging is not None or any(isinstance(line, Link) for line in every(link.children))


class Scout:
    """Finds the links of one record. Pages that lead on to others are read for that, and all other work waits."""

    def __init__(
        self, block: Block, follower: Follower, reader: Reader, commands: Commands, unfinished: Unfinished
    ) -> None:
        self.names: list[str] = []
        self.findings = Findings()
        # How many of the pages that it read have failed.
        self.failed_pages = 0
        self._block = block
        self._follower = follower
        self._reader = reader
        self._commands = commands
        self._unfinished = unfinished

    async def row(self, lines: Lines, row: Row, client: Client | None) -> Row:
        """The row with an `Address` for each link, or `Pages` where they had to be read."""
        scouted = list(row)
        for index, line in self._unfinished[lines]:
            if not isinstance(line, Leaf):
                value = await self._commands.run(row[index], self.findings)
                if isinstance(line, Link):
                    value = self._follower.address(line, value, lines, row, client)
                scouted[index] = await self._value(line, value, client)
        return scouted

    async def _value(self, line: Selection, value: Value, client: Client | None) -> Value:
        if isinstance(value, Rows):
            return structs.replace(value, rows=[await self.row(children_of(line), row, client) for row in value.rows])
        if isinstance(line, Link) and isinstance(value, Address):
            self.names.append(value.name)
            if _leads_on(line):
                return await self._pages(line, value)
        return value

    async def _pages(self, link: Link, address: Address) -> Pages | Failed | None:
        chain = self._follower.chain(self._block, link, address, ())
        pages: list[Page] = []
        while chain and chain.has_more:
            page = await self._reader.next_page(chain)
            if isinstance(page, Failed):
                self.failed_pages += 1
                return Pages(pages, page) if pages else page
            if page:
                pages.append(structs.replace(page, row=await self.row(page.lines, page.row, page.client)))
        return Pages(pages) if pages else None
