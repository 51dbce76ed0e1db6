"""The spider that runs any spec, and the factory that makes one for a given spec."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import ExitStack
from importlib import resources
from pathlib import PurePath
from typing import Any, ClassVar, Self

from pydispatch.dispatcher import getAllReceivers, liveReceivers
from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.utils.asyncio import is_asyncio_available

from declarative.base.errors import DeclarativeError, Failure, UsageError
from declarative.base.secrets import SECRET_PREFIX, Secrets
from declarative.cluster.arguments import unpacked
from declarative.crawl.components import safe_logs
from declarative.crawl.fetch import Fetcher
from declarative.crawl.settings import apply_job_settings, apply_safe_settings
from declarative.engine.report import logger
from declarative.languages import EXTENSIONS
from declarative.runs.job import Job
from declarative.runs.options import Options, truth
from declarative.runs.round import Round

# How many pages may be fetched ahead of the records, for each request that may be in flight.
_WINDOW_FACTOR = 4
_S3_KEYS = ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")


def _packaged(package: str | None, path: str) -> dict[str, str] | None:
    """A spec of the project's own package, which may be inside a zipped egg."""
    parts = PurePath(path).parts
    if not package or PurePath(path).is_absolute() or ".." in parts:
        return None
    # The path may start with the package's folder, which is `specs` in the checkout whatever the egg calls it.
    file = resources.files(package).joinpath(*(parts[1:] if parts[:1] in ((package,), ("specs",)) else parts))
    if not file.is_file():
        return None
    try:
        return {"spec_text": file.read_bytes().decode("utf-8-sig"), "spec_name": f"{package}/{file.name}"}
    except UnicodeDecodeError:
        raise UsageError(f"{path}: the spec is not in UTF-8; save it with that encoding") from None


def _options(arguments: dict[str, Any], settings: Mapping[str, Any]) -> Options:
    """Scrapyd passes `_job`. Its callers set any argument and setting, so only its environment lifts the sandbox."""
    guarded = "_job" in arguments and truth("DECLARATIVE_SANDBOX", os.environ.get("DECLARATIVE_SANDBOX", 1))
    given = {name: value for name, value in unpacked(arguments).items() if not name.startswith("_")}
    path = str(given.get("spec", ""))
    if path and ("_job" in arguments or not os.path.exists(path)):
        if packaged := _packaged(arguments.get("_package") or settings.get("DECLARATIVE_SPECS"), path):
            given |= {"spec": None, **packaged}
        elif guarded:
            where = "in the package that the setting DECLARATIVE_SPECS names"
            raise UsageError(f"{path}: the project has no such spec {where}, and the sandbox allows no other file")
    for name in ("template", "state", "cache") if guarded else ():
        if given.get(name):
            raise UsageError(f"the sandbox allows no local file: {name}")
    return Options.from_arguments(given | {"sandbox": True} if guarded else given)


