"""What a feed is told about its records, and what it can tell about the records that it would replace."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from msgspec import Struct

from declarative.output.records import RecordLayout

Record = Mapping[str, Any]

# The fields that every record gets, which come after those of the page.
OWN_FIELDS = ("_group", "_url", "_position")


class Schema(Struct, frozen=True, kw_only=True):
    """The fields of a run's records, as far as they are known before the first request."""

    columns: tuple[str, ...]
    # The name of a table or a sheet.
    name: str = "records"
    # The fields whose text is a date in ISO form.
    dates: frozenset[str] = frozenset()
    # Whether pages bring fields that the spec does not name.
    is_open: bool = False
    # The fields by which `-o` finds the row of a database to update.
    key: tuple[str, ...] = ()

    @classmethod
    def of(cls, layout: RecordLayout, *, key: Sequence[str] = (), extra: Sequence[str] = ()) -> Self:
        """Return the schema of a spec's records, with the `extra` columns at the end."""
        return cls(columns=(*layout.columns, *extra), key=tuple(key))

    def columns_with(self, fields: Iterable[str]) -> list[str]:
        """Return the columns and any other `fields`: before `_url` if pages gave them, after it if a pipeline did."""
        known = set(self.columns)
        others = [field for field in fields if field not in known]
        if not self.is_open:
            return [*self.columns, *others]
        named = [column for column in self.columns if column not in OWN_FIELDS]
        own = [column for column in self.columns if column in OWN_FIELDS]
        return [*named, *others, *own]


class Contents(Struct, frozen=True):
    """How many records a target has, and in how many each field is filled.

    A target that cannot be read (`is_known` is false) may hold anything, so both questions are answered yes.
    """

    records: int = 0
    filled: Mapping[str, int] = {}
    is_known: bool = True

    @classmethod
    def of(cls, records: Iterable[Record]) -> Self:
        """Count the records. Null, and an empty text, list or object, do not fill a field."""
        count = 0
        filled: Counter[str] = Counter()
        for record in records:
            count += 1
            filled.update(field for field, value in record.items() if value not in (None, "", [], {}, "[]", "{}"))
        return cls(count, filled)

    def has_more_than(self, records: int) -> bool:
        return not self.is_known or self.records > records

    def mostly_has(self, field: str) -> bool:
        """Return whether more than half of the records have a value for this top-level field."""
        return not self.is_known or 2 * self.filled.get(field, 0) > self.records
