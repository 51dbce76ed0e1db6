"""The options that several commands share."""

import argparse
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from declarative.runs.options import Options

# argparse drops a value of "--", so it goes as an escape.
_DASHES = r"\x2d-"


def new_parser(name: str, usage: str, description: str, examples: str) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        prog=name,
        usage=usage,
        description=description,
        epilog=f"examples:\n{examples}",
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, max_help_position=28),
        allow_abbrev=False,
    )


def with_values_attached(argv: list[str]) -> list[str]:
    """A separator or a target (`-:csv`) may start with a dash, which argparse would take for an option."""
    attached: list[str] = []
    remaining = iter(argv)
    for word in remaining:
        if word in ("-s", "--separator") and (value := next(remaining, None)) is not None:
            if value == "--":
                value = _DASHES
            word = f"--separator={value}"
        if word.startswith("-:") and attached[-1:] in (["-o"], ["-O"], ["--output"], ["--overwrite-output"]):
            word = f"{attached.pop()}={word}"
        attached.append(word)
    return attached


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name:
        raise argparse.ArgumentTypeError("it is written NAME=VALUE")
    return name, value


def add_settings(group: Any) -> None:
    group.add_argument(
        "--set",
        action="append",
        type=_setting,
        default=[],
        metavar="NAME=VALUE",
        help="a Scrapy setting, or one of our limits",
    )


def add_spec_options(parser: argparse.ArgumentParser) -> Any:
    group = parser.add_argument_group("the spec")
    add: Callable[..., Any] = group.add_argument
    add("--lang", metavar="NAME", help="pipet, plan, colibri, pattern or web-parser (default: by the file's extension)")
    add("--url", help="the page that a pattern runs on")
    add("--var", action="append", metavar="NAME=VALUE", help="a variable; repeat it, or give NAME=@FILE, for a list")
    add("--plan", metavar="NAME", help="which of a file's plans to run")
    add("--browser", action="store_true", help="load every plain GET in Chromium")
    add("--sandbox", action="store_true", help="refuse commands, local files and {{env.…}}")
    return group


def add_accept_option(group: Any) -> None:
    group.add_argument(
        "--accept", action="store_true", help="accept this run's data even if it looks wrong or incomplete"
    )


def add_verbose_option(group: Any) -> None:
    group.add_argument("-v", "--verbose", action="store_true", help="show each request on standard error")


def add_reading_options(group: Any) -> None:
    group.add_argument(
        "-p", "--max-pages", metavar="N", help="pages per block; 0 is all (default: 3, or all if its lines have names)"
    )
    group.add_argument(
        "--strict", action="store_true", help="fail on any sign of missing data, such as a line that rarely matches"
    )
    add_accept_option(group)
    group.add_argument("--records", action="append", metavar="NAME", help="make the records from this group")
    group.add_argument("--allow-failed", metavar="N", help="let N (or N%%) of the detail pages fail")


def add_target_options(group: Any) -> None:
    add: Callable[..., Any] = group.add_argument
    add(
        "-O",
        "--overwrite-output",
        action="append",
        default=[],
        metavar="TARGET",
        help="write records to a file or s3://…: .csv, .xlsx, .jsonl, .json, .xml, .sqlite, .parquet",
    )
    add("-o", "--output", action="append", default=[], metavar="TARGET", help="like -O, but append")


def add_feed_options(group: Any) -> None:
    add_target_options(group)
    add: Callable[..., Any] = group.add_argument
    add("--table", action="store_true", help="print records as a table")
    add("--tables", action="store_true", help="in .xlsx and .sqlite, make a table of each list of objects")
    add("--stamp", action="store_true", help="add _time, the start of the run, to each record")


def add_json_option(group: Any, what: str) -> None:
    group.add_argument("-j", "--json", action="store_true", help=f"print {what} as JSON")


def add_key_option(group: Any) -> None:
    group.add_argument("--key", action="append", metavar="FIELD", help="match records by this field")


def add_watch_options(group: Any) -> None:
    add: Callable[..., Any] = group.add_argument
    add("-c", "--on-change", metavar="CMD", help="run this when the output changes; {} is the output")
    add("--changes", action="store_true", help="print what changed since the last good run")
    add_key_option(group)
    add("--when", metavar="EXPR", help="keep only the changes for which this holds")
    add("--show", action="extend", nargs="+", metavar="FIELD", help="name each changed record by these fields too")
    add("--notify", action="append", metavar="URL", help="send changes and outages through Apprise")
    add("--history", metavar="FILE", help="record every change of every record in this SQLite file")
    add("--state", metavar="FILE", help="the file in which to keep state between runs")


def add_cache_options(group: Any) -> None:
    group.add_argument("--cache", metavar="DIR", help="save pages in DIR, and reuse them")
    group.add_argument("--offline", action="store_true", help="with --cache, make no requests")


def settings_of(namespace: argparse.Namespace) -> dict[str, Any]:
    from declarative.output.feeds.targets import feeds_setting

    settings: dict[str, Any] = dict(namespace.set)
    if feeds := feeds_setting(getattr(namespace, "output", ()), getattr(namespace, "overwrite_output", ())):
        settings["FEEDS"] = feeds
    return settings


class SpecPath(os.PathLike[str]):
    """A file's name as it was typed. Python's interface takes a plain string for a spec's text if it looks like one."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __fspath__(self) -> str:
        return self._name


def given_options(namespace: argparse.Namespace, *without: str) -> dict[str, Any]:
    """The arguments that are options of a run, as the Python interface takes them."""
    from declarative.runs.options import Options

    return {
        name: value
        for name, value in vars(namespace).items()
        if name in Options.__struct_fields__ and name not in without
    }


def options_of(namespace: argparse.Namespace) -> "Options":
    from declarative.runs.options import Options

    return Options.from_arguments(given_options(namespace))
