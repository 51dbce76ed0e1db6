"""A file on this machine. Records are written beside it, and it changes only in one step, at the end."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from declarative.base.errors import Failure, UsageError, reason_of
from declarative.output.feeds import files
from declarative.output.feeds.formats.base import Format
from declarative.output.feeds.storages.base import Storage, partial_name
from declarative.output.feeds.targets import FeedTarget


class LocalFile(Storage):
    def __init__(
        self, target: FeedTarget, format: Format, path: Path, guard: Callable[[Path], AbstractContextManager[object]]
    ) -> None:
        super().__init__(target, format)
        self._guard = guard
        self._path = path.resolve()  # a link stays a link
        self._spool = self._path.with_name(partial_name(self._path.name))
        self._verb = "append to" if target.mode == "append" else "write to"
        self._path.parent.mkdir(parents=True, exist_ok=True)
        # It is released by the thread that commits.
        self._lock = FileLock(files.hidden_beside(self._path, "lock"), blocking=False, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise UsageError(f"{target.uri}: another run is writing to it") from None
        with ExitStack() as undo:
            undo.callback(self._unlock)
            if self._path.exists():
                self._check_target()
            self.file = undo.enter_context(self._spool.open("wb"))
            if self._path.exists():
                files.copy_access(self._path, self._spool)
            undo.pop_all()

    def _unlock(self) -> None:
        if not self._lock.is_locked:
            return
        # Removed while it is held, or two later runs could lock different files. On Windows filelock removes it.
        with suppress(OSError):
            Path(self._lock.lock_file).unlink()
        self._lock.release()

    def _check_target(self) -> None:
        self._path.open("r+b").close()
        files.undo_torn_append(self._path)
        try:
            if self._format.is_in(self._path):
                self._found_target()
            if self._needs_merge():
                self._format.prepare_merge(self._path)
        except ValueError as error:
            raise UsageError(f"{self._target.uri}: cannot {self._verb} it: {error}") from None

    def _needs_merge(self) -> bool:
        """Return whether the target has contents that stay."""
        if not self._path.exists() or not self._path.stat().st_size:
            return False
        return self._target.mode == "append" or self._format.shares_target

    def _may_write(self, *, may_change: bool, may_create: bool) -> bool:
        if not self._path.exists():
            return may_create
        if self._target.mode in ("append", "overwrite"):
            return may_change
        # Something else may have made the target since it was checked.
        return may_change and not self._format.is_in(self._path)

    def _spool_name(self) -> str:
        if self._spool.is_relative_to(Path.cwd()):
            return str(self._spool.relative_to(Path.cwd()))
        return str(self._spool)

    @contextmanager
    def old_file(self) -> Iterator[Path]:
        yield self._path

    def store(self, *, may_change: bool, may_create: bool) -> str | None:
        try:
            self.file.close()
        except OSError:
            self.discard()
            raise
        try:
            if not self._may_write(may_change=may_change, may_create=may_create):
                return self._spool_name()
            with self._guard(self._path):
                if self._needs_merge():
                    self._format.merge(self._spool, self._path)
                    self._spool.unlink()
                else:
                    files.replace(self._spool, self._path)
            return None
        except (OSError, ValueError) as error:
            kept = f"the records are in {self._spool_name()}"
            raise Failure(f"{self._target.uri}: cannot {self._verb} it: {reason_of(error)}; {kept}") from None
        finally:
            self._unlock()

    def discard(self) -> None:
        super().discard()
        self._spool.unlink(missing_ok=True)
        self._unlock()
