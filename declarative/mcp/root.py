"""The folder in which an agent's files lie, and which of them it may replace."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from declarative.base.cancellation import raise_if_cancelled
from declarative.base.diagnostics import Problem
from declarative.base.errors import UsageError, quoted
from declarative.output.feeds.storages.base import partial_name
from declarative.output.feeds.targets import format_of

# A feed's name gives these a meaning: a scheme or a format, and a parameter.
_NOT_PLAIN = re.compile(r":|%\(|[\x00-\x1f\ud800-\udfff]")
_WAIT_SECONDS = 0.1

_Version = tuple[int, int, int]


def _version(path: Path) -> _Version | None:
    """What changes whenever the file does. None if there is no file."""
    if not os.path.lexists(path):
        return None
    status = path.lstat()
    return status.st_ino, status.st_size, status.st_mtime_ns


class RootFolder:
    def __init__(self, folder: str) -> None:
        """Raises UsageError."""
        self.path = Path(folder).resolve()
        if not self.path.is_dir():
            raise UsageError(f"{folder}: --root must be a folder that exists")
        self._written: dict[Path, _Version | None] = {}
        self._locks: dict[Path, threading.Lock] = {}

    def _inside(self, name: str) -> Path:
        """Links are followed first. Hidden files are out of reach, since programs keep their settings in those."""
        if _NOT_PLAIN.search(os.path.splitdrive(name)[1]):
            raise UsageError(f"{quoted(name)} is not the plain name of a local file, such as products.sqlite")
        path = Path(os.path.realpath(self.path / name))
        if not path.is_relative_to(self.path):
            raise UsageError(f"{quoted(name)} is outside the server's folder, {self.path}")
        if any(part.startswith(".") or _NOT_PLAIN.search(part) for part in path.relative_to(self.path).parts):
            raise UsageError(f"{quoted(name)} is hidden, or in a hidden folder")
        return path

    def existing(self, name: str) -> Path:
        """A file to read. Raises UsageError."""
        path = self._inside(name)
        if not os.path.isfile(path):
            raise UsageError(f"{quoted(name)}: there is no such file in {self.path}")
        return path

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """A feed's path, for one run at a time. Raises UsageError or Cancelled."""
        path = self._inside(name)
        if not format_of(path) or path == self.path:
            raise UsageError(f"{quoted(name)} must end in .sqlite, .csv, .xlsx, .json, .jsonl, .xml or .parquet")
        # A run keeps its records beside the target, and leaves them there if it fails.
        partial = path.with_name(partial_name(path.name))
        lock = self._locks.setdefault(path, threading.Lock())
        while not lock.acquire(timeout=_WAIT_SECONDS):
            raise_if_cancelled()
        try:
            for file in (path, partial):
                if not self._is_own(file):
                    message = f"{file.relative_to(self.path)} exists, and is not as this server wrote it"
                    raise UsageError(Problem(message, "choose another name"))
            try:
                yield path
            finally:
                self._written[partial] = _version(partial)
        finally:
            lock.release()

    @contextmanager
    def changing(self, path: Path) -> Iterator[None]:
        """The moment in which a run's records reach their file. Raises ValueError."""
        if not self._is_own(path):
            raise ValueError("something else has written it during the run")
        yield
        self._written[path] = _version(path)

    def _is_own(self, file: Path) -> bool:
        return _version(file) in (None, self._written.get(file))
