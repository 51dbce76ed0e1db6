"""A job's run as a child process with a time limit, so that a crash or a hang is only a failed round."""

import os
import signal
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import MsgspecError, Struct, json

from declarative.base.diagnostics import Code, Diagnostic, Problem, diagnostic
from declarative.base.folders import DOWNLOAD_INDEX_VARIABLE
from declarative.output.history.dates import duration_text
from declarative.output.history.recording import RunFacts
from declarative.project.jobs import JobRun, ProjectFile, data_folder
from declarative.runs.child_process import KILL_SECONDS, ChildProcess

_NOTIFY_LIMIT = timedelta(minutes=5)


class JobArguments(Struct, frozen=True):
    """What a child is to do: the `run`, or only to tell of its `failure`. It writes `RunFacts` to the `result`."""

    run: JobRun
    result: str
    failure: Diagnostic | None = None


def _ending(status: int) -> str:
    if status >= 0:
        return f"status {status}"
    with suppress(ValueError):
        return signal.Signals(-status).name
    return f"signal {-status}"


class JobProcess:
    """`poll` it until it gives the run's facts, read its `output` and `errors`, and in any case `close` it.

    Times are seconds on a monotonic clock. Making one raises OSError.
    """

    def __init__(self, project: ProjectFile, run: JobRun, time_limit: timedelta, now: float) -> None:
        self._project = project
        self._run = run
        self._folder = TemporaryDirectory(prefix="declarative-", ignore_cleanup_errors=True)
        self.output, self.errors, self._result = (Path(self._folder.name, name) for name in ("out", "err", "result"))
        self._failure: Diagnostic | None = None
        self._start(time_limit, now)

    def _start(self, time_limit: timedelta, now: float) -> None:
        self._time_limit = time_limit
        self._deadline = now + time_limit.total_seconds()
        self._is_overdue = False
        index = data_folder(self._project.path).resolve() / "downloads"
        with self.output.open("ab") as output, self.errors.open("ab") as errors:
            self._process = ChildProcess(
                "declarative.project.child",
                JobArguments(self._run, str(self._result), self._failure),
                cwd=self._project.folder,
                env=os.environ | {DOWNLOAD_INDEX_VARIABLE: str(index)},
                stdout=output,
                stderr=errors,
            )

    def stop(self) -> None:
        self._process.stop()

    def poll(self, now: float) -> RunFacts | Diagnostic | None:
        """Return None while it runs, and then the facts, or else the error that says why there are none."""
        status = self._process.status()
        if status is None:
            if now > self._deadline and not self._is_overdue:
                self._is_overdue, self._deadline = True, now + KILL_SECONDS
                self.stop()
            elif now > self._deadline:
                self._process.kill()
            return None
        self.stop()
        with suppress(OSError, MsgspecError):
            return json.decode(self._result.read_bytes(), type=RunFacts)
        if self._failure:
            return self._failure
        self._failure = diagnostic(self._problem(status), Code.RUN_STOPPED)
        if not self._run.options.watches:
            return self._failure
        try:
            self._start(_NOTIFY_LIMIT, now)
        except OSError:
            return self._failure
        return None

    def _problem(self, status: int) -> Problem:
        if self._is_overdue:
            limit = duration_text(self._time_limit)
            return Problem(f"the run was stopped at its time limit of {limit}", "time_limit sets another")
        return Problem(f"the run's process ended before the run did, with {_ending(status)}")

    def close(self) -> None:
        self._process.close()
        self._folder.cleanup()
