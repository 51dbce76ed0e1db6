"""A whole run as a child process, so that it can be stopped and holds nothing up."""

import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from msgspec import MsgspecError, Struct, json

from declarative.base.diagnostics import Code, Diagnostic, Problem, diagnostic
from declarative.output.feeds.storages.base import partial_name
from declarative.output.feeds.targets import feeds_setting
from declarative.runs.child_process import ChildProcess
from declarative.runs.options import Options

FORMATS = ("xlsx", "csv", "json")


class RunArguments(Struct):
    """The child keeps its `RunProgress` in the file `progress`."""

    options: Options
    settings: dict[str, Any]
    progress: str


class RunProgress(Struct, kw_only=True):
    """`formats` are those in which its records can be had."""

    state: Literal["running", "stopping", "done", "failed", "stopped"] = "running"
    pages: int = 0
    records: int = 0
    failures: int = 0
    problems: list[Diagnostic] = []
    formats: list[str] = []


class FullRun:
    """It writes its records in each format, into a folder that lasts until it is closed. Making one raises OSError."""

    def __init__(self, options: Options, settings: Mapping[str, Any]) -> None:
        self._folder = TemporaryDirectory(prefix="declarative-", ignore_cleanup_errors=True)
        self._file = Path(self._folder.name, "progress")
        self._last = RunProgress()
        self._was_stopped = False
        feeds = feeds_setting((), [str(self.path(each)) for each in FORMATS])
        arguments = RunArguments(options, {**settings, "FEEDS": feeds}, str(self._file))
        self._process = ChildProcess("declarative.editor.run_process", arguments, stdout=subprocess.DEVNULL)

    def path(self, extension: str) -> Path:
        return Path(self._folder.name, f"records.{extension}")

    def _take_partial_files(self) -> None:
        """An interrupted run leaves its records under another name."""
        for path in map(self.path, FORMATS):
            with suppress(FileNotFoundError):
                path.with_name(partial_name(path.name)).replace(path)

    def progress(self) -> RunProgress:
        has_ended = self._process.status() is not None
        with suppress(OSError, MsgspecError):  # it is being written
            self._last = json.decode(self._file.read_bytes(), type=RunProgress)
        found = self._last
        if not has_ended:
            found.state = "stopping" if self._was_stopped else "running"
            return found
        if found.state in ("done", "failed"):  # it was not killed, so its files are well formed
            self._take_partial_files()
        if self._was_stopped and found.state != "done":
            found.state = "stopped"
        elif found.state in ("running", "stopping"):
            problem = Problem("the run's process ended before the run did", "the editor's terminal may say why")
            found.state, found.problems = "failed", [diagnostic(problem, Code.RUN_STOPPED)]
        found.formats = [each for each in FORMATS if found.records and self.path(each).exists()]
        return found

    def stop(self) -> None:
        self._was_stopped |= self._process.status() is None
        self._process.stop()

    def close(self) -> None:
        self._process.close()
        self._folder.cleanup()
