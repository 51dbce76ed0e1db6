"""The end of a round, the same for every interface: its verdict, then feeds, history, news and state.

Each step comes only after the one before has succeeded. So a crash can repeat news or records, but never lose any.
"""

import asyncio
from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec import Struct, structs

from declarative.base.diagnostics import Code, Diagnostic
from declarative.base.errors import ClosedPipe, Failure
from declarative.engine.log import RunLog
from declarative.engine.outcome import Outcome
from declarative.output.sinks import FeedSink, Printout, RecordCounter, Sink
from declarative.runs.doubts import Replacement, RunJudge
from declarative.tree.selections import Need

if TYPE_CHECKING:
    from declarative.output.comparing import ComparingSink
    from declarative.output.feeds import Feed
    from declarative.output.history.sink import HistorySink
    from declarative.output.watch.notices import NoticeSink
    from declarative.output.watch.state import State


class Ending(Enum):
    """How the reading of a round's pages ended."""

    WHOLE = auto()  # at its end, though pages may have failed
    BROKEN = auto()  # early, for a failure
    INTERRUPTED = auto()  # early, at the user's wish


class Sinks(Struct, frozen=True, kw_only=True):
    """The sinks that a round has, in the order in which they get each record."""

    feeds: FeedSink | None = None
    printout: Printout | None = None
    notices: "NoticeSink | None" = None
    history: "HistorySink | None" = None
    counter: RecordCounter

    def all(self) -> list[Sink]:
        return [sink for sink in (self.feeds, self.printout, self.notices, self.history, self.counter) if sink]


def _replacement_of(name: str, sink: "ComparingSink") -> Replacement:
    return Replacement(name, sink.old_records, sink.new_counts, sink.may_have_emptied_fields)


