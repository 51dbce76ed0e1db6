"""The sink of `--history`. It settles a round as a watch does, but against the history's own last round."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from time import monotonic
from typing import Any

from msgspec import msgpack

from declarative.engine.log import RunLog
from declarative.engine.outcome import Outcome
from declarative.output.comparing import ComparedRound, ComparingSink
from declarative.output.history.file import HistoryFile
from declarative.output.history.queries import past_values
from declarative.output.history.recording import RunFacts, RunRecords, identity_of, job_id, record_run, record_snapshot
from declarative.output.readable import amount_of
from declarative.output.watch.changes import Change
from declarative.output.watch.state import StoredRound


def _last_round(file: HistoryFile, job: str) -> StoredRound:
    stored = file.value("SELECT round FROM _last_rounds WHERE job = (SELECT id FROM _jobs WHERE name = ?)", job)
    return msgpack.decode(stored, type=StoredRound) if stored else StoredRound()


class HistorySink(ComparingSink):
    """`prepare` it if the round was read to its end, then `commit` it, and `conclude` it once the news has gone out.

    All but `prepare` raise Failure.
    """

    def __init__(
        self,
        file: HistoryFile,
        job: str,
        log: RunLog,
        outcome: Outcome,
        *,
        key: Sequence[str],
        show: Sequence[str],
        schema: Mapping[str, Any],
        started: datetime,
    ) -> None:
        self._file = file
        self._job = log.secrets.mask(job).encode(errors="replace").decode()
        with file.guard():
            super().__init__(_last_round(file, self._job), key, schema, log, outcome)
        self._show = show
        self._started = started
        self._began = monotonic()
        self._settled: ComparedRound | None = None
        self._failure_count = 0

    def past_of(self, change: Change) -> dict[str, Any]:
        """Return what `--when` may ask about a record's past."""
        record = self._log.secrets.mask_value(change["new"] or change["old"])
        values = past_values(self._file, self._job, identity_of(record, self._key))
        lowest, highest = {}, {}
        for name, series in values.items():
            if amounts := {amount[1]: value for value in series if (amount := amount_of(value))}:
                lowest[name], highest[name] = amounts[min(amounts)], amounts[max(amounts)]
        return {"lowest": lowest, "highest": highest, "seen_before": bool(values)}

    def prepare(self) -> None:
        self._settled = self.settle()
        self._failure_count = self._log.failure_count

    def _facts(self, *, is_whole: bool) -> RunFacts:
        return RunFacts.of(self._log, self._outcome, self._started, monotonic() - self._began, is_whole=is_whole)

    def commit(self, *, is_whole: bool) -> None:
        """Record the run. It is a gap if its records are unknown, or if something has failed since, such as a feed."""
        settled = self._settled if self._log.failure_count == self._failure_count else None
        file = self._file
        with file.transaction():
            job = job_id(file, self._job)
            run = record_run(file, job, self._facts(is_whole=is_whole))
            if settled is None:
                return
            snapshot = RunRecords(
                read=[row.masked for row in settled.rows if row not in settled.unread],
                unread=[row.masked for row in settled.rows if row in settled.unread],
                key=self._key,
                fields=list(dict.fromkeys([*self._schema, *(name for row in settled.rows for name in row.masked)])),
                show=self._show,
                ignored=settled.ignored,
            )
            record_snapshot(file, job, run, snapshot)
            if settled.memory != self._memory:
                file.execute("REPLACE INTO _last_rounds VALUES (?, ?)", job, msgpack.encode(settled.memory))

    def conclude(self, *, is_whole: bool, is_told: bool) -> None:
        """Note what has failed since the commit, such as a notification, and whether the news is still owed."""
        file = self._file
        with file.transaction():
            job = job_id(file, self._job)
            run = record_run(file, job, self._facts(is_whole=is_whole))
            if is_told:
                file.execute("UPDATE _jobs SET told_run = ? WHERE id = ?", run, job)
        # While some program keeps the file open, a copy of it would otherwise lack the latest runs.
        with file.guard("write"):
            file.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
