"""Where feeds go, as Scrapy's FEEDS setting and `-o` and `-O` name it."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

from msgspec import Struct, structs

from declarative.base.errors import UsageError, unknown
from declarative.base.jsontext import parse_or
from declarative.runs.options import truth

FORMATS = {"jsonl": "jsonl", "jsonlines": "jsonl", "jl": "jsonl", "json": "json", "csv": "csv", "xml": "xml"}
STDOUT = "stdout:"
# Each would make the feed differ from what was asked for, if it were passed over.
_UNSUPPORTED = (
    "batch_item_count item_classes item_export_kwargs item_filter item_processor postprocessing uri_params"
).split()
_MODES = ("append", "create", "overwrite")
# A secret key may hold a slash, and a bucket's name no colon.
_LOGIN = re.compile(r"(?<=^s3://)([^:/@]*:[^@]*)@", re.IGNORECASE)


class Target(Struct, frozen=True):
    """`mode` is overwrite, append, create, or first, which is create for `--new-only -O`.

    `fields` maps each field that is wanted to its name in the feed.
    `login` has the keys that were written in an S3 URI. They are not in `uri`, which messages show.
    """

    uri: str
    format: str
    mode: str
    fields: Mapping[str, str] | None = None
    login: str = ""

    def named(self, spider: str) -> "Target":
        """With `%(name)s` and `%(time)s` filled in."""
        known = {"name": spider, "time": datetime.now(UTC).replace(microsecond=0).isoformat().replace(":", "-")}

        def fill(found: re.Match[str]) -> str:
            if found[1] not in known:
                raise UsageError(f"{self.uri}: {unknown('parameter', found[1], known)}")
            return known[found[1]]

        return structs.replace(self, uri=re.sub(r"%\((\w+)\)\d*[sd]", fill, self.uri))


def feeds_setting(append: Iterable[str], overwrite: Iterable[str]) -> dict[str, dict[str, str]]:
    """FEEDS for the targets of `-o` and `-O`, each of which may end in `:FORMAT`."""
    feeds: dict[str, dict[str, str]] = {}
    for written, mode in [*((uri, "append") for uri in append), *((uri, "overwrite") for uri in overwrite)]:
        uri, colon, stated = str(written).rpartition(":")
        if not colon or stated.lower() not in FORMATS:
            uri, stated = str(written), ""
        if uri in feeds:
            raise UsageError(f"{_LOGIN.sub('', uri)}: the target is named twice")
        feeds[STDOUT if uri == "-" else uri] = {"format": stated, "mode": mode}
    return feeds


def _parsed(value: Any) -> Any:
    return parse_or(value, value) if isinstance(value, str) else value


def _target(written: str, options: Mapping[str, Any], settings: Mapping[str, Any]) -> Target:
    uri, login = _LOGIN.sub("", written), _LOGIN.search(written)
    uri = STDOUT if uri == "/dev/stdout" else uri
    name = (options.get("format") or PurePath(uri).suffix[1:]).lower()
    if name not in FORMATS:
        raise UsageError(f"{uri}: a feed is .jsonl, .json, .csv or .xml; end its name so, or add :FORMAT")
    if not re.match("(?i)s3://|file:|stdout:$|(?![a-z][a-z0-9+.-]+://)", uri):
        raise UsageError(f"{uri.partition(':')[0]}: a feed goes to a file, to s3://BUCKET/KEY or to standard output")
    for option in _UNSUPPORTED:
        if options.get(option) or settings.get(f"FEED_EXPORT_{option.upper()}"):
            raise UsageError(f"{uri}: the feed option {option} is not supported")
    if (options.get("encoding") or settings.get("FEED_EXPORT_ENCODING") or "utf8").lower().replace("-", "") != "utf8":
        raise UsageError(f"{uri}: feeds are always in UTF-8")
    fields = _parsed(options.get("fields") or settings.get("FEED_EXPORT_FIELDS"))
    if fields and not isinstance(fields, Mapping):
        fields = {field: field for field in (fields.split(",") if isinstance(fields, str) else fields)}
    implied = settings.get("FEED_MODE")
    if options.get("overwrite") is not None:
        implied = "overwrite" if truth("the feed option overwrite", options["overwrite"]) else "append"
    if (mode := options.get("mode") or implied or "append") not in _MODES:
        raise UsageError(f"{uri}: {unknown('feed mode', str(mode), _MODES)}")
    return Target(uri, FORMATS[name], mode, fields or None, unquote(login[1]) if login else "")


def targets_of(settings: Mapping[str, Any]) -> list[Target]:
    """Raises UsageError."""
    feeds = _parsed(settings.get("FEEDS")) or {}
    if not isinstance(feeds, Mapping) or not all(isinstance(options, Mapping) for options in feeds.values()):
        raise UsageError("the setting FEEDS must be an object of targets and their options")
    if settings.get("FEED_URI"):
        feeds = {**feeds, settings["FEED_URI"]: {"format": settings.get("FEED_FORMAT")}}
    return [_target(str(uri), options, settings) for uri, options in feeds.items()]
