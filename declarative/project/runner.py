"""Running a project's jobs: each once, those that are due, or for ever."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from enum import Enum, auto
from hashlib import sha256
from pathlib import Path
from typing import Any, Protocol

from filelock import FileLock, Timeout
from msgspec import structs

from declarative.base.diagnostics import Code, Diagnostic, Problem, Severity, diagnostic
from declarative.base.errors import DeclarativeError, Failure, UsageError
from declarative.output.history.file import HistoryFile, stored_time
from declarative.output.history.recording import RunFacts, job_id, record_run
from declarative.project.checking import check_for_run, resources_of
from declarative.project.jobs import ProjectFile, ProjectJob
from declarative.project.processes import JobProcess
from declarative.project.reading import project_from, read_source
from declarative.project.status import next_run, write_project_report

_MOST_AT_ONCE = 8
# Each lock is an open file. Within one process, all of a job's sites count.
_MOST_LOCKS = 16
_BUSY_PAUSE, _IDLE_PAUSE = 0.05, 1.0
_RETRY = timedelta(minutes=1)


class RunMode(Enum):
    ONCE = auto()
    DUE = auto()
    FOREVER = auto()


class SystemClock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    def monotonic(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


class ProjectListener(Protocol):
    def finished(self, job: str, facts: RunFacts, output: Path, errors: Path) -> None:
        """A job has run. The files have what it printed, and go once this returns."""

    def told(self, found: Diagnostic) -> None:
        """Something is wrong with the project as a whole."""


@dataclass(eq=False)
class _QueuedJob:
    """A job that waits for its turn, or has it."""

    job: ProjectJob
    requested: datetime
    resources: set[str]
    not_before: float = 0
    started: tuple[datetime, float] | None = None
    process: JobProcess | None = None
    held: ExitStack = field(default_factory=ExitStack)


class ProjectRunner:
    """Making one reads and checks the file, and raises UsageError. Without `names`, it runs all jobs.

    `options` and `settings` are added to those of each job.
    """

    def __init__(
        self,
        path: str,
        names: Sequence[str],
        mode: RunMode,
        listener: ProjectListener,
        *,
        options: Mapping[str, Any] | None = None,
        settings: Mapping[str, Any] | None = None,
        clock: SystemClock | None = None,
    ) -> None:
        self._path = path
        self._names = names
        self._mode = mode
        self._listener = listener
        self._options = dict(options or {})
        self._settings = dict(settings or {})
        self._clock = clock or SystemClock()
        source = read_source(path)
        self._text = source.text
        self.project = self._checked(project_from(source, check_for_run))
        self._waiting: dict[str, _QueuedJob] = {}
        self._running: dict[str, _QueuedJob] = {}
        self._next_runs: dict[str, datetime | None] = {}
        self._reread_at: datetime | None = None
        self._unreported_since: datetime | None = None
        self._told: list[Diagnostic] = []
        self.has_failed = False

    def _checked(self, project: ProjectFile) -> ProjectFile:
        jobs = project.chosen(self._names)
        if self._mode is not RunMode.ONCE and not any(job.schedule for job in jobs):
            raise UsageError(Problem(f"{self._path}: no job has a schedule", 'give one every = "6h", or cron'))
        return project

    def run(self) -> None:
        """Raises Failure if the history cannot be used. Jobs that are running when this ends are stopped."""
        HistoryFile(self.project.history, writes=True).close()
        try:
            self._queue_due_jobs()
            while self._waiting or self._running or self._mode is RunMode.FOREVER:
                self._step()
            self._report()
        finally:
            for queued in self._running.values():
                assert queued.process
                queued.process.stop()
            for queued in self._running.values():
                queued.held.close()

    def _step(self) -> None:
        self._collect()
        if self._mode is RunMode.FOREVER:
            self._reread()
            self._queue_due_jobs()
        self._start_waiting()
        since = self._unreported_since
        if self._mode is RunMode.FOREVER and since and (not self._running or self._clock.now() > since + _RETRY):
            self._report()
        if self._running or self._waiting:
            self._clock.sleep(_BUSY_PAUSE)
        elif self._mode is RunMode.FOREVER:
            self._clock.sleep(_IDLE_PAUSE)

    @contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        """Tell of an error and go on. One that comes again and again is told once."""
        try:
            yield
        except DeclarativeError as error:
            self.has_failed = True
            for found in error.diagnostics:
                if found not in self._told:
                    self._listener.told(found)
            self._told = error.diagnostics

    def _reread(self) -> None:
        """Follow the file. One that has a fault is tried again now and then, since a missing spec may have come."""
        now = self._clock.now()
        with self._reporting_errors():
            source = read_source(self._path)
            if source.text == self._text and not (self._reread_at and now >= self._reread_at):
                return
            self._text, self._reread_at = source.text, now + _RETRY
            self.project = self._checked(project_from(source, check_for_run))
            self._reread_at, self._told = None, []
            self._waiting.clear()
            self._next_runs.clear()
            self._listener.told(diagnostic(f"{self._path} was read again", Code.NOTE, severity=Severity.INFO))

    def _history(self) -> closing[HistoryFile]:
        return closing(HistoryFile(self.project.history, writes=True, verifies=False))

    def _is_due(self, job: ProjectJob, now: datetime) -> bool:
        """Look the job's time up, since another process may have run it."""
        if self._mode is RunMode.ONCE:
            return True
        # This is also how soon a job that was paused, and then run by name, is taken up again.
        self._next_runs[job.name] = now + _RETRY
        with self._reporting_errors(), self._history() as history:
            due = next_run(job, history, now)
            if job.schedule and due:
                self._next_runs[job.name] = due
                return due <= now + (job.schedule.tolerance if self._mode is RunMode.DUE else timedelta())
        return False

    def _queue_due_jobs(self) -> None:
        now = self._clock.now()
        for job in self.project.chosen(self._names):
            if job.name in self._waiting or job.name in self._running or (self._next_runs.get(job.name) or now) > now:
                continue
            if self._is_due(job, now):
                self._waiting[job.name] = _QueuedJob(job, now, resources_of(self.project, job.run))

    def _start_waiting(self) -> None:
        in_use = {resource for queued in self._running.values() for resource in queued.resources}
        for name, queued in list(self._waiting.items()):
            if len(self._running) == _MOST_AT_ONCE:
                return
            if in_use.isdisjoint(queued.resources) and queued.not_before <= self._clock.monotonic():
                del self._waiting[name]
                self._next_runs[name] = self._clock.now() + _RETRY
                with self._reporting_errors():
                    self._start(queued)
            # Those behind a job that waits do not overtake it for ever.
            in_use |= queued.resources

    def _lock(self, name: str, held: ExitStack, seconds: float = 0) -> bool:
        try:
            held.enter_context(FileLock(self.project.lock_path(name), timeout=seconds))
        except Timeout:
            return False
        return True

    def _start(self, queued: _QueuedJob) -> None:
        """Start a job, unless another process has run it, is running it, or uses its site. Raises Failure."""
        job = queued.job
        try:
            with ExitStack() as held:
                # `status` holds this lock for a moment, to see whether the job is running.
                if not self._lock(f"job-{job.name}", held, 0.2):
                    if self._mode is RunMode.ONCE:
                        raise Failure(f"{job.name}: the job is already running")
                    return
                if not self._is_due(job, self._clock.now()):
                    return
                digests = sorted(sha256(ascii(each).encode()).hexdigest()[:16] for each in queued.resources)
                if not all(self._lock(f"use-{digest}", held) for digest in digests[:_MOST_LOCKS]):
                    # The next --due will find it due still, so processes do not pile up behind a long job.
                    if self._mode is not RunMode.DUE:
                        queued.not_before = self._clock.monotonic() + _IDLE_PAUSE
                        self._waiting[job.name] = queued
                    return
                queued.started = started, began = self._clock.now(), self._clock.monotonic()
                options = structs.replace(job.run.options, started=stored_time(started), **self._options)
                run = structs.replace(job.run, options=options, settings=job.run.settings | self._settings)
                queued.process = held.enter_context(closing(JobProcess(self.project, run, job.time_limit, began)))
                queued.held = held.pop_all()
                self._running[job.name] = queued
        except OSError as error:
            raise Failure(f"{job.name}: cannot start the job: {error}") from None

    def _collect(self) -> None:
        for name, queued in list(self._running.items()):
            assert queued.process and queued.started
            ended = queued.process.poll(self._clock.monotonic())
            if ended is None:
                continue
            started, began = queued.started
            facts = ended if isinstance(ended, RunFacts) else RunFacts(time=started, failures=1, diagnostics=[ended])
            facts.time, facts.seconds = started, self._clock.monotonic() - began
            self.has_failed |= not facts.ok
            self._unreported_since = self._unreported_since or self._clock.now()
            with self._running.pop(name).held:
                self._next_runs[name] = self._clock.now() + _RETRY
                with self._reporting_errors():
                    self._record(queued, facts)
                    del self._next_runs[name]
                self._listener.finished(name, facts, queued.process.output, queued.process.errors)

    def _record(self, queued: _QueuedJob, facts: RunFacts) -> None:
        """A job with a history has added its run already, unless it crashed. Raises Failure."""
        with self._history() as history, history.transaction():
            job = job_id(history, queued.job.name)
            record_run(history, job, facts)
            history.execute(
                "UPDATE _jobs SET requested = ?, refused_logins = (refused_logins + 1) * ? WHERE id = ?",
                *(stored_time(queued.requested), facts.login_refused, job),
            )

    def _report(self) -> None:
        if self._unreported_since and self.project.reports:
            with self._reporting_errors():
                write_project_report(self.project, self._clock.now(), settings=self._settings)
        self._unreported_since = None
