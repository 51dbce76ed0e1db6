"""Feeds. Records are written beside their target, which changes only in one step, at the end."""

import fcntl
import os
import re
import shutil
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import unquote, urlsplit

from msgspec import MsgspecError

from declarative.base.errors import Failure, UsageError
from declarative.engine.report import logger
from declarative.output.feeds.formats import BY_NAME, Record
from declarative.output.feeds.schema import Contents, Schema
from declarative.output.feeds.targets import STDOUT, Target
from declarative.output.printing import write_out
from declarative.runs.options import truth

# These lead to whatever a shell has opened, which may be a plain file that must not be replaced.
_DESCRIPTOR = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/self/fd/\d+")
_REFUSALS = {
    "create": "it exists, and FEED_MODE is create; set FEED_MODE=append, or use -O",
    "first": "--new-only with -O would drop its old records; use -o",
}


def _match_access(old: Path, new: Path) -> None:
    shutil.copymode(old, new)
    with suppress(PermissionError):  # only root can give a file away
        os.chown(new, old.stat().st_uid, old.stat().st_gid)


def partial_name(name: str) -> str:
    stem, suffix = os.path.splitext(name)
    return f"{stem}.partial{suffix}"


class Feed:
    """Making one checks the target, and raises UsageError. All other methods raise Failure."""

    def __init__(self, target: Target, columns: list[str], settings: Mapping[str, Any]) -> None:
        self.target = target
        self.replaces = False
        raw = truth("DECLARATIVE_CSV_RAW", settings.get("DECLARATIVE_CSV_RAW") or 0)
        self._format = BY_NAME[target.format](list(target.fields.values()) if target.fields else columns, raw)
        self._count = self._head_size = 0

    def _found_target(self) -> None:
        """For a target that exists already. Raises UsageError."""
        if refusal := _REFUSALS.get(self.target.mode):
            raise UsageError(f"{self.target.uri}: {refusal}")
        self.replaces = self.target.mode == "overwrite"

    def add(self, record: Record, item: Any = None) -> None:
        if fields := self.target.fields:
            if not self._count and fields.keys().isdisjoint(record):
                raise Failure(f"{self.target.uri}: the records have none of the fields that FEED_EXPORT_FIELDS lists")
            record = {name: record.get(field) for field, name in fields.items()}
        try:
            lead = self._format.between if self._count else self._format.head(record)
            data = lead + self._format.record(record)
        except (Failure, MsgspecError, TypeError, ValueError) as error:
            raise Failure(f"{self.target.uri}: cannot write a record: {error}") from None
        if not self._count:
            self._head_size = len(lead)
        self._write(data)
        self._count += 1

    def finish(self, may_change: bool) -> str | None:
        """End the feed. Unless it `may_change` a target that exists, it says where the records are instead."""
        self._write((b"" if self._count else self._format.head(None)) + self._format.tail)
        return self._commit(may_change)

    @property
    def appends(self) -> bool:
        return self.target.mode == "append"

    def existing(self) -> Contents:
        return Contents(is_known=not self.replaces)

    def commit(self, *, may_change: bool = True, may_create: bool = True) -> str | None:
        return self.finish(may_change)

    def flush(self) -> None:
        """Let a reader that is waiting see the records so far."""

    def discard(self) -> None:
        """Give up a feed that has no records."""

    def _write(self, data: bytes) -> None:
        raise NotImplementedError

    def _commit(self, may_change: bool) -> str | None:
        raise NotImplementedError


class StandardOutputFeed(Feed):
    def _write(self, data: bytes) -> None:
        write_out(data, flush=False)

    def flush(self) -> None:
        write_out(b"")

    def _commit(self, may_change: bool) -> None:
        self.flush()


class SpooledFeed(Feed):
    """One that writes to a local file first."""

    _file: BinaryIO
    _spool: Path
    _fault: Failure | None = None

    def _failure(self, error: OSError) -> Failure:
        self._fault = Failure(f"{self.target.uri}: cannot write {self._spool}: {error.strerror or error}")
        with suppress(OSError):
            self._file.close()
        return self._fault

    def _write(self, data: bytes) -> None:
        if self._fault:
            raise Failure(f"{self.target.uri} was not written; {self._spool} has only some of the records")
        try:
            self._file.write(data)
        except OSError as error:
            raise self._failure(error) from None

    def _commit(self, may_change: bool) -> str | None:
        try:
            self._file.flush()
            with self._file:
                return self._store(may_change)
        except OSError as error:
            raise self._failure(error) from None

    def _store(self, may_change: bool) -> str | None:
        raise NotImplementedError

    def discard(self) -> None:
        self._spool.unlink(missing_ok=True)
        self._file.close()