class DeclarativeSpider(Spider):
    """Its arguments are the options. The command line and Python hand it a ready `job` instead.

    Afterwards `round` has the outcome, or `error` says why nothing ran.
    """

    name = "declarative"
    presets: ClassVar[Mapping[str, str]] = {}

    round: Round | None = None
    error: DeclarativeError | None = None
    # Hooks for whoever runs the spider from code: to see the round begin, and to choose the pages to read.
    on_start: Callable[[Round], None] | None = None
    wrap_pages: Callable[[Fetcher], Any] | None = None
    is_trial = False
    _walking: "asyncio.Task[None] | None" = None
    _exits: ExitStack

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        job, hooks = kwargs.pop("_ready_job", None), kwargs.pop("_hooks", {})
        spider = super().from_crawler(crawler, **hooks)
        spider._exits, ready = ExitStack(), job is not None
        if "deltafetch_reset" in kwargs:
            crawler.settings.set("DELTAFETCH_RESET", kwargs.pop("deltafetch_reset"), "cmdline")
        if kwargs.get("verbose", "0") != "0":
            crawler.settings.set("LOG_LEVEL", "DEBUG", "spider")
        apply_safe_settings(crawler.settings)
        try:
            if job is None:
                job = Job(_options({**cls.presets, **kwargs}, crawler.settings), crawler.settings)
                spider._exits.callback(job.close)
            keys = {SECRET_PREFIX + name: crawler.settings.get(name) or os.environ.get(name, "") for name in _S3_KEYS}
            spider._exits.enter_context(safe_logs(Secrets({**keys, **job.spec.values})))
            with ExitStack() as undo:
                spider.round = Round(job, crawler.settings, cls.name)
                undo.callback(spider.round.discard)
                apply_job_settings(crawler.settings, job)
                undo.pop_all()
        except DeclarativeError as error:
            if ready:  # whoever made the job tells the user
                spider._exits.close()
                raise
            spider.round, spider.error = None, error
        # The round has taken the feeds over, so nothing else may write to them or warn that they go unused.
        crawler.settings.delete("FEEDS", crawler.settings.maxpriority())
        crawler.signals.connect(spider._item_error, signals.item_error)
        crawler.signals.connect(spider._stopped, signals.engine_stopped)
        return spider

    def _has_listeners(self) -> bool:
        listeners = liveReceivers(getAllReceivers(self.crawler, signals.item_scraped))
        return bool(self.settings["ITEM_PIPELINES"]) or any(listeners)

    async def _deliver(self, record: dict[str, Any]) -> None:
        await self.crawler.engine.scraper.start_itemproc_async(record, response=None)

    def _item_error(self, failure: Any) -> None:
        if self.round:
            self.round.report.fail(f"a pipeline failed on a record: {failure.value!r}")

    async def _walk(self, round: Round) -> None:
        fetcher = Fetcher(self.crawler, round.report, round.job.limits, offline=round.job.options.offline)
        width = self.settings.getint("CONCURRENT_REQUESTS") or 64
        pages = self.wrap_pages(fetcher) if self.wrap_pages else fetcher
        try:
            seen = None
            if round.job.options.new_only and round.job.state:
                from declarative.crawl.seen import SeenRecords

                seen = SeenRecords(round.job.state, self.crawler).has
            await round.collect(
                pages,
                self._deliver if self._has_listeners() else None,
                concurrency=width,
                has_seen=seen,
                is_trial=self.is_trial,
            )
        except Exception as error:
            # A fault of ours must still fail the run, and leave targets and state as they were.
            logger.debug("The walk broke off", exc_info=True)
            round.report.fail(f"the run broke off: {error!r}")
        finally:
            await self.crawler.engine.downloader.stop()
            await fetcher.close()

    async def start(self) -> AsyncIterator[Any]:
        """Runs the whole walk, which awaits its own requests. The engine cancels this when it is stopped."""
        if self.round and not is_asyncio_available():
            self.round.discard()
            self.round, self.error = None, UsageError("a spec needs the asyncio reactor; take TWISTED_REACTOR away")
        if self.round:
            if self.on_start:
                self.on_start(self.round)
            self._walking = asyncio.create_task(self._walk(self.round))
            await self._walking
        return
        yield

    async def closed(self, reason: str) -> None:
        if self._walking:
            await asyncio.wait([self._walking])
        if self.error:
            logger.error("%s", self.error)
        if self.round:
            interrupted = reason == "shutdown"
            if reason != "finished" and not interrupted:
                self.round.report.fail(f"the run was stopped before its end: {reason}")
            try:
                await self.round.finish(interrupted)
            except Exception as error:  # Scrapy would only log it, and the run would pass for a good one
                self.round.report.fail(str(error) if isinstance(error, Failure) else f"the run broke off: {error!r}")
            self.crawler.stats.set_value("item_scraped_count", self.round.report.records)
            self.crawler.stats.set_value("declarative/failures", self.round.report.failure_count)

    def _stopped(self) -> None:
        """Scrapy's exit status follows this stat, which it overwrites if it is set any earlier."""
        if not self.round or not self.round.succeeded:
            self.crawler.stats.set_value("finish_reason_error", True)
        self._exits.close()


def spider_for(name: str, module: str = __name__, **presets: Any) -> type[DeclarativeSpider]:
    """A spider class with some options given. Its spec is parsed when it is used."""
    return type("SpecSpider", (DeclarativeSpider,), {"name": name, "presets": presets, "__module__": module})


def spiders_in(package: str) -> dict[str, type[DeclarativeSpider]]:
    """A spider for each spec in a package, to put into the globals of that package's module.

    Each is named after its file, with the extension only if the name would be taken otherwise.
    """
    files = sorted(
        file.name for file in resources.files(package).iterdir() if PurePath(file.name).suffix.lower() in EXTENSIONS
    )
    stems = [DeclarativeSpider.name, *(PurePath(file).stem for file in files)]
    names = {file: stem if stems.count(stem) == 1 else file for file, stem in zip(files, stems[1:], strict=True)}
    return {
        f"Spider{number}": spider_for(name, package, spec=f"{package}/{file}", _package=package)
        for number, (file, name) in enumerate(names.items())
    }
