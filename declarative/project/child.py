"""The process that runs one job. See `processes`."""

import asyncio
import gc
import logging
import os
import sys
import warnings
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from msgspec import json, structs

from declarative.base.diagnostics import Code, Diagnostic
from declarative.base.errors import DeclarativeError
from declarative.base.logs import quieten_libraries
from declarative.base.source import Source
from declarative.output.history.recording import RunFacts
from declarative.project.jobs import JobRun
from declarative.project.processes import JobArguments
from declarative.project.submitting import submission_of
from declarative.runs.child_process import read_arguments
from declarative.runs.finisher import Ending
from declarative.runs.job import Job
from declarative.runs.options import Options
from declarative.runs.round import Round
from declarative.tree.spec import Spec


def _facts(round: Round) -> RunFacts:
    facts = RunFacts.of(round.log, round.outcome, round.started, 0, is_whole=round.succeeded)
    facts.diagnostics[:0] = round.job.spec.warnings
    return facts


def _run(run: JobRun) -> RunFacts:
    """Raises DeclarativeError if the round cannot start."""
    if run.remote:
        gc.enable()
        return _facts(submission_of(run).run(lambda: None))
    from declarative.crawl.runner import crawl

    def collect_garbage_again(_: Round) -> None:
        gc.freeze()
        gc.enable()

    with closing(Job(run.options, run.settings, listener=None)) as job:
        return _facts(crawl(job, run.settings, collect_garbage_again))


def _fail(options: Options, errors: list[Diagnostic]) -> RunFacts:
    """Have the watch count a round that never ran to its end. That needs no spec, which may be what is broken."""
    facts = RunFacts(time=datetime.now(UTC), failures=len(errors), diagnostics=errors)
    if not options.watches:
        return facts
    kept = {name: getattr(options, name) for name in ("job", "state", "changes", "notify", "on_change")}
    watching = Options.from_arguments({"spec_text": "", **kept})
    try:
        job = Job(watching, {}, spec=Spec(Source(watching.spec_name, ""), ()), listener=None)
        with closing(job), closing(Round(job)) as round:
            for error in errors:
                round.log.add(structs.replace(error, excerpt=""))  # a line of the spec may hold a password
            asyncio.run(round.finisher.record_and_tell(Ending.BROKEN))
    except DeclarativeError as error:
        facts.diagnostics = list(dict.fromkeys([*errors, *error.diagnostics]))
    else:
        facts.diagnostics = [*errors, *(each for each in round.log.diagnostics if each.code is Code.NOTIFY_FAILED)]
    return facts


def _set_up_logs(run: JobRun) -> None:
    """Diagnostics go back as data. Standard error gets only what `verbose` or LOG_LEVEL asks for."""
    level = str(run.settings.get("LOG_LEVEL", "")).upper()
    logging.basicConfig(format="%(message)s", level=logging.getLevelNamesMapping().get(level, logging.CRITICAL + 1))
    logging.getLogger("declarative").setLevel(logging.DEBUG if run.options.verbose else logging.WARNING)
    if path := run.settings.get("LOG_FILE"):
        logging.getLogger().handlers = [logging.FileHandler(path, encoding="utf-8")]
    quieten_libraries()
    warnings.simplefilter("ignore")


def main() -> None:
    gc.disable()  # as in the command line's start-up
    with suppress(KeyboardInterrupt):
        arguments = read_arguments(JobArguments)
        _set_up_logs(arguments.run)
        try:
            facts = _fail(arguments.run.options, [arguments.failure]) if arguments.failure else _run(arguments.run)
        except DeclarativeError as error:
            facts = _fail(arguments.run.options, error.diagnostics)
        Path(arguments.result).write_bytes(json.encode(facts))
    sys.stderr.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
