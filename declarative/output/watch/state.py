"""What is remembered between runs, in SQLite. docs/watching.md gives the format."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from enum import IntEnum, StrEnum
from hashlib import sha256
from pathlib import Path
from typing import Any

from msgspec import MsgspecError, Struct, convert, structs

from declarative.base.errors import Failure, reason_of
from declarative.output.sqlite_files import check_for_damage, stored_format
from declarative.output.watch.readings import decode

FORMAT_VERSION = 3
_APPLICATION_ID = int.from_bytes(b"dclr")
_TABLES = (
    """CREATE TABLE watch (
        name TEXT NOT NULL, mode TEXT NOT NULL, source TEXT, output TEXT, fields BLOB, records BLOB, links BLOB,
        summary BLOB, mail BLOB, failures INTEGER NOT NULL, outages INTEGER NOT NULL, alert INTEGER NOT NULL,
        sources BLOB, pages BLOB, unreached BLOB, PRIMARY KEY (name, mode))""",
    "CREATE TABLE seen (name TEXT, key BLOB, PRIMARY KEY (name, key)) WITHOUT ROWID",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
# Format 1 had one row for both modes. Its tables are made anew, since older SQLite cannot read STRICT ones.
_FROM_FORMAT_1 = (
    "ALTER TABLE watch RENAME TO watch_1",
    "ALTER TABLE seen RENAME TO seen_1",
    *_TABLES,
    """INSERT INTO watch (name, mode, output, failures, outages, alert)
        SELECT name, 'output', output, failures, failures, alerted FROM watch_1""",
    """INSERT INTO watch (name, mode, fields, records, failures, outages, alert)
        SELECT name, 'changes', fields, records, failures, failures, alerted FROM watch_1""",
    "INSERT INTO seen SELECT name, key FROM seen_1",
    "DROP TABLE watch_1",
    "DROP TABLE seen_1",
)
_FROM_FORMAT_2 = (
    "ALTER TABLE watch ADD COLUMN sources BLOB",
    "ALTER TABLE watch ADD COLUMN pages BLOB",
    "ALTER TABLE watch ADD COLUMN unreached BLOB",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_MIGRATIONS = {None: _TABLES, 1: _FROM_FORMAT_1, 2: _FROM_FORMAT_2}
_FIRST_WITH_STRICT = (3, 37)
# A command that holds the date would otherwise leave a row behind in each run.
_MOST_VARIANTS = 32


class Mode(StrEnum):
    """What a watch compares. Each mode has a memory of its own, so that neither takes the other's news."""

    CHANGES = "changes"
    OUTPUT = "output"


class Alert(IntEnum):
    """Which trouble the user has been told of."""

    NONE = 0
    OUTAGE = 1
    PAGES = 2


class StoredRound(Struct):
    """The last good round of a watch, and how the rounds since have gone. All bytes are JSON."""

    output: str | None = None
    fields: bytes | None = None
    records: bytes | None = None
    # For each record, a digest of the links that it follows.
    links: bytes | None = None
    # What the good pages looked like.
    summary: bytes | None = None
    # The messages that some URL is still owed.
    mail: bytes | None = None
    # The rounds in a row that had any failure, and those that could not be compared at all.
    failures: int = 0
    outages: int = 0
    alert: Alert = Alert.NONE
    # For each record, the name of its start page.
    sources: bytes | None = None
    # The ETags and values of the records' pages.
    pages: bytes | None = None
    # The records of earlier rounds that may have slid past a page limit, each with its link and its start page.
    unreached: bytes | None = None


_COLUMNS = StoredRound.__struct_fields__


def _digest(values: Sequence[str]) -> str:
    return sha256(ascii(sorted(values)).encode()).hexdigest()[:12] if values else ""


def _likeness(name: str, other: str) -> int:
    """Each option that two variants share counts 2, and one that both have with other values counts 1."""
    pairs = zip(name.split(":"), other.split(":"), strict=False)
    return sum(2 if ours == theirs else bool(ours and theirs) for ours, theirs in pairs)


