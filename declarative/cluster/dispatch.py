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

from declarative.base.diagnostics import Code
from declarative.base.errors import Failure
from declarative.cluster.gather import LoginRefused, ShardFile
from declarative.cluster.scrapyd import Refusal, Server, Unreachable
from declarative.engine.log import RunLog

_TRIES = 3
_TICK_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 5
_CANCEL_SECONDS = 5


@dataclass(frozen=True, kw_only=True)
class JobTemplate:
    """What the jobs of all shards have in common."""

    arguments: Mapping[str, str]
    settings: Sequence[str]
    logs_in: bool
    # A server whose jobs neither start, end nor write a record for so long is given up.
    stall_timeout: float


@dataclass(eq=False)
class ShardTask:
    """One shard, over all its tries. `problem` is what ended the last of them."""

    name: str
    file: ShardFile | None = None
    tries: int = 0
    problem: str = ""
    failed_on: Server | None = None


@dataclass(eq=False)
class ServerJobs:
    """A server, and the jobs that it has. Once it has a `loss`, nothing more is taken from it."""

    server: Server
    jobs: dict[str, ShardTask] = field(default_factory=dict)
    # Each job's state and the bytes that it has written, and when these last changed.
    progress: dict[str, tuple[str, int]] = field(default_factory=dict)
    last_progress: float = 0
    last_error: str = ""
    loss: Failure | None = None
    ended: threading.Event = field(default_factory=threading.Event)


