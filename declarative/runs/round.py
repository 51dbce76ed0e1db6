"""One round of a job. This is the one place where a run is put together, whichever interface asks for it."""

import os
import shlex
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import aclosing
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from msgspec import structs

from declarative.base.diagnostics import Code, Diagnostic, Problem
from declarative.base.errors import Failure
from declarative.engine.fetching.requests import Fetcher
from declarative.engine.log import RunLog
from declarative.engine.outcome import Outcome
from declarative.engine.scope import CrawlScope
from declarative.output.feeds.targets import STDOUT
from declarative.output.printing import OutputForm, is_terminal
from declarative.output.records.collect import Record
from declarative.output.records.stamps import TIME_FIELD, stamped, unstamped
from declarative.output.repeats import RepeatedRecords
from declarative.output.sinks import FeedSink, LinesSink, Printout, RecordCounter, ResultSink, TableSink
from declarative.runs.comparisons import Comparisons
from declarative.runs.doubts import RunJudge
from declarative.runs.finisher import Ending, Finisher, Sinks
from declarative.runs.job import Job
from declarative.runs.record_stream import RecordStream
from declarative.runs.shard_watch import ShardWatch, as_watched

if TYPE_CHECKING:
    from declarative.output.history.sink import HistorySink
    from declarative.output.watch.notices import NoticeSink
    from declarative.runs.later_rounds import HeldStream

# Takes batches of records to their end, and sees to it that each reaches the round's sinks.
Deliver = Callable[[AsyncIterator[list[Record]]], Awaitable[None]]


def _open_feeds(job: Job, settings: Mapping[str, Any], spider_name: str, project: Any) -> FeedSink | None:
    if not job.targets:
        return None
    from declarative.output.feeds import open_feeds
    from declarative.output.feeds.schema import FeedSchema

    extra = [name for name, is_wanted in ((TIME_FIELD, job.options.stamp), ("_position", job.shard)) if is_wanted]
    schema = FeedSchema.of(job.layout, key=job.options.key, extra=extra, splits=job.options.tables)
    feeds = open_feeds(job.targets, schema, settings, spider_name=spider_name, project=project)
    return FeedSink(feeds, skips_flawed=job.options.new_only)


def _printout(job: Job, started: datetime) -> Printout | None:
    options = job.options
    if options.changes:
        return None
    if options.table:
        return TableSink(job.layout.columns, prints=job.prints)
    if job.renderer.form is OutputForm.LINES:
        return LinesSink(prints=job.prints, keeps=job.returns)
    is_returned = job.returns and (options.json or options.template or not job.targets)
    if job.prints or is_returned or options.watches:
        return ResultSink(job.renderer, prints=job.prints, stamp=started if options.stamp else None)
    return None


def _notices(job: Job, log: RunLog, outcome: Outcome) -> "NoticeSink | None":
    if not job.watch or not job.state:
        return None
    from declarative.output.watch.notices import NoticeSink

    return NoticeSink(job.watch, job.state, log, outcome, prints=job.prints)


def _history(job: Job, log: RunLog, outcome: Outcome, started: datetime) -> "HistorySink | None":
    if not job.history:
        return None
    from declarative.output.history.sink import HistorySink

    schema = {column: job.layout.schema.get(column, {}) for column in job.layout.columns}
    key, show = job.options.key, job.options.show
    return HistorySink(job.history, job.name, log, outcome, key=key, show=show, schema=schema, started=started)


def _how_to_resume(job: Job) -> str:
    if job.options.cache:
        return f"to resume, run the same command again, which takes the pages so far from {job.options.cache}"
    return "it starts over when it is run again; with --cache DIR, it would resume where it stopped"


def _has_content(path: str) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0


def _repair_advice(job: Job, notices: "NoticeSink | None") -> str:
    """Return the command that mends broken lines, if the spec is a file and there are last good records."""
    if not job.spec_path:
        return ""
    words = ["declarative", "repair", job.spec_path]
    for name in ("lang", "url", "plan", "records", "state"):
        if value := getattr(job.options, name):
            words += [f"--{name}", value]
    if not notices or not notices.has_old_records:
        files = [target.uri for target in job.targets if _has_content(target.uri)]
        if not files:
            return ""
        words += ["--from", files[0]]
    # Their values may be private, and this goes into notifications.
    variables = " with the same --var" if job.options.var else ""
    return f"if the site has changed, `{shlex.join(words)}`{variables} proposes new queries from the last good records"


