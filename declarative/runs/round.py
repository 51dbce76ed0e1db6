"""One round of a job: its result, records and failures, and the finisher that commits feeds, then news, then state."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Any

from msgspec import structs

from declarative.base.errors import ClosedPipe, Failure, UsageError
from declarative.base.jsontext import encode
from declarative.engine.report import Report
from declarative.engine.requests import Fetcher
from declarative.output.feeds.targets import STDOUT
from declarative.output.printing import Form, is_terminal, wants_colour, write_out
from declarative.output.records.collect import Provenance
from declarative.runs.job import Job
from declarative.runs.redesign import groups_lost
from declarative.runs.scrape import Extent, Scrape

if TYPE_CHECKING:
    from declarative.output.feeds import Feed
    from declarative.output.watch import News
    from declarative.output.watch.state import Memory

Deliver = Callable[[dict[str, Any]], Awaitable[None]]

# A long page must not keep the event loop from seeing Ctrl-C, or from moving the downloads along.
_RECORDS_AT_A_STRETCH = 256


class Round:
    """Making one checks the feeds, and raises UsageError. `value` is the output as Python values."""

    def __init__(self, job: Job, settings: Mapping[str, Any], spider_name: str) -> None:
        self.job = job
        self.report = Report(job.secrets, job.options.strict)
        self.value: Any = None
        self.closed_pipe = False
        self.before_output: Callable[[], None] = lambda: None
        self._result: Scrape | None = None
        self._as_lines = job.printer.form is Form.LINES and not job.options.changes
        self._streams = self._as_lines and job.prints
        self._encoded: list[bytes] | None = [] if job.options.changes or (self._as_lines and job.watch) else None
        self._records: list[dict[str, Any]] | None = [] if self._as_lines and job.returns else None
        self._origin = Provenance(())
        self._fault: Failure | None = None
        self._stored_keys: set[bytes] = set()
        self._spoiled_keys: set[bytes] = set()
        self._telling: asyncio.Task[None] | None = None
        self._flush_due = False
        self._whole = self._finishing = False
        self._feeds: list[Feed] = []
        if job.targets:
            self._open_feeds(settings, spider_name)

    def _open_feeds(self, settings: Mapping[str, Any], spider_name: str) -> None:
        from declarative.output.feeds import open_feed

        columns = self.job.layout.columns + ["_position"] * bool(self.job.shard)
        try:
            for target in self.job.targets:
                keeps_old = self.job.options.new_only and target.mode == "overwrite"
                chosen = structs.replace(target, mode="first") if keeps_old else target
                self._feeds.append(open_feed(chosen.named(spider_name), columns, settings))
        except UsageError:
            self.discard()
            raise

    def discard(self) -> None:
        for feed in self._feeds:
            feed.discard()

    @property
    def succeeded(self) -> bool:
        return self._whole and not self.report.failure_count and not self.closed_pipe

    @property
    def uses_terminal(self) -> bool:
        """Whether output may be appearing on the terminal now, where a progress line would get in its way."""
        streams = self._streams or any(target.uri == STDOUT for target in self.job.targets)
        return self._finishing or (streams and is_terminal())

    async def collect(self, fetcher: Fetcher, deliver: Deliver | None = None, **choices: Any) -> None:
        """Take the whole run. `deliver` sends a record through a user's pipelines, after which `add` gets it."""
        job = self.job
        wanted = deliver or self._feeds or self._as_lines or job.options.changes or job.options.new_only
        extent = Extent(
            limits=job.limits,
            max_pages=job.options.max_pages,
            shard=job.shard,
            offline=job.options.offline,
            wants_records=bool(wanted),
            wants_result=job.keeps_result,
            **choices,
        )
        scrape = Scrape(job.spec, job.layout, extent, fetcher, self.report)
        self._result = scrape if job.keeps_result else None
        try:
            async for batch in scrape.records():
                for record in batch:
                    self._origin = record.provenance
                    if job.shard:
                        record.fields["_position"] = list(record.provenance.position)
                    if deliver:
                        await deliver(record.fields)
                    else:
                        self.add(record.fields)
                    if self._fault:
                        raise self._fault
            self._whole = True
        except Failure as error:
            self._fail(error)
        finally:
            await scrape.close()

    def _fail(self, error: Failure) -> None:
        if isinstance(error, ClosedPipe):
            self.closed_pipe = True
        elif str(error) not in self.report.messages:
            self.report.fail(str(error))

    def lose_records(self, message: str) -> None:
        """Fail in a way that leaves it unknown which records were stored."""
        self._fault = Failure(message)
        self.report.fail(message)

    def add(self, record: dict[str, Any]) -> None:
        try:
            for feed in self._feeds:
                feed.add(record)
            if self._streams:
                write_out(encode(record) + b"\n", flush=False)
            if self._encoded is not None and (self._as_lines or not self._origin.stand_in):
                self._encoded.append(encode(record))
        except Failure as error:
            self._fault = error
            return
        if self._records is not None:
            self._records.append(record)
        self.report.records += 1
        if key := self._origin.key:
            (self._spoiled_keys if self._origin.flawed else self._stored_keys).add(key)
        if not self._flush_due:
            self._flush_due = True
            asyncio.get_running_loop().call_soon(self._flush)

    def _flush(self) -> None:
        """Runs when the crawl next waits, so a reader gets records at once without a write for each."""
        self._flush_due = False
        try:
            for feed in self._feeds:
                feed.flush()
            if self._streams:
                write_out(b"")
        except Failure as error:
            self._fault = self._fault or error

    def _attempt(self, step: Callable[[], Any]) -> bool:
        try:
            step()
        except Failure as error:
            self._fail(error)
            return False
        return True

    def _manifest(self) -> None:
        """What the gatherer of shards needs, to know that this one is whole and to judge its lines."""
        lines = [
            {"start": t.where.start, "length": t.where.length, "text": t.text, "need": t.need.name}
            | {"hits": t.hits, "misses": t.misses}
            for t in self.report.tallies.values()
        ]
        summary = {"whole": self._whole, "records": self.report.records, "pages": self.report.pages, "lines": lines}
        failures = {"failure_count": self.report.failure_count, "failures": self.report.messages}
        for feed in self._feeds:
            feed.add({"_manifest": summary | failures | {"warnings": self.report.warnings}})

    def _render(self) -> str:
        if self._result is None:
            self.value = self._records
            return b"".join(line + b"\n" for line in self._encoded or ()).decode() if self._as_lines else ""
        entries = self._result.entries
        self.value = (entries[0] if entries else None) if self.job.spec.single else entries
        if self.job.returns and self.job.printer.form is not Form.TEMPLATE and not self.job.watch:
            return ""
        output = self.job.printer.render(self.value)
        self.value = output if self.job.printer.form is Form.TEMPLATE else self.value
        return output

    def _would_lose_data(self, memory: "Memory | None") -> bool:
        """Whether a redesign would pass for the removal of records, or empty a target that has some."""
        lost = dict(groups_lost(self.job.layout, self.report))
        if self.job.options.changes and memory and memory.records not in (None, b"[]"):
            for group in filter(lost.get, lost):
                if not self.job.layout.labelled or b'"_group":' + encode(group) in (memory.records or b""):
                    return True
        return bool(lost) and all(lost.values()) and any(feed.replaces for feed in self._feeds)

    def _news(self, output: str, memory: "Memory") -> "News":
        watch, state = self.job.watch, self.job.state
        assert watch and state
        if not self.job.options.changes:
            return watch.news_of_output(output, memory)
        news = watch.news_of_records(self._encoded or [], memory, state)
        self.value = news.changes
        return news

    def _commit_feeds(self) -> bool:
        """Whether the records reached every target."""
        from declarative.output.feeds import finish_all

        good = self._whole and not self.report.failure_count
        will_come_again = not good and bool(self.report.unmatched())
        return finish_all(self._feeds, good, self._fail, self.job.options.new_only, will_come_again)

    def _print(self, output: str, news: "News | None") -> None:
        if news and self.job.watch and self.job.options.changes:
            colour = wants_colour() and self.job.printer.form is Form.TEXT
            write_out(self.job.watch.render(news.changes, colour) if colour else news.text or "", coloured=colour)
        else:
            write_out("" if self._streams else output)

    def _judge(self, memory: "Memory | None") -> None:
        if self.job.options.manifest:
            self._attempt(self._manifest)
        elif self._whole and self.report.unmatched():
            self.report.judge_matches(strict=self._would_lose_data(memory))
        self.report.sum_up()

    async def _tell(self, news: "News | None", memory: "Memory") -> None:
        watch, state = self.job.watch, self.job.state
        assert watch and state
        if news and not self.report.failure_count:
            self._telling = asyncio.create_task(watch.tell_news(news, memory, state, self.report))
        else:
            self._telling = asyncio.create_task(watch.tell_failure(memory, state, self.report))
        await asyncio.wait([self._telling])
        if not self._telling.cancelled():
            self._telling.result()

    def _mark_seen(self) -> None:
        assert self.job.state
        if not self.report.unmatched():
            self.job.state.mark_seen(self._stored_keys - self._spoiled_keys)
        elif self.succeeded:
            self.report.warn("--new-only: a line matched nothing, so this run's records will come again")

    async def finish(self, interrupted: bool = False) -> None:
        job = self.job
        self._finishing = True
        self.before_output()
        memory = job.state.recall() if job.watch and job.state else None
        self._judge(memory)
        output, news, printed = "", None, not self._result
        try:
            if not interrupted and not self.closed_pipe:
                output, printed = self._render(), True
                news = self._news(output, memory) if memory and self.succeeded else None
        except Failure as error:
            self._fail(error)
        reached = await asyncio.to_thread(self._commit_feeds) if self._feeds else True
        if job.prints and not self.closed_pipe:
            printed &= self._attempt(lambda: self._print(output, news if reached else None))
        if self.closed_pipe:
            return
        if memory and not interrupted:
            await self._tell(news, memory)
        elif job.options.new_only and reached and printed and not self._fault:
            self._mark_seen()

    def interrupt(self) -> None:
        """Stop waiting for a command or a notification. The state stays, so its news comes again."""
        if self._telling:
            self._telling.cancel()
