"""Where feeds go and with what options, as Scrapy's FEEDS setting and `-o` and `-O` name them."""

import codecs
import re
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any, Self

from msgspec import Struct, structs

from declarative.base.errors import UsageError, quoted, unknown
from declarative.base.jsontext import parse_or
from declarative.base.switches import truth

STDOUT = "stdout:"
# Each name that a format goes by, as an extension or after a colon.
FORMATS = {
    "jsonl": "jsonl",
    "jsonlines": "jsonl",
    "jl": "jsonl",
    "json": "json",
    "csv": "csv",
    "xml": "xml",
    "xlsx": "xlsx",
    "sqlite": "sqlite",
    "sqlite3": "sqlite",
    "db": "sqlite",
    "parquet": "parquet",
}
# For a project's settings: `scrapy crawl` refuses a `-O` whose format is not named there, before any add-on runs.
FEED_EXPORTERS = {
    "xlsx": "declarative.crawl.exporters.BuiltInFormat",
    "sqlite": "declarative.crawl.exporters.BuiltInFormat",
    "sqlite3": "declarative.crawl.exporters.BuiltInFormat",
    "db": "declarative.crawl.exporters.BuiltInFormat",
    "parquet": "declarative.crawl.exporters.BuiltInFormat",
}
# The `item_export_kwargs` that our CSV takes. With any other, Scrapy's exporter writes the feed.
CSV_OPTIONS = ("delimiter", "quotechar", "quoting", "lineterminator")

