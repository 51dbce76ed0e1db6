"""A page, and how its last navigation went. Playwright's own calls do not mind an error status or a cut-off body."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, Literal, TypeVar

from playwright.async_api import CDPSession, Error, Page, Request, Response
from playwright.async_api import TimeoutError as PlaywrightTimeout

from declarative.base.errors import Failure, FetchFailure
from declarative.crawl.fetch import status_failure, too_large

_T = TypeVar("_T")
CutShort = Callable[[Response], Awaitable[bool]]
LOAD_SECONDS = 30
_STOP_SECONDS = 2
_ERROR_PAGE_SECONDS = 10
_GONE = re.compile("has been closed|(Page|Target) crashed|Connection closed|handler is closed|maybe frame was detached")


class NavigationFailure(FetchFailure):
    """Its message does not name the `url`."""

    def __init__(self, url: str, message: str, status: int | None = None) -> None:
        super().__init__(message, status)
        self.url = url


def brief(error: BaseException) -> str:
    """The first line of Playwright's message, less the name of the call."""
    text = re.sub(r"^\w+\.\w+: ", "", str(error).strip().partition("\n")[0]) or type(error).__name__
    return "the browser crashed or was killed" if _GONE.search(text) else text


class Tab:
    """`session` speaks Chromium's own protocol, for what Playwright cannot do."""

    def __init__(
        self, page: Page, session: CDPSession, script_seconds: float, max_size: int, is_cut_short: CutShort | None
    ) -> None:
        self.page = page
        self.session = session
        self._navigations = 0
        self.response: Response | None = None
        self._script_seconds = script_seconds
        self._max_size = max_size
        self._is_cut_short = is_cut_short
        self._checked: Response | None = None
        self._request: Request | None = None
        self._failure: NavigationFailure | None = None
        self._may_recover = True
        self._arrived = asyncio.Event()
        self._shown = asyncio.Event()
        self._broken = asyncio.Event()
        self._document = ""
        self._size = 0
        page.on("framenavigated", lambda frame: self._shown.set() if frame is page.main_frame else None)
        page.on("request", self._on_request)
        page.on("response", self._on_response)
        page.on("requestfinished", self._on_end)
        page.on("requestfailed", self._on_end)

    async def watch_size(self) -> None:
        """Playwright tells the size of a body only once all of it is in memory."""
        if not self._max_size:
            return
        main_frame = (await self.session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]

        def on_response(event: dict[str, Any]) -> None:
            if event["type"] == "Document" and event.get("frameId") == main_frame:
                self._document, self._size = event["requestId"], 0

        self.session.on("Network.responseReceived", on_response)
        self.session.on("Network.dataReceived", self._on_data)
        await self.session.send("Network.enable", {"maxTotalBufferSize": 1, "maxResourceBufferSize": 1})

    def _on_data(self, event: dict[str, Any]) -> Awaitable[None] | None:
        """Playwright runs the coroutine that a listener gives."""
        if event["requestId"] == self._document and self._request:
            self._size += event["dataLength"]
            if self._size > self._max_size:
                self._document = ""
                self._broken.set()
                self._failure = self._failure or NavigationFailure(self._request.url, too_large(self._max_size), 200)
                return self._tell("Page.stopLoading")
        return None

    async def _tell(self, command: str) -> None:
        with suppress(Exception):  # the tab may have gone, or its driver
            await asyncio.wait_for(self.session.send(command), _STOP_SECONDS)

    async def _free(self) -> None:
        """End a script that does not, so that the tab can go on to other work."""
        await self._tell("Runtime.terminateExecution")

    def _on_request(self, request: Request) -> None:
        with suppress(Error):  # a worker's request has no frame
            if request.is_navigation_request() and request.frame is self.page.main_frame:
                self._request = request
                self._failure = None if self._may_recover else self._failure
                self._navigations += 1
                for event in (self._arrived, self._shown, self._broken):
                    event.clear()

    def _on_response(self, response: Response) -> None:
        if response.request is self._request:
            self.response = response
            leads_nowhere = response.status >= 300 and response.status != 304 and "location" not in response.headers
            if response.status >= 400 or response.status == 206 or leads_nowhere:
                self._failure = NavigationFailure(response.url, str(status_failure(response.status)), response.status)
                self._may_recover = False  # an error page's own script may leave for the home page

    def _on_end(self, request: Request) -> None:
        if request is not self._request:
            return
        # An aborted navigation, as for a download, leaves the tab where it was.
        if request.failure and "ERR_ABORTED" not in request.failure:
            self._failure = self._failure or NavigationFailure(request.url, request.failure)
            self._broken.set()
        if request.failure or not (
            self.response and 300 <= self.response.status < 400 and "location" in self.response.headers
        ):
            self._arrived.set()

    @property
    def is_good(self) -> bool:
        return self._failure is None

    def check(self) -> None:
        """Raises NavigationFailure for as long as the tab shows a page that failed."""
        if self._failure:
            raise self._failure

    async def bounded(self, call: Awaitable[_T]) -> _T:
        """For the calls that have no time limit of their own, and so hang with a page's script. Raises Failure."""
        try:
            return await asyncio.wait_for(call, self._script_seconds)
        except TimeoutError:
            await self._free()
            message = f"the page's script took more than {self._script_seconds:g} s (DECLARATIVE_COMMAND_TIMEOUT)"
            raise Failure(message) from None

    async def _unless_broken(self, loading: Awaitable[object]) -> None:
        """A page whose body broke off never finishes loading."""

        async def broken() -> None:
            await self._broken.wait()
            await self._shown.wait()

        tasks = [asyncio.ensure_future(loading), asyncio.ensure_future(broken())]
        try:
            await next(asyncio.as_completed(tasks))
        finally:
            for task in tasks:
                task.cancel()

    async def _check_arrival(self) -> None:
        """Raises NavigationFailure, or Failure."""
        if self._is_cut_short and self.is_good and (response := self.response) and response is not self._checked:
            self._checked = response
            if await self.bounded(self._is_cut_short(response)):
                self._failure = NavigationFailure(response.url, "the compressed body is cut off")
        self.check()

    async def goto(self, url: str, until: Literal["load", "networkidle"], seconds: float = LOAD_SECONDS) -> None:
        """Raises NavigationFailure."""
        # A change of fragment alone would ask for nothing, and leave the page that failed in place.
        starts_afresh = self._failure is not None and "#" in url
        self._failure, self._document = None, ""
        self.before_action()
        try:
            if starts_afresh:
                await self.page.goto("about:blank", timeout=seconds * 1000)
            self._shown.clear()
            self._broken.clear()
            await self._unless_broken(self.page.goto(url, wait_until=until, timeout=seconds * 1000))
        except Error as error:
            reason = f"timed out after {seconds:g} s" if isinstance(error, PlaywrightTimeout) else brief(error)
            self._failure = self._failure or NavigationFailure(url, reason.removesuffix(f" at {url}"))
            if isinstance(error, PlaywrightTimeout):
                await self._free()
            elif "net::ERR_" in reason and "ERR_ABORTED" not in reason:
                # Chromium now loads its error page, which would interrupt the next navigation.
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._shown.wait(), min(seconds, _ERROR_PAGE_SECONDS))
        await self._check_arrival()

    def before_action(self) -> int:
        """A navigation from now on is the spec's own. Gives the count for `finish_navigation`."""
        self._may_recover = True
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
            await self._free()
            self._failure = self._failure or NavigationFailure(self._request.url, f"timed out after {LOAD_SECONDS} s")
        await self._check_arrival()
