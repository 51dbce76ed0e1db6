"""Changing a local file so that its reader finds the old contents or the new."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

from msgspec import DecodeError, Struct, msgpack

# A file up to this size is copied in a few milliseconds.
_CHEAP_TO_COPY = 1 << 22
# An addition up to this size is one system call of under a millisecond.
_ONE_WRITE = 1 << 20


class Join(Struct, frozen=True):
    """How records join a document: its first `size` bytes stay, and `glue` goes between them and the records."""

    size: int
    glue: bytes = b""
    # Bytes that the document lacks at its start.
    prefix: bytes = b""


class _Undo(Struct, frozen=True):
    """A write in place: `addition` goes at `offset`, over the file's old `ending`."""

    offset: int
    ending: bytes
    addition: bytes


def hidden_beside(path: Path, suffix: str) -> Path:
    return path.with_name(f".{path.name}.{suffix}")


def copy_access(old: Path, new: Path) -> None:
    """Give a new file the permissions and the owner of the one that it is to replace."""
    shutil.copymode(old, new)
    wanted, given = old.stat(), new.stat()
    # Windows reports one owner for all files, so it never gets past this.
    if (wanted.st_uid, wanted.st_gid) == (given.st_uid, given.st_gid):
        return
    with suppress(PermissionError):  # only root can give a file away
        shutil.chown(new, wanted.st_uid, wanted.st_gid)


def replace(new: Path, path: Path) -> None:
    """Rename a closed file to `path`, once its bytes are on the disk."""
    with new.open("r+b") as file:
        os.fsync(file.fileno())
    new.replace(path)


@contextmanager
def rewriting(path: Path) -> Iterator[BinaryIO]:
    """Yield an empty file, which takes the place of `path` if the block ends well."""
    new = hidden_beside(path, "joined")
    try:
        with new.open("wb") as file:
            copy_access(path, new)
            yield file
        replace(new, path)
    finally:
        new.unlink(missing_ok=True)


def append(path: Path, join: Join, records: BinaryIO) -> None:
    """Add the rest of `records` to a document.

    The document is copied and renamed, unless it is large and the addition small, where the copy would be nearly all
    of the cost.
    """
    addition = join.glue + records.read(_ONE_WRITE)
    if len(addition) < _ONE_WRITE and join.size > _CHEAP_TO_COPY and not join.prefix:
        _append_in_place(path, join.size, addition)
        return
    with rewriting(path) as new, path.open("rb") as old:
        new.write(join.prefix)
        shutil.copyfileobj(old, new)
        new.truncate(new.seek(len(join.prefix) + join.size))
        new.write(addition)
        shutil.copyfileobj(records, new)


def _append_in_place(path: Path, offset: int, addition: bytes) -> None:
    """Add with one write. A full disk or a power cut can still tear that, so how to undo it is noted first."""
    note = hidden_beside(path, "undo")
    try:
        with path.open("r+b") as file, note.open("wb") as note_file:
            copy_access(path, note)
            file.seek(offset)
            ending = file.read()
            note_file.write(msgpack.encode(_Undo(offset, ending, addition)))
            note_file.flush()
            os.fsync(note_file.fileno())
            file.seek(offset)
            file.write(addition)
            file.truncate()
            os.fsync(file.fileno())
    finally:
        undo_torn_append(path)


def undo_torn_append(path: Path) -> None:
    """Put a file back as it was if an addition reached it only in part. A file that was edited since is left alone."""
    note = hidden_beside(path, "undo")
    if not note.exists():
        return
    # A note that is not whole was never followed by its write.
    with suppress(DecodeError, FileNotFoundError), path.open("r+b") as file:
        undo = msgpack.decode(note.read_bytes(), type=_Undo)
        file.seek(undo.offset)
        found = file.read(len(undo.addition))
        pairs = zip(found, undo.addition, strict=False)
        written = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        if 0 < written < len(undo.addition) and found[written:] == undo.ending[written:]:
            file.seek(undo.offset)
            file.write(undo.ending)
            file.truncate()
    note.unlink()
