"""The history's file: its format, and opening it. docs/history.md describes the views."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from enum import IntEnum
from pathlib import Path
from typing import Any

from msgspec import MsgspecError

from declarative.base.diagnostics import Problem
from declarative.base.errors import Failure, UsageError, reason_of
from declarative.output.sqlite_files import check_for_damage, stored_format

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"dclh")
_BUSY_SECONDS = 60


class ChangeKind(IntEnum):
    ADDED = 0
    CHANGED = 1
    REMOVED = 2
    # The spec gained or lost a field. That is no change of the site, but a record's values at a date need it.
    REDEFINED = 3


# Values and diagnostics are JSON. Only the views are promised to users, and Datasette hides names that start with _.
_SCHEMA = (
    """CREATE TABLE _jobs (
        id INTEGER PRIMARY KEY,
        name TEXT NOT NULL UNIQUE,
        key TEXT NOT NULL DEFAULT '[]',
        fields TEXT NOT NULL DEFAULT '[]',
        show TEXT NOT NULL DEFAULT '[]',
        compared_run INTEGER, -- the last run that was no gap
        told_run INTEGER NOT NULL DEFAULT 0, -- the last run whose news has gone out
        requested TEXT, -- when a project last took the job up, which its schedule counts from
        refused_logins INTEGER NOT NULL DEFAULT 0)""",
    "CREATE TABLE _last_rounds (job INTEGER PRIMARY KEY, round BLOB NOT NULL)",
    "CREATE TABLE _diagnostics (id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, list TEXT NOT NULL)",
    """CREATE TABLE _runs (
        id INTEGER PRIMARY KEY,
        job INTEGER NOT NULL,
        time TEXT NOT NULL,
        seconds REAL NOT NULL,
        ok INTEGER NOT NULL,
        pages INTEGER NOT NULL,
        records INTEGER NOT NULL,
        failures INTEGER NOT NULL,
        diagnostics INTEGER,
        added INTEGER, -- these three are null if the run is a gap
        changed INTEGER,
        removed INTEGER,
        UNIQUE (job, time))""",
    """CREATE TABLE _records (
        id INTEGER PRIMARY KEY,
        job INTEGER NOT NULL,
        identity BLOB NOT NULL,
        key TEXT,
        data TEXT NOT NULL,
        first_run INTEGER NOT NULL,
        changed_run INTEGER NOT NULL,
        seen_run INTEGER, -- null while it is the job's compared_run, so that a run writes only what has changed
        removed_run INTEGER)""",
    "CREATE INDEX _records_by_identity ON _records (job, identity)",
    "CREATE INDEX _records_by_key ON _records (key)",
    """CREATE TABLE _changes (
        id INTEGER PRIMARY KEY,
        run INTEGER NOT NULL,
        record INTEGER NOT NULL,
        kind INTEGER NOT NULL,
        field TEXT,
        old TEXT,
        new TEXT)""",
    "CREATE INDEX _changes_by_record ON _changes (record)",
    "CREATE INDEX _changes_by_run ON _changes (run)",
    """CREATE TABLE _gaps (
        record INTEGER NOT NULL, first_run INTEGER NOT NULL, end_run INTEGER,
        PRIMARY KEY (record, first_run)) WITHOUT ROWID""",
    """CREATE VIEW changes AS
        SELECT r.time, j.name AS job, k.key,
            CASE c.kind WHEN 0 THEN 'added' WHEN 1 THEN 'changed' ELSE 'removed' END AS change,
            c.field, json_extract(c.old, '$') AS old, json_extract(c.new, '$') AS new
        FROM _changes c JOIN _runs r ON r.id = c.run JOIN _records k ON k.id = c.record JOIN _jobs j ON j.id = k.job
        WHERE c.kind < 3 ORDER BY c.id""",
    """CREATE VIEW records AS
        SELECT j.name AS job, k.key, k.data,
            (SELECT time FROM _runs WHERE id = k.first_run) AS first_seen,
            (SELECT time FROM _runs WHERE id = coalesce(k.seen_run, j.compared_run)) AS last_seen,
            (SELECT time FROM _runs WHERE id = k.removed_run) AS removed
        FROM _records k JOIN _jobs j ON j.id = k.job ORDER BY k.id""",
    """CREATE VIEW runs AS
        SELECT j.name AS job, r.time, r.seconds, r.ok, r.pages, r.records, r.added, r.changed, r.removed, r.failures,
            coalesce(d.list, '[]') AS diagnostics
        FROM _runs r JOIN _jobs j ON j.id = r.job LEFT JOIN _diagnostics d ON d.id = r.diagnostics ORDER BY r.id""",
    """CREATE VIEW gaps AS
        SELECT j.name AS job, k.key,
            (SELECT time FROM _runs WHERE id = g.first_run) AS since,
            (SELECT time FROM _runs WHERE id = g.end_run) AS until
        FROM _gaps g JOIN _records k ON k.id = g.record JOIN _jobs j ON j.id = k.job""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


