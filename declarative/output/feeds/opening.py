"""Opening a run's feeds: putting together the format and the storage that each target asks for."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import Any

from msgspec import structs

from declarative.base.errors import UsageError, reason_of
from declarative.output.feeds.batches import BatchedFeed
from declarative.output.feeds.feed import DocumentFeed, Feed
from declarative.output.feeds.formats import format_class
from declarative.output.feeds.formats.base import Format
from declarative.output.feeds.project import SELECTOR_OPTIONS, Project, refuse_components
from declarative.output.feeds.schema import FeedSchema
from declarative.output.feeds.storages import open_storage
from declarative.output.feeds.targets import FeedTarget

_WITH_TABLES = ("xlsx", "sqlite")


def open_feeds(
    targets: Iterable[FeedTarget],
    schema: FeedSchema,
    settings: Mapping[str, Any],
    *,
    spider_name: str,
    project: Project | None = None,
) -> list[Feed]:
    """Check and open every target, or none. Raises UsageError.

    The feeds come in the order in which to commit them: uploads first, so that files stay as they are if one fails.
    """
    opener = _Opener(schema, settings, spider_name, project)
    feeds = []
    with ExitStack() as undo:
        for target in targets:
            feeds.append(opener.open(target))
            undo.callback(feeds[-1].discard)
        undo.pop_all()
    return sorted(feeds, key=lambda feed: not feed.is_remote)


def _timestamp(precision: str) -> str:
    """Return the time in a form that every system allows in a file's name."""
    return datetime.now(UTC).isoformat(timespec=precision).replace(":", "-")


class _Opener:
    """Puts together the parts that a target's options ask for."""

    def __init__(
        self, schema: FeedSchema, settings: Mapping[str, Any], spider_name: str, project: Project | None
    ) -> None:
        self._schema = schema
        self._settings = settings
        self._project = project
        self._parameters = {"name": spider_name, "time": _timestamp("seconds")}

    def open(self, target: FeedTarget) -> Feed:
        selector = None
        if self._project is None:
            refuse_components(target)
        elif any(map(target.options.get, SELECTOR_OPTIONS)):
            selector = self._project.selector(target)
        feed: Feed
        if target.batch_size:
            feed = BatchedFeed(lambda number: self._open_document(target, number))
        else:
            feed = self._open_document(target, 1)
        feed.selector = selector
        return feed

    def _open_document(self, template: FeedTarget, batch_number: int) -> DocumentFeed:
        parameters: Mapping[str, Any] = {
            **self._parameters,
            "batch_id": batch_number,
            "batch_time": _timestamp("microseconds"),
        }
        if self._project:
            parameters = self._project.parameters(template, parameters)
        target = template.named(parameters)
        schema = self._schema_for(target)
        try:
            with ExitStack() as undo:
                format = self._format_for(target, schema)
                undo.callback(format.close)
                if self._project and target.has_storage:
                    storage = self._project.storage(target, format)
                else:
                    storage = open_storage(target, format, self._settings)
                undo.callback(storage.discard)
                feed = DocumentFeed(target, format, storage, schema)
                undo.pop_all()
        except FileExistsError:
            raise UsageError(f"{target.uri}: cannot write there: a file is in the way of its folder") from None
        except (OSError, TypeError, ValueError) as error:
            raise UsageError(f"{target.uri}: cannot write there: {reason_of(error)}") from None
        return feed

    def _schema_for(self, target: FeedTarget) -> FeedSchema:
        schema = self._schema
        if schema.splits and (target.format not in _WITH_TABLES or target.has_exporter):
            raise UsageError(f"{target.uri}: --tables needs a format that holds several tables: .xlsx or .sqlite")
        if not target.takes_key and not schema.splits:
            schema = structs.replace(schema, key=())
        if target.fields:
            schema = schema.selecting(target.fields)
        return schema

    def _format_for(self, target: FeedTarget, schema: FeedSchema) -> Format:
        if self._project and target.has_exporter:
            format = self._project.exporter(target, schema)
        else:
            format = format_class(target.format)(target, schema, self._settings)
        if self._project and target.options.get("postprocessing"):
            return self._project.postprocessed(target, schema, format)
        return format
