"""Comparing a round's records with those of the last good round, whose rows stand in for pages that failed."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct, structs

from declarative.base.jsontext import encode
from declarative.engine.log import RunLog
from declarative.engine.outcome import Outcome
from declarative.output.counts import RecordCounts
from declarative.output.records.collect import Provenance, Record
from declarative.output.repeats import RepeatedRecords
from declarative.output.sinks import Sink
from declarative.output.watch.changes import Change, Ignored, compare, in_one_only
from declarative.output.watch.readings import (
    CompletedRows,
    Row,
    WatchedRecords,
    decode,
    not_edited,
    still_there,
    with_failed_sources,
    with_last_values,
)
from declarative.output.watch.state import StoredRound


class ComparedRound(Struct, frozen=True):
    """A round as it is taken. Of its `rows`, the `unread` ones are last values. `memory` is the next round's.

    `stand_ins` pair each flawed row with its old one. `differs_from_reading` is false if the rows are as read.
    """

    rows: list[Row]
    unread: set[Row]
    stand_ins: list[tuple[Row, Row]]
    changes: list[Change]
    memory: StoredRound
    ignored: Ignored
    differs_from_reading: bool


def _rows_of(memory: StoredRound) -> list[Row]:
    records = decode(memory.records or b"[]")
    unknown = [None] * len(records)
    links = decode(memory.links) if memory.links else unknown
    sources = decode(memory.sources) if memory.sources else unknown
    return [
        Row(fields, fields, link, source=source) for fields, link, source in zip(records, links, sources, strict=False)
    ]


def _unreached_rows(memory: StoredRound) -> list[Row]:
    return [Row(fields, fields, link, source=source) for fields, link, source in decode(memory.unreached or b"[]")]


class ComparingSink(Sink):
    """Making one raises MsgspecError if the memory is damaged."""

    def __init__(
        self, memory: StoredRound, key: Sequence[str], schema: Mapping[str, Any], log: RunLog, outcome: Outcome
    ) -> None:
        self._memory = memory
        self._key = key
        self._schema = schema
        self._log = log
        self._outcome = outcome
        self._last_read = _rows_of(memory)
        self._unreached = _unreached_rows(memory)
        self._old = self._last_read + self._unreached
        self._keeps_unreached = True
        self.has_old_records = bool(self._old)
        self._ignored: Ignored = {"_url": None}
        if memory.fields:
            self._ignored |= in_one_only(decode(memory.fields), schema)
        self._repeats = RepeatedRecords()
        self._has_repeats = False
        self._second_reading: WatchedRecords | None = None
        self._compared: tuple[CompletedRows, list[Change]] | None = None
        self.reading = WatchedRecords(log.secrets)
        # What the good pages looked like, in the last good round and in this one.
        self.last_summary = memory.summary or b""
        self.summary: bytes | None = None

    def add(self, record: Record) -> None:
        if self._repeats.is_repeat(record) and self._outcome.has_paged:
            self._has_repeats = True
        else:
            self.reading.add(record, self._outcome.source_at(record.provenance.position))

    def old_records(self) -> list[dict[str, Any]]:
        return [row.masked for row in self._last_read]

    def new_counts(self) -> RecordCounts:
        comparison = self._comparison()
        rows = comparison[0].rows if comparison else self.reading.rows()
        return RecordCounts.of(row.masked for row in rows)

    def may_have_emptied_fields(self) -> bool:
        """False if the changes alone show that no field has lost values, which spares counting all records."""
        if not self._old:
            return False
        comparison = self._comparison()
        if comparison is None or self._unreached or len(comparison[1]) > len(self._old) // 4:
            return True
        old, new = (RecordCounts.of(filter(None, (each[side] for each in comparison[1]))) for side in ("old", "new"))
        return not old.fills_as(new)

    def _is_listing_whole(self) -> bool:
        """Whether nothing has failed but pages whose records are known, and some start page has not."""
        outcome = self._outcome
        if outcome.failed_sources and outcome.failed_sources.issuperset(outcome.sources.values()):
            return False
        return self._log.failure_count <= outcome.followed_failure_count and not outcome.has_suspect_records

    def _completed(self) -> CompletedRows | None:
        """Return the round's rows, or None if a failure leaves it unknown what they are."""
        if not self._is_listing_whole():
            return None
        completed: CompletedRows | None = CompletedRows(self.reading.rows(), [])
        if completed and self._outcome.has_flawed_records:
            completed = with_last_values(self._old, completed.rows, self.reading.links)
        if completed and self._outcome.failed_sources:
            completed = CompletedRows(
                with_failed_sources(self._old, completed.rows, self._outcome.failed_sources), completed.stand_ins
            )
        return completed

    def _compare(self, rows: list[Row]) -> list[Change]:
        old = [row.masked for row in self._old]
        if self._memory.links is None and self._outcome.has_paged:
            # Format 1 stored a row twice if it came twice.
            repeats = RepeatedRecords()
            old = [fields for fields in old if not repeats.is_repeat(Record(fields, Provenance(())))]
        new = [row.masked for row in rows]
        # Most rounds find nothing new, which is quick to see.
        if not self._unreached and encode(new) == self._memory.records:
            return []
        return compare(old, new, self._key, self._ignored)

    def _removed(self, changes: list[Change]) -> list[Row]:
        gone = {id(change["old"]) for change in changes if change["change"] == "removed"}
        return [row for row in self._old if id(row.masked) in gone]

    def _comparison(self) -> tuple[CompletedRows, list[Change]] | None:
        if not self._is_listing_whole():
            return None
        if self._compared is None and (completed := self._completed()):
            self._compared = completed, self._compare(completed.rows)
        return self._compared

    def _past_the_limit(self, rows: list[Row], changes: list[Change]) -> list[Row]:
        """Return the missing rows that may only have slid past a page limit."""
        if not self._outcome.was_cut or not self._keeps_unreached:
            return []
        whole = self._outcome.whole_sources()
        missing = [row for row in self._removed(changes) if row.source not in whole]
        added = [change["new"] for change in changes if change["change"] == "added"]
        return not_edited(missing, added, rows, self._key)

    def needs_second_reading(self) -> bool:
        """Whether records seem to be gone from a listing that may have shifted while it was read."""
        comparison = self._outcome.has_paged and self._comparison()
        if not comparison:
            return False
        completed, changes = comparison
        gone = set(self._removed(changes)).difference(self._past_the_limit(completed.rows, changes))
        return any(row.link not in self.reading.links for row in gone)

    def start_second_reading(self) -> WatchedRecords:
        """Return the reading to fill. It needs the records' own pages only if the state does not know their links."""
        knows_links = all(row.link is not None for row in self._old)
        self._second_reading = WatchedRecords(self._log.secrets, skips_pages=knows_links)
        return self._second_reading

    def _may_be_of_failed_page(self, row: Row) -> bool:
        """For a row from an older state, which does not say where it came from."""
        outcome = self._outcome
        return (outcome.has_flawed_records and row.link is None) or (bool(outcome.failed_sources) and not row.source)

    def _unconfirmed(self, removed: list[Row]) -> list[Row]:
        """Return the removed rows that may still be on the site."""
        kept = [row for row in removed if self._may_be_of_failed_page(row)]
        if self._second_reading:
            removed = [row for row in removed if not self._may_be_of_failed_page(row)]
            kept += still_there(removed, self.reading, self._second_reading, self._key, self._ignored)
        return kept

    def settle(self) -> ComparedRound | None:
        """For a round that was read to its end. None if a failure leaves it unknown what its records are."""
        comparison = self._comparison()
        if comparison is None:
            return None
        completed, changes = comparison
        rows = completed.rows
        slid = self._past_the_limit(rows, changes)
        unreached = set(slid)
        if kept := self._unconfirmed([row for row in self._removed(changes) if row not in unreached]) + slid:
            rows = rows + kept
            changes = self._compare(rows)
        # They are stored apart, so that the next round's size is held against what this one read.
        unreached.update(self._unreached)
        read = [row for row in rows if row not in unreached]
        beyond = [(row.masked, row.link, row.source) for row in rows if row in unreached]
        memory = structs.replace(
            self._memory,
            fields=encode(self._schema),
            records=encode([row.masked for row in read]),
            links=encode([row.link for row in read]),
            sources=encode([row.source for row in read]),
            unreached=encode(beyond) if beyond else None,
            summary=self.summary,
        )
        unread = set(self._old).intersection(rows)
        differs_from_reading = bool(
            unread or self._has_repeats or self._log.failure_count or self._outcome.has_flawed_records
        )
        return ComparedRound(rows, unread, completed.stand_ins, changes, memory, self._ignored, differs_from_reading)