def stored_time(moment: datetime) -> str:
    """Return a time as the history has it: ISO 8601 in UTC, which sorts as text."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds")


class HistoryFile:
    """Everything raises Failure, and a file that cannot be read stays as it is.

    It holds no lock between transactions, so jobs can share one. Unless it `writes`, the file must exist.
    `verifies` reads all of it for damage, which one who opens it often needs only once.
    """

    def __init__(self, path: Path, *, writes: bool = False, verifies: bool = True) -> None:
        self.path = path
        if not writes and not path.is_file():
            raise UsageError(
                Problem(f"{path}: there is no such history", "a run with --history, or of a project, makes one")
            )
        with self.guard("open"):
            if writes:
                path.parent.mkdir(parents=True, exist_ok=True)
            self._database = self._connect("mode=rwc" if writes else "mode=rw")
            try:
                self._prepare(writes=writes, verifies=verifies)
            except BaseException:
                self.close()
                raise

    def _connect(self, parameter: str) -> sqlite3.Connection:
        uri = f"{self.path.resolve().as_uri()}?{parameter}"
        return sqlite3.connect(uri, _BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True)

    def _is_new(self) -> bool:
        """Whether the file is empty. Raises Failure unless it is that, or a history that this release reads."""
        return stored_format(self._database, self.path, "history", _APPLICATION_ID, FORMAT_VERSION) is None

    def _prepare(self, *, writes: bool, verifies: bool) -> None:
        try:
            is_new = self._is_new()
        except sqlite3.OperationalError as error:
            if writes or not error.sqlite_errorname.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY")):
                raise
            # In a folder that cannot be written, there is no room for the index of the write-ahead log.
            self._database.close()
            self._database = self._connect("immutable=1")
            is_new = self._is_new()
        if is_new and not writes:
            raise Failure(f"{self.path}: the history is empty")
        if verifies:
            check_for_damage(self._database)
        if is_new:
            with self.transaction():
                if self._is_new():  # unless another run was quicker
                    for statement in _SCHEMA:
                        self.execute(statement)
        if writes:
            # With this log, readers and a writer do not wait for each other. If it is busy now, a later run sets it.
            with suppress(sqlite3.OperationalError):
                self.execute("PRAGMA journal_mode = WAL")
        else:
            self.execute("PRAGMA query_only = ON")
            # All that one reader sees is of one moment.
            self.execute("BEGIN")

    @contextmanager
    def guard(self, verb: str = "read") -> Iterator[None]:
        """Turn the errors of the file into a Failure that names it."""
        try:
            yield
        except (sqlite3.Error, OSError, MsgspecError, UnicodeError) as error:
            raise Failure(f"{self.path}: cannot {verb} the history: {reason_of(error)}") from None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.guard("write"):
            self.execute("BEGIN IMMEDIATE")
            with self._database:
                yield

    def execute(self, statement: str, *values: Any) -> sqlite3.Cursor:
        """For use under `guard` or `transaction`."""
        return self._database.execute(statement, values)

    def execute_many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        self._database.executemany(statement, rows)

    def value(self, query: str, *values: Any) -> Any:
        """Return the first value of the first row, or None."""
        row = self.execute(query, *values).fetchone()
        return row[0] if row else None

    def close(self) -> None:
        self._database.close()
