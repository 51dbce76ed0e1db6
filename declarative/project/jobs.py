"""A project and its jobs, as plain data."""

from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

from msgspec import Struct

from declarative.base.errors import UsageError, unknown
from declarative.cluster.remote import Remote
from declarative.project.schedules import Schedule
from declarative.runs.options import Options


def is_project(path: str) -> bool:
    return path.lower().endswith(".toml")


def data_folder(project_file: Path) -> Path:
    """Return the folder beside a project file in which its jobs remember things."""
    return project_file.with_suffix(".data")


def history_path(project_file: Path) -> Path:
    return data_folder(project_file) / "history.sqlite"


class JobRun(Struct, frozen=True, kw_only=True):
    """All that a process needs to run a job once. Its paths start at the project's folder."""

    options: Options
    settings: dict[str, Any] = {}
    remote: Remote | None = None


class ProjectJob(Struct, frozen=True, kw_only=True):
    name: str
    run: JobRun
    schedule: Schedule | None
    time_limit: timedelta


class ProjectFile(Struct, frozen=True, kw_only=True):
    """`reports` are the targets of the report, and `settings` those at the top of the file, which S3 may need."""

    path: Path
    title: str
    jobs: dict[str, ProjectJob]
    reports: tuple[str, ...] = ()
    settings: dict[str, Any] = {}

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def history(self) -> Path:
        return history_path(self.path)

    def chosen(self, names: Sequence[str]) -> list[ProjectJob]:
        """Return the jobs with these names, or all, in the file's order. Raises UsageError."""
        for name in names:
            if name not in self.jobs:
                raise UsageError(unknown("job", name, self.jobs).after(str(self.path)))
        return [job for name, job in self.jobs.items() if name in names or not names]

    def lock_path(self, name: str) -> Path:
        return data_folder(self.path) / "locks" / f"{name}.lock"
