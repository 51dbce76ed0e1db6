"""The time of a run in each of its records, for `--stamp`."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from declarative.output.records.collect import Record

TIME_FIELD = "_time"
# The fields that a run may add to every record, which come after those of the page.
OWN_FIELDS = ("_group", "_url", TIME_FIELD, "_position")


def _stamp(started: datetime) -> dict[str, str]:
    return {TIME_FIELD: started.isoformat(timespec="seconds")}


def stamped(records: Iterable[Record], started: datetime) -> Iterator[Record]:
    """Yield the records, each of which has been given the time."""
    stamp = _stamp(started)
    for record in records:
        record.fields.update(stamp)
        yield record


def stamped_result(result: Any, started: datetime) -> Any:
    """Return a copy of the result in which each page's object has the time."""
    if isinstance(result, list):
        return [entry | _stamp(started) if isinstance(entry, dict) else entry for entry in result]
    return result | _stamp(started) if isinstance(result, dict) else result


def unstamped(record: Record) -> Record:
    """Return the record as a watch compares it."""
    return Record({name: value for name, value in record.fields.items() if name != TIME_FIELD}, record.provenance)