class Finisher:
    """Judges a round and commits its sinks.

    Without a `judge`, the lines are left to whoever gathers the shards. `seen` is the state of `--new-only`.
    `repair_advice` follows the failures of lines that broke.
    """

    def __init__(
        self,
        sinks: Sinks,
        log: RunLog,
        outcome: Outcome,
        judge: RunJudge | None,
        *,
        seen: "State | None" = None,
        repair_advice: str = "",
    ) -> None:
        self._sinks = sinks
        self._log = log
        self._outcome = outcome
        self._told: set[Diagnostic] = set()
        self._judge = judge
        self._seen = seen
        self._repair_advice = repair_advice
        self._is_judged = False
        self._telling: asyncio.Task[None] | None = None
        self.closed_pipe = False
        # A sink or a pipeline failed in a way that leaves it unknown which records were stored.
        self.has_lost_records = False

    def fail(self, error: Failure, code: Code = Code.OUTPUT_FAILED) -> None:
        """Report an error, once however many steps run into it. `code` is for one that has none."""
        if isinstance(error, ClosedPipe):
            self.closed_pipe = True
            return
        for found in error.diagnostics:
            if found not in self._told:
                self._told.add(found)
                self._log.add(structs.replace(found, code=code) if found.code is Code.FAILED else found)

    @property
    def _trusts_no_record(self) -> bool:
        """Whether it is unknown which records were stored, or which of them came from a wrong page."""
        return self.has_lost_records or self._outcome.has_suspect_records

    def _attempt(self, step: Callable[[], object]) -> bool:
        try:
            step()
        except Failure as error:
            self.fail(error)
            return False
        return True

    def _replacements(self) -> list[Replacement]:
        replacements = []
        feeds, notices, history = self._sinks.feeds, self._sinks.notices, self._sinks.history
        if feeds and (counts := feeds.counts):
            for feed in feeds.feeds:
                if feed.replaces:
                    replacements.append(Replacement(feed.target.uri, feed.old_records, lambda: counts))
        if notices:
            replacements.append(_replacement_of("the last good run", notices))
        if history and not self._outcome.was_cut:
            replacements.append(_replacement_of("the history's last run", history))
        return replacements

    async def judge(self) -> None:
        """Judge the lines and doubts of a whole round. `finish` does, if that has not been done."""
        if self._is_judged or not self._judge:
            return
        self._is_judged = True
        if replacements := self._replacements():
            await asyncio.to_thread(self._judge.judge, replacements)
        else:
            self._judge.judge([])
        if self._judge.found_broken_lines and self._repair_advice:
            self._log.fail(Code.REPAIR_ADVICE, self._repair_advice)

    async def finish(self, ending: Ending, result: Any = None) -> None:
        """Commit whatever the round's outcome allows. `result` is the output in its language's own shape."""
        if ending is Ending.WHOLE:
            await self.judge()
        self._log.sum_up()
        is_prepared = self._prepare(ending, result)
        is_stored = True
        if self._sinks.feeds:
            is_stored = await asyncio.to_thread(self._commit_feeds, self._sinks.feeds, ending)
        is_printed = self._print(is_prepared=is_prepared)
        if self.closed_pipe:
            return
        if ending is not Ending.INTERRUPTED:
            await self.record_and_tell(ending)
        if is_stored and is_printed:
            self._mark_seen()

    async def record_and_tell(self, ending: Ending) -> None:
        """Commit the history, and then the news. A round that failed before it could read anything needs only this."""
        history, notices = self._sinks.history, self._sinks.notices
        is_whole = ending is Ending.WHOLE
        if history and not self._attempt(partial(history.commit, is_whole=is_whole)):
            history = None
        if notices:
            await self._tell(notices)
        if history:
            self._attempt(partial(history.conclude, is_whole=is_whole, is_told=not notices or notices.is_told))

    def _prepare(self, ending: Ending, result: Any) -> bool:
        """Make the output and the news before any target changes. Return whether there is an output."""
        if ending is Ending.INTERRUPTED or self.closed_pipe:
            return False
        printout, notices = self._sinks.printout, self._sinks.notices
        if printout and not self._attempt(partial(printout.prepare, result)):
            return False
        if self._sinks.history and ending is Ending.WHOLE:
            self._attempt(self._sinks.history.prepare)
        if notices and ending is Ending.WHOLE:
            self._attempt(partial(notices.prepare, printout, result))
        return True

    def _print(self, *, is_prepared: bool) -> bool:
        """Commit the printout, and return whether the records have reached it."""
        printout = self._sinks.printout
        if not printout:
            return True
        if self.closed_pipe or (printout.needs_result and not is_prepared):
            return False
        return self._attempt(printout.commit)

    def _commit_feeds(self, sink: FeedSink, ending: Ending) -> bool:
        """Commit the feeds one by one, and return whether the records reached every target. It blocks."""
        reached_all = True
        for feed in sink.feeds:
            may_create = not self._must_add_nothing(feed, ending, reached_all=reached_all)
            may_change = may_create and (feed.appends or (reached_all and self._is_good(ending)))
            reached_all &= self._commit_feed(feed, ending, may_change=may_change, may_create=may_create)
        return reached_all

    def _commit_feed(self, feed: "Feed", ending: Ending, *, may_change: bool, may_create: bool) -> bool:
        """Return whether the records reached the target."""
        uri = feed.target.uri
        if feed.is_empty and not may_change and (feed.replaces or not may_create):
            feed.discard()
            self._log.remark(Code.TARGET_KEPT, f"{uri} was left as it was; this run gave no records")
            return False
        try:
            elsewhere = feed.commit(may_change=may_change, may_create=may_create)
        except Failure as error:
            self.fail(error)
            return False
        for warning in feed.warnings:
            self._log.warn(Code.OUTPUT_WARNING, warning)
        if elsewhere:
            self._log.remark(Code.TARGET_KEPT, f"{uri} was left as it was; the records of this run are in {elsewhere}")
        elif feed.target.mode == "append" and self._log.failure_count and not (feed.is_empty or self._seen):
            self._log.warn(Code.OUTPUT_WARNING, f"the records of this failed run have been added to {uri}")
        return not elsewhere

    def _has_broken_lines(self) -> bool:
        if self._judge and self._judge.found_broken_lines:
            return True
        return self._is_judged and any(count.need is Need.REQUIRED for count in self._outcome.unmatched())

    def _is_good(self, ending: Ending) -> bool:
        return ending is Ending.WHOLE and not self._log.failure_count and not self.closed_pipe

    def _must_add_nothing(self, feed: "Feed", ending: Ending, *, reached_all: bool) -> bool:
        """Whether the next run will bring these records again, or they lack a field. Either would spoil the target."""
        if ending is Ending.INTERRUPTED:  # a part would pass for the whole
            return True
        if feed.target.mode != "append":
            return False
        if self._has_broken_lines():
            return True
        if not self._seen:
            return False
        has_broken_lines = not self._is_good(ending) and bool(self._outcome.unmatched())
        return has_broken_lines or self._trusts_no_record or not reached_all

    async def _tell(self, notices: "NoticeSink") -> None:
        self._attempt(notices.print_changes)
        if self.closed_pipe:
            return
        self._telling = asyncio.create_task(notices.commit())
        await asyncio.wait([self._telling])
        if not self._telling.cancelled():
            self._attempt(self._telling.result)

    def _mark_seen(self) -> None:
        if not self._seen or self._trusts_no_record:
            return
        if not self._outcome.unmatched():
            self._attempt(partial(self._seen.mark_seen, self._sinks.counter.stored_keys))
        elif not self._log.failure_count:
            self._log.warn(
                Code.OUTPUT_WARNING, "--new-only: a line matched nothing, so this run's records will come again"
            )

    def interrupt(self) -> None:
        """Stop waiting for a command or a notification. The state stays, so its news comes again."""
        if self._telling:
            self._telling.cancel()
