"""A page, and how its last navigation went. Playwright's own calls do not mind an error status or a cut-off body."""

import asyncio
import re
from collections.abc import Awaitable
from contextlib import suppress
from typing import Literal, TypeVar

from playwright.async_api import Error, Page, Request, Response
from playwright.async_api import TimeoutError as PlaywrightTimeout

from declarative.crawl.fetch import status_failure
from declarative.tree.errors import Failure, FetchFailure

_T = TypeVar("_T")
LOAD_SECONDS = 30


class NavigationFailure(FetchFailure):
    """Its message does not name the `url`."""

    def __init__(self, url: str, message: str, status: int | None = None) -> None:
        super().__init__(message, status)
        self.url = url


def brief(error: BaseException) -> str:
    """The first line of Playwright's message, less the name of the call."""
    return re.sub(r"^\w+\.\w+: ", "", str(error).strip().partition("\n")[0]) or type(error).__name__


class Tab:
    def __init__(self, page: Page, script_seconds: float, max_size: int) -> None:
        self.page = page
        self.navigations = 0
        self.response: Response | None = None
        self._script_seconds = script_seconds
        self._max_size = max_size
        self._request: Request | None = None
        self._failure: NavigationFailure | None = None
        self._arrived = asyncio.Event()
        page.on("request", self._on_request)
        page.on("response", self._on_response)
        page.on("requestfinished", self._on_end)
        page.on("requestfailed", self._on_end)

    def _on_request(self, request: Request) -> None:
        with suppress(Error):  # a worker's request has no frame
            if request.is_navigation_request() and request.frame is self.page.main_frame:
                self._request, self._failure = request, None
                self.navigations += 1
                self._arrived.clear()

    def _on_response(self, response: Response) -> None:
        if response.request is self._request:
            self.response = response
            if response.status >= 400:
                self._failure = NavigationFailure(response.url, str(status_failure(response.status)), response.status)

    def _on_end(self, request: Request) -> None:
        if request is not self._request:
            return
        # An aborted navigation, as for a download, leaves the tab where it was.
        if request.failure and "ERR_ABORTED" not in request.failure:
            self._failure = self._failure or NavigationFailure(request.url, request.failure)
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
            message = f"the page's script took more than {self._script_seconds:g} s (DECLARATIVE_COMMAND_TIMEOUT)"
            raise Failure(message) from None

    async def goto(self, url: str, until: Literal["load", "networkidle"], seconds: float = LOAD_SECONDS) -> None:
        """Raises NavigationFailure."""
        self._failure = None
        try:
            await self.page.goto(url, wait_until=until, timeout=seconds * 1000)
        except Error as error:
            reason = f"timed out after {seconds:g} s" if isinstance(error, PlaywrightTimeout) else brief(error)
            self._failure = self._failure or NavigationFailure(url, reason.removesuffix(f" at {url}"))
            if "net::ERR_" in reason:
                # Chromium now loads its error page, which would interrupt the next navigation.
                with suppress(Error):
                    await self.page.wait_for_url("chrome-error://**", timeout=500)
        self.check()

    async def finish_navigation(self, before: int) -> None:
        """If a navigation has begun since the count was `before`, wait for its page. Raises NavigationFailure."""
        if self.navigations == before or self._request is None:
            return
        try:
            await asyncio.wait_for(self._arrived.wait(), LOAD_SECONDS)
            await self.page.wait_for_load_state("load", timeout=LOAD_SECONDS * 1000)
        except (TimeoutError, PlaywrightTimeout):
            self._failure = self._failure or NavigationFailure(self._request.url, f"timed out after {LOAD_SECONDS} s")
        self.check()
