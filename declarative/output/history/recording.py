"""Writing a run into the history: its own row, and how its records differ from the last values there."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from hashlib import blake2b

from msgspec import Struct, field, structs

from declarative.base.diagnostics import Diagnostic
from declarative.base.jsontext import compact, encode, encode_sorted, parse
from declarative.engine.log import RunLog
from declarative.engine.outcome import Outcome
from declarative.output.history.file import ChangeKind, HistoryFile, stored_time
from declarative.output.watch.changes import (
    Change,
    Fields,
    Ignored,
    compare,
    compared_key,
    content_of,
    key_of,
    key_text,
)

_MOST_DIAGNOSTICS = 20
_BATCH_ROWS = 1000
# It says where a record was read, and has no history of its own.
_UNTRACKED = ("_url",)


class RunFacts(Struct, kw_only=True):
    """How a run went. Its `time` tells it from the other runs of its job."""

    time: datetime
    seconds: float = 0
    ok: bool = False
    pages: int = 0
    records: int = 0
    failures: int = 0
    diagnostics: list[Diagnostic] = []
    login_refused: bool = False

    @classmethod
    def of(cls, log: RunLog, outcome: Outcome, time: datetime, seconds: float, *, is_whole: bool) -> "RunFacts":
        return cls(
            time=time,
            seconds=seconds,
            ok=is_whole and not log.failure_count,
            pages=log.pages,
            records=log.records,
            failures=log.failure_count,
            diagnostics=log.diagnostics,
            login_refused=outcome.login_refused,
        )


class RunRecords(Struct, frozen=True, kw_only=True):
    """A job's records after a run. The `unread` ones are last values, which stand in for pages that were not read."""

    read: Sequence[Fields]
    unread: Sequence[Fields] = ()
    key: Sequence[str]
    fields: Sequence[str]
    show: Sequence[str] = ()
    ignored: Ignored = field(default_factory=lambda: dict.fromkeys(_UNTRACKED))


def job_id(file: HistoryFile, name: str) -> int:
    """Return the number of a job, which is added if it is new."""
    file.execute("INSERT OR IGNORE INTO _jobs (name) VALUES (?)", name)
    return int(file.value("SELECT id FROM _jobs WHERE name = ?", name))


def identity_of(record: Fields, key: Sequence[str]) -> bytes:
    """Return what a record is known by when it comes back after a removal."""
    known = key_of(record, key) or content_of(record, dict.fromkeys(_UNTRACKED))
    return blake2b(known, digest_size=12).digest()


def _diagnostics_id(file: HistoryFile, diagnostics: list[Diagnostic]) -> int | None:
    """A job may give the same warnings every hour for years, so each list is stored once."""
    if not diagnostics:
        return None
    kept = sorted(diagnostics, key=lambda each: not each.is_error)[:_MOST_DIAGNOSTICS]
    # A line of the spec may hold a password as it is.
    text = compact([structs.replace(each, excerpt="") for each in kept])
    digest = blake2b(text.encode(), digest_size=16).digest()
    file.execute("INSERT OR IGNORE INTO _diagnostics (digest, list) VALUES (?, ?)", digest, text)
    return int(file.value("SELECT id FROM _diagnostics WHERE digest = ?", digest))


def record_run(file: HistoryFile, job: int, facts: RunFacts) -> int:
    """Add a run, or bring its row up to date, and return its number. Without `record_snapshot`, it is a gap."""
    time = stored_time(facts.time)
    file.execute(
        """INSERT INTO _runs (job, time, seconds, ok, pages, records, failures, diagnostics)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT (job, time) DO UPDATE
        SET seconds = excluded.seconds, ok = excluded.ok, failures = excluded.failures,
            diagnostics = excluded.diagnostics""",
        *(job, time, round(facts.seconds, 3), facts.ok, facts.pages, facts.records, facts.failures),
        _diagnostics_id(file, facts.diagnostics),
    )
    return int(file.value("SELECT id FROM _runs WHERE job = ? AND time = ?", job, time))


