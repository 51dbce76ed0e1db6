"""`declarative SPEC`: run it, once or at an interval."""

import argparse
import gc
import time
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, Any

from declarative import __version__
from declarative.cli import arguments
from declarative.cli.statuses import status_after

if TYPE_CHECKING:
    from declarative.runs.job import Job
    from declarative.runs.round import Round

_USAGE = """\
declarative [options] SPEC     run it; - is standard input
       declarative PROJECT.toml       run its jobs; also --due and --forever
       declarative status PROJECT     show how each job is doing
       declarative history FILE       show how records have changed
       declarative report FILE        write a history as HTML or Atom
       declarative check SPEC…        find errors in specs, without fetching
       declarative edit [URL | SPEC]  point and click, in your browser
       declarative explain SPEC       show what each line matches
       declarative init URL           write a spec from a page
       declarative repair SPEC        fix the lines that a redesign broke
       declarative mcp                run an MCP server for an AI agent
       declarative submit SPEC        run it on Scrapyd servers
       declarative completion SHELL   print completions for a shell"""
_EXAMPLES = """\
  declarative init https://shop.example/ -O shop.pipet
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
    arguments.add_verbose_option(parser)
    arguments.add_settings(parser)
    arguments.add_reading_options(arguments.add_spec_options(parser))

    group = parser.add_argument_group("output")
    add: Callable[..., Any] = group.add_argument
    add("-j", "--json", action="store_true", help="print the result as JSON")
    add("--jsonl", action="store_true", help="print records, one per line")
    add("-t", "--template", metavar="FILE", help="print through a Go template")
    add("-s", "--separator", action="append", metavar="TEXT", help="join text with this; repeat it for each depth")
    arguments.add_feed_options(group)

    group = parser.add_argument_group("watching")
    add = group.add_argument
    add("-i", "--interval", type=_seconds, default=0, metavar="N", help="run again every N seconds")
    arguments.add_watch_options(group)
    add("--new-only", action="store_true", help="leave out the records that earlier runs stored")

    group = parser.add_argument_group("large crawls")
    arguments.add_cache_options(group)
    group.add_argument("--shard", metavar="K/N", help="run part K of N")
    return parser


class _ProgressLine:
    """What the progress line says of a round, once that has started."""

    def __init__(self) -> None:
        self._round: Round | None = None

    def start(self, round: "Round") -> None:
        from declarative.cli.messages import clear_progress, collect_garbage_again

        self._round = round
        round.before_output = clear_progress
        collect_garbage_again()

    def describe(self) -> str:
        if not self._round or self._round.uses_terminal:
            return ""
        from declarative.base.errors import counted

        log = self._round.log
        parts = [counted(log.pages, "page")]
        if log.records:
            parts.append(counted(log.records, "record"))
        if log.failure_count:
            parts.append(counted(log.failure_count, "failure"))
        return ", ".join(parts)


def _run_round(job: "Job") -> "Round":
    from declarative.cli.messages import progress
    from declarative.crawl.runner import crawl

    line = _ProgressLine()
    with progress(line.describe):
        return crawl(job, job.settings, line.start)


def _repeat(job: "Job", seconds: float) -> int:
    """Run rounds until nobody reads the output, or a login is refused. Return the exit status."""
    from declarative.base.errors import DeclarativeError
    from declarative.cli.messages import exit_status, say

    round = _run_round(job)
    job.stop_accepting()
    while not round.closed_pipe:
        if round.outcome.login_refused:
            say("error: --interval stops here, since trying a refused login again could lock the account")
            break
        gc.collect()  # a crawler is full of cycles, and the process is idle now anyway
        time.sleep(seconds)
        try:
            round = _run_round(job)
        except DeclarativeError as error:  # as from a target that has become unreachable
            exit_status(error)
    return status_after(round)


def _check_interval(namespace: argparse.Namespace) -> None:
    from declarative.base.errors import UsageError

    if namespace.cache:
        raise UsageError("--cache cannot go with --interval, since every run would see the same pages")
    replaced = [uri for uri in namespace.overwrite_output if "%(time)" not in uri and not uri.startswith("-:")]
    if namespace.new_only and replaced:
        raise UsageError("--new-only with -O would drop each run's records in the next; use -o")


def main(argv: list[str]) -> int:
    namespace = make_parser().parse_args(arguments.with_values_attached(argv))

    from declarative.cli.messages import show_logs
    from declarative.runs.job import Job

    settings = arguments.settings_of(namespace)
    show_logs(verbose=namespace.verbose, settings=settings)
    if namespace.interval:
        _check_interval(namespace)
    with closing(Job(arguments.options_of(namespace), settings)) as job:
        if namespace.interval:
            return _repeat(job, namespace.interval)
        return status_after(_run_round(job))
