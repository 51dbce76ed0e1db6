"""Scrapy's downloader with queues that know an origin's pace.

Scrapy's own sends whatever has passed the middlewares, so a request that waits for a slot would go out after a
Retry-After, or after it was cancelled. It also lets awaited requests pass by CONCURRENT_REQUESTS.
"""

import asyncio
import logging
from contextvars import ContextVar
from functools import cached_property
from time import monotonic
from typing import Any
from weakref import WeakValueDictionary

from scrapy import Request, signals
from scrapy.core.downloader import Downloader, Slot
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro
from scrapy.utils.log import logformatter_adapter
from twisted.internet.defer import Deferred

from declarative.base import links
from declarative.base.errors import FetchFailure
from declarative.crawl import internals
from declarative.crawl.http import meta
from declarative.crawl.http.failures import CrawlStopped
from declarative.crawl.http.project_handlers import HandlerRouter
from declarative.crawl.http.retries import delay_of, origins_of
from declarative.engine.fetching.pace import Pace, RequestSlot
from declarative.engine.fetching.retries import Setback

_UNLIMITED = 1 << 20
_SIGNALS = (
    signals.request_reached_downloader,
    signals.response_downloaded,
    signals.request_left_downloader,
    signals.response_received,
)

_engine_log = logging.getLogger("scrapy.core.engine")

# A request that is made for another, as robots.txt is, must not queue behind those that wait for it.
_is_nested: ContextVar[bool] = ContextVar("is_nested", default=False)


class _Queues:
    """Where the requests of one slot wait, first come first served."""

    def __init__(self, concurrency: int) -> None:
        self.transfers = asyncio.Semaphore(concurrency or _UNLIMITED)
        # Most wait here, and so get their cookies when those are current.
        self.middlewares = asyncio.Semaphore(concurrency or _UNLIMITED)
        self.delay = asyncio.Lock()


