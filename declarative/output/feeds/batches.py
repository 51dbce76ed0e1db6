"""A feed that is cut into files of so many records each."""

import math
from collections.abc import Callable, Iterator
from itertools import count, islice
from typing import Any

from declarative.base.errors import Failure, UsageError
from declarative.output.feeds.feed import Feed
from declarative.output.feeds.schema import Record
from declarative.output.feeds.stage import Stage


class BatchedFeed(Feed):
    """All batches are written at the commit, one after another, so a run that fails replaces none of them.

    `open_batch` takes a batch's number, from 1. The first batch stands for all when the target is checked.
    """

    def __init__(self, open_batch: Callable[[int], Feed]) -> None:
        self._open_batch = open_batch
        self._first = open_batch(1)
        self._stage = Stage()
        self.target = self._first.target
        self.appends = self._first.appends
        self.replaces = self._first.replaces
        self.is_remote = self._first.is_remote

    def _add(self, record: Record, item: Any) -> None:
        try:
            self._stage.add((record, item))
        except (OSError, TypeError, ValueError) as error:
            raise Failure(f"{self.target.uri}: cannot write a record: {error}") from None

    def flush(self) -> None:
        """No batch has a reader yet."""

    def old_records(self) -> Iterator[Record]:
        if not self.replaces:
            return
        yield from self._first.old_records()
        for number in count(2):
            try:
                batch = self._open_batch(number)
            except UsageError as error:
                raise Failure(str(error)) from None
            try:
                if not batch.replaces:
                    return
                yield from batch.old_records()
            finally:
                batch.discard()

    def commit(self, *, may_change: bool = True, may_create: bool = True) -> str | None:
        # New batches after old ones that stay would pass for the rest of them.
        if self.replaces and not may_change:
            may_create = False
        size = self.target.batch_size
        entries = iter(self._stage)
        places = []
        batch = self._first
        try:
            for number in range(1, max(1, math.ceil(len(self._stage) / size)) + 1):
                if number > 1:
                    batch = self._open_batch(number)
                for record, item in islice(entries, size):
                    batch.add(record, item)
                places.append(batch.commit(may_change=may_change, may_create=may_create))
        except UsageError as error:
            raise Failure(str(error)) from None
        finally:
            batch.discard()
            self._stage.close()
        return ", ".join(filter(None, places)) or None

    def discard(self) -> None:
        self._first.discard()
        self._stage.close()
