"""Small Scrapy components: the pipelines, the stats, and logs that hold no secret and steer no terminal."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.extensions.corestats import CoreStats
from scrapy.logformatter import LogFormatter
from scrapy.pipelines import ItemPipelineManager

from declarative.base.errors import printable
from declarative.base.secrets import Secrets


def _as_dict(item: Any) -> dict[str, Any]:
    # Imported only for a pipeline's own item class, since it loads every model library that is installed.
    from itemadapter import ItemAdapter

    return ItemAdapter(item).asdict()


class Output:
    """Hands each record, as the user's pipelines have left it, to the round."""

    def __init__(self, crawler: Crawler) -> None:
        self._add = crawler.spider.round.add  # type: ignore[union-attr]

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_item(self, item: Any) -> Any:
        self._add(item if type(item) is dict else _as_dict(item))
        return item


class Pipelines(ItemPipelineManager):
    """Pipelines often store their records on closing, and Scrapy only logs it if that fails."""

    async def close_spider_async(self) -> None:
        try:
            await super().close_spider_async()
        except Exception as error:
            self.crawler.spider.round.lose_records(f"a pipeline failed on closing: {error!r}")  # type: ignore[union-attr]


class Stats(CoreStats):
    """The spider counts items itself, since a signal for each costs more than its record."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        stats = super().from_crawler(crawler)
        crawler.signals.disconnect(stats.item_scraped, signal=signals.item_scraped)
        return stats


class Quiet(LogFormatter):
    """A record may echo a cookie, so none is logged; nor is Referer, which may hold a token."""

    def crawled(self, request: Any, response: Any, *_: Any, **__: Any) -> Any:
        return {
            "level": logging.DEBUG,
            "msg": "Crawled (%s) %s %s",
            "args": (response.status, request, response.flags or ""),
        }

    def scraped(self, *arguments: Any, **named: Any) -> Any:
        return None


_masked: list[Secrets] = []


@contextmanager
def safe_logs(secrets: Secrets) -> Iterator[None]:
    """While this lasts, every logger's messages and tracebacks have the secrets masked."""
    if not getattr(make := logging.getLogRecordFactory(), "is_safe", False):

        def safe(text: str) -> str:
            for each in _masked:
                text = each.mask(text)
            return printable(text)

        def make_safely(*arguments: Any, **named: Any) -> logging.LogRecord:
            record = make(*arguments, **named)
            if _masked:
                try:
                    message = record.getMessage()
                except (TypeError, ValueError, KeyError):  # a slip in a user's log call must not fail its caller
                    message = f"{record.msg} {record.args}"
                record.msg, record.args = safe(message), None
                if record.exc_info:
                    record.exc_text, record.exc_info = safe(logging.Formatter().formatException(record.exc_info)), None
            return record

        make_safely.is_safe = True  # type: ignore[attr-defined]
        logging.setLogRecordFactory(make_safely)
    _masked.append(secrets)
    try:
        yield
    finally:
        _masked.remove(secrets)
