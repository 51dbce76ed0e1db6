"""The end of a round, the same for every interface: its verdict, then feeds, then news, then state.

Each step comes only after the one before has succeeded. So a crash can repeat news or records, but never lose any.
"""

import asyncio
from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from declarative.base.errors import ClosedPipe, Failure
from declarative.engine.report import Report, logger
from declarative.output.census import Census
from declarative.output.sinks import FeedSink, Ledger, Printout, Sink
from declarative.runs.doubts import Judge, Replacement

if TYPE_CHECKING:
    from declarative.output.feeds import Feed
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
    ledger: Ledger

    def all(self) -> list[Sink]:
        return [sink for sink in (self.feeds, self.printout, self.notices, self.ledger) if sink]


def _old_census(feed: "Feed") -> Census:
    return Census.of(feed.old_records())


class Finisher:
    """Judges a round and commits its sinks.

    Without a `judge`, the lines are left to whoever gathers the shards. `seen` is the state of `--new-only`.
    `repair_advice` follows the failures of lines that broke.
    """

    def __init__(
        self, sinks: Sinks, report: Report, judge: Judge | None, *, seen: "State | None" = None, repair_advice: str = ""
    ) -> None:
        self._sinks = sinks
        self._report = report
        self._judge = judge
        self._seen = seen
        self._repair_advice = repair_advice
        self._is_judged = False
        self._telling: asyncio.Task[None] | None = None
        self.closed_pipe = False
        # A sink or a pipeline failed in a way that leaves it unknown which records were stored.
        self.has_lost_records = False

    def fail(self, error: Failure) -> None:
        """Report an error, once however many steps run into it."""
        if isinstance(error, ClosedPipe):
            self.closed_pipe = True
        elif str(error) not in self._report.messages:
            self._report.fail(str(error))

    @property
    def _trusts_no_record(self) -> bool:
        """Whether it is unknown which records were stored, or which of them came from a wrong page."""
        return self.has_lost_records or self._report.has_suspect_records

    def _attempt(self, step: Callable[[], object]) -> bool:
        try:
            step()
        except Failure as error:
            self.fail(error)
            return False
        return True

    def _replacements(self) -> list[Replacement]:
        replacements = []
        feeds, notices = self._sinks.feeds, self._sinks.notices
        if feeds and (census := feeds.census):
            for feed in feeds.feeds:
                if feed.replaces:
                    replacements.append(Replacement(feed.target.uri, partial(_old_census, feed), lambda: census))
        if notices:
            replacements.append(Replacement("the last good round", notices.old_census, notices.new_census))
        return replacements

    async def judge(self) -> None:
        """Judge the lines and doubts of a whole round. `finish` does, if that has not been done."""
        if self._is_judged or not self._judge:
            return
        self._is_judged = True
        if self._judge.has_doubts:
            await asyncio.to_thread(self._judge.judge, self._replacements())
        else:
            self._judge.judge([])
        if self._judge.found_broken_lines and self._repair_advice:
            self._report.fail(self._repair_advice)

    async def finish(self, ending: Ending, result: Any = None) -> None:
        """Commit whatever the round's outcome allows. `result` is the language's own view of the pages."""
        if ending is Ending.WHOLE:
            await self.judge()
        self._report.sum_up()
        printout, notices = self._sinks.printout, self._sinks.notices
        is_abandoned = ending is Ending.INTERRUPTED or self.closed_pipe

        is_prepared = not is_abandoned
        if printout and is_prepared:
            is_prepared = self._attempt(partial(printout.prepare, result))
        if notices and is_prepared and ending is Ending.WHOLE and not self.has_lost_records:
            self._attempt(partial(notices.prepare, printout, result))

        is_stored = not self._sinks.feeds or await asyncio.to_thread(self._commit_feeds, ending)
        if printout and not self.closed_pipe:
            is_stored &= self._attempt(printout.commit)
            if printout.needs_result and not is_prepared:
                is_stored = False

        if self.closed_pipe:
            return
        if notices and not is_abandoned:
            await self._tell(notices)
        elif is_stored and not self._trusts_no_record:
            self._mark_seen()

    def _commit_feeds(self, ending: Ending) -> bool:
        """Commit the feeds one by one, and return whether the records reached every target. It blocks."""
        assert self._sinks.feeds
        is_good = ending is Ending.WHOLE and not self._report.failure_count and not self.closed_pipe
        will_come_again = self._trusts_no_record or (not is_good and bool(self._report.unmatched()))
        reached_all = True
        for feed in self._sinks.feeds.feeds:
            may_change = may_create = True
            if feed.target.mode == "append" and ending is Ending.INTERRUPTED:
                may_change = may_create = False
            elif not feed.appends:
                may_change = is_good and reached_all
            elif self._seen and (will_come_again or not reached_all):
                # These records will not be marked as seen, so the next run would add them a second time.
                may_change = may_create = False
            try:
                elsewhere = feed.commit(may_change=may_change, may_create=may_create)
            except Failure as error:
                self.fail(error)
                reached_all = False
                continue
            if elsewhere:
                logger.error("%s was left as it was; the records of this run are in %s", feed.target.uri, elsewhere)
                reached_all = False
        return reached_all

    async def _tell(self, notices: "NoticeSink") -> None:
        self._attempt(notices.print_changes)
        if self.closed_pipe:
            return
        self._telling = asyncio.create_task(notices.commit())
        await asyncio.wait([self._telling])
        if not self._telling.cancelled():
            self._attempt(self._telling.result)

    def _mark_seen(self) -> None:
        if not self._seen:
            return
        if not self._report.unmatched():
            self._attempt(partial(self._seen.mark_seen, self._sinks.ledger.stored_keys))
        elif not self._report.failure_count:
            self._report.warn("--new-only: a line matched nothing, so this run's records will come again")

    def interrupt(self) -> None:
        """Stop waiting for a command or a notification. The state stays, so its news comes again."""
        if self._telling:
            self._telling.cancel()
