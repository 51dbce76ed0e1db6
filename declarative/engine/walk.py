"""The one ordered walk over a spec: its runs, their pages, and the links and commands on those."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Iterator
from hashlib import blake2b
from itertools import count
from types import SimpleNamespace
from typing import Any

from msgspec import structs

from declarative.base import links
from declarative.base.errors import Failure, FetchFailure
from declarative.base.escapes import to_bytes
from declarative.engine import requests
from declarative.engine.client import Client, absolute_url
from declarative.engine.cookies import CookieJar
from declarative.engine.paging import Chain
from declarative.engine.report import Report
from declarative.engine.session import Session, SharedValues
from declarative.engine.window import Position, Window
from declarative.extraction import documents
from declarative.extraction.evaluate import Evaluator, Link, Piped
from declarative.extraction.values import FAILED, Entry, Known, Later, Row, Rows, Waiting, taken
from declarative.output.records.shapes import Children
from declarative.tree.requests import Cookies, RequestTemplate, fill
from declarative.tree.selections import NextCount, Selection, every, paging_line
from declarative.tree.spec import Block
from declarative.tree.steps import Plan


def _first_link(value: Any) -> str | None:
    if isinstance(value, list):
        return next(filter(None, map(_first_link, value)), None)
    return value.url if isinstance(value, Link) else repr(value) if isinstance(value, Piped) else None


class Walk:
    def __init__(self, spec: Any, layout: Any, extent: Any, pages: Any, report: Report) -> None:
        width = 4 * extent.concurrency
        self._extent, self._served = extent, set[Any]()
        job = SimpleNamespace(
            spec=spec,
            layout=layout,
            limits=extent.limits,
            shard=extent.shard,
            secrets=report.secrets,
            options=SimpleNamespace(new_only=bool(extent.has_seen), max_pages=extent.max_pages),
        )
        self._job = job
        self._report = report
        self._pages = pages
        self._window = Window(width)
        self._shell: Any = None
        self._evaluator = Evaluator(report, job.limits, self._run_command)
        self._waiting = Waiting()
        self._shared_jars = CookieJar(shared=True)
        self._dealt = job.shard.dealt if job.shard else frozenset()
        layouts = job.layout.blocks.values() if job.options.new_only else ()
        self._gated = frozenset(group for layout in layouts for group in layout.groups)

    async def close(self) -> None:
        if self._shell:
            self._shell.close()
        await self._window.close()

    async def _run_command(self, command: str, text: str) -> str:
        if self._shell is None:
            from declarative.extraction.shell import Shell

            self._shell = Shell(self._job.limits)
        return str(await self._shell.run(command, text))

    async def entries(self) -> AsyncIterator[Entry]:
        """Every top-level page in order. Its values must be taken before the next one is asked for."""
        started: deque[tuple[Block, dict[str, str], int, bool, Later]] = deque()
        numbers, shard = count(), self._job.shard
        for block in self._job.spec.blocks:
            jar_file = block.source.manner.save_cookies if isinstance(block.source, RequestTemplate) else None
            jars = CookieJar() if jar_file else None
            for chosen in block.runs():
                number, values = next(numbers), {**self._job.spec.values, **chosen}
                owned = shard is None or shard.owns(repr((self._job.layout.blocks[block].number, chosen)))
                if owned or (shard and shard.always_runs(block)):
                    run = self._window.add((number,), self._start, block, values, number, jars)
                    started.append((block, values, number, owned, run))
                    self._window.fill()
                async for entry in self._drain(started, self._window.size):
                    yield entry
            if block.barrier:
                async for entry in self._drain(started, 0):
                    yield entry
                if jar_file:
                    (jars or CookieJar()).save(jar_file)
        async for entry in self._drain(started, 0):
            yield entry

    async def _drain(self, started: deque[Any], leave: int) -> AsyncIterator[Entry]:
        while len(started) > leave:
            block, values, number, owned, page = started.popleft()
            for index in count():
                if not isinstance(page := await taken(page), Rows):
                    break
                if page[0] is not None:
                    yield Entry(block, values, page, (number, index), owned)
                page = page.next

    async def _start(self, block: Block, values: dict[str, str], number: int, jars: CookieJar | None) -> Any:
        if isinstance(block.source, Plan):
            return await self._scrape(self._pages.scrapes(block.source, values), number, 0)
        request, manner = block.source, block.source.manner
        if jars is None:
            jars = CookieJar() if manner.cookies is Cookies.OWN else self._shared_jars
        try:
            url = absolute_url(request.url, values)
            for path in manner.cookie_files:
                jars.load(path, url)
            given = jars.fingerprint() if manner.cookie_files else "[]"
            session = Session(SharedValues({}), values, jars, f"({url!a}, {fill(request.body, values)!a}, {given})")
            client = Client(manner, session, url)
            trip = requests.Request(
                url,
                client,
                request.method,
                to_bytes(fill(request.body, values)),
                scripts=request.scripts,
                has_secret_body=session.holds_secret(request.body),
            )
        except (Failure, ValueError) as error:
            self._report.fail(str(error) if isinstance(error, Failure) else f"bad URL: {error}", block.where)
            return FAILED
        return await self._page(Chain(block, None, trip, (number,)), links.without_user(url))

    async def _scrape(self, scrapes: AsyncIterator[Rows], run: int, index: int) -> Rows | None:
        if (page := await anext(scrapes, None)) is not None:
            page.next = self._window.add((run, index + 1), self._scrape, scrapes, run, index + 1)
            self._window.fill()
        return page

    async def _page(self, chain: Chain, url: str, link: str = "") -> Any:
        """A page, with its links, its commands and its next page on their way."""
        page, following = await self._read(chain, url)
        if isinstance(page, Rows):
            page.link, position = link, (*chain.position, chain.number - 1)
            records = self._job.layout.blocks[chain.block]
            if self._job.options.new_only and not chain.line and not records.groups:
                page[0] = await self._unless_seen(chain.children, page[0], chain, position)
            elif self._waiting[chain.children]:
                self._schedule(chain.children, page[0], chain, ((*position, index) for index in count()))
            if following:
                page.next = self._window.add((*chain.position, chain.number), self._page, chain, following)
            self._window.fill()
        return page

    async def _read(self, chain: Chain, url: str) -> tuple[Any, str | None]:
        """A page's values, or FAILED, or None if there is no such page; and the URL of the next one."""
        tolerated, fetched = chain.tolerated, None
        try:
            if (self._extent.is_trial and (chain.block, chain.line) in self._served) or (
                chain.line and not self._extent.follows_links
            ):
                return None, None
            self._served.add((chain.block, chain.line))
            fetched = await self._pages.fetch(structs.replace(chain.request, url=url, tolerated=tolerated))
            if fetched is None or chain.is_repeat(url, fetched.url):
                return None, None
            document = (
                documents.parse(fetched, chain.block.dialect)
                if chain.children or chain.paging
                else documents.unparsed(fetched)
            )
            if fetched.text.strip():
                chain.check_kind(document.kind)
            with self._report.tentatively() as take_back:
                row = self._evaluate(chain, document)
                if chain.may_be_past_the_end and chain.is_empty(row):
                    take_back()
                    return None, None
                line = paging_line(chain.paging)
                pointer = self._evaluator.page((line,), document)[0] if line else None
        except FetchFailure as error:
            if error.status not in tolerated:
                self._report.fail(f"{url}: {error}")
                return FAILED, None
            if not chain.may_be_past_the_end:
                self._report.warn(f"{url}: {error}")
            return None, None
        except (Failure, RecursionError) as error:
            if fetched:
                fetched.forget()
            self._report.fail(f"{url}: {error if isinstance(error, Failure) else 'the page is nested too deeply'}")
            return FAILED, None
        if row and all(value is FAILED for value in row):
            fetched.forget()
        place = document.place
        del fetched, document
        if isinstance(chain.paging, NextCount):
            await self._run_commands(chain.children, row)
            if chain.has_old_rows(row):
                return None, None
        chain.number += 1
        self._report.pages += 1
        following = None
        try:
            following = chain.next_url(await pointer.run() if isinstance(pointer, Piped) else pointer, place, url)
        except Failure as error:
            self._report.fail(f"{error} (on {place.url})", chain.where)
        return Rows([row], place.url), following if following and self._may_go_on(chain, following) else None

    async def _run_commands(self, children: Children, row: Row) -> None:
        """Run all the commands of a page now, and not as its values are taken."""

        async def run(line: Selection, index: int) -> None:
            if isinstance(row[index], Piped):
                row[index] = await row[index].run()
            if isinstance(row[index], Rows):
                await asyncio.gather(*(self._run_commands(line.children or (), inner) for inner in row[index]))

        lines = (
            (index, line) for index, line in self._waiting[children] if any(s.has_commands for s in every((line,)))
        )
        await asyncio.gather(*(run(line, index) for index, line in lines))

    def _evaluate(self, chain: Chain, document: documents.Document) -> Row:
        if not (chain.line and chain.number):
            return self._evaluator.page(chain.children, document)
        # Only lists gather from the later pages of a followed page.
        values = iter(self._evaluator.page(tuple(line for line in chain.children if line.many), document))
        return [next(values) if line.many else None for line in chain.children]

    def _may_go_on(self, chain: Chain, url: str) -> bool:
        stated = self._job.options.max_pages
        limit = chain.block.max_pages if stated is None else stated
        if limit is None and chain.number >= self._job.limits.max_pages:
            message = f"the paging had not ended after {chain.number:,} pages, at {url}; --max-pages 0 lifts the limit"
            self._report.fail(message, chain.where)
        elif limit and chain.number >= limit:
            self._report.warn(f"stopped before {url}, at the limit of --max-pages {limit}; 0 lifts it", chain.where)
        else:
            return True
        return False

    def _schedule(self, children: Children, row: Row, chain: Chain, positions: Iterator[Position]) -> None:
        """Turn each link and command in a row into a job of the window."""
        for index, line in self._waiting[children]:
            row[index] = self._scheduled(line, row[index], chain, positions)

    def _scheduled(self, line: Selection, value: Any, chain: Chain, positions: Iterator[Position]) -> Any:
        if isinstance(value, Link | Piped):
            position = next(positions)
            return self._window.add(position, self._resolve, line, value, chain, position)
        if isinstance(value, Rows):
            children, shard = line.children or (), self._job.shard
            for number, row in enumerate(value):
                if shard and line in self._dealt and not shard.owns(self._job.secrets.mask(_first_link(row) or "")):
                    value[number] = None
                elif line in self._gated:
                    position = next(positions)
                    value[number] = self._window.add(position, self._unless_seen, children, row, chain, position)
                else:
                    self._schedule(children, row, chain, positions)
        return value

    async def _resolve(self, line: Selection, value: Any, outer: Chain, position: Position) -> Any:
        if isinstance(value, Piped):
            value = await value.run()
        if isinstance(value, Link):
            return await self._page(self._chain(line, value, outer, (*position, 0)), value.url, value.key)
        value = self._scheduled(line, value, outer, ((*position, index) for index in count()))
        self._window.fill()
        return value

    def _chain(self, line: Selection, link: Link, outer: Chain, position: Position) -> Chain:
        assert line.follow
        return Chain(
            outer.block,
            line,
            requests.Request(
                link.url,
                outer.request.client.for_link(link.url, line.follow.method, line.follow.changes),
                line.follow.method,
            ),
            position,
        )

    async def _unless_seen(self, children: Children, row: Row, chain: Chain, position: Position) -> Row | None:
        """A record's row with its work on its way, or None if an earlier run stored the record."""
        row = Known(row)
        found: list[str] = []
        held: list[Any] = []
        await self._scout(children, row, chain, found, held)
        row.key = blake2b(self._job.secrets.mask("\n".join(found)).encode(), digest_size=16).digest() if found else b""
        if found and self._extent.has_seen(row.key):
            return None
        positions = ((*position, index) for index in count())
        for line, holder, index, outer in held:
            holder[index] = self._scheduled(line, holder[index], outer, positions)
        self._window.fill()
        return row

    async def _scout(self, children: Children, row: Row, chain: Chain, found: list[str], held: list[Any]) -> None:
        """Find all the links of a row. Pages that lead on are read for that, and the rest of the work is held back."""
        for index, line in self._waiting[children]:
            inner = line.children or ()
            if isinstance(row[index], Piped) and line.children is not None:
                row[index] = await row[index].run()
            value = row[index]
            if isinstance(value, Link):
                found.append(chain.request.client.page_name(value.url))
            if isinstance(value, Rows):
                for each in value:
                    await self._scout(inner, each, chain, found, held)
            elif (
                isinstance(value, Link) and line.follow and (line.follow.paging or any(s.follow for s in every(inner)))
            ):
                row[index] = await self._scout_pages(line, value, chain, found, held)
            else:
                held.append((line, row, index, chain))

    async def _scout_pages(self, line: Selection, link: Link, outer: Chain, found: list[str], held: list[Any]) -> Any:
        last = before_first = Rows()
        chain = self._chain(line, link, outer, ())
        url: str | None = link.url
        while url:
            last.next, url = await self._read(chain, url)
            if isinstance(last.next, Rows):
                last, last.link = last.next, link.key
                await self._scout(chain.children, last[0], chain, found, held)
        return before_first.next
