"""Giving the labels of a `*:` line their names among a row's fields."""

from collections.abc import Collection, Mapping
from typing import Any

from declarative.base.names import DistinctNames

# The fields that a run adds to records, and to related tables.
_OWN_FIELDS = ("_group", "_id", "_manifest", "_position", "_time", "_unique", "_url")


class Spreader:
    """Names the labels of one row. A label that is the name of one of the `named` fields gives way to that."""

    def __init__(self, named: Collection[str]) -> None:
        self._named = named
        self._names = DistinctNames((*_OWN_FIELDS, *named))
        self._first: dict[str, Any] = {}

    def fields(self, members: Mapping[str, Any] | None) -> dict[str, Any]:
        fields = {}
        for label, value in (members or {}).items():
            is_repeat = label in self._first and self._first[label] == value
            if label not in self._named and not is_repeat:
                self._first.setdefault(label, value)
                fields[self._names.take(label)] = value
        return fields
