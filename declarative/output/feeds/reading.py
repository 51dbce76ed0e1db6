"""The records of a feed that an earlier run wrote."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from typing import Any

from declarative.base.errors import Failure, UsageError, reason_of
from declarative.output.feeds.formats import format_class
from declarative.output.feeds.formats.base import Format
from declarative.output.feeds.schema import FeedSchema, Record
from declarative.output.feeds.storages import local_path, open_storage
from declarative.output.feeds.targets import FeedTarget, feeds_setting, targets_of


def records_in(file: AbstractContextManager[Path], target: FeedTarget, format: Format) -> Iterator[Record]:
    """Yield the records of a target's file, under the names of the spec's fields. Raises Failure."""
    field_of = {name: field for field, name in (target.fields or {}).items()}
    try:
        with file as path:
            if not path.stat().st_size:
                return
            for record in format.read(path):
                yield {field_of.get(name, name): value for name, value in record.items()}
    except Exception as error:  # each library has its own errors for a file that is not what its name says
        raise Failure(f"{target.uri}: cannot read it: {reason_of(error)}") from None


def read_feed(written: str, schema: FeedSchema, settings: Mapping[str, Any]) -> Iterator[Record]:
    """Yield the records of a file or an S3 object, written as for `-O`. Raises UsageError and Failure.

    It takes no lock, and writes nothing beside the file.
    """
    [target] = targets_of({**settings, "FEEDS": feeds_setting([], [written]), "FEED_URI": None})
    if target.has_exporter or target.has_storage or target.scheme == "stdout":
        raise UsageError(f"{target.uri}: only a file or an S3 object, in one of our own formats, can be read")
    with ExitStack() as stack:
        try:
            format = format_class(target.format)(target, schema, settings)
        except (TypeError, ValueError) as error:
            raise UsageError(f"{target.uri}: cannot read it: {error}") from None
        stack.callback(format.close)
        if target.scheme == "s3":
            storage = open_storage(target, format, settings)
            stack.callback(storage.discard)
            yield from records_in(storage.old_file(), target, format)
        else:
            yield from records_in(nullcontext(local_path(target)), target, format)
