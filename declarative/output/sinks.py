"""Where a round's records and result go. Sinks take records as they come, and the finisher commits them in order."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from declarative.base.jsontext import encode
from declarative.engine.log import RunLog
from declarative.output.counts import RecordCounts
from declarative.output.printing import OutputForm, Renderer, write_out
from declarative.output.records.collect import Record
from declarative.output.records.stamps import stamped_result

if TYPE_CHECKING:
    from declarative.output.feeds import Feed


class Sink:
    """Every method but `discard` raises Failure. What a commit needs to know differs, so each kind has its own."""

    def add(self, record: Record) -> None:
        """Take the next record."""

    def flush(self) -> None:
        """Let a reader that is waiting see the records so far."""

    def discard(self) -> None:
        """Give up whatever has not been committed."""


class FeedSink(Sink):
    """The feeds of a round. With `skips_flawed`, they get no record whose page failed, since it will come again."""

    def __init__(self, feeds: Sequence["Feed"], *, skips_flawed: bool = False) -> None:
        self.feeds = feeds
        self._skips_flawed = skips_flawed
        # Of the new records. It is kept only if there are old ones to compare them with.
        self.counts: RecordCounts | None = None
        if any(feed.replaces for feed in feeds):
            self.counts = RecordCounts()

    def add(self, record: Record, item: Any = None) -> None:
        """`item` is the object that a project's pipelines made of the record, if it is no dict."""
        if self._skips_flawed and record.provenance.flawed:
            return
        for feed in self.feeds:
            feed.add(record.fields, item)
        if self.counts:
            self.counts.add(record.fields)

    def flush(self) -> None:
        for feed in self.feeds:
            feed.flush()

    def discard(self) -> None:
        for feed in self.feeds:
            feed.discard()


class Printout(Sink):
    """The round's output proper: what is printed, what a watch compares, and what Python gets as `value`."""

    value: Any = None
    # Whether it is made from the result, which has the shape of the spec's language, and not from the records.
    needs_result = False

    def __init__(self, *, prints: bool) -> None:
        self.prints = prints

    def prepare(self, result: Any) -> None:
        """Make the output, so that a fault in it is known before any target changes."""

    def text(self, result: Any, records: Sequence[dict[str, Any]]) -> str:
        """Return what would be printed for a result and its records."""
        return "".join(encode(record).decode() + "\n" for record in records)

    def commit(self) -> None:
        """Print what is still to be printed."""


class LinesSink(Printout):
    """Records as JSON Lines, which are printed as they come. With `keeps`, they are the `value` too."""

    def __init__(self, *, prints: bool, keeps: bool) -> None:
        super().__init__(prints=prints)
        if keeps:
            self.value = []

    def add(self, record: Record) -> None:
        if self.prints:
            write_out(encode(record.fields) + b"\n", flush=False)
        if self.value is not None:
            self.value.append(record.fields)

    def flush(self) -> None:
        if self.prints:
            write_out(b"")

    def commit(self) -> None:
        self.flush()


class TableSink(Printout):
    """Records as a table, which can be laid out only when all of them are known."""

    def __init__(self, columns: Sequence[str], *, prints: bool) -> None:
        super().__init__(prints=prints)
        self._columns = columns
        self.value = []

    def add(self, record: Record) -> None:
        self.value.append(record.fields)

    def commit(self) -> None:
        from declarative.output.table import print_table

        if self.prints:
            print_table(self.value, self._columns)


class ResultSink(Printout):
    """The result as JSON, as joined text or through a template. A watch compares it without the `stamp`."""

    needs_result = True

    def __init__(self, renderer: Renderer, *, prints: bool, stamp: datetime | None = None) -> None:
        super().__init__(prints=prints)
        self._stamp = stamp
        self._renderer = renderer
        self._output = ""

    @property
    def form(self) -> OutputForm:
        return self._renderer.form

    def prepare(self, result: Any) -> None:
        if self._stamp:
            result = stamped_result(result, self._stamp)
        self.value = result
        if self.form is OutputForm.TEMPLATE:
            self.value = self._output = self._renderer.render(result)
        elif self.prints:
            self._output = self._renderer.render(result)

    def text(self, result: Any, records: Sequence[dict[str, Any]]) -> str:
        return self._renderer.render(result)

    def commit(self) -> None:
        if self.prints:
            write_out(self._output)


class RecordCounter(Sink):
    """Counts the records that every other sink has taken, and knows which of them `--new-only` may mark as seen."""

    def __init__(self, log: RunLog, *, keeps_keys: bool) -> None:
        self._log = log
        self._keeps_keys = keeps_keys
        self._sound: set[bytes] = set()
        self._flawed: set[bytes] = set()

    def add(self, record: Record) -> None:
        self._log.records += 1
        if not self._keeps_keys or not record.provenance.key:
            return
        if record.provenance.flawed:
            self._flawed.add(record.provenance.key)
        else:
            self._sound.add(record.provenance.key)

    @property
    def stored_keys(self) -> set[bytes]:
        """The keys of the records none of whose pages failed."""
        return self._sound - self._flawed
