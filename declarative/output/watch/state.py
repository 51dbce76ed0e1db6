"""What is remembered between runs, in SQLite. docs/watching.md gives the format."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct, structs

from declarative.base.errors import Failure

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"dclr")
_TABLES = (
    "CREATE TABLE watch (name TEXT PRIMARY KEY, output TEXT, fields BLOB, records BLOB,"
    " failures INTEGER NOT NULL, alerted INTEGER NOT NULL) STRICT",
    "CREATE TABLE seen (name TEXT, key BLOB, PRIMARY KEY (name, key)) STRICT, WITHOUT ROWID",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


def default_folder() -> Path:
    from platformdirs import user_state_path

    home = os.environ.get("XDG_STATE_HOME")
    return Path(home, "declarative") if home else user_state_path("declarative")


class Memory(Struct):
    """The last good round of a watch, and how the rounds since have gone. `fields` and `records` are JSON."""

    output: str | None = None
    fields: bytes | None = None
    records: bytes | None = None
    failures: int = 0
    alerted: int = 0


class State:
    """Holds the file's lock until it is closed. Everything raises Failure. A file it cannot read stays as it is."""

    def __init__(self, path: Path, name: str) -> None:
        self.path = path
        self._name = name
        with self._guard("open"):
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                path.touch(0o600)
            self._database = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
            try:
                self._prepare()
            except BaseException:
                self.close()
                raise

    def _prepare(self) -> None:
        execute = self._database.execute
        # SQLite takes a file of one byte for an empty one.
        if self.path.stat().st_size == 1:
            raise sqlite3.DatabaseError("file is not a database")
        execute("PRAGMA locking_mode = EXCLUSIVE")
        execute("BEGIN EXCLUSIVE")
        application, version = (execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version"))
        if not application and not version and not execute("SELECT 1 FROM sqlite_master").fetchone():
            for statement in _TABLES:
                execute(statement)
        elif application != _APPLICATION_ID:
            raise Failure(f"{self.path}: this file is not a state of declarative")
        elif version != FORMAT_VERSION:
            raise Failure(
                f"{self.path}: the state has format {version}, from a newer release; this one reads {FORMAT_VERSION}"
            )
        elif (verdict := execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(verdict)
        execute("COMMIT")

    @contextmanager
    def _guard(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
                raise Failure(f"{self.path}: another run is using this state") from None
            raise Failure(
                f"{self.path}: cannot {verb} the state: {getattr(error, 'strerror', None) or error}"
            ) from None

    def recall(self) -> Memory:
        with self._guard("read"):
            query = "SELECT output, fields, records, failures, alerted FROM watch WHERE name = ?"
            return Memory(*self._database.execute(query, [self._name]).fetchone() or ())

    def remember(self, memory: Memory) -> None:
        with self._guard("save"):
            self._database.execute(
                "REPLACE INTO watch VALUES (?, ?, ?, ?, ?, ?)", [self._name, *structs.astuple(memory)]
            )

    def has_seen(self, key: bytes) -> bool:
        with self._guard("read"):
            query = "SELECT 1 FROM seen WHERE name = ? AND key = ?"
            return self._database.execute(query, [self._name, key]).fetchone() is not None

    def mark_seen(self, keys: Iterable[bytes]) -> None:
        with self._guard("save"), self._database:
            self._database.execute("BEGIN")
            self._database.executemany("INSERT OR IGNORE INTO seen VALUES (?, ?)", ((self._name, key) for key in keys))

    def forget_seen(self) -> None:
        with self._guard("save"):
            self._database.execute("DELETE FROM seen WHERE name = ?", [self._name])

    def close(self) -> None:
        self._database.close()
