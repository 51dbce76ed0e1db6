"""The one ordered walk over a spec: its logins, its blocks and their runs."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing
from functools import partial
from itertools import count

from msgspec import Struct

from declarative.base.errors import Failure
from declarative.engine.access import Access
from declarative.engine.chain import Chain, new_loader
from declarative.engine.commands import Commands
from declarative.engine.cookies import CookieJar
from declarative.engine.extent import Extent, RecordLines
from declarative.engine.lets import Lets
from declarative.engine.login import Logins
from declarative.engine.paging.offers import Offers
from declarative.engine.pending import Entry, Pages, Pending, taken
from declarative.engine.reader import Reader
from declarative.engine.report import Report
from declarative.engine.requests import Fetcher, Request
from declarative.engine.scheduler import Scheduler
from declarative.engine.session import SharedValues
from declarative.engine.starts import Starts
from declarative.engine.turning import Turning
from declarative.engine.verdicts import Judge
from declarative.engine.verdicts.emptiness import doubt_empty_groups
from declarative.engine.verdicts.strangers import Strangers
from declarative.engine.verdicts.summary import Summary
from declarative.engine.window import Position, Window
from declarative.extraction.evaluate import Evaluator
from declarative.tree.selections import Need
from declarative.tree.spec import Block, Sitemap, Spec


class _Run(Struct, frozen=True):
    """A run of a block that is on its way. Unless it `is_owned`, another shard has it too."""

    block: Block
    variables: Mapping[str, str]
    position: Position
    is_owned: bool
    pages: Pending
    lets: Lets


class Walk:
    def __init__(self, spec: Spec, records: RecordLines, extent: Extent, fetcher: Fetcher, report: Report) -> None:
        self._spec = spec
        self._extent = extent
        self._report = report
        logins = [block for block in spec.blocks if block.is_login]
        self._shared = SharedValues(spec.values, has_login=bool(logins))
        self._starts = Starts(self._shared)
        self._window = Window(extent.concurrency)
        self._commands = Commands(extent.limits)
        evaluator = Evaluator(extent.limits, report.observer)
        self._logins = Logins(logins, self._starts, fetcher, evaluator, self._commands, report)
        self._access = Access(fetcher, self._shared, self._logins.run if logins and not extent.offline else None)
        earlier = Summary.read(extent.last_summary)
        self._judge = Judge(earlier, self._window.park)
        self._offers = Offers(earlier, report)
        turning = Turning(self._access, extent, self._offers, report)
        self._reader = Reader(self._access, evaluator, self._commands, self._judge, turning, extent, report)
        self._scheduler = Scheduler(self._window, self._access, self._reader, self._commands, records, extent, report)
        self._numbers = count()
        # Ends with None, or with the error that stopped the walk.
        self._started: asyncio.Queue[_Run | Exception | None] = asyncio.Queue()
        self._starter: asyncio.Task[None] | None = None

    async def entries(self) -> AsyncIterator[Entry]:
        """Every top-level page in order. Its values must be taken before the next is asked for. Raises Failure."""
        self._starter = asyncio.create_task(self._start_all())
        while (run := await self._started.get()) is not None:
            if isinstance(run, Exception):
                raise run
            pages, index = await taken(run.pages), 0
            while isinstance(pages, Pages):
                (page,) = pages.pages
                run.lets.add(page.lets)
                if run.block.gives_entries and not page.is_left_out:
                    yield Entry(run.block, run.variables, page, (*run.position, index), run.is_owned)
                pages, index = await taken(pages.rest), index + 1
            self._started.task_done()
        self._conclude()

    def _conclude(self) -> None:
        self._judge.conclude(self._report)
        for block, strangers in self._reader.strangers.items():
            strangers.conclude(block.where, self._report)
        self._offers.conclude()
        doubt_empty_groups(self._spec, self._judge, self._report)

    def summary(self) -> bytes:
        summary = Summary(listing=self._scheduler.sieve.listing)
        self._judge.write_into(summary, self._report)
        self._offers.write_into(summary)
        return summary.written()

    async def close(self) -> None:
        if self._starter:
            self._starter.cancel()
            await asyncio.gather(self._starter, return_exceptions=True)
        self._commands.close()
        await self._window.close()
        await self._access.close()
        await self._reader.close()
        await self._scheduler.close()

    async def _start_all(self) -> None:
        """Runs beside the reader, so that one slow page does not keep later runs from starting."""
        try:
            if self._extent.offline:
                self._logins.skip()
            await self._access.log_in()
            for block in self._spec.blocks:
                if not block.is_login:
                    await self._start_block(block)
        except Exception as error:
            self._started.put_nowait(error)
        else:
            self._started.put_nowait(None)

    async def _start_block(self, block: Block) -> None:
        jar, lets = self._starts.jar_for(block), Lets(block.lets)
        shard = self._extent.shard
        for chosen in block.runs(self._shared.lists):
            is_owned = shard is None or isinstance(block.discovery, Sitemap) or shard.owns(repr((block.number, chosen)))
            if is_owned or (shard and shard.always_runs(block)):
                await self._start_run(block, chosen, jar, lets, is_owned=is_owned)
            else:
                next(self._numbers)
            if self._extent.is_trial:
                break
        if block.barrier:
            await self._started.join()
            if block.lets:
                lets.assign(self._shared)
            self._save_cookies(block, jar)

    def _save_cookies(self, block: Block, jar: CookieJar | None) -> None:
        path = block.source.options.save_cookies if block.source else None
        broken = {tally.where for tally in self._report.unmatched() if tally.need is Need.REQUIRED}
        has_failed = block in self._reader.failed_blocks or any(line.where in broken for line in block.all_lines())
        if path and jar is not None and not has_failed:
            jar.save(path)

    async def _start_run(
        self, block: Block, chosen: dict[str, str], jar: CookieJar | None, lets: Lets, *, is_owned: bool
    ) -> None:
        request = None
        if block.source is not None:
            try:
                request = self._starts.request(block, chosen, jar)
            except Failure as error:
                self._report.fail(str(error), block.where)
                self._reader.failed_blocks.add(block)
                next(self._numbers)
                return
            request = self._scheduler.follower.rendered(request, block, block.selections)
        variables = {**self._shared.values, **chosen}
        if request is not None and block.discovery is not None:
            await self._discover(block, request, variables, lets)
        else:
            loader = new_loader(block, request, variables, self._access, self._report)
            await self._put(Chain(block, None, loader, (next(self._numbers),)), variables, lets, is_owned=is_owned)

    async def _discover(self, block: Block, request: Request, variables: Mapping[str, str], lets: Lets) -> None:
        """Start a chain for each page that the block finds. They all count as one run."""
        from declarative.engine.discovery import discover

        strangers = self._reader.strangers.setdefault(block, Strangers())
        run = next(self._numbers)
        pages = discover(block, request, self._access, self._scheduler.sieve, strangers, self._extent, self._report)
        async with aclosing(pages):
            async for found in pages:
                chain = Chain(block, None, found.loader, (run, found.number))
                chain.key = found.key
                await self._put(chain, variables, lets, is_owned=True)

    async def _put(self, chain: Chain, variables: Mapping[str, str], lets: Lets, *, is_owned: bool) -> None:
        job = self._window.add(chain.position, partial(self._scheduler.pages, chain))
        self._started.put_nowait(_Run(chain.block, variables, chain.position, is_owned, job, lets))
        self._window.fill()
        await job.until_started()
