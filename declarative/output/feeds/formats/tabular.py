"""What the formats that can hold several tables have in common."""

from collections.abc import Mapping
from typing import Any

from declarative.output.feeds.formats.base import Format, plain_record
from declarative.output.feeds.schema import FeedSchema, Record
from declarative.output.feeds.tables import Table, TableSet
from declarative.output.feeds.targets import FeedTarget


class TablesFormat(Format):
    """A document that is written at the end, when all its tables and their columns are known."""

    is_binary = True

    def __init__(self, target: FeedTarget, schema: FeedSchema, settings: Mapping[str, Any]) -> None:
        super().__init__(target, schema, settings)
        self._tables = TableSet(schema, self._check)

    def _check(self, table: Table, row: dict[str, Any]) -> None:
        """Raise ValueError for a row that the format cannot hold, while the run can still stop early."""

    def add(self, record: Record) -> None:
        self._tables.add(plain_record(record))

    def _settle(self) -> None:
        self._tables.settle()
        if warning := self._tables.repeated_keys():
            self.warnings.append(f"{self._target.uri}: {warning}")

    def close(self) -> None:
        self._tables.close()