class DeviceFeed(SpooledFeed):
    """A pipe or a device, which cannot be replaced."""

    def __init__(self, target: Target, columns: list[str], settings: Mapping[str, Any], path: Path) -> None:
        super().__init__(target, columns, settings)
        self._spool, self._file = path, path.open("ab")

    def _store(self, may_change: bool) -> None:
        pass

    def discard(self) -> None:
        self._file.close()


class FileFeed(SpooledFeed):
    def __init__(self, target: Target, columns: list[str], settings: Mapping[str, Any], path: Path) -> None:
        super().__init__(target, columns, settings)
        self._path = path.resolve()  # a link stays a link
        if exists := self._path.exists():
            self._found_target()
            self._path.open("r+b").close()
            try:
                self._resumption()
            except ValueError as error:
                raise UsageError(f"{target.uri}: cannot append to it: {error}") from None
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._spool = self._path.with_name(partial_name(self._path.name))
        self._file = self._spool.open("a+b")
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The run that held the lock may have renamed the file since we opened it.
            if not os.path.samestat(os.fstat(self._file.fileno()), self._spool.stat()):
                raise BlockingIOError
        except (BlockingIOError, FileNotFoundError):
            self._file.close()
            raise UsageError(f"{target.uri}: another run is writing to it") from None
        self._file.truncate(0)
        if exists:
            _match_access(self._path, self._spool)

    def _resumption(self) -> tuple[int, bytes] | None:
        if self.target.mode != "append" or not self._path.exists() or not self._path.stat().st_size:
            return None
        with self._path.open("rb") as old:
            return self._format.resume(old)

    def _append(self, size: int, glue: bytes) -> None:
        joined = self._path.with_name(f".{self._path.name}.joined")
        try:
            shutil.copy(self._path, joined)
            _match_access(self._path, joined)
            with joined.open("r+b") as file:
                file.truncate(file.seek(size))
                file.write(glue)
                self._file.seek(self._head_size)
                shutil.copyfileobj(self._file, file)
                file.flush()
                os.fsync(file.fileno())
            joined.replace(self._path)
        finally:
            joined.unlink(missing_ok=True)

    def _store(self, may_change: bool) -> str | None:
        try:
            resumption = self._resumption()
        except ValueError as error:
            raise Failure(
                f"{self.target.uri}: cannot append to it: {error}; the records are in {self._spool}"
            ) from None
        if not may_change and self._path.exists():
            return str(self._spool.relative_to(Path.cwd()) if self._spool.is_relative_to(Path.cwd()) else self._spool)
        if resumption:
            if self._count:
                self._append(*resumption)
            self._spool.unlink()
        else:
            os.fsync(self._file.fileno())
            self._spool.replace(self._path)
        return None


def finish_all(
    feeds: Iterable[Feed], good: bool, fail: Callable[[Failure], None], new_only: bool = False, again: bool = False
) -> bool:
    """Whether the records reached every target.

    With `new_only`, they are not appended if the next run will bring them `again`, as it does if a target misses them.
    """
    reached = True
    # Files last, so that they stay as they were if an upload fails.
    for feed in sorted(feeds, key=lambda feed: isinstance(feed, FileFeed)):
        try:
            may_append, may_replace = not new_only or (reached and not again), good and reached
            if elsewhere := feed.finish(may_append if feed.target.mode == "append" else may_replace):
                reached = False
                logger.error("%s was left as it was; the records of this run are in %s", feed.target.uri, elsewhere)
        except Failure as error:
            reached = False
            fail(error)
    return reached


def open_feed(target: Target, columns: list[str], settings: Mapping[str, Any]) -> Feed:
    """Raises UsageError."""
    if target.uri == STDOUT:
        return StandardOutputFeed(target, columns, settings)
    try:
        if target.uri.lower().startswith("s3://"):
            from declarative.output.feeds.s3 import S3Feed

            return S3Feed(target, columns, settings)
        path = Path(unquote(urlsplit(target.uri).path) if target.uri.startswith("file:") else target.uri)
        kind = DeviceFeed if _DESCRIPTOR.fullmatch(str(path)) or (path.exists() and not path.is_file()) else FileFeed
        return kind(target, columns, settings, path)
    except (OSError, ValueError) as error:
        reason = "a file is in the way of its folder" if isinstance(error, FileExistsError) else None
        raise UsageError(f"{target.uri}: cannot write there: {reason or getattr(error, 'strerror', error)}") from None


def open_feeds(
    targets: Iterable[Target], schema: Schema, settings: Mapping[str, Any], *, spider_name: str, project: Any = None
) -> list[Feed]:
    """Check and open every target, and return the feeds in the order in which to commit them. Raises UsageError."""
    feeds: list[Feed] = []
    try:
        for target in targets:
            feeds.append(open_feed(target.named(spider_name), list(schema.columns), settings))
    except UsageError:
        for feed in feeds:
            feed.discard()
        raise
    return sorted(feeds, key=lambda feed: isinstance(feed, FileFeed))
