"""The sink of a watch. It compares a round with the last good one, and advances the state once that has been told."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct, structs

from declarative.base.diagnostics import Code
from declarative.base.errors import Failure
from declarative.engine.log import RunLog
from declarative.engine.outcome import Outcome
from declarative.engine.revalidation.known_pages import KnownPages
from declarative.extraction.documents.invisible import without_invisible
from declarative.output.comparing import ComparingSink
from declarative.output.printing import OutputForm, wants_colour, write_out
from declarative.output.sinks import Printout
from declarative.output.watch.changes import Change
from declarative.output.watch.messages import Message, news_message
from declarative.output.watch.on_change import run_on_change
from declarative.output.watch.outbox import Outbox
from declarative.output.watch.readings import (
    Row,
    restore_in_result,
)
from declarative.output.watch.rules import Watch
from declarative.output.watch.state import Alert, Mode, State, StoredRound

_ROUNDS_BEFORE_ALERT = 3


class _News(Struct, frozen=True):
    """`text` is what `{}` stands for, or None if nothing changed. `memory` is the state once that has been told.

    If the round has more failures than `failure_count` by then, there is no news.
    """

    text: str | None
    memory: StoredRound
    failure_count: int
    record_count: int


class NoticeSink(ComparingSink):
    """Making one reads the state, and raises Failure. After `prepare`, `changes` are those that will be told."""

    def __init__(self, watch: Watch, state: State, log: RunLog, outcome: Outcome, *, prints: bool) -> None:
        with state.guard("read"):
            super().__init__(state.recall(watch.mode), watch.key, watch.schema, log, outcome)
        # The whole output is news whenever it differs, also by a row that has slid out of it.
        self._keeps_unreached = watch.mode is Mode.CHANGES
        self._watch = watch
        self._state = state
        self._prints = prints
        self._news: _News | None = None
        self.changes: list[Change] | None = None
        # What a history knows of a change's record, for `--when`.
        self.past: Callable[[Change], Mapping[str, Any]] | None = None
        # Whether `commit` has advanced the state, so that this round's news will not come again.
        self.is_told = False
        self._known_pages: KnownPages | None = None

    def known_pages(self, edition: str) -> KnownPages:
        """Return the pages that this round may ask for with their ETags. `commit` stores what it learns of them."""
        self._known_pages = KnownPages(self._memory.pages, edition, self._log.secrets)
        return self._known_pages

    def prepare(self, printout: Printout | None, result: Any) -> None:
        """Work out the news of a round that was read to its end. Raises Failure."""
        settled = self.settle()
        if settled is None:
            return
        rows, changes, memory = settled.rows, settled.changes, settled.memory
        if warning := self._watch.key_warning(row.masked for row in rows):
            self._log.warn(Code.OUTPUT_WARNING, warning)
        if printout is None:
            text = self._report_of(changes, rows)
        elif settled.differs_from_reading and self._memory.records and not changes:
            # The output differs only by rows that the site did not really change.
            text = None
        else:
            output = printout.text(restore_in_result(result, settled.stand_ins), [row.fields for row in rows])
            memory.output = self._log.secrets.mask(output).encode(errors="replace").decode()
            # The output of a round in which a start page failed lacks that page, whose return is no news.
            is_return = self._memory.failures > self._memory.outages and self._memory.records and not changes
            text = None if is_return or _reads_the_same(memory.output, self._memory.output) else output
        self._news = _News(text, memory, self._log.failure_count, len(rows))

    def _report_of(self, changes: list[Change], rows: list[Row]) -> str | None:
        # `--when` sees what the page says now, and only then is that masked.
        shown = {id(row.masked): row.fields for row in rows}
        changes = [change | {"new": shown.get(id(change["new"]))} for change in changes]
        wanted = self._watch.wanted(changes, (row.masked for row in (*self._old, *rows)), self.past)
        self.changes = [change | {"new": self._log.secrets.mask_value(change["new"])} for change in wanted]
        if not self.changes:
            if changes and self._memory.records is None:
                message = f"this first run only noted the records ({len(rows):,}); --when applies from the next run on"
                self._log.warn(Code.NOTE, message)
            return None
        return self._watch.render(self.changes)

    def _standing_news(self) -> _News | None:
        """Return the news, unless something has failed since it was worked out, such as a feed."""
        if self._news and self._news.failure_count == self._log.failure_count:
            return self._news
        return None

    def print_changes(self) -> None:
        """Raises Failure."""
        if self._prints and self._watch.mode is Mode.CHANGES and self.changes and self._standing_news():
            colour = wants_colour() and self._watch.form is OutputForm.TEXT
            write_out(self._watch.render(self.changes, colour=colour), coloured=colour)

    async def commit(self) -> None:
        """Tell the news or the outage, and then store the state. Raises Failure."""
        news = self._standing_news()
        outbox = Outbox(self._watch.name, self._watch.recipients, self._memory.mail, self._log)
        failures = self._memory.failures + 1 if self._log.failure_count else 0
        outages = 0 if news else self._memory.outages + 1
        alert = await self._alert(outbox, failures, outages)

        memory = self._memory
        advances = False
        if news and (news.text is None or await self._tell(news.text, news.record_count, outbox)):
            memory, advances = news.memory, True
        await outbox.send_waiting()
        memory = structs.replace(memory, failures=failures, outages=outages, alert=alert, mail=outbox.stored())
        if self._known_pages:
            memory.pages = self._known_pages.written(advances=advances)
        if memory != self._memory:
            self._state.remember(self._watch.mode, memory)
        self.is_told = advances

    async def _alert(self, outbox: Outbox, failures: int, outages: int) -> Alert:
        """Say once that the watch is failing, and once that it works again. Return what has now been said."""
        told = self._memory.alert
        if not self._watch.recipients:
            return told
        if not failures:
            if told is not Alert.NONE:
                await outbox.send("works again", "It has recovered: this run succeeded.")
            return Alert.NONE
        if outages >= _ROUNDS_BEFORE_ALERT:
            alert, lead = Alert.OUTAGE, f"It has failed {outages} runs in a row."
        elif failures >= _ROUNDS_BEFORE_ALERT and not outages:
            alert, lead = Alert.PAGES, "Some pages keep failing, and their records keep their last values."
        else:
            return told
        if alert is not told:
            await outbox.send("is failing", "\n".join([f"{lead} The last time:", *map(str, self._log.errors)]))
        return alert

    async def _tell(self, text: str, record_count: int, outbox: Outbox) -> bool:
        """Run the command and send the message. Return whether the state may advance."""
        has_run = True
        if self._watch.command:
            try:
                await run_on_change(self._watch.command, text.removesuffix("\n"), self._watch.command_timeout)
            except Failure as error:
                self._log.fail(Code.NOTIFY_FAILED, str(error))
                has_run = False
        message = Message("changed", text)
        if self._watch.recipients:
            is_first = self._memory.records is None and self._memory.output is None
            message = news_message(
                self._watch, self._log.secrets, text, self.changes, record_count if is_first else None
            )
        is_sent = await outbox.offer_news(message)
        if has_run and is_sent:
            outbox.settle_news(message)
        return has_run and is_sent


def _reads_the_same(output: str, other: str | None) -> bool:
    other = other or ""
    if output == other:
        return True
    visible, other_visible = without_invisible(output), without_invisible(other)
    if (visible, other_visible) == (output, other):
        return False
    # A character that shows nothing may have kept a space from being trimmed.
    return visible.replace(" ", "") == other_visible.replace(" ", "")
