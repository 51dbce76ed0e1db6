"""A page, and how its last navigation went. Playwright's own calls do not mind an error status or a cut-off body."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, Literal, TypeVar

from msgspec import Struct
from playwright.async_api import CDPSession, Error, Page, Request, Response
from playwright.async_api import TimeoutError as PlaywrightTimeout

from declarative.base.errors import Failure
from declarative.crawl.browser.errors import NavigationFailure, brief, is_page_change
from declarative.crawl.browser.traffic import Traffic
from declarative.crawl.http.failures import status_failure, too_large

_T = TypeVar("_T")
LoadEvent = Literal["load", "domcontentloaded"]
CutShortCheck = Callable[[Response], Awaitable[bool]]

LOAD_SECONDS = 30
_STOP_SECONDS = 2
_ERROR_PAGE_SECONDS = 10
_MOST_PAGE_CHANGES = 5


class TabLimits(Struct, frozen=True, kw_only=True):
    """The seconds for a script and for a page or a request, and the bytes of a page (0 for any)."""

    script_seconds: float
    timeout: float
    max_size: int


def is_redirect(response: Response) -> bool:
    return 300 <= response.status < 400 and "location" in response.headers


def _is_bad(response: Response) -> bool:
    """Whether the status is an error, a part of a page, or a redirect that leads nowhere."""
    if is_redirect(response) or response.status == 304:
        return False
    return response.status >= 300 or response.status == 206


class Tab:
    """The one page of a context. `session` speaks Chromium's own protocol, for what Playwright cannot do."""

    def __init__(
        self, page: Page, session: CDPSession, traffic: Traffic, limits: TabLimits, is_cut_short: CutShortCheck | None
    ) -> None:
        self.page = page
        self.session = session
        self.traffic = traffic
        self.limits = limits
        # The reply to the last navigation, and the URLs that the tab has left since it was sent to one.
        self.response: Response | None = None
        self.redirects: list[str] = []
        self._is_cut_short = is_cut_short
        self._checked: Response | None = None
        self._navigations = 0
        self._until: LoadEvent = "load"
        self._request: Request | None = None
        self._failure: NavigationFailure | None = None
        self._may_recover = True
        self._arrived = asyncio.Event()
        self._shown = asyncio.Event()
        self._broken = asyncio.Event()
        self._document_id = ""
        self._size = 0
        page.on("framenavigated", self._on_shown)
        page.on("request", self._on_request)
        page.on("response", self._on_response)
        page.on("requestfinished", self._on_end)
        page.on("requestfailed", self._on_end)

    async def watch_size(self) -> None:
        """Stop a page that grows past the limit. Playwright tells a size only once all of the body is in memory."""
        if not self.limits.max_size:
            return
        main_frame = (await self.session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]

        def on_response(event: dict[str, Any]) -> None:
            if event["type"] == "Document" and event.get("frameId") == main_frame:
                self._document_id, self._size = event["requestId"], 0

        self.session.on("Network.responseReceived", on_response)
        self.session.on("Network.dataReceived", self._on_data)
        await self.session.send("Network.enable", {"maxTotalBufferSize": 1, "maxResourceBufferSize": 1})

    def _on_data(self, event: dict[str, Any]) -> Awaitable[None] | None:
        """Playwright runs the coroutine that a listener gives."""
        if event["requestId"] != self._document_id or self._request is None:
            return None
        self._size += event["dataLength"]
        if self._size <= self.limits.max_size:
            return None
        self._document_id = ""
        self._broken.set()
        self._fail(self._request.url, too_large(self.limits.max_size), 200)
        return self.tell("Page.stopLoading")

    async def tell(self, command: str, parameters: dict[str, Any] | None = None) -> None:
        """Send a command whose failure does not matter, since what it is about may have gone."""
        with suppress(Exception):
            await asyncio.wait_for(self.session.send(command, parameters), _STOP_SECONDS)

    async def _end_script(self) -> None:
        """End a script that does not end, so that the tab can go on to other work."""
        await self.tell("Runtime.terminateExecution")

    def _fail(self, url: str, message: str, status: int | None = None) -> None:
        """The first failure of a navigation is the one that is told."""
        if self._failure is None:
            self._failure = NavigationFailure(url, message, status)

    def _on_shown(self, frame: object) -> None:
        if frame is self.page.main_frame:
            self._shown.set()

    def _on_request(self, request: Request) -> None:
        with suppress(Error):  # a worker's request has no frame
            if request.is_navigation_request() and request.frame is self.page.main_frame:
                self._begin_navigation(request)

    def _begin_navigation(self, request: Request) -> None:
        if self._request is None:
            self.redirects = []
        else:
            self.redirects.append(self._request.url)
        self._request = request
        self._navigations += 1
        if self._may_recover:
            self._failure = None
        for event in (self._arrived, self._shown, self._broken):
            event.clear()

    def _on_response(self, response: Response) -> None:
        if response.request is not self._request:
            return
        self.response = response
        self.traffic.begin_page(response.request)
        if _is_bad(response):
            self._failure = NavigationFailure(response.url, str(status_failure(response.status)), response.status)
            self._may_recover = False  # an error page's own script may leave for the home page

    def _on_end(self, request: Request) -> None:
        if request is not self._request:
            return
        # An aborted navigation, as for a download, leaves the tab where it was.
        if request.failure and "ERR_ABORTED" not in request.failure:
            self._fail(request.url, request.failure)
            self._broken.set()
        if request.failure or self.response is None or not is_redirect(self.response):
            self._arrived.set()

    @property
    def is_good(self) -> bool:
        return self._failure is None

    @property
    def is_navigating(self) -> bool:
        return self._request is not None and not self._arrived.is_set()

    def check(self) -> None:
        """Raises NavigationFailure for as long as the tab shows a page that failed."""
        if self._failure:
            raise self._failure

    async def bounded(self, call: Awaitable[_T]) -> _T:
        """For the calls that have no time limit of their own, and so hang with a page's script. Raises Failure."""
        seconds = self.limits.script_seconds
        try:
            async with asyncio.timeout(seconds):
                return await call
        except TimeoutError:
            await self._end_script()
            raise Failure(f"the page's script took more than {seconds:g} s (DECLARATIVE_COMMAND_TIMEOUT)") from None

    async def read(self, call: Callable[[], Awaitable[_T]]) -> _T:
        """Look at the page. If it went on to another just then, look at that one."""
        for _ in range(_MOST_PAGE_CHANGES):
            try:
                return await self.bounded(call())
            except Error as error:
                if not is_page_change(error):
                    raise
            await self._unless_broken(self.page.wait_for_load_state(self._until))
        raise Failure("the page kept going on to others while it was read")

    async def evaluate(self, script: str, argument: Any = None) -> Any:
        """The value of a script that may safely run again."""
        return await self.read(lambda: self.page.evaluate(script, argument))

    async def _unless_broken(self, loading: Awaitable[object]) -> None:
        """Wait for a page to load, or for its body to break off, after which it never would."""

        async def broken() -> None:
            await self._broken.wait()
            await self._shown.wait()

        tasks = [asyncio.ensure_future(loading), asyncio.ensure_future(broken())]
        try:
            await next(asyncio.as_completed(tasks))
        finally:
            for task in tasks:
                task.cancel()

    async def check_arrival(self) -> None:
        """As `check`, and once for each page also see that its compressed body was whole."""
        response = self.response
        if self._is_cut_short and self.is_good and response and response is not self._checked:
            self._checked = response
            if await self.bounded(self._is_cut_short(response)):
                self._fail(response.url, "the compressed body is cut off")
        self.check()

    async def goto(self, url: str, until: LoadEvent, seconds: float) -> None:
        """Raises NavigationFailure."""
        # A change of fragment alone would ask for nothing, and leave the page that failed in place.
        starts_afresh = self._failure is not None and "#" in url
        self._failure, self._request, self._document_id = None, None, ""
        self._until = until
        self.before_action()
        try:
            if starts_afresh:
                await self.page.goto("about:blank", timeout=seconds * 1000)
            self._shown.clear()
            self._broken.clear()
            await self._unless_broken(self.page.goto(url, wait_until=until, timeout=seconds * 1000))
        except PlaywrightTimeout:
            self._fail(url, f"timed out after {seconds:g} s")
            await self._end_script()
        except Error as error:
            reason = brief(error).removesuffix(f" at {url}")
            self._fail(url, reason)
            if "net::ERR_" in reason and "ERR_ABORTED" not in reason:
                # Chromium now loads its error page, which would interrupt the next navigation.
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._shown.wait(), min(seconds, _ERROR_PAGE_SECONDS))
        await self.check_arrival()

    def before_action(self) -> int:
        """Take a navigation from now on as the spec's own. Gives the count for `finish_navigation`."""
        self._may_recover = True
        if not self.is_navigating:
            self._request = None
        return self._navigations

    def has_navigated(self, before: int) -> bool:
        return self._navigations != before

    async def finish_navigation(self, before: int) -> None:
        """If a navigation has begun since the count was `before`, wait for its page. Raises NavigationFailure."""
        if not self.has_navigated(before) or self._request is None:
            return
        try:
            await asyncio.wait_for(self._arrived.wait(), LOAD_SECONDS)
            await self._unless_broken(self.page.wait_for_load_state("load", timeout=LOAD_SECONDS * 1000))
        except (TimeoutError, PlaywrightTimeout):
            await self._end_script()
            self._fail(self._request.url, f"timed out after {LOAD_SECONDS} s")
        await self.check_arrival()
