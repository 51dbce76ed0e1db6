"""What the state and the history have in common: an SQLite file that says whose it is, and in which format."""

import sqlite3
from pathlib import Path

from declarative.base.errors import Failure


def stored_format(database: sqlite3.Connection, path: Path, what: str, application_id: int, newest: int) -> int | None:
    """Return the file's format, or None if it is empty. Raises Failure if this release cannot read it."""
    query = "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    application, version, tables = database.execute(query).fetchone()
    # SQLite takes a file of one byte for an empty one.
    if not (application or version or tables) and path.stat().st_size != 1:
        return None
    if application != application_id:
        raise Failure(f"{path}: this file is not a {what} of declarative")
    if not 1 <= version <= newest:
        raise Failure(f"{path}: the {what} has format {version}, from a newer release; this one reads {newest}")
    return int(version)


def check_for_damage(database: sqlite3.Connection) -> None:
    """Read the whole file. Raises sqlite3.DatabaseError."""
    [verdict] = database.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        raise sqlite3.DatabaseError(f"it is damaged ({verdict.splitlines()[-1]})")