_SCRAPY_FORMATS = ("marshal", "pickle")
_SCRAPY_SCHEMES = ("ftp", "ftps", "gs")
_OUR_SCHEMES = ("", "file", "s3", "stdout")
_MODES = ("append", "create", "overwrite")
# The setting that each feed option falls back on.
_OPTION_SETTINGS = {
    "batch_item_count": "FEED_EXPORT_BATCH_ITEM_COUNT",
    "encoding": "FEED_EXPORT_ENCODING",
    "fields": "FEED_EXPORT_FIELDS",
    "indent": "FEED_EXPORT_INDENT",
    "store_empty": "FEED_STORE_EMPTY",
    "uri_params": "FEED_URI_PARAMS",
}
# One letter before a colon is a drive on Windows.
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]+(?=://)|file(?=:)|stdout(?=:$)", re.IGNORECASE)
# A secret key may hold a slash, and the name of a bucket or a host no colon but before a port.
_LOGIN = re.compile(r"(?<=://)([^:/@]*:(?!\d+/)[^@]*)@")
_STATED_FORMAT = re.compile(r"(.+):([a-z][\w-]*)", re.IGNORECASE | re.DOTALL)
_PARAMETER = re.compile(r"%\((\w+)\)([-+ #0]*\d*(?:\.\d+)?[dfirsx])")


class FeedTarget(Struct, frozen=True):
    """One entry of FEEDS, checked."""

    uri: str
    format: str
    # overwrite, append, create, or first, which is create for `--new-only -O`.
    mode: str
    # Each field that is wanted, and its name in the feed.
    fields: Mapping[str, str] | None = None
    # The `user:password` that was written in the URI. It is not in `uri`, which messages show.
    login: str = ""
    encoding: str = "utf-8"
    indent: int = 0
    batch_size: int = 0
    store_empty: bool = True
    # Whether a Scrapy exporter writes it, and whether a Scrapy storage keeps it, in place of ours.
    has_exporter: bool = False
    has_storage: bool = False
    # The feed options as Scrapy's components expect them.
    options: Mapping[str, Any] = {}

    @property
    def scheme(self) -> str:
        """The URI's scheme in lower case, which is empty for a path."""
        return _scheme_of(self.uri)

    @property
    def takes_key(self) -> bool:
        """Whether `--key` makes the feed update rows."""
        return self.format == "sqlite" and self.mode == "append" and not self.has_exporter

    def named(self, parameters: Mapping[str, Any]) -> Self:
        """Return the target with `%(name)s` and the like filled in. Raises UsageError."""

        def fill(found: re.Match[str]) -> str:
            name, conversion = found.groups()
            if name not in parameters:
                raise UsageError(f"{self.uri}: {unknown('parameter', name, parameters)}")
            try:
                return f"%{conversion}" % (parameters[name],)
            except TypeError as error:
                raise UsageError(f"{self.uri}: cannot fill in {found[0]}: {error}") from None

        return structs.replace(self, uri=_PARAMETER.sub(fill, self.uri))


def format_of(path: PurePath) -> str | None:
    """Return the format of ours that a file's extension names."""
    return FORMATS.get(path.suffix[1:].lower())


def feeds_setting(append: Iterable[str], overwrite: Iterable[str]) -> dict[str, dict[str, str]]:
    """Return FEEDS for the targets of `-o` and `-O`, each of which may end in `:FORMAT`. Raises UsageError."""
    feeds: dict[str, dict[str, str]] = {}
    for mode, targets in (("append", append), ("overwrite", overwrite)):
        for written in targets:
            uri, format_name = str(written), ""
            stated = _STATED_FORMAT.fullmatch(uri)
            if stated:
                uri, format_name = stated.groups()
            if uri == "-":
                uri = STDOUT
            if uri in feeds:
                raise UsageError(f"{_LOGIN.sub('', uri)}: the target is named twice")
            feeds[uri] = {"format": format_name, "mode": mode}
    return feeds


def targets_of(settings: Mapping[str, Any]) -> list[FeedTarget]:
    """Return the targets that the settings name. Raises UsageError."""
    feeds = _object_setting(settings, "FEEDS")
    if not all(isinstance(options, Mapping) for options in feeds.values()):
        raise UsageError("the setting FEEDS must be an object of targets and their options")
    if settings.get("FEED_URI"):
        feeds = {**feeds, settings["FEED_URI"]: {"format": settings.get("FEED_FORMAT")}}
    return [_target(str(uri), options, settings) for uri, options in feeds.items()]


def _target(written: str, given: Mapping[str, Any], settings: Mapping[str, Any]) -> FeedTarget:
    login = _LOGIN.search(written)
    uri = _LOGIN.sub("", written, count=1)
    if uri == "/dev/stdout":
        uri = STDOUT
    options: dict[str, Any] = {option: settings.get(setting) for option, setting in _OPTION_SETTINGS.items()}
    options.update((option, value) for option, value in given.items() if value is not None)
    options["format"] = str(given.get("format") or PurePath(uri).suffix[1:])
    options["mode"] = _stated_mode(uri, given, settings)
    options["item_export_kwargs"] = dict(given.get("item_export_kwargs") or {})
    encoding = _encoding(uri, options["encoding"])
    return FeedTarget(
        uri=uri,
        format=FORMATS.get(options["format"].lower(), options["format"]),
        mode=options["mode"] or "append",
        fields=_fields(options["fields"]),
        login=login[1] if login else "",
        encoding=encoding,
        indent=_count(uri, options, "indent"),
        batch_size=_batch_size(uri, options),
        store_empty=options["store_empty"] is None or truth("FEED_STORE_EMPTY", options["store_empty"]),
        has_exporter=_needs_exporter(uri, options, encoding, settings),
        has_storage=_needs_storage(uri, settings),
        options=options,
    )


def _scheme_of(uri: str) -> str:
    found = _SCHEME.match(uri)
    return found[0].lower() if found else ""


def _object_setting(settings: Mapping[str, Any], name: str) -> Mapping[Any, Any]:
    """Return a setting that is a mapping, or JSON for one."""
    value = settings.get(name) or {}
    if isinstance(value, str):
        value = parse_or(value, None)
    if not isinstance(value, Mapping):
        raise UsageError(f"the setting {name} must be an object")
    return value


def _stated_mode(uri: str, options: Mapping[str, Any], settings: Mapping[str, Any]) -> str | None:
    mode = options.get("mode")
    if not mode and options.get("overwrite") is not None:
        return "overwrite" if truth("the feed option overwrite", options["overwrite"]) else "append"
    mode = mode or settings.get("FEED_MODE")
    if not mode:
        return None
    if mode not in _MODES:
        raise UsageError(f"{uri}: {unknown('feed mode', str(mode), _MODES)}")
    return str(mode)


def _fields(value: Any) -> Mapping[str, str] | None:
    if isinstance(value, str):
        value = parse_or(value, value)
    if not value:
        return None
    if isinstance(value, Mapping):
        return value
    if not isinstance(value, list | tuple):
        value = [field.strip() for field in str(value).split(",")]
    return {field: field for field in value}


def _encoding(uri: str, name: str | None) -> str:
    """Return Python's own name for a text encoding."""
    try:
        "".encode(name or "utf-8")
    except LookupError:
        raise UsageError(f"{uri}: unknown encoding {quoted(str(name))}") from None
    return codecs.lookup(name or "utf-8").name


def _count(uri: str, options: Mapping[str, Any], option: str) -> int:
    try:
        return max(0, int(options[option] or 0))
    except (TypeError, ValueError):
        raise UsageError(f"{uri}: {option} must be a whole number, not {quoted(str(options[option]))}") from None


def _batch_size(uri: str, options: Mapping[str, Any]) -> int:
    size = _count(uri, options, "batch_item_count")
    if size and "%(batch_id)" not in uri and "%(batch_time)" not in uri:
        raise UsageError(f"{uri}: each batch needs a name of its own; put %(batch_id)d or %(batch_time)s in it")
    return size


def _needs_exporter(uri: str, options: Mapping[str, Any], encoding: str, settings: Mapping[str, Any]) -> bool:
    """Return whether the format, or one of its options, is one that only a Scrapy exporter has."""
    name = options["format"]
    exporters = _object_setting(settings, "FEED_EXPORTERS")
    if name in _SCRAPY_FORMATS or exporters.get(name) not in (None, FEED_EXPORTERS.get(name)):
        return True
    ours = FORMATS.get(name.lower())
    if not ours and name != PurePath(uri).suffix[1:]:
        raise UsageError(f"{uri}: {unknown('format', name, {**FORMATS, **exporters})}")
    if not ours:
        raise UsageError(
            f"{uri}: an output file is .jsonl, .json, .csv, .xml, .xlsx, .sqlite or .parquet;"
            " use one of these extensions, or add :FORMAT"
        )
    # Our formats write empty fields anyway.
    arguments = options["item_export_kwargs"].keys() - {"export_empty_fields"}
    if ours == "csv":
        return not arguments.issubset(CSV_OPTIONS)
    if ours not in FEED_EXPORTERS:
        return bool(arguments) or not encoding.startswith("utf-8")
    if arguments:
        raise UsageError(f"{uri}: the format {ours} takes no item_export_kwargs")
    return False


def _needs_storage(uri: str, settings: Mapping[str, Any]) -> bool:
    """Return whether the target is in a place that only a Scrapy storage can reach."""
    scheme = _scheme_of(uri)
    storages = _object_setting(settings, "FEED_STORAGES")
    if scheme in storages and storages[scheme] is None:
        raise UsageError(f"{uri}: FEED_STORAGES turns this kind of target off")
    if scheme in storages or scheme in _SCRAPY_SCHEMES:
        return True
    if scheme not in _OUR_SCHEMES:
        raise UsageError(
            f"{scheme}: output goes to a file, to s3://BUCKET/KEY, to standard output or to one of FEED_STORAGES"
        )
    return False
