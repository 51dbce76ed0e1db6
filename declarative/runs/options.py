"""The options of a run, the same for the command line, spider arguments and Python."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct, structs

from declarative.base.errors import UsageError, quoted, unknown
from declarative.base.jsontext import as_text, parse_or

_TRUTH = {**dict.fromkeys(("1", "true", "yes", "on"), True), **dict.fromkeys(("0", "false", "no", "off", ""), False)}


class Options(Struct, frozen=True, kw_only=True):
    """`manifest` ends a shard's records with one that says how it went, and leaves unmatched lines to its reader."""

    spec: str | None = None
    spec_text: str | None = None
    spec_name: str = "<spec>"
    lang: str | None = None
    url: str | None = None
    plan: str | None = None
    var: tuple[str, ...] = ()
    max_pages: int | None = None
    browser: bool = False
    strict: bool = False
    sandbox: bool = False
    json: bool = False
    jsonl: bool = False
    template: str | None = None
    separator: tuple[str, ...] = ()
    records: str | None = None
    on_change: str | None = None
    changes: bool = False
    key: tuple[str, ...] = ()
    when: str | None = None
    notify: tuple[str, ...] = ()
    state: str | None = None
    new_only: bool = False
    cache: str | None = None
    offline: bool = False
    shard: str | None = None
    manifest: bool = False
    verbose: bool = False

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> "Options":
        """From Python values, or from text, in which a repeated option is a JSON list. Raises UsageError."""
        defaults, chosen = structs.asdict(cls()), {}
        for written, value in arguments.items():
            if (name := written.replace("-", "_")) not in defaults:
                raise UsageError(unknown("option", written, defaults))
            if value is not None:
                chosen[name] = _convert(name, value, defaults[name])
        return cls(**chosen)

    @property
    def watches(self) -> bool:
        return bool(self.on_change or self.notify or self.changes)

    def check(self) -> None:
        """Raises UsageError for options that cannot go together."""
        for clash, message in (
            (
                (self.spec is None) == (self.spec_text is None),
                "give one spec: a file as spec, or its text as spec_text",
            ),
            (self.json and self.jsonl, "--json and --jsonl cannot go together"),
            ((self.key or self.when) and not self.changes, "--key and --when need --changes"),
            (self.changes and self.template, "--changes prints changes, so it cannot go with --template"),
            (self.offline and not self.cache, "--offline needs --cache"),
            (self.cache and (self.watches or self.new_only), "--cache cannot go with watching or --new-only"),
            (self.new_only and self.watches, "--new-only cannot go with --on-change, --notify or --changes"),
            (self.shard and self.watches, "--shard cannot go with watching, which needs the whole run"),
            (self.manifest and not self.shard, "manifest needs --shard"),
            (self.sandbox and self.on_change, "the sandbox allows no command: --on-change"),
        ):
            if clash:
                raise UsageError(message)


def truth(name: str, value: Any) -> bool:
    if (word := str(value).strip().lower()) not in _TRUTH:
        raise UsageError(f"{name} must be 1 or 0, not {quoted(str(value))}")
    return _TRUTH[word]


def _convert(name: str, value: Any, default: Any) -> Any:
    if isinstance(default, bool):
        return truth(name, value)
    if name == "max_pages":
        if not re.fullmatch("[0-9]{1,18}", str(value).strip()):
            raise UsageError(f"--max-pages takes a whole number, 0 for no limit, not {quoted(str(value))}")
        return int(value)
    if not isinstance(default, tuple):
        return os.fspath(value) if isinstance(value, os.PathLike) else str(value)
    if isinstance(value, str) and isinstance(parsed := parse_or(value, None), list | dict) and parsed:
        value = parsed
    if isinstance(value, Mapping):
        lists = ((f"{key}[]", item) if _is_many(item) else (key, [item]) for key, item in value.items())
        return tuple(_variable(key, _text(item)) for key, items in lists for item in items)
    return tuple(map(_text, value)) if _is_many(value) else (str(value),)


def _is_many(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _text(value: Any) -> str:
    return as_text(value) if isinstance(value, float | int | list | dict | None) else str(value)


def _variable(name: str, value: str) -> str:
    """A value given as data never names a file."""
    return f"{name}={'@' * value.startswith('@')}{value}"