def record_snapshot(file: HistoryFile, job: int, run: int, snapshot: RunRecords) -> None:
    """Store how a run's records differ from the job's last values. It belongs in a transaction."""
    _RecordsWriter(file, job, run, snapshot).write()


def _tracked(record: Fields) -> Fields:
    return {name: value for name, value in record.items() if name not in _UNTRACKED}


class _RecordsWriter:
    def __init__(self, file: HistoryFile, job: int, run: int, snapshot: RunRecords) -> None:
        self._file = file
        self._job = job
        self._run = run
        self._snapshot = snapshot
        self._key = snapshot.key
        self._last_run = file.value("SELECT compared_run FROM _jobs WHERE id = ?", job)
        # The row of each old or new record, by the object's id.
        self._rows: dict[int, int] = {}
        self._change_rows: list[tuple[object, ...]] = []

    def write(self) -> None:
        snapshot = self._snapshot
        self._follow_key()
        old, new = self._differing([*snapshot.read, *snapshot.unread])
        changes = compare(old, new, self._key, snapshot.ignored)
        for change in changes:
            self._write_change(change)
        changed = {id(change[side]) for change in changes for side in ("old", "new")}
        self._refresh(*([record for record in side if id(record) not in changed] for side in (old, new)))
        self._write_rows()
        self._write_gaps()

        counts = Counter(change["change"] for change in changes)
        self._file.execute(
            "UPDATE _runs SET added = ?, changed = ?, removed = ? WHERE id = ?",
            *(counts["added"], counts["changed"], counts["removed"], self._run),
        )
        self._file.execute(
            "UPDATE _jobs SET key = ?, fields = ?, show = ?, compared_run = ? WHERE id = ?",
            *(compact(self._key), compact(snapshot.fields), compact(snapshot.show), self._run, self._job),
        )

    def _follow_key(self) -> None:
        """If the job has been given another key, its records keep their past under that one."""
        if self._file.value("SELECT key FROM _jobs WHERE id = ?", self._job) == compact(self._key):
            return
        for row, data in self._file.execute("SELECT id, data FROM _records WHERE job = ?", self._job).fetchall():
            self._file.execute("UPDATE _records SET identity = ?, key = ? WHERE id = ?", *self._names(parse(data)), row)

    def _names(self, record: Fields) -> tuple[bytes, str | None]:
        return identity_of(record, self._key), key_text(record, self._key) or None

    def _differing(self, records: list[Fields]) -> tuple[list[Fields], list[Fields]]:
        """Return the old and the new records, but for those that are the same to the byte, as nearly all are."""
        by_data: defaultdict[bytes, list[int]] = defaultdict(list)
        query = "SELECT id, CAST(data AS BLOB) FROM _records WHERE job = ? AND removed_run IS NULL"
        for row, data in self._file.execute(query, self._job):
            by_data[data].append(row)
        new = []
        for record in records:
            if twins := by_data.get(encode(record)):
                self._rows[id(record)] = twins.pop()
            else:
                new.append(record)
        old = []
        for row, data in sorted((row, data) for data, rows in by_data.items() for row in rows):
            old.append(parse(data.decode()))
            self._rows[id(old[-1])] = row
        return old, new

    def _add_row(self, row: int, kind: ChangeKind, name: str | None, old: str | None, new: str | None) -> None:
        self._change_rows.append((self._run, row, kind.value, name, old, new))
        if len(self._change_rows) >= _BATCH_ROWS:
            self._write_rows()

    def _write_rows(self) -> None:
        statement = "INSERT INTO _changes (run, record, kind, field, old, new) VALUES (?, ?, ?, ?, ?, ?)"
        self._file.execute_many(statement, self._change_rows)
        self._change_rows.clear()

    def _write_change(self, change: Change) -> None:
        old, new = change["old"], change["new"]
        if old is None:
            row = self._rows[id(new)] = self._row_for(new)
            for name, value in _tracked(new).items():
                self._add_row(row, ChangeKind.ADDED, name, None, compact(value))
        elif new is None:
            row = self._rows[id(old)]
            self._add_row(row, ChangeKind.REMOVED, None, None, None)
            self._file.execute(
                "UPDATE _records SET removed_run = ?, seen_run = coalesce(seen_run, ?) WHERE id = ?",
                *(self._run, self._last_run, row),
            )
            self._end_gap(row)
        else:
            row = self._update(old, new, change["fields"])
        self._file.execute("UPDATE _records SET changed_run = ? WHERE id = ?", self._run, row)

    def _row_for(self, record: Fields) -> int:
        """Return the row of an added record: the one that it had, if it has come back."""
        identity, key = self._names(record)
        query = "SELECT max(id) FROM _records WHERE job = ? AND identity = ? AND removed_run IS NOT NULL"
        if row := self._file.value(query, self._job, identity):
            statement = "UPDATE _records SET data = ?, seen_run = NULL, removed_run = NULL WHERE id = ?"
            self._file.execute(statement, compact(record), row)
            return int(row)
        statement = "INSERT INTO _records (job, identity, key, data, first_run, changed_run) VALUES (?, ?, ?, ?, ?, ?)"
        added = self._file.execute(statement, self._job, identity, key, compact(record), self._run, self._run)
        return added.lastrowid or 0

    def _update(self, old: Fields, new: Fields, changed: Sequence[str]) -> int:
        row = self._rows[id(new)] = self._rows[id(old)]
        for name in changed:
            self._add_row(row, ChangeKind.CHANGED, name, compact(old.get(name)), compact(new.get(name)))
        for name in self._snapshot.ignored:
            if name not in changed and name not in _UNTRACKED and _member(old, name) != _member(new, name):
                self._add_row(row, ChangeKind.REDEFINED, name, _member(old, name), _member(new, name))
        self._file.execute("UPDATE _records SET data = ? WHERE id = ?", compact(new), row)
        return row

    def _refresh(self, old: list[Fields], new: list[Fields]) -> None:
        """Store the records that differ only in what is no change, such as their page or a list's order."""

        key = compared_key(self._key, self._snapshot.ignored)

        def name_of(record: Fields) -> tuple[bytes | None, bytes]:
            return key_of(record, key), content_of(record, self._snapshot.ignored)

        by_name = defaultdict(list)
        for record in old:
            by_name[name_of(record)].append(record)
        for record in new:
            if twins := by_name[name_of(record)]:
                row = self._update(twins.pop(), record, ())
                self._file.execute("UPDATE _records SET identity = ?, key = ? WHERE id = ?", *self._names(record), row)

    def _write_gaps(self) -> None:
        unread = {self._rows[id(record)] for record in self._snapshot.unread if id(record) in self._rows}
        query = "SELECT id FROM _records WHERE job = ? AND removed_run IS NULL AND seen_run IS NOT NULL"
        in_a_gap = {row for (row,) in self._file.execute(query, self._job)}
        for row in unread - in_a_gap:
            self._file.execute("UPDATE _records SET seen_run = ? WHERE id = ?", self._last_run or self._run, row)
            self._file.execute("INSERT OR IGNORE INTO _gaps (record, first_run) VALUES (?, ?)", row, self._run)
        for row in in_a_gap - unread:
            self._file.execute("UPDATE _records SET seen_run = NULL WHERE id = ?", row)
            self._end_gap(row)

    def _end_gap(self, row: int) -> None:
        self._file.execute("UPDATE _gaps SET end_run = ? WHERE record = ? AND end_run IS NULL", self._run, row)


def _member(record: Fields, name: str) -> str | None:
    """Return a field's value as JSON, or None if the record has no such field."""
    return encode_sorted(record[name]).decode() if name in record else None
