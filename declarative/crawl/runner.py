"""Running crawls from plain code. The reactor cannot restart, so one lives in a thread for the process's life."""

import asyncio
import os
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from functools import cache
from typing import Any

from scrapy.crawler import AsyncCrawlerRunner
from scrapy.resolver import CachingHostnameResolver, dnscache
from scrapy.utils.reactor import install_reactor, is_reactor_installed

from declarative.base.errors import DeclarativeError, Failure, FetchFailure, UsageError
from declarative.base.responses import Response
from declarative.crawl.spider import DeclarativeSpider
from declarative.engine.requests import Fetcher, Request
from declarative.runs.job import Job
from declarative.runs.options import Options
from declarative.runs.round import Round
from declarative.tree.spec import Spec

_STOP_SECONDS = 15
_SIGNAL_SECONDS = 0.2
_NAMES_KEPT = 10_000
_starting = threading.Lock()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    if is_reactor_installed():
        raise UsageError("this program has a Twisted reactor of its own; crawl the spider `declarative` in it instead")
    ready: Future[asyncio.AbstractEventLoop] = Future()

    def serve() -> None:
        try:
            asyncio.set_event_loop(loop := asyncio.new_event_loop())
            install_reactor()
            from twisted.internet import reactor
        except BaseException as error:
            ready.set_exception(error)
            return
        running: Any = reactor
        CachingHostnameResolver(running, _NAMES_KEPT).install_on_reactor()
        running.callWhenRunning(ready.set_result, loop)
        # Its pool of resolver threads must not keep the program alive.
        running.getThreadPool().threadFactory = lambda **named: threading.Thread(**named, daemon=True)
        running.run(installSignalHandlers=False)

    threading.Thread(target=serve, name="declarative", daemon=True).start()
    return ready.result()


def _forget_reactor() -> None:
    """A forked process has its parent's reactor but not the thread that runs it, so it starts one of its own."""
    if _loop.cache_info().currsize:
        _loop.cache_clear()
        del sys.modules["twisted.internet.reactor"], vars(sys.modules["twisted.internet"])["reactor"]


os.register_at_fork(after_in_child=_forget_reactor)


def crawl(job: Job, settings: Mapping[str, Any], started: Callable[[Round], None] | None = None, **hooks: Any) -> Round:
    """Run one round of a job. Raises DeclarativeError if it cannot start, and KeyboardInterrupt once it has stopped."""
    crawlers = []

    async def run() -> DeclarativeSpider:
        dnscache.clear()  # its entries never expire, and a watch may run for months
        runner = AsyncCrawlerRunner()
        runner.settings.setdict(dict(settings), "cmdline")
        crawlers.append(crawler := runner.create_crawler(DeclarativeSpider))
        await runner.crawl(crawler, _ready_job=job, _hooks={"on_start": started, **hooks})
        assert isinstance(crawler.spider, DeclarativeSpider)
        return crawler.spider

    async def stop() -> None:
        for crawler in crawlers:
            if round := getattr(crawler.spider, "round", None):
                round.interrupt()
            await crawler.stop_async(mode="fast")

    with _starting:
        loop = _loop()
    running = asyncio.run_coroutine_threadsafe(run(), loop)
    try:
        # A signal that another thread happens to take does not end a wait, and is acted on only once this one runs.
        while not wait([running], _SIGNAL_SECONDS).done:
            pass
        spider = running.result()
    except KeyboardInterrupt:
        asyncio.run_coroutine_threadsafe(stop(), loop)
        wait([running], _STOP_SECONDS)
        raise
    except DeclarativeError:
        raise
    except Exception as error:
        for crawler in crawlers:
            if round := getattr(crawler.spider, "round", None):
                round.discard()
        raise UsageError(f"Scrapy cannot start with these settings: {error}") from error
    assert spider.round
    return spider.round


def fetch_first(spec: Spec, settings: Mapping[str, Any]) -> Response:
    """The spec's first page, and no other. Raises Failure."""
    pages: list[Response] = []
    failures: list[Failure] = []

    class First:
        def __init__(self, fetcher: Fetcher) -> None:
            self._fetcher = fetcher

        async def fetch(self, request: Request) -> Response:
            try:
                pages.append(await self._fetcher.fetch(request))
            except FetchFailure as error:
                failures.append(FetchFailure(job.secrets.mask(f"{request.url}: {error}"), error.status))
            return Response(request.url, "")

    job = Job(Options(spec_text=spec.source.text), settings, returns=True, spec=spec)
    report = crawl(job, settings, wrap_pages=First, is_trial=True).report
    if not pages:
        raise failures[0] if failures else Failure("\n".join(report.messages))
    return pages[0]
