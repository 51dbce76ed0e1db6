"""Comparing all the records of a mended spec with the old ones."""

from collections import Counter
from collections.abc import Iterator, Sequence

from declarative.authoring.repair.leaves import LEAST_AGREEMENT
from declarative.authoring.repair.old import OldRecords, Record, is_edit, key_of, keys_of
from declarative.authoring.repair.outcomes import Change

_LEAST_KNOWN = 0.3
_LEAST_REGAINED = 0.7
_MOST_VANISHED = 0.25


def _repeats(records: OldRecords) -> int:
    """How many records are copies of others. Those with few values may be alike by chance."""
    most = max(map(len, records.keys), default=0)
    return sum(count - 1 for index, count in records.counts.items() if len(records.keys[index]) > most / 2)


class Proof:
    """For each field, `compared` counts the old values of the records that came again, and `same` those unchanged."""

    def __init__(self, old: OldRecords, records: Sequence[Record]) -> None:
        self._old = old
        self.record_count = len(records)
        self.compared: Counter[str] = Counter()
        self.same: Counter[str] = Counter()
        self._edited: Counter[str] = Counter()
        self._vanished: Counter[str] = Counter()
        self._times_found: Counter[int] = Counter()
        self._repeats = max(0, _repeats(OldRecords(records)) - _repeats(old))
        # Without a field that a feed left out, or that changes all the time, a record is still the same one.
        held = [keys_of(record) for record in records]
        steady = {name for keys in held for name in keys if old.has_value(name, min(keys[name]))}
        for record, keys in zip(records, held, strict=True):
            index = old.identify({name: keys.get(name, set()) for name in steady})
            if index is not None:
                self._times_found[index] += 1
                self._compare(old.keys[index], record)

    def _compare(self, old: dict[str, str], record: Record) -> None:
        for name, key in old.items():
            if name in record:
                new = key_of(record[name])
                self.compared[name] += 1
                self.same[name] += new == key
                self._edited[name] += is_edit(key, new)
                self._vanished[name] += not new

    @property
    def regained(self) -> int:
        """How many old records came again."""
        return sum(min(times, self._old.counts[index]) for index, times in self._times_found.items())

    def summary(self, change: Change) -> str:
        """How much a new line gives again."""
        fields = [name for name in change.fields if self.compared[name]]
        if not fields:
            return f"{self.regained:,} of {self._old.counts.total():,} old records again"
        same, compared = sum(self.same[name] for name in fields), sum(self.compared[name] for name in fields)
        return f"{same:,} of {compared:,} old values again"

    def _about_records(self, *, has_new_paging: bool) -> Iterator[str]:
        known, old_count = self._times_found.total(), len(self._old)
        if known < _LEAST_KNOWN * min(self.record_count, old_count) or not known:
            yield f"only {known:,} of its {self.record_count:,} records are among the old ones"
        elif self.record_count < (_LEAST_REGAINED if has_new_paging else 0.5) * self._old.latest_count:
            yield f"it gives {self.record_count:,} records, and there were {self._old.latest_count:,}"
        if self._repeats > self.record_count // 200:
            yield f"it gives {self._repeats:,} records more often than before"

    def objections(self, changes: Sequence[Change]) -> Iterator[str]:
        """What speaks against the changes."""
        yield from self._about_records(has_new_paging=any(change.is_next_page for change in changes))
        changed = {name for change in changes if len(change.fields) == 1 for name in change.fields}
        for name, count in self.compared.items():
            if self._vanished[name] > _MOST_VANISHED * count:
                yield f"it gives no {name} for {self._vanished[name]:,} of the {count:,} records that had one"
            elif name in changed and self.same[name] + self._edited[name] < LEAST_AGREEMENT * count:
                yield f"it gives only {self.same[name]:,} of {count:,} old values of {name} again"