class PacedDownloader(Downloader):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._origins = origins_of(crawler)
        self._router = HandlerRouter(self.handlers, crawler.settings)
        self._all_transfers = asyncio.Semaphore(self.total_concurrency or _UNLIMITED)
        self._queues: WeakValueDictionary[str, _Queues] = WeakValueDictionary()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._is_stopped = False
        if not crawler.settings.getint("RESPONSE_MAX_ACTIVE_SIZE"):
            internals.stop_counting_responses(self)

    @cached_property
    def _has_receivers(self) -> dict[object, bool]:
        """Components connect before the first request. A signal that nobody hears costs as much as a middleware."""
        return {signal: bool(internals.receivers(self.crawler, signal)) for signal in _SIGNALS}

    def fetch(self, request: Request, spider: Any = None) -> Deferred[Response | Request]:
        """The engine's way in, for the requests of a project's components."""

        async def fetch() -> Response | Request:
            try:
                return await self._fetch(request)
            except asyncio.CancelledError:
                raise CrawlStopped from None

        return deferred_from_coro(fetch())

    async def download(self, request: Request) -> Response:
        """What the engine's `download_async` does, but in the caller's task, and so without its three Deferreds."""
        internals.let_requests_be_awaited(self.crawler)
        while isinstance(result := await self._fetch(request), Request):
            request = result
        result.request = result.request or request
        spider = self.crawler.spider
        assert spider
        if line := self.crawler.logformatter.crawled(result.request, result, spider):
            _engine_log.log(*logformatter_adapter(line), extra={"spider": spider})
        self._signal(signals.response_received, result.request, response=result)
        await _next_request_sent()
        return result

    def get_slot_key(self, request: Request) -> str:
        """Scrapy would parse the whole URL, whose origin we have at hand."""
        if self.DOWNLOAD_SLOT in request.meta or self.ip_concurrency:
            return super().get_slot_key(request)
        return links.origin(request.url)[1]

    async def stop(self) -> int:
        """Cancel all requests, and give their number."""
        self._is_stopped = True
        tasks = list(self._tasks)
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks)
        return len(tasks)

    async def _close_async(self) -> None:
        """The engine waits only for its own requests, and ours must not meet a handler that it has closed."""
        await self.stop()
        await super()._close_async()

    async def _fetch(self, request: Request) -> Response | Request:
        if self._is_stopped:
            raise CrawlStopped
        task = asyncio.current_task()
        assert task is not None
        self._tasks.add(task)
        self.active.add(request)
        is_nested = _is_nested.get()
        _is_nested.set(True)
        try:
            return await self._through_middlewares(request, is_nested=is_nested)
        finally:
            _is_nested.set(is_nested)
            self.active.discard(request)
            self._tasks.discard(task)

    def _slot_and_queues(self, request: Request) -> tuple[str, Slot, _Queues]:
        key, slot = internals.slot_for(self, request)
        queues = self._queues.get(key)
        if queues is None:
            queues = self._queues[key] = _Queues(slot.concurrency)
        return key, slot, queues

    async def _through_middlewares(self, request: Request, *, is_nested: bool) -> Response | Request:
        # A request that pauses before its retry keeps no other waiting.
        pause = request.meta.pop("delay", None)
        if pause:
            await asyncio.sleep(float(pause))
        if request.meta.get(meta.WITHIN_TURN):
            return await self.middleware.download_async(self._router.download, request)
        # A retry tells a rate limit from a broken page, which must be known before all others have been slowed.
        if is_nested or (meta.TRIES in request.meta and request.meta[meta.TRIES].was_limited):
            return await self.middleware.download_async(self._through_slot, request)
        _, _, queues = self._slot_and_queues(request)
        async with queues.middlewares:
            return await self.middleware.download_async(self._through_slot, request)

    async def _through_slot(self, request: Request) -> Response:
        key, slot, queues = self._slot_and_queues(request)
        # AutoThrottle finds the slot by this key. It is taken away again, since a redirect may need another.
        is_chosen = self.DOWNLOAD_SLOT in request.meta
        request.meta[self.DOWNLOAD_SLOT] = key
        slot.active.add(request)
        self._signal(signals.request_reached_downloader, request)
        try:
            async with queues.transfers:
                response = await self._in_turn(request, slot, queues)
            self._signal(signals.response_downloaded, request, response=response)
            return response
        finally:
            slot.active.discard(request)
            self._signal(signals.request_left_downloader, request)
            if not is_chosen:
                del request.meta[self.DOWNLOAD_SLOT]

    def _signal(self, signal: object, request: Request, **more: Any) -> None:
        if self._has_receivers[signal]:
            self.signals.send_catch_log(signal, request=request, spider=self.crawler.spider, **more)

    async def _in_turn(self, request: Request, slot: Slot, queues: _Queues) -> Response:
        """Download a request when its origin allows, and tell the origin how it went."""
        if not links.is_web(request.url):
            return await self.handlers.download_request_async(request)
        pace = self._origins.pace(request.url)
        turn = await _wait_for_turn(request, pace, slot, queues)
        slot.transferring.add(request)
        try:
            async with self._all_transfers:
                response = await self._router.download(request)
        except Exception as error:
            _report(request, pace, turn, self._origins.setback_of_error(error))
            raise
        else:
            setback = self._origins.setback_of_response(response)
            if setback is None:
                pace.succeeded(turn)
            _report(request, pace, turn, setback)
            return response
        finally:
            slot.transferring.discard(request)
            pace.end(turn)


def _next_request_sent() -> "asyncio.Future[None]":
    """Wait the two turns of the event loop that the next request needs, so that it travels while we parse."""
    loop = asyncio.get_running_loop()
    sent = loop.create_future()
    loop.call_soon(lambda: None if sent.cancelled() else sent.set_result(None))
    return sent


async def _wait_for_turn(request: Request, pace: Pace, slot: Slot, queues: _Queues) -> RequestSlot:
    """Raises OriginDown, or FetchFailure for a guess that would have to wait."""
    delay, tries = delay_of(request), request.meta.get(meta.TRIES)
    if meta.is_guess(request) and (delay or slot.delay or pace.is_slowed):
        raise FetchFailure("no page is read ahead while a delay is in force")
    if not slot.delay:
        return await pace.begin(delay, tries)
    async with queues.delay:
        await asyncio.sleep(slot.lastseen + slot.download_delay() - monotonic())
        turn = await pace.begin(delay, tries)
        slot.lastseen = turn.started
        return turn


def _report(request: Request, pace: Pace, turn: RequestSlot, setback: Setback | None) -> None:
    # A site may refuse only the addresses that it never linked to. If it means more, the real request will hear so.
    if setback is None or meta.is_guess(request):
        return
    is_new = meta.TRIES not in request.meta
    pace.failed(turn, setback, new_url=request.url if is_new else None)
