"""Where a report goes: wherever a feed can, and in one step as a feed does."""

import os
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from msgspec import structs

from declarative.base.errors import Failure, UsageError, reason_of
from declarative.output.feeds.formats.base import Format
from declarative.output.feeds.schema import FeedSchema, Record
from declarative.output.feeds.storages import open_storage
from declarative.output.feeds.targets import FeedTarget, feeds_setting, targets_of

_KINDS = {"html": "html", "htm": "html", "atom": "atom", "xml": "atom"}
_MEDIA_TYPES = {"html": "text/html; charset=utf-8", "atom": "application/atom+xml"}


class _WholeDocument(Format):
    def add(self, record: Record) -> None:
        raise ValueError("a report takes no records")

    def finish(self) -> None:
        """There is nothing to add."""


def report_target(written: str) -> FeedTarget:
    """Return a target whose format is `html` or `atom`. Raises UsageError."""
    ((uri, options),) = feeds_setting((), [os.path.expanduser(written)]).items()
    (target,) = targets_of({"FEEDS": {uri: options | {"format": "json"}}})
    kind = _KINDS.get((options["format"] or PurePath(uri).suffix[1:]).lower())
    if not kind:
        raise UsageError(
            f"{target.uri}: a report is .html or .atom; use one of these extensions, or add :html or :atom"
        )
    if target.has_storage:
        raise UsageError(f"{target.uri}: a report goes to a file, to s3://BUCKET/KEY or to standard output")
    return structs.replace(target, format=kind, options={**target.options, "content_type": _MEDIA_TYPES[kind]})


def store(document: bytes, target: FeedTarget, settings: Mapping[str, Any]) -> None:
    """Raises DeclarativeError."""
    try:
        storage = open_storage(target, _WholeDocument(target, FeedSchema(columns=()), settings), settings)
        try:
            storage.file.write(document)
        except BaseException:
            storage.discard()
            raise
        storage.store(may_change=True, may_create=True)
    except (OSError, ValueError) as error:
        raise Failure(f"{target.uri}: cannot write the report: {reason_of(error)}") from None
