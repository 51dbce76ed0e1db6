"""`declarative submit SPEC --to URL`: run a spec in shards on Scrapyd servers, and gather the records."""

import argparse
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from declarative.cli import arguments
from declarative.cli.statuses import status_after
from declarative.cluster.remote import LONGEST_STALL, LONGEST_TIMEOUT, MOST_SHARDS, Remote

_DEFAULTS = Remote(to=())
_DESCRIPTION = """\
Run a spec in shards on Scrapyd servers, and gather the records in the order of
a single run. A shard that does not come back whole is run again."""
_EXAMPLES = """\
  declarative submit shop.pipet --to http://127.0.0.1:6800 -O products.csv
  declarative submit shop.pipet --to http://a:6800 --to http://b:6800 --shards 8
  declarative submit item.pipet --var sku=@skus.txt --to http://a:6800 -o all.jsonl

exit status: 0 all went well, 1 a page failed or a shard is missing, 2 a bad
spec or option, or every server refused, 130 interrupted"""


def _number(kind: Callable[[str], float], most: int) -> Callable[[str], float]:
    """An argument type for numbers from 1 to `most`."""

    def read(text: str) -> float:
        with suppress(ValueError):
            number = kind(text)
            if 1 <= number <= most:
                return number
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 to {most:,}")

    return read


def make_parser() -> argparse.ArgumentParser:
    usage = "%(prog)s [options] SPEC --to URL [--to URL…]"
    parser = arguments.new_parser("declarative submit", usage, _DESCRIPTION, _EXAMPLES)
    parser.add_argument("spec", metavar="SPEC", help="a file here, which is sent along; - is standard input")
    arguments.add_settings(parser)

    add: Callable[..., Any] = parser.add_argument_group("the servers").add_argument
    add(
        "--to", action="append", required=True, metavar="URL", help="a Scrapyd server: http://[USER:PASSWORD@]HOST:PORT"
    )
    add("--shards", type=_number(int, MOST_SHARDS), metavar="N", help="how many parts (default: one for each server)")
    add("--project", default=_DEFAULTS.project, metavar="NAME", help="the deployed project (default: %(default)s)")
    add(
        "--timeout",
        type=_number(float, LONGEST_TIMEOUT),
        default=_DEFAULTS.timeout,
        metavar="N",
        help="give up on a server that does not answer for N seconds (default: %(default)s)",
    )
    add(
        "--stall-timeout",
        type=_number(float, LONGEST_STALL),
        default=_DEFAULTS.stall_timeout,
        metavar="N",
        help="give up on a server whose jobs make no progress for N seconds (default: %(default)s)",
    )
    arguments.add_reading_options(arguments.add_spec_options(parser))

    group = parser.add_argument_group("output")
    group.add_argument(
        "--jsonl", action="store_true", help="print records, one per line (the default without -O or -o)"
    )
    arguments.add_json_option(group, "a list of the records")
    arguments.add_feed_options(group)
    arguments.add_watch_options(parser.add_argument_group("watching"))
    return parser


def _without_logins(text: str) -> str:
    return re.sub(r"://\S*@", "://", text)


def main(argv: list[str]) -> int:
    parser = make_parser()
    # argparse quotes what it rejects, which may be a server's URL in the wrong place.
    reject = parser.error
    parser.error = lambda message: reject(_without_logins(message))  # type: ignore[method-assign]
    namespace = parser.parse_args(arguments.with_values_attached(argv))
    if "://" in namespace.spec:
        parser.error("SPEC is a file; give each server a --to of its own")

    from declarative.cli.messages import clear_progress, collect_garbage_again, progress, show_logs
    from declarative.cluster.scrapyd import Server
    from declarative.cluster.submission import Submission

    show_logs()
    if namespace.json and not namespace.changes:  # shards give records, and not the language's own result
        namespace.json, namespace.overwrite_output = False, [*namespace.overwrite_output, "-:json"]
    servers = [Server(url, namespace.project, namespace.timeout) for url in namespace.to]
    submission = Submission(
        arguments.options_of(namespace),
        arguments.settings_of(namespace),
        servers,
        shards=namespace.shards,
        stall_timeout=namespace.stall_timeout,
    )
    collect_garbage_again()
    with progress(submission.describe):
        round = submission.run(clear_progress)
    return status_after(round)
