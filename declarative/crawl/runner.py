"""Running crawls from plain code. The reactor cannot restart, so one lives in a thread for the process's life."""

import asyncio
import os
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from typing import Any, Self, TypeVar

from scrapy.addons import AddonManager
from scrapy.crawler import Crawler
from scrapy.settings import Settings
from scrapy.utils.reactor import install_reactor, is_reactor_installed

from declarative.base.cancellation import Cancelled, raise_if_cancelled
from declarative.base.errors import DeclarativeError, UsageError
from declarative.crawl import internals
from declarative.crawl.spider import DeclarativeSpider, Work
from declarative.engine.fetching.requests import Fetcher
from declarative.runs.job import Job
from declarative.runs.round import Round

T = TypeVar("T")

_STOP_SECONDS = 15
_SIGNAL_SECONDS = 0.1
_starting = threading.Lock()
# By process, since a forked one has its parent's reactor but not the thread that runs it.
_loops: dict[int, asyncio.AbstractEventLoop] = {}


def _new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        # Not the default there, but Twisted and libcurl both need to watch sockets.
        return asyncio.SelectorEventLoop()
    import uvloop

    return uvloop.new_event_loop()


def _serve(ready: Future[asyncio.AbstractEventLoop]) -> None:
    try:
        loop = _new_loop()
        asyncio.set_event_loop(loop)
        install_reactor()
        from twisted.internet import reactor
    except BaseException as error:
        ready.set_exception(error)
        return
    running: Any = reactor
    running.callWhenRunning(ready.set_result, loop)
    # Its pool of threads must not keep the program alive.
    running.getThreadPool().threadFactory = lambda **named: threading.Thread(**named, daemon=True)
    running.run(installSignalHandlers=False)


def reactor_loop() -> asyncio.AbstractEventLoop:
    """Return the event loop of this process's reactor, which is started at the first call."""
    with _starting:
        if os.getpid() in _loops:
            return _loops[os.getpid()]
        if _loops:
            internals.forget_reactor()
        elif is_reactor_installed():
            raise UsageError(
                "this program has a Twisted reactor of its own; crawl the spider `declarative` in it instead"
            )
        ready: Future[asyncio.AbstractEventLoop] = Future()
        threading.Thread(target=_serve, args=[ready], name="declarative", daemon=True).start()
        return _loops.setdefault(os.getpid(), ready.result())


class _UnsharedSettings(Settings):
    """Made for one crawler, which therefore needs no deep copy."""

    def copy(self) -> Self:
        return self


class RunningCrawl:
    """One crawl, in the reactor's thread."""

    def __init__(self, job: Job, settings: Mapping[str, Any], work: Work) -> None:
        self._job = job
        self._settings = settings
        self._work = work
        self._crawler: Crawler | None = None

    @property
    def _spider(self) -> DeclarativeSpider | None:
        spider = self._crawler and self._crawler.spider
        return spider if isinstance(spider, DeclarativeSpider) else None

    async def run(self) -> Round:
        try:
            settings = _UnsharedSettings(self._settings, "cmdline")
            AddonManager.load_pre_crawler_settings(settings)
            self._crawler = Crawler(DeclarativeSpider, settings)
            await self._crawler.crawl_async(_ready_job=self._job, _work=self._work)
        except DeclarativeError:
            raise
        except Exception as error:
            raise UsageError(f"Scrapy cannot start with these settings: {error}") from error
        finally:
            if self._spider:
                self._spider.release()
        assert self._spider and self._spider.round
        return self._spider.round

    async def stop(self) -> None:
        if self._spider and self._spider.round:
            self._spider.round.finisher.interrupt()
        if self._crawler:
            await self._crawler.stop_async(mode="fast")


def result_of(running: Future[T], stop: Callable[[], object]) -> T:
    """Wait for work in the reactor's thread. Raises KeyboardInterrupt or Cancelled once `stop` has ended it."""
    try:
        # A signal that another thread happens to take does not end a wait, and is acted on only once this one runs.
        while not wait([running], _SIGNAL_SECONDS).done:
            raise_if_cancelled()
    except (KeyboardInterrupt, Cancelled):
        stop()
        wait([running], _STOP_SECONDS)
        raise
    return running.result()


def crawl(
    job: Job,
    settings: Mapping[str, Any],
    started: Callable[[Round], None] | None = None,
    wrap: Callable[[Fetcher], Fetcher] = lambda fetcher: fetcher,
) -> Round:
    """Run one round of a job. `started` sees the round before its first request, and `wrap` may change its fetcher.

    Raises DeclarativeError if it cannot start, and KeyboardInterrupt or Cancelled once it has stopped.
    """

    async def read(spider: DeclarativeSpider, round: Round, fetcher: Fetcher) -> None:
        if started:
            started(round)
        await spider.read(round, wrap(fetcher))

    loop, one = reactor_loop(), RunningCrawl(job, settings, read)
    running = asyncio.run_coroutine_threadsafe(one.run(), loop)
    return result_of(running, lambda: asyncio.run_coroutine_threadsafe(one.stop(), loop))
