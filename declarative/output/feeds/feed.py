"""A feed: records go into a format, whose document a storage makes the target's."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

from msgspec import MsgspecError

from declarative.base.errors import Failure, reason_of
from declarative.base.names import DistinctNames
from declarative.output.feeds.formats.base import Format
from declarative.output.feeds.project import Selector
from declarative.output.feeds.reading import records_in
from declarative.output.feeds.schema import FeedSchema, Record
from declarative.output.feeds.storages.base import Storage
from declarative.output.feeds.targets import FeedTarget


class Feed(ABC):
    """The records of one run on their way to one target, which nothing but `commit` changes."""

    target: FeedTarget
    # What there is to tell after the commit.
    warnings: Sequence[str] = ()
    # Whether a commit only adds records, so that even a failed run may make it.
    appends: bool
    # Whether a commit takes the place of a target that exists, or may exist.
    replaces: bool
    is_remote: bool
    # A project's item filter and processor.
    selector: Selector | None = None
    # Whether it has been given no record.
    is_empty = True

    def add(self, record: Record, item: Any = None) -> None:
        """Add a record. `item` is the pipelines' own object for it, if they made one. Raises Failure."""
        self.is_empty = False
        if item is None:
            item = record
        if self.selector is None:
            self._add(record, item)
            return
        for chosen_record, chosen_item in self.selector(item):
            self._add(chosen_record, chosen_item)

    @abstractmethod
    def _add(self, record: Record, item: Any) -> None: ...

    @abstractmethod
    def flush(self) -> None:
        """Let a reader that is waiting see the records so far. Raises Failure."""

    @abstractmethod
    def old_records(self) -> Iterator[Record]:
        """Yield the records that a commit would replace. Raises Failure if the target cannot be read.

        Values are as the format keeps them, so in CSV all are text.
        """

    @abstractmethod
    def commit(self, *, may_change: bool = True, may_create: bool = True) -> str | None:
        """End the feed. Return None if the target has the records now, and else where they are. Raises Failure.

        A target that exists is left as it is unless the feed `may_change` it, and one that does not, unless it
        `may_create` it. This blocks, and may wait for the crawl's event loop, so it belongs in a worker thread.
        """

    @abstractmethod
    def discard(self) -> None:
        """Give the feed up, if it has not been committed."""


class _LabelColumns:
    """Gives `_2` to a label that differs only in case from one of an earlier record."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._names = DistinctNames(columns)
        self._column_of = {column: column for column in columns}

    def renamed(self, record: Record) -> Record:
        for field in record:
            if field not in self._column_of:
                self._column_of[field] = self._names.take(field)
        return {self._column_of[field]: value for field, value in record.items()}


class DocumentFeed(Feed):
    """A feed that is one document."""

    def __init__(self, target: FeedTarget, format: Format, storage: Storage, schema: FeedSchema) -> None:
        self.target = target
        self.warnings = format.warnings
        self.appends = storage.appends and not (schema.key and target.takes_key)
        self.replaces = storage.replaces
        self.is_remote = storage.is_remote
        self._format = format
        self._storage = storage
        self._labels = _LabelColumns(schema.columns) if schema.has_labels else None
        self._count = 0
        self._lacks_a_record = False
        self._write_failure: Failure | None = None
        self._is_open = True
        format.start(storage.file, is_stream=storage.is_stream)

    def _add(self, record: Record, item: Any) -> None:
        if self._write_failure:
            raise self._write_failure
        try:
            if self._format.takes_items:
                self._format.add(item)
            elif self.target.fields:
                self._format.add(self._chosen_fields(record, self.target.fields))
            else:
                self._format.add(self._labels.renamed(record) if self._labels else record)
        except OSError as error:
            raise self._failed_to_write(error) from None
        except (MsgspecError, TypeError, ValueError) as error:
            self._lacks_a_record = True
            raise Failure(f"{self.target.uri}: cannot write a record: {error}") from None
        self._count += 1

    def _chosen_fields(self, record: Record, fields: Mapping[str, str]) -> Record:
        if not self._count and fields.keys().isdisjoint(record):
            raise ValueError("it has none of the fields that FEED_EXPORT_FIELDS lists")
        return {name: record.get(field) for field, name in fields.items()}

    def _failed_to_write(self, error: Exception) -> Failure:
        """Give up the document, which is no longer whole, and return the failure to raise."""
        self._write_failure = Failure(f"{self.target.uri}: cannot write: {reason_of(error)}")
        self.discard()
        return self._write_failure

    def flush(self) -> None:
        if not self._is_open:
            return
        try:
            self._storage.file.flush()
        except OSError as error:
            raise self._failed_to_write(error) from None

    def old_records(self) -> Iterator[Record]:
        if self.replaces:
            yield from records_in(self._storage.old_file(), self.target, self._format)

    def commit(self, *, may_change: bool = True, may_create: bool = True) -> str | None:
        if self._write_failure:
            raise self._write_failure
        if not self._count and not self.target.store_empty:
            self.discard()
            return None
        if self._lacks_a_record:
            may_change = may_create = False
        with closing(self._format):
            try:
                self._format.finish()
                self._is_open = False
                return self._storage.store(may_change=may_change, may_create=may_create)
            except (MsgspecError, OSError, OverflowError, TypeError, ValueError) as error:
                raise self._failed_to_write(error) from None

    def discard(self) -> None:
        if self._is_open:
            self._is_open = False
            self._format.close()
            self._storage.discard()
