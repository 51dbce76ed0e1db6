"""One pass over a spec: its records as they come, and afterwards its result."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Any

from msgspec import Struct

from declarative.base.limits import Limits
from declarative.engine.report import Report
from declarative.engine.requests import Fetcher
from declarative.engine.walk import Walk
from declarative.output.records import RecordLayout
from declarative.output.records.collect import Collector, Provenance, Record
from declarative.output.records.shapes import Result
from declarative.runs.shards import Shard
from declarative.tree.spec import Spec


class Extent(Struct, frozen=True, kw_only=True):
    """How much of a spec a pass reads, and what it keeps."""

    limits: Limits = Limits()
    max_pages: int | None = None
    # How many requests may be in flight, in all and to one host.
    concurrency: int = 16
    host_concurrency: int = 8
    reads_ahead: bool = True
    offline: bool = False
    shard: Shard | None = None
    # With this, each record has a key made of its links. One for which it says yes is left out, its pages unread.
    has_seen: Callable[[bytes], bool] | None = None
    # What `Scrape.summary` gave after the last good round of a watch.
    last_summary: bytes | None = None
    wants_records: bool = True
    wants_result: bool = False
    # Only the first page of each block and one link of each line that follows links, as for `explain`.
    is_trial: bool = False
    # Without this, the lines under a link are null.
    follows_links: bool = True


class Scrape:
    """Take `records` to their end, and then `close` it, whatever has happened."""

    def __init__(self, spec: Spec, layout: RecordLayout, extent: Extent, fetcher: Fetcher, report: Report) -> None:
        self._walk = Walk(spec, layout, extent, fetcher, report)
        self._layout, self._extent, self._report = layout, extent, report
        self._result = Result(report.secrets) if extent.wants_result else None

    @property
    def entries(self) -> list[Any]:
        """The language's own view of the pages so far, if the extent `wants_result`."""
        return self._result.entries if self._result else []

    def summary(self) -> bytes:
        """What the good pages looked like, as JSON: for the next round of a watch, or a shard's manifest."""
        return b"{}"

    async def records(self) -> AsyncIterator[list[Record]]:
        """The records in order, as many at a time as are ready. Raises Failure if the pass cannot go on."""
        queue: asyncio.Queue[list[Record] | None] = asyncio.Queue(64)

        async def emit(fields: dict[str, Any], origin: Provenance) -> None:
            await queue.put([Record(fields, origin)])

        async def collect() -> None:
            extent = self._extent
            dealt = extent.shard.dealt if extent.shard else frozenset()
            sink = emit if extent.wants_records else None
            collector = Collector(self._layout, self._report.secrets, dealt, sink, extent.wants_result)
            try:
                async for entry in self._walk.entries():
                    await collector.take(entry)
                    if self._result:
                        self._result.add(entry)
            except asyncio.CancelledError:
                raise
            except BaseException:
                await queue.put(None)
                raise
            await queue.put(None)

        task = asyncio.create_task(collect())
        try:
            while (batch := await queue.get()) is not None:
                yield batch
            await task
        finally:
            task.cancel()

    async def close(self) -> None:
        await self._walk.close()