class State:
    """Holds the file's lock until it is closed. Everything raises Failure. A file it cannot read stays as it is.

    Watches that have the same `source` read the same records, whatever they make of them. Those that have the
    same `name` and differ in their `variant`, which is the values of some options, each have their own last round.
    """

    def __init__(self, path: Path, name: str, source: str, variant: Sequence[Sequence[str]] = ()) -> None:
        self.path = path
        self._name = name
        self._watch_name = ":".join([name, *map(_digest, variant)])
        self._source = source
        with self.guard("open"):
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                path.touch(0o600)
            self._database = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
            try:
                self._prepare()
            except BaseException:
                self.close()
                raise

    def _ask(self, query: str) -> Any:
        return self._database.execute(query).fetchone()[0]

    def _prepare(self) -> None:
        """Lock the file, and bring it to the present format in one transaction."""
        # Locking a file of one byte, which SQLite takes for an empty one, would overwrite it.
        if self.path.stat().st_size == 1:
            raise sqlite3.DatabaseError("file is not a database")
        execute = self._database.execute
        execute("PRAGMA locking_mode = EXCLUSIVE")
        execute("BEGIN EXCLUSIVE")
        version = stored_format(self._database, self.path, "state", _APPLICATION_ID, FORMAT_VERSION)
        if version == 1:
            self._drop_strict()
        check_for_damage(self._database)
        for statement in _MIGRATIONS.get(version, ()):
            execute(statement)
        execute("COMMIT")

    def _drop_strict(self) -> None:
        """Let an SQLite that does not know the word STRICT read tables that have it. Their pages are the same."""
        if sqlite3.sqlite_version_info >= _FIRST_WITH_STRICT:
            return
        execute = self._database.execute
        execute("PRAGMA writable_schema = ON")
        execute("UPDATE sqlite_master SET sql = replace(replace(sql, ' STRICT,', ''), ' STRICT', '')")
        execute(f"PRAGMA schema_version = {self._ask('PRAGMA schema_version') + 1}")
        execute("PRAGMA writable_schema = OFF")

    @contextmanager
    def guard(self, verb: str) -> Iterator[None]:
        """Turn the errors of a damaged or locked file into a Failure."""
        try:
            yield
        except (sqlite3.Error, OSError, MsgspecError) as error:
            if getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
                raise Failure(f"{self.path}: another run is using this state") from None
            raise Failure(f"{self.path}: cannot {verb} the state: {reason_of(error)}") from None

    def _read(self, name: str, mode: Mode) -> StoredRound:
        query = f"SELECT {', '.join(_COLUMNS)} FROM watch WHERE name = ? AND mode = ?"
        row = self._database.execute(query, [name, mode.value]).fetchone()
        return convert(dict(zip(_COLUMNS, row or (), strict=False)), StoredRound)

    def recall(self, mode: Mode) -> StoredRound:
        """Return what a watch remembers, which is nothing before its first round.

        A new variant may be an old one whose options were edited, so it starts from a copy of the one most like it.
        """
        with self.guard("read"), self._database:
            query = "SELECT name FROM watch WHERE mode = ? ORDER BY rowid DESC"
            stored = (name for (name,) in self._database.execute(query, [mode.value]))
            names = [name for name in stored if name == self._name or name.startswith(f"{self._name}:")]
            if not names or self._watch_name in names:
                return self._read(self._watch_name, mode)
            nearest = max(names, key=lambda name: _likeness(self._watch_name, name))
            memory = self._read(nearest, mode)
            self._database.execute("BEGIN")
            self.remember(mode, memory)
            # Formats 1 and 2 had one row for all variants, under the bare name.
            surplus = {self._name, *names[_MOST_VARIANTS - 1 :]} - {self._watch_name}
            statement = "DELETE FROM watch WHERE name = ? AND mode = ?"
            self._database.executemany(statement, [(name, mode.value) for name in surplus])
            return memory

    def remember(self, mode: Mode, memory: StoredRound) -> None:
        values = [self._watch_name, mode.value, self._source, *structs.astuple(memory)]
        columns = ", ".join(("name", "mode", "source", *_COLUMNS))
        places = ", ".join("?" * len(values))
        with self.guard("save"):
            self._database.execute(f"REPLACE INTO watch ({columns}) VALUES ({places})", values)

    def has_seen(self, key: bytes) -> bool:
        with self.guard("read"):
            query = "SELECT 1 FROM seen WHERE name = ? AND key = ?"
            return self._database.execute(query, [self._name, key]).fetchone() is not None

    def mark_seen(self, keys: Iterable[bytes]) -> None:
        with self.guard("save"), self._database:
            self._database.execute("BEGIN")
            self._database.executemany("INSERT OR IGNORE INTO seen VALUES (?, ?)", ((self._name, key) for key in keys))

    def forget_seen(self) -> None:
        with self.guard("save"):
            self._database.execute("DELETE FROM seen WHERE name = ?", [self._name])

    def close(self) -> None:
        self._database.close()


def _peek(path: Path, source: str) -> bytes | None:
    """Return the records that a file has of a source, without its lock, which a running watch holds."""
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as database:
        # Format 1 has no sources. There a watch without `--when` is found by its name, which is the same.
        column = "name" if database.execute("PRAGMA user_version").fetchone()[0] == 1 else "coalesce(source, name)"
        query = f"SELECT records FROM watch WHERE {column} = ? AND length(records) > 2 ORDER BY rowid DESC"
        row = database.execute(query, [source]).fetchone()
    return row[0] if row else None


def stored_records(paths: Iterable[Path], source: str) -> list[dict[str, Any]] | None:
    """Return the records of a source from the newest of the state files that has any."""
    for path in sorted(filter(Path.is_file, paths), key=lambda path: path.stat().st_mtime, reverse=True):
        # Another watch's file that cannot be read is no concern here.
        with suppress(sqlite3.Error, MsgspecError):
            if records := _peek(path, source):
                return list(decode(records))
    return None