class Dispatcher:
    """Assigns the shards to the servers, and fetches their items."""

    _log: RunLog

    def __init__(self, servers: Sequence[Server], shard_count: int, template: JobTemplate) -> None:
        self.shards = [ShardTask(f"{number}/{shard_count}") for number in range(1, shard_count + 1)]
        self.workers = [ServerJobs(server) for server in servers]
        self.login_refusal: LoginRefused | None = None
        self._template = template
        # Until the site has taken the password, one shard runs at a time: many wrong tries would lock the account.
        self._login_is_unproven = template.logs_in
        self._waiting = list(self.shards)
        self._lock = threading.RLock()
        self._stop = threading.Event()

    @property
    def files(self) -> list[ShardFile]:
        return [shard.file for shard in self.shards if shard.file]

    @property
    def is_refused_everywhere(self) -> bool:
        """Whether every server turned the crawl down before any shard had run."""
        has_run = any(shard.tries for shard in self.shards)
        return not has_run and all(isinstance(worker.loss, Refusal) for worker in self.workers)

    def describe(self) -> str:
        """The progress line."""
        files = self.files
        records = sum(file.manifest.records for file in files)
        servers = f"{len(self._live_workers())} of {len(self.workers)} servers"
        return f"{len(files)} of {len(self.shards)} shards done, {records:,} records, {servers}"

    def run(self, folder: Path, log: RunLog) -> None:
        """Afterwards a shard has a file in the folder, or is missing. Whatever ends this, no job is left running."""
        self._log = log
        try:
            for worker in self.workers:
                worker.server.last_answer = time.monotonic()
                threading.Thread(target=self._work, args=(worker, folder), daemon=True).start()
            while self._has_work():
                self._stop.wait(_TICK_SECONDS)
                self._give_up_silent_servers()
        finally:
            self._stop.set()
            self._wait_for_cancellations()

    def _live_workers(self) -> list[ServerJobs]:
        return [worker for worker in self.workers if not worker.loss]

    def _is_over_for(self, worker: ServerJobs) -> bool:
        return worker.loss is not None or self._stop.is_set()

    def _has_work(self) -> bool:
        with self._lock:
            if self._stop.is_set():
                return False
            return any(self._waiting or worker.jobs for worker in self._live_workers())

    def _give_up_silent_servers(self) -> None:
        for worker in self._live_workers():
            server = worker.server
            if time.monotonic() - server.last_answer > server.timeout:
                reason = f"no answer for {server.timeout:g} s"
                if worker.last_error:
                    reason += f" ({worker.last_error})"
                self._give_up(worker, Unreachable(reason))

    def _give_up(self, worker: ServerJobs, loss: Failure) -> None:
        """Go on without a server, and let the others have its shards."""
        with self._lock:
            if self._is_over_for(worker):
                return
            worker.loss = loss
            self._waiting += worker.jobs.values()
            if self._live_workers():
                self._log.warn(Code.SHARD_FAILED, f"going on without {worker.server.url}: {loss}")

    def _wait_for_cancellations(self) -> None:
        deadline = time.monotonic() + _CANCEL_SECONDS
        for worker in self.workers:
            if worker.jobs and not isinstance(worker.loss, Unreachable):
                worker.ended.wait(deadline - time.monotonic())

    def _work(self, worker: ServerJobs, folder: Path) -> None:
        """A server's thread. It ends by cancelling the jobs that the server still has."""
        try:
            # A server that is down from the start is not waited for.
            worker.server.ping()
            worker.server.check_keeps_items()
            self._poll_until_over(worker, folder)
        except Failure as error:
            self._give_up(worker, error)
        except OSError as error:
            self._give_up(worker, Failure(f"cannot keep its records in {folder}: {error.strerror}"))
        finally:
            for job in list(worker.jobs):
                with suppress(Failure):
                    worker.server.cancel(job)
            worker.ended.set()

    def _poll_until_over(self, worker: ServerJobs, folder: Path) -> None:
        began = time.monotonic()
        while not self._is_over_for(worker):
            try:
                self._poll(worker, folder)
                self._schedule_jobs(worker)
            except Unreachable as error:
                worker.last_error = str(error)
            # Short crawls are noticed at once, and long ones are asked about seldom.
            pause = max(_TICK_SECONDS, (time.monotonic() - began) / 50)
            self._stop.wait(min(pause, _LONGEST_PAUSE_SECONDS, worker.server.timeout / 4))

    def _poll(self, worker: ServerJobs, folder: Path) -> None:
        """Ask how each job is doing, and collect those that have ended. Raises Failure."""
        server = worker.server
        if not worker.jobs:
            server.ping()
            server.last_answer = time.monotonic()
        progress = {}
        for job in list(worker.jobs):
            state = server.state(job)
            if state == "pending":
                progress[job] = (state, 0)
            elif state == "running":
                progress[job] = (state, server.bytes_written(job))
                if self._login_is_unproven and server.has_record(job):
                    self._login_is_unproven = False
            else:
                self._collect(worker, job, folder / job, is_forgotten=state is None)
            server.last_answer = time.monotonic()
            worker.last_error = ""
        self._check_progress(worker, progress)

    def _check_progress(self, worker: ServerJobs, progress: dict[str, tuple[str, int]]) -> None:
        """Raises Failure if the server's jobs have stood still for too long."""
        seconds = self._template.stall_timeout
        if not progress or progress != worker.progress:
            worker.progress = progress
            worker.last_progress = time.monotonic()
        elif time.monotonic() - worker.last_progress > seconds:
            if all(state == "pending" for state, _ in progress.values()):
                raise Failure(f"it started no job in {seconds:g} s (--stall-timeout)")
            raise Failure(f"its jobs gave no record in {seconds:g} s (--stall-timeout)")

    def _schedule_jobs(self, worker: ServerJobs) -> None:
        while job := self._assign_job(worker):
            arguments = {**self._template.arguments, "shard": worker.jobs[job].name}
            worker.server.schedule(job, arguments, self._template.settings)
            worker.server.last_answer = time.monotonic()

    def _assign_job(self, worker: ServerJobs) -> str | None:
        """The name of a new job, up to the worker's even share. A shard that failed here goes elsewhere if it can."""
        with self._lock:
            live = self._live_workers()
            if self._is_over_for(worker) or len(worker.jobs) * len(live) >= len(self.shards):
                return None
            if self._login_is_unproven and any(each.jobs for each in live):
                return None
            for shard in self._waiting:
                if shard.failed_on is not worker.server or len(live) == 1:
                    self._waiting.remove(shard)
                    # We name the job, so that it can be cancelled even if the answer to scheduling it is lost.
                    job = uuid4().hex
                    worker.jobs[job] = shard
                    return job
        return None

    def _collect(self, worker: ServerJobs, job: str, path: Path, *, is_forgotten: bool) -> None:
        """Fetch the items of a job that has ended. Raises Failure if the server is at fault."""
        if not worker.server.download(job, path):
            if is_forgotten:
                self._settle(worker, job, None, "the server has forgotten the job")
            else:
                worker.server.check_started(job)
                self._settle(worker, job, None, "the job ended without its items")
            return
        try:
            file = ShardFile.checked(path)
        except LoginRefused as refusal:
            self.login_refusal = refusal
            self._stop.set()
        except Failure as error:
            self._settle(worker, job, None, str(error))
        else:
            # Failed pages were retried already. But with no record at all, the machine may be at fault.
            if file.manifest.failure_count and not file.manifest.records:
                self._settle(worker, job, file, "it gave failures and no record")
            else:
                self._login_is_unproven = False
                self._settle(worker, job, file, None)

    def _settle(self, worker: ServerJobs, job: str, file: ShardFile | None, problem: str | None) -> None:
        """Note how a try of a shard ended, and queue another if it had a problem and has tries left."""
        with self._lock:
            if self._is_over_for(worker):
                return
            shard = worker.jobs.pop(job)
            shard.file = file or shard.file
            shard.tries += 1
            if not problem:
                return
            shard.problem = f"{problem} (job {job} on {worker.server.url})"
            shard.failed_on = worker.server
            if self._login_is_unproven and file is None:
                # It may have died just after the site refused its password.
                self._stop.set()
                return
            most_tries = _TRIES
            if file:  # it ran to its end, so only another machine could do better
                most_tries = min(2, len(self._live_workers()))
            if shard.tries < most_tries:
                self._log.warn(Code.SHARD_FAILED, f"running shard {shard.name} again: {shard.problem}")
                self._waiting.append(shard)
