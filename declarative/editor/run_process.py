"""The process of a whole run. See `full_run`."""

import logging
import os
import threading
import warnings
from contextlib import closing, suppress
from pathlib import Path

from msgspec import json

from declarative.base.errors import DeclarativeError
from declarative.editor.full_run import RunArguments, RunProgress
from declarative.runs.child_process import read_arguments
from declarative.runs.job import Job
from declarative.runs.round import Round

_REPORT_SECONDS = 0.2


def _progress(round: Round) -> RunProgress:
    log = round.log
    return RunProgress(pages=log.pages, records=log.records, failures=log.failure_count, problems=log.diagnostics)


def _run(arguments: RunArguments) -> RunProgress:
    """Raises DeclarativeError if it cannot start."""
    from declarative.crawl.runner import crawl

    rounds: list[Round] = []
    has_ended = threading.Event()

    def report() -> None:
        while not has_ended.wait(_REPORT_SECONDS):
            for round in rounds:
                Path(arguments.progress).write_bytes(json.encode(_progress(round)))

    reporter = threading.Thread(target=report, daemon=True)
    reporter.start()
    try:
        with closing(Job(arguments.options, arguments.settings, listener=None)) as job, suppress(KeyboardInterrupt):
            crawl(job, arguments.settings, rounds.append)
    finally:
        has_ended.set()
        reporter.join()
    result = _progress(rounds[0]) if rounds else RunProgress()
    result.state = "done" if rounds and rounds[0].succeeded else "failed"
    return result


def main() -> None:
    logging.disable()  # the diagnostics go back as data
    warnings.simplefilter("ignore")
    with suppress(KeyboardInterrupt):
        arguments = read_arguments(RunArguments)
        try:
            result = _run(arguments)
        except DeclarativeError as error:
            result = RunProgress(state="failed", problems=error.diagnostics)
        Path(arguments.progress).write_bytes(json.encode(result))
    os._exit(0)


if __name__ == "__main__":
    main()
