"""Getting each shard run to its end, on whichever servers answer.

Each server has a thread, which may block. The caller's thread never talks to a server and only watches the clock,
so nothing that a server does can hang it.
"""

import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from declarative.base.errors import Failure
from declarative.cluster.gather import ShardFile
from declarative.cluster.scrapyd import Refusal, Server, Unreachable
from declarative.engine.report import logger

_TRIES = 3
_TICK_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 5
_CANCEL_SECONDS = 5


@dataclass(eq=False)
class Part:
    """One shard. `problem` is what ended its last try."""

    name: str
    file: ShardFile | None = None
    tries: int = 0
    problem: str = ""
    failed_on: Server | None = None


@dataclass(eq=False)
class Worker:
    """A server, and the jobs that it has. Once it has a `loss`, nothing more is taken from it."""

    server: Server
    jobs: dict[str, Part] = field(default_factory=dict)
    trouble: str = ""
    loss: Failure | None = None
    ended: threading.Event = field(default_factory=threading.Event)


class Dispatch:
    def __init__(
        self, servers: Sequence[Server], count: int, arguments: Mapping[str, str], settings: Mapping[str, str]
    ) -> None:
        self.parts = [Part(f"{number}/{count}") for number in range(1, count + 1)]
        self.workers = [Worker(server) for server in servers]
        self._arguments = arguments
        self._settings = settings
        self._waiting = list(self.parts)
        self._lock = threading.RLock()
        self._stop = threading.Event()

    @property
    def _live(self) -> list[Worker]:
        return [worker for worker in self.workers if not worker.loss]

    def describe(self) -> str:
        files = [part.file for part in self.parts if part.file]
        records = sum(file.manifest.records for file in files)
        servers = f"{len(self._live)} of {len(self.workers)} servers"
        return f"{len(files)} of {len(self.parts)} shards done, {records:,} records, {servers}"

    def run(self, folder: Path) -> None:
        """Afterwards a part has a file in the folder, or is missing. Whatever ends this, no job is left running."""
        began = time.monotonic()
        try:
            for worker in self.workers:
                worker.server.heard = began
                threading.Thread(target=self._work, args=(worker, folder, began), daemon=True).start()
            while self._has_work():
                time.sleep(_TICK_SECONDS)
        finally:
            self._stop.set()
            deadline = time.monotonic() + _CANCEL_SECONDS
            for worker in self.workers:
                if worker.jobs and not isinstance(worker.loss, Unreachable):
                    worker.ended.wait(deadline - time.monotonic())

    def _has_work(self) -> bool:
        with self._lock:
            for worker in self._live:
                if time.monotonic() - worker.server.heard > worker.server.timeout:
                    reason = f"no answer for {worker.server.timeout:g} s"
                    self._lose(worker, Unreachable(f"{reason} ({worker.trouble})" if worker.trouble else reason))
            return any(self._waiting or worker.jobs for worker in self._live)

    def _lose(self, worker: Worker, loss: Failure) -> None:
        with self._lock:
            if worker.loss or self._stop.is_set():
                return
            worker.loss = loss
            self._waiting += worker.jobs.values()
            if self._live:
                logger.warning("going on without %s: %s", worker.server.url, loss)

    def _work(self, worker: Worker, folder: Path, began: float) -> None:
        server = worker.server
        try:
            # One that is down from the start is not waited for.
            server.greet()
            while not worker.loss and not self._stop.is_set():
                try:
                    self._visit(worker, folder)
                except Unreachable as error:
                    worker.trouble = str(error)
                # Short crawls are noticed at once, and long ones are asked about seldom.
                pause = max(_TICK_SECONDS, (time.monotonic() - began) / 50)
                self._stop.wait(min(pause, _LONGEST_PAUSE_SECONDS, server.timeout / 4))
        except Failure as error:
            self._lose(worker, error)
        except OSError as error:
            self._lose(worker, Failure(f"cannot keep its records in {folder}: {error.strerror}"))
        finally:
            for job in list(worker.jobs):
                with suppress(Failure):
                    server.cancel(job)
            worker.ended.set()

    def _visit(self, worker: Worker, folder: Path) -> None:
        server = worker.server
        if not worker.jobs:
            server.greet()
            server.heard = time.monotonic()
        for job in list(worker.jobs):
            if (state := server.state(job)) not in ("pending", "running"):
                self._collect(worker, job, state, folder / job)
            server.heard, worker.trouble = time.monotonic(), ""
        while job := self._take(worker) or "":
            server.schedule(job, {**self._arguments, "shard": worker.jobs[job].name}, self._settings)
            server.heard = time.monotonic()

    def _take(self, worker: Worker) -> str | None:
        """The name of a new job, up to the worker's even share. A shard that failed here goes elsewhere if it can."""
        with self._lock:
            live = self._live
            if worker.loss or self._stop.is_set() or len(worker.jobs) * len(live) >= len(self.parts):
                return None
            for part in self._waiting:
                if part.failed_on is not worker.server or len(live) == 1:
                    self._waiting.remove(part)
                    # We name the job, so that it can be cancelled even if the answer to scheduling it is lost.
                    worker.jobs[job := uuid4().hex] = part
                    return job
        return None

    def _collect(self, worker: Worker, job: str, state: str | None, path: Path) -> None:
        server, file, problem = worker.server, None, ""
        if server.download(job, path):
            try:
                file = ShardFile.checked(path)
            except Failure as error:
                problem = str(error)
        elif state is None:
            problem = "the server has forgotten the job"
        else:
            server.check_started(job)
            problem = "the job ended without its items"
        # Failed pages were retried already. But with no record at all, the machine may be at fault.
        if file and file.manifest.failure_count and not file.manifest.records:
            problem = "it gave failures and no record"
        with self._lock:
            if worker.loss or self._stop.is_set():
                return
            part = worker.jobs.pop(job)
            part.file, part.tries = file or part.file, part.tries + 1
            if problem:
                part.problem, part.failed_on = f"{problem} (job {job} on {server.url})", server
                if part.tries < (min(2, len(self._live)) if file else _TRIES):
                    logger.warning("running shard %s again: %s", part.name, part.problem)
                    self._waiting.append(part)

    @property
    def refused(self) -> bool:
        """Whether every server turned the crawl down before any shard had run."""
        ran = any(part.tries for part in self.parts)
        return not ran and all(isinstance(worker.loss, Refusal) for worker in self.workers)
