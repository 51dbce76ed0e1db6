"""What a report reads of one job: its runs, its latest changes, and the past of each record."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import groupby, islice
from operator import itemgetter
from typing import Any, NamedTuple

from msgspec import Struct

from declarative.output.history.file import ChangeKind, HistoryFile
from declarative.output.history.queries import KIND_NAMES, JobStatus, StoredJob, jobs_of, value_of
from declarative.output.readable import ReadableChange
from declarative.output.watch.changes import Change, Fields

# A start and an end, in seconds since 1970. One that has not ended has infinity.
Period = tuple[float, float]
_OPEN = float("inf")
_RECENT_RUNS = 40


class PastRun(NamedTuple):
    """`changes` is None if the run is a gap."""

    id: int
    stored_time: str
    time: float
    ok: bool
    changes: int | None


class FieldEvent(NamedTuple):
    """A row of the history. Its values are still JSON."""

    run: int
    kind: int
    field: str
    old: str | None
    new: str | None


class RecordPast(Struct, frozen=True):
    id: int
    data: Fields
    first_run: int
    changed_run: int
    seen_run: int | None
    is_removed: bool
    events: list[FieldEvent]
    gaps: list[Period]


class DatedChange(NamedTuple):
    run: PastRun
    record: int
    change: ReadableChange


def as_change(data: Fields, events: list[FieldEvent]) -> Change:
    """Return what one run did to a record, as a watch has it. Fields that did not change have their present values."""
    kind = events[0].kind
    old = {event.field: value_of(event.old) for event in events}
    new = {event.field: value_of(event.new) for event in events}
    if kind == ChangeKind.CHANGED:
        return {"change": KIND_NAMES[kind], "old": old, "new": data | new, "fields": list(new)}
    if kind == ChangeKind.ADDED:
        return {"change": KIND_NAMES[kind], "old": None, "new": new | {"_url": data.get("_url")}}
    return {"change": KIND_NAMES[kind], "old": data, "new": None}


class Timeline:
    """For use under the history's `guard`. It reads only the runs that it needs, since they grow without end."""

    def __init__(self, history: HistoryFile, job: StoredJob) -> None:
        self._history = history
        self.job = job
        self._times: dict[int, float] = {}
        self.recent_runs = list(islice(self._runs("1", "DESC"), _RECENT_RUNS))[::-1]
        # The last run that was no gap, and the first, which found every record new and so has no news.
        self.last_compared: int | None = history.value("SELECT compared_run FROM _jobs WHERE id = ?", job.id)
        self.first = next(self._runs("added IS NOT NULL")) if self.last_compared else None

    def _runs(self, condition: str, order: str = "ASC", after: str = "") -> Iterator[PastRun]:
        query = f"""SELECT id, time, ok, added + changed + removed FROM _runs
            WHERE job = ? AND time > ? AND {condition} ORDER BY time {order}"""
        for number, time, ok, changes in self._history.execute(query, self.job.id, after):
            yield PastRun(number, time, datetime.fromisoformat(time).timestamp(), bool(ok), changes)

    def time_of(self, run: int) -> float:
        if run not in self._times:
            stored = self._history.value("SELECT time FROM _runs WHERE id = ?", run)
            self._times[run] = datetime.fromisoformat(stored).timestamp()
        return self._times[run]

    def gaps(self) -> list[Period]:
        """Return the periods from a run that failed whole to the next that did not."""
        gaps: list[Period] = []
        good = self.first
        while good and (failed := next(self._runs("added IS NULL", after=good.stored_time), None)):
            good = next(self._runs("added IS NOT NULL", after=failed.stored_time), None)
            gaps.append((failed.time, good.time if good else _OPEN))
        return gaps

    def record_counts(self) -> tuple[int, int]:
        """Return how many records there have been, and how many of them are removed."""
        query = "SELECT count(*), count(removed_run) FROM _records WHERE job = ?"
        total, removed = self._history.execute(query, self.job.id).fetchone()
        return total, removed

    def changed_fields(self) -> set[str]:
        query = f"""SELECT DISTINCT field FROM _runs r JOIN _changes c ON c.run = r.id
            WHERE r.job = ? AND c.kind = {ChangeKind.CHANGED}"""
        return {field for (field,) in self._history.execute(query, self.job.id)}

    def sample(self, size: int) -> list[Fields]:
        query = "SELECT data FROM _records WHERE job = ? ORDER BY changed_run DESC LIMIT ?"
        return [value_of(data) for (data,) in self._history.execute(query, self.job.id, size)]

    def _data(self, record: int) -> Any:
        return value_of(self._history.value("SELECT data FROM _records WHERE id = ?", record))

    def latest_changes(self) -> Iterator[DatedChange]:
        """Yield the changes of the newest run first, but not those of the first."""
        query = f"""SELECT record, run, kind, field, old, new FROM _changes
            WHERE run = ? AND kind != {ChangeKind.REDEFINED} ORDER BY id"""
        for run in self._runs("added + changed + removed > 0", "DESC"):
            if run == self.first:
                continue
            for record, rows in groupby(self._history.execute(query, run.id), itemgetter(0)):
                change = as_change(self._data(record), [FieldEvent(*row[1:]) for row in rows])
                yield DatedChange(run, record, ReadableChange.of(change, self.job.key, self.job.show))

    def records(self) -> Iterator[RecordPast]:
        """Yield the records, the most recently changed first."""
        execute = self._history.execute
        query = """SELECT id, first_run, changed_run, seen_run, removed_run FROM _records
            WHERE job = ? ORDER BY changed_run DESC, id"""
        for number, first, changed, seen, removed in execute(query, self.job.id).fetchall():
            rows = execute("SELECT run, kind, field, old, new FROM _changes WHERE record = ? ORDER BY id", number)
            events = list(map(FieldEvent._make, rows))
            gaps = [
                (self.time_of(start), self.time_of(end) if end else _OPEN)
                for start, end in execute("SELECT first_run, end_run FROM _gaps WHERE record = ?", number)
            ]
            yield RecordPast(number, self._data(number), first, changed, seen, bool(removed), events, gaps)


def timelines_of(history: HistoryFile, statuses: Iterable[JobStatus]) -> dict[str, Timeline]:
    """Return the timeline of each of these jobs that the history knows, by its name."""
    names = {status.job for status in statuses}
    return {job.name: Timeline(history, job) for job in jobs_of(history) if job.name in names}