class Round:
    """`read` its pages or `add` its records, then `finish` it, and in any case `close` it.

    Making one opens the feeds, and raises DeclarativeError. In a crawl, `settings` are Scrapy's and `project` gives
    the feeds its exporters.
    """

    def __init__(
        self,
        job: Job,
        settings: Mapping[str, Any] | None = None,
        *,
        spider_name: str = "declarative",
        project: Any = None,
    ) -> None:
        options = job.options
        self.job = job
        self.started = job.started or datetime.now(UTC)
        self.log = RunLog(job.secrets, self._hear)
        self.outcome = Outcome()
        # The feeds come last, so that no error leaves them open.
        self.sinks = Sinks(
            printout=_printout(job, self.started),
            notices=_notices(job, self.log, self.outcome),
            history=_history(job, self.log, self.outcome, self.started),
            counter=RecordCounter(self.log, keeps_keys=options.new_only),
            feeds=_open_feeds(job, settings or job.settings, spider_name, project),
        )
        self._all_sinks = self.sinks.all()
        self.comparisons = Comparisons((self.sinks.notices, self.sinks.history), self.log, self.outcome)
        if self.sinks.notices and self.sinks.history and options.when:
            self.sinks.notices.past = self.sinks.history.past_of
        self._shard_watch = ShardWatch(options.summaries, options.shard) if options.summaries else None
        judge = None
        if not options.manifest:
            judge = RunJudge(job.layout, self.log, self.outcome, strict=options.strict, accepts=options.accept)
        seen = job.state if options.new_only else None
        advice = _repair_advice(job, self.sinks.notices)
        self.finisher = Finisher(self.sinks, self.log, self.outcome, judge, seen=seen, repair_advice=advice)
        # Called before the finisher prints anything, to clear a progress line away.
        self.before_output: Callable[[], None] = lambda: None
        self._stream: RecordStream | HeldStream | None = None
        self._fault: Failure | None = None
        self._ending = Ending.BROKEN
        self._is_finishing = False

    def _hear(self, found: Diagnostic) -> None:
        # Paging, crawls and gathered shards all tell of a page limit in this one way.
        self.outcome.was_cut |= found.code is Code.PAGE_LIMIT
        if self.job.listener:
            self.job.listener(found)

    @property
    def is_whole(self) -> bool:
        """Whether the pages were read to their end, though some may have failed."""
        return self._ending is Ending.WHOLE

    @property
    def succeeded(self) -> bool:
        return self.is_whole and not self.log.failure_count and not self.closed_pipe

    @property
    def closed_pipe(self) -> bool:
        return self.finisher.closed_pipe

    @property
    def value(self) -> Any:
        """The output as Python values: the result, the records or the changes."""
        if self.sinks.printout:
            return self.sinks.printout.value
        if self.sinks.notices:
            return self.sinks.notices.changes
        return None

    @property
    def uses_terminal(self) -> bool:
        """Whether output may be appearing on the terminal now, where a progress line would get in its way."""
        prints_lines = isinstance(self.sinks.printout, LinesSink) and self.job.prints
        streams = prints_lines or any(target.uri == STDOUT for target in self.job.targets)
        return self._is_finishing or (streams and is_terminal())

    def add(self, record: Record, item: Any = None) -> None:
        """Give a record to every sink. `item` is what a project's pipelines made of it. Raises Failure."""
        for sink in self._all_sinks:
            if isinstance(sink, FeedSink):
                sink.add(record, item)
            elif sink in self.comparisons.sinks:
                watched = as_watched(record)
                sink.add(unstamped(watched) if self.job.options.stamp else watched)
            else:
                sink.add(record)

    def add_all(self, records: Iterable[Record]) -> None:
        """Give records to every sink, and let a reader that is waiting see them. A failure stops the reading."""
        try:
            for record in records:
                self.add(record)
            for sink in self._all_sinks:
                sink.flush()
        except Failure as error:
            self.lose_records(error)

    def lose_records(self, error: Failure) -> None:
        """Fail in a way that leaves it unknown which records were stored, and stop reading."""
        self._fault = self._fault or error
        self.finisher.has_lost_records = True
        self.finisher.fail(error)

    async def deliver_in_a_loop(self, batches: AsyncIterator[list[Record]]) -> None:
        """Give the records straight to the sinks, as their pipelines would."""
        async for batch in batches:
            self.add_all(batch)

    async def read(self, fetcher: Fetcher, scope: CrawlScope, deliver: Deliver | None = None) -> None:
        """Read the pages, and judge them. `deliver` takes the records to the sinks, if others are to see them too."""
        printout, watching = self.sinks.printout, self.comparisons or self._shard_watch
        wants_result = printout is not None and printout.needs_result
        wants_records = any((scope.wants_records, self.sinks.feeds, watching, scope.has_seen, not wants_result))
        scope = structs.replace(scope, wants_result=wants_result, wants_records=wants_records)
        if watching:
            scope = structs.replace(scope, has_seen=watching.note_link, last_summary=watching.last_summary)

        self._stream = self._first_stream(fetcher, scope)
        try:
            async with aclosing(self._batches(self._stream)) as batches:
                await (deliver or self.deliver_in_a_loop)(batches)
        except Failure as error:
            self.finisher.fail(error, Code.FAILED)
            return
        finally:
            await self._stream.close()
        if self._fault:
            return

        await self.finisher.judge()
        if self.comparisons:
            self.comparisons.keep_summary(self._stream.summary())
            if self.comparisons.start_second_reading():
                await self._read_again(fetcher, scope)
        self._ending = Ending.WHOLE

    def _first_stream(self, fetcher: Fetcher, scope: CrawlScope) -> "RecordStream | HeldStream":
        def open_stream(scope: CrawlScope) -> RecordStream:
            return RecordStream(self.job.spec, self.job.layout, scope, fetcher, self.log, self.outcome)

        if not self.sinks.notices or not self.job.revalidates:
            return open_stream(scope)
        from declarative.runs.later_rounds import HeldStream, edition_of

        known = self.sinks.notices.known_pages(edition_of(self.job))
        scope = structs.replace(scope, known_pages=known)
        return HeldStream(open_stream, scope, known, self.log, self.outcome) if known.has_pages else open_stream(scope)

    async def read_and_finish(self, fetcher: Fetcher, scope: CrawlScope) -> None:
        """For a round that no spider runs."""
        await self.read(fetcher, scope)
        await self.finish()

    async def _batches(self, stream: "RecordStream | HeldStream") -> AsyncGenerator[list[Record], None]:
        repeats = RepeatedRecords() if self.job.options.new_only else None
        async for batch in stream.records():
            if repeats:
                batch = [record for record in batch if not self._is_stored_twice(record, repeats)]
            if self.job.options.stamp:
                batch = list(stamped(batch, self.started))
            if self.job.shard:
                for record in batch:
                    self._add_shard_fields(record)
            yield batch
            if self._fault:
                return

    def _add_shard_fields(self, record: Record) -> None:
        """Add what lets the records of all shards be put in order, and be held to `unique`."""
        if self._shard_watch:
            self._shard_watch.mark(record, self.log.secrets)
        record.fields["_position"] = list(record.provenance.position)
        if self.job.options.manifest and record.provenance.unique_key:
            record.fields["_unique"] = record.provenance.unique_key.hex()

    def _is_stored_twice(self, record: Record, repeats: RepeatedRecords) -> bool:
        return bool(record.provenance.key) and repeats.is_repeat(record) and self.outcome.has_paged

    async def _read_again(self, fetcher: Fetcher, scope: CrawlScope) -> None:
        log, outcome = RunLog(self.job.secrets, self.job.listener), Outcome()
        scope = structs.replace(scope, wants_result=False)
        stream = RecordStream(self.job.spec, self.job.layout, scope, fetcher, log, outcome)
        try:
            async for batch in stream.records():
                self.comparisons.add_to_second_reading(batch)
        except Failure as error:
            log.add_failure(error)
        finally:
            await stream.close()
        self.comparisons.end_second_reading(log, outcome)

    async def finish(self, ending: Ending | None = None) -> None:
        """Judge the round and commit its output. Without an `ending`, it is that of `read`."""
        self._ending = ending or self._ending
        self._is_finishing = True
        self.before_output()
        if self.job.options.manifest and self.sinks.feeds:
            self._add_manifest(self.sinks.feeds)
        await self.finisher.finish(self._ending, self._result())
        if self._ending is Ending.INTERRUPTED and not self.job.options.watches:
            self.log.warn(Code.RUN_STOPPED, Problem("the run was interrupted", _how_to_resume(self.job)))

    def _result(self) -> Any:
        entries = self._stream.entries if self._stream else []
        if self.job.spec.single:
            return next(iter(entries), None)
        return entries

    def _add_manifest(self, feeds: FeedSink) -> None:
        from declarative.runs.manifest import manifest

        summary = self._stream.summary() if self._stream else b"{}"
        last = manifest(self.log, self.outcome, is_whole=self.is_whole, summary=summary)
        if self._shard_watch:
            last |= self._shard_watch.facts(self.outcome)
        try:
            for feed in feeds.feeds:
                feed.add(last)
        except Failure as error:
            self.finisher.fail(error)

    def close(self) -> None:
        """Discard whatever has not been committed."""
        for sink in self._all_sinks:
            sink.discard()
