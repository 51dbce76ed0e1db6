"""The keys of a job: which there are, what each takes, and the run that they make."""

import os
from collections.abc import Callable, Mapping
from datetime import date, time, timedelta
from pathlib import Path
from typing import Any

from msgspec import structs

from declarative.base.diagnostics import Code, Problem
from declarative.base.errors import UsageError, quoted, unknown
from declarative.cluster.remote import LONGEST_STALL, LONGEST_TIMEOUT, MOST_SHARDS, Remote
from declarative.output.feeds.targets import feeds_setting
from declarative.output.history.dates import duration
from declarative.project.jobs import JobRun, data_folder, history_path
from declarative.project.schedules import Cron, Interval
from declarative.runs.options import Options

_NOT_KEYS = ("spec_text", "spec_name", "manifest", "summaries", "job", "started", "state", "history")
_OPTIONS = {name: default for name, default in structs.asdict(Options()).items() if name not in _NOT_KEYS}
_PATHS = ("spec", "template", "cache", "output", "overwrite_output")
_ADVICE = {
    "interval": 'write every = "1h", and run the project with --forever',
    "state": "a project keeps each job's state in its .data folder",
    "history": "a job with a key has a history, in the project's .data folder",
    "title": "it belongs at the top of the file, above the first [jobs.NAME]",
    "report": "it belongs at the top of the file, above the first [jobs.NAME]",
}


def text(value: Any) -> str:
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, list | dict | bool):
        kind = {list: "a list", dict: "a table", bool: "true or false"}[type(value)]
        raise UsageError(f"it takes one text, not {kind}")
    if "\0" in str(value):
        raise UsageError("a text cannot hold the character 0")
    return value.isoformat() if isinstance(value, date | time) else str(value)


def texts(value: Any) -> list[str]:
    return [text(each) for each in (value if isinstance(value, list) else [value])]


def _switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise UsageError("it takes true or false, without quotes")
    return value


def _plain(value: Any) -> Any:
    """Return a value that JSON can hold, which TOML's dates are not."""
    if isinstance(value, dict):
        return {name: _plain(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return value if isinstance(value, bool | int | float) else text(value)


def _variables(value: Any) -> Any:
    return _plain(value) if isinstance(value, dict) else texts(value)


def _settings(value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return dict(_plain(value))
    pairs = [each.partition("=") for each in texts(value)]
    if not all(name and equals for name, equals, _ in pairs):
        raise UsageError('it takes "NAME=VALUE", or a table such as { DOWNLOAD_DELAY = 2 }')
    return {name: setting for name, _, setting in pairs}


def _number(most: int, *, is_whole: bool = False) -> Callable[[Any], float]:
    def read(value: Any) -> float:
        if type(value) not in ((int,) if is_whole else (int, float)) or not 1 <= value <= most:
            raise UsageError(f"it takes a {'whole ' * is_whole}number from 1 to {most:,}")
        return int(value) if is_whole else float(value)

    return read


def _time_limit(value: Any) -> timedelta:
    return duration(f"{value}s" if type(value) in (int, float) else text(value))


def _option(name: str) -> Callable[[Any], Any]:
    def read(value: Any) -> Any:
        default = _OPTIONS[name]
        value = _switch(value) if isinstance(default, bool) else texts(value) if default == () else text(value)
        Options.from_arguments({name: value})
        return value

    return read


_READERS: dict[str, Callable[[Any], Any]] = {name: _option(name) for name in _OPTIONS} | {
    "var": _variables,
    "output": texts,
    "overwrite_output": texts,
    "settings": _settings,
    "every": lambda value: Interval(duration(text(value))),
    "cron": lambda value: Cron.read(text(value)),
    "time_limit": _time_limit,
    "to": texts,
    "shards": _number(MOST_SHARDS, is_whole=True),
    "project": text,
    "timeout": _number(LONGEST_TIMEOUT),
    "stall_timeout": _number(LONGEST_STALL),
}


def spelled(written: str) -> str:
    """Return a key as Python spells it. The command line's spelling is understood too."""
    name = written.replace("-", "_")
    return "settings" if name == "set" else name


def read_key(written: str, value: Any, other_keys: tuple[str, ...] = ()) -> Any:
    """Return a key's value as a run takes it. Raises UsageError."""
    name = spelled(written)
    if name not in _READERS:
        problem = unknown("key", written, [*_READERS, *other_keys])
        raise UsageError(Problem(problem.message, _ADVICE.get(name, problem.hint), Code.SPEC_UNKNOWN_NAME))
    try:
        value = _READERS[name](value)
    except UsageError as error:
        raise UsageError(Problem.of(error).after(written)) from None
    if name == "spec" and value in ("", "-"):
        raise UsageError(f"spec: it takes a file, not {quoted(value)}")
    if name in _PATHS:  # there is no shell to do this
        return os.path.expanduser(value) if isinstance(value, str) else list(map(os.path.expanduser, value))
    return value


def run_of(project_file: Path, name: str, values: Mapping[str, Any]) -> JobRun:
    """Return the run of a job, from what `read_key` gave for each of its keys. Raises UsageError."""
    here = Path(project_file.name)
    given = {key: value for key, value in values.items() if key in _OPTIONS}
    given |= {"job": name, "state": data_folder(here) / "state" / f"{name}.sqlite"}
    # With new_only, a key can only be that of a feed.
    if given.get("key") and not given.get("new_only"):
        given = {"changes": True, "history": history_path(here)} | given
    if given.get("when") and not given.get("changes"):
        raise UsageError(Problem("when needs a key", 'name the field by which a record is known, as in key = "sku"'))
    settings = dict(values.get("settings", {}))
    if feeds := feeds_setting(values.get("output", ()), values.get("overwrite_output", ())):
        settings["FEEDS"] = feeds
    remote = None
    if values.get("to"):
        remote = Remote(**{key: values[key] for key in Remote.__struct_fields__ if key in values})
    return JobRun(options=Options.from_arguments(given), settings=settings, remote=remote)
