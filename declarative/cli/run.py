"""`declarative SPEC`: run it, once or at an interval."""

import argparse
import gc
import time
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, Any

from declarative import __version__
from declarative.cli import CLOSED_PIPE, arguments

if TYPE_CHECKING:
    from declarative.runs.job import Job
    from declarative.runs.round import Round

_USAGE = """\
declarative [options] SPEC     run it; - is standard input
       declarative check SPEC…        find faults in specs, with no request
       declarative explain SPEC       show what each line matches
       declarative init URL           write a spec from a page
       declarative submit SPEC        run it on Scrapyd servers"""
_EXAMPLES = """\
  declarative init https://shop.example/ > shop.pipet
  declarative shop.pipet -O products.csv
  declarative shop.pipet --changes --key sku --when 'new.price < old.price'
  declarative --url https://shop.example/ cards.pattern

exit status: 0 all went well, 1 something failed, 2 a bad spec or option,
130 interrupted"""


def _seconds(text: str) -> float:
    try:
        if 0 <= (seconds := float(text)) < 1e9:
            return seconds
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds")


def make_parser() -> argparse.ArgumentParser:
    parser = arguments.new_parser("declarative", _USAGE, "Scrape a site with a short spec.", _EXAMPLES)
    parser.add_argument("spec", metavar="SPEC", help="a .pipet, .yaml, .json or .pattern file")
    parser.add_argument("--version", action="version", version=f"declarative {__version__}")
    parser.add_argument("-v", "--verbose", action="store_true", help="log each request to standard error")
    arguments.add_settings(parser)
    arguments.add_extent_options(arguments.add_spec_options(parser))

    group = parser.add_argument_group("output")
    add: Callable[..., Any] = group.add_argument
    add("-j", "--json", action="store_true", help="print the result as JSON")
    add("--jsonl", action="store_true", help="print records, one to a line")
    add("-t", "--template", metavar="FILE", help="print through a Go template")
    add("-s", "--separator", action="append", metavar="TEXT", help="join text with this; repeat it for each depth")
    arguments.add_feed_options(group)

    add = parser.add_argument_group("watching").add_argument
    add("-i", "--interval", type=_seconds, default=0, metavar="N", help="run again every N seconds")
    add("-c", "--on-change", metavar="CMD", help="run this when the output changes; {} is the output")
    add("--changes", action="store_true", help="print what changed since the last good run")
    add("--key", action="append", metavar="FIELD", help="match records by this field")
    add("--when", metavar="EXPR", help="keep only the changes for which this JMESPath holds")
    add("--notify", action="append", metavar="URL", help="send changes and outages through Apprise")
    add("--new-only", action="store_true", help="leave out the records that earlier runs stored")
    add("--state", metavar="FILE", help="where to remember runs")

    group = parser.add_argument_group("large crawls")
    arguments.add_cache_options(group)
    group.add_argument("--shard", metavar="K/N", help="run part K of N")
    return parser


def _run_round(job: "Job", settings: dict[str, Any]) -> int:
    from declarative.cli.messages import clear_progress, collect_garbage_again, progress
    from declarative.crawl.runner import crawl

    rounds: list[Round] = []

    def started(round: "Round") -> None:
        rounds.append(round)
        round.before_output = clear_progress
        collect_garbage_again()

    def describe() -> str:
        if not rounds or rounds[0].uses_terminal:
            return ""
        report = rounds[0].report
        counts = (report.pages, "page"), (report.records, "record"), (report.failure_count, "failure")
        return ", ".join(f"{count:,} {what}{'s' * (count != 1)}" for count, what in counts if count or what == "page")

    with progress(describe):
        round = crawl(job, settings, started)
    return CLOSED_PIPE if round.closed_pipe else int(not round.succeeded)


def main(argv: list[str]) -> int:
    namespace = make_parser().parse_args(arguments.with_values_attached(argv))

    from declarative.base.errors import UsageError
    from declarative.cli.messages import exit_status, show_logs
    from declarative.runs.job import Job

    settings = arguments.settings_of(namespace)
    show_logs(namespace.verbose, settings)
    if namespace.interval and namespace.cache:
        raise UsageError("--cache cannot go with --interval, since every round would see the same pages")
    replaced = [uri for uri in namespace.overwrite_output if "%(time)" not in uri and not uri.startswith("-:")]
    if namespace.interval and namespace.new_only and replaced:
        raise UsageError("--new-only with -O would drop each round's records in the next; use -o")
    with closing(Job(arguments.options_of(namespace), settings)) as job:
        status = _run_round(job, settings)
        while namespace.interval and status != CLOSED_PIPE:
            gc.collect()  # a crawler is full of cycles, and the process is idle now anyway
            time.sleep(namespace.interval)
            try:
                status = _run_round(job, settings)
            except UsageError as error:  # as from a target that has become unreachable
                exit_status(error)
    return status
