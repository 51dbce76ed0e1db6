"""`declarative PROJECT.toml [JOB…]`: run a project's jobs once, when they are due, or for ever."""

import argparse
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from declarative.cli import arguments

if TYPE_CHECKING:
    from declarative.base.diagnostics import Diagnostic
    from declarative.output.history.recording import RunFacts

_DESCRIPTION = "Run the jobs of a project file, and then write its report."
_EXAMPLES = """\
  declarative shops.toml
  declarative shops.toml prices --accept
  declarative shops.toml --due        in cron, every few minutes
  declarative shops.toml --forever

exit status: 0 all went well, 1 a job failed, 2 a bad project file or option,
130 interrupted"""


def add_modes(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--due", action="store_true", help="run only the jobs that are due")
    add("--forever", action="store_true", help="keep running, and start each job when it is due")
    add("--test-notify", action="store_true", help="send one message to each notify URL, and run nothing")


def make_parser() -> argparse.ArgumentParser:
    parser = arguments.new_parser("declarative", "%(prog)s [options] PROJECT.toml [JOB…]", _DESCRIPTION, _EXAMPLES)
    parser.add_argument("project", metavar="FILE", help="a .toml file")
    parser.add_argument("jobs", nargs="*", metavar="JOB", help="only these jobs (default: all)")
    add_modes(parser)
    arguments.add_accept_option(parser)
    arguments.add_verbose_option(parser)
    arguments.add_json_option(parser, "how each job went, in place of its output,")
    arguments.add_settings(parser)
    return parser


class _ProjectPrinter:
    """Prints each job's output in one piece when it ends. One that `narrates` also says that it has."""

    def __init__(self, *, prints_output: bool, narrates: bool) -> None:
        self._prints_output = prints_output
        self._narrates = narrates
        self.names: list[str] = []

    def finished(self, job: str, facts: "RunFacts", output: Path, errors: Path) -> None:
        from declarative.base.errors import counted
        from declarative.cli.messages import say
        from declarative.output.printing import is_terminal, write_out

        if job not in self.names:
            self.names.append(job)
        with errors.open(encoding="utf-8", errors="replace") as lines:
            for line in lines:
                say(f"{job}: {line.rstrip()}")
        for found in facts.diagnostics:
            say(f"{found.severity}: {job}: {found}")
        if self._narrates:
            counts = f"{counted(facts.records, 'record')}, {counted(facts.pages, 'page')}, {facts.seconds:.1f} s"
            say(f"{facts.time.astimezone():%Y-%m-%d %H:%M:%S} {job}: {'ok' if facts.ok else 'failed'}, {counts}")
        if not self._prints_output:
            return
        with output.open("rb") as file:
            if is_terminal():
                for piece in file:
                    write_out(piece)
            else:
                shutil.copyfileobj(file, sys.stdout.buffer)
                sys.stdout.flush()

    def told(self, found: "Diagnostic") -> None:
        from declarative.cli.messages import say

        say(f"error: {found}" if found.is_error else str(found))


def _test_notify(namespace: argparse.Namespace) -> int:
    from declarative.cli.messages import print_json, say
    from declarative.project.notifying import send_test_messages

    results = send_test_messages(namespace.project, namespace.jobs)
    if namespace.json:
        print_json(results)
    for result in [] if namespace.json else results:
        if result.error:
            say(f"error: {', '.join(result.jobs)}: {result.error}")
        else:
            print(f"{', '.join(result.jobs)}: sent to {result.recipient}")
    return int(not all(result.ok for result in results))


def main(argv: list[str]) -> int:
    parser = make_parser()
    namespace = parser.parse_intermixed_args(argv)
    if namespace.forever and (namespace.accept or namespace.json):
        parser.error("--accept and --json are for one run, so they cannot go with --forever")

    from datetime import UTC, datetime

    from declarative.cli.messages import collect_garbage_again, errors_as_json, print_json, show_logs
    from declarative.project.runner import ProjectRunner, RunMode
    from declarative.project.status import project_status

    show_logs()
    collect_garbage_again()
    with errors_as_json(wanted=namespace.json):
        if namespace.test_notify:
            return _test_notify(namespace)
        mode = RunMode.FOREVER if namespace.forever else RunMode.DUE if namespace.due else RunMode.ONCE
        narrates = namespace.forever or namespace.verbose or bool(sys.stderr and sys.stderr.isatty())
        printer = _ProjectPrinter(prints_output=not namespace.json, narrates=narrates)
        options = {name: True for name in ("accept", "verbose") if getattr(namespace, name)}
        runner = ProjectRunner(
            namespace.project, namespace.jobs, mode, printer, options=options, settings=dict(namespace.set)
        )
        runner.run()
        if namespace.json:
            statuses = project_status(runner.project, datetime.now(UTC), verifies=False)
            print_json([status for status in statuses if status.job in printer.names])
    return int(runner.has_failed)
