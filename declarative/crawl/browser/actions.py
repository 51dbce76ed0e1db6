"""What a plan's single steps do to a tab."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, assert_never

from playwright.async_api import Error, Locator
from playwright.async_api import TimeoutError as PlaywrightTimeout
from scrapy.settings import BaseSettings

from declarative.base import links
from declarative.base.errors import Failure, Span, quoted
from declarative.base.limits import Limits
from declarative.crawl.browser.scrape import for_playwright
from declarative.crawl.browser.tab import NavigationFailure, Tab
from declarative.crawl.http.middlewares import retry_after, too_long_a_wait
from declarative.extraction.regexes import Timed
from declarative.tree import steps

_T = TypeVar("_T")
_POLL_SECONDS = 0.05
_FOCUSED = """() => {
  let element = document.activeElement ?? document.body;
  while (element.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
  return element;
}"""


class NotThere(Failure):
    """Every selector of a step timed out."""


def number(value: steps.Number) -> float:
    with suppress(ValueError):
        if math.isfinite(result := float(value)):
            return result
    raise Failure(f"{quoted(str(value))} is not a number")


class Actions:
    def __init__(self, tab: Tab, settings: BaseSettings, limits: Limits) -> None:
        self.tab = tab
        self._page = tab.page
        self._settings = settings
        self._limits = limits
        self._counts: dict[Span, int] = {}

    def _patience(self, timeout: steps.Number) -> float:
        """Playwright takes 0 for no limit, and a run must end."""
        return number(timeout) or 1000 * self._limits.command_timeout or 1

    def locator(self, selector: str) -> Locator:
        return self._page.locator(for_playwright(selector))

    async def read(self, call: Callable[[], Awaitable[_T]]) -> _T:
        """Look at the page. If it went on to another just then, look at that one."""
        try:
            return await self.tab.bounded(call())
        except Error as error:
            if "context was destroyed" not in str(error):
                raise
        await self._page.wait_for_load_state("load")
        return await self.tab.bounded(call())

    async def count(self, *selectors: str) -> int:
        for selector in selectors:
            if found := await self.read(self.locator(selector).count):
                return found
        return 0

    async def count_until_changed(self, selectors: tuple[str, ...], before: int, seconds: float) -> int:
        deadline = time.monotonic() + seconds
        while (found := await self.count(*selectors)) == before and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
        return found

    async def _on_first(self, selectors: list[str], act: Callable[[Locator], Awaitable[Any]]) -> None:
        """Act on the first selector that does not time out, which then moves to the front of the list."""
        before = self.tab.before_action()
        for selector in selectors:
            try:
                await act(self.locator(selector).first)
            except PlaywrightTimeout:
                continue
            selectors.insert(0, selectors.pop(selectors.index(selector)))
            await self.tab.finish_navigation(before)
            return
        raise NotThere(f"timed out waiting for {' or '.join(map(quoted, selectors))}")

    async def _unless_navigating(self, action: Awaitable[None]) -> None:
        """For a click or a key on an element that is there. If it times out, a new page may have taken the time."""
        before = self.tab.before_action()
        try:
            await action
        except PlaywrightTimeout:
            if not self.tab.has_navigated(before):
                raise

    async def _visit(self, url: str) -> None:
        if not links.is_web(url):
            raise NavigationFailure(url, "only http(s) URLs are visited")
        if self._page.url == url and self.tab.is_good:
            return
        retried = {None, *map(int, self._settings.getlist("RETRY_HTTP_CODES"))}
        tries, waited = self._settings.getint("RETRY_TIMES") * self._settings.getbool("RETRY_ENABLED"), 0.0
        for tries_left in range(tries, -1, -1):
            try:
                await self.tab.goto(url, "load", min(30, self._settings.getfloat("DOWNLOAD_TIMEOUT")))
                return
            except NavigationFailure as error:
                if error.status not in retried or "timed out" in str(error):
                    raise
                response = self.tab.response if error.status else None
                wait = retry_after(response.headers.get("retry-after") if response else None) or 0
                if (waited := waited + wait) > self._limits.max_retry_after:
                    raise NavigationFailure(error.url, f"{error}{too_long_a_wait(wait, self._limits)}") from None
                if not tries_left:
                    raise
            await asyncio.sleep(wait)

    async def _click(self, step: steps.Click) -> None:
        options: dict[str, Any] = {"button": step.button, "force": step.force, "modifiers": list(step.modifiers)}
        options |= {"delay": number(step.delay), "timeout": self._patience(step.timeout)}
        if step.position:
            options["position"] = dict(zip("xy", map(number, step.position), strict=True))

        async def click(locator: Locator) -> None:
            await locator.wait_for(state="attached", timeout=options["timeout"])
            await self._unless_navigating(locator.click(**options))

        selectors = list(step.selectors)
        for _ in range(int(number(step.count))):
            await self._on_first(selectors, click)

    async def _focused(self) -> Any:
        frame: Any = self._page.main_frame
        while frame:
            element = await frame.evaluate_handle(_FOCUSED)
            frame = await element.content_frame()
        return element

    async def _press_on(self, key: str, step: steps.Press, locator: Locator | None) -> None:
        # On an element, unlike on the keyboard itself, Playwright waits for a navigation that the key starts.
        if locator:
            element: Any = await locator.element_handle(timeout=self._patience(step.timeout))
        else:
            element = await self.tab.bounded(self._focused())
        press, delay = element.type if len(key) == 1 and not key.isascii() else element.press, number(step.delay)
        await self._unless_navigating(press(key, delay=delay, timeout=self._patience(step.timeout) + delay))

    async def _press(self, step: steps.Press) -> None:
        selectors = list(step.selectors)
        for key in step.keys:
            if selectors:
                await self._on_first(selectors, partial(self._press_on, key, step))
            else:
                before = self.tab.before_action()
                await self._press_on(key, step, None)
                await self.tab.finish_navigation(before)

    async def _block(self, patterns: tuple[str, ...]) -> None:
        regexes = []
        for pattern in patterns:
            with suppress(ValueError):
                regexes.append(Timed(pattern, self._limits.regex_timeout))

        def is_blocked(url: str) -> bool:
            try:
                return any(pattern in url for pattern in patterns) or any(regex.search(url) for regex in regexes)
            except Failure:
                return True

        await self.tab.bounded(self._page.route(is_blocked, lambda route: route.abort()))

    async def _wait_for_change(self, step: steps.WaitForChange) -> None:
        before = self._counts[step.where] if step.where in self._counts else await self.count(*step.selectors)
        seconds = number(step.seconds) * (2 ** min(number(step.repeat), 20) - 1)
        self._counts[step.where] = await self.count_until_changed(step.selectors, before, seconds)

    async def do(self, step: steps.Action) -> None:
        """Raises Failure, or Playwright's errors."""
        page: Any = self._page
        match step:
            case steps.Visit():
                await self._visit(step.url)
            case steps.Click():
                await self._click(step)
            case steps.Press():
                await self._press(step)
            case steps.Type():
                await self._on_first(
                    list(step.selectors), lambda on: on.fill(step.text, timeout=self._patience(step.timeout))
                )
            case steps.WaitForEvent():
                await page.wait_for_load_state(step.event, timeout=self._patience(step.timeout))
            case steps.Sleep():
                await asyncio.sleep(number(step.seconds))
            case steps.WaitForElement():
                options: dict[str, Any] = {"state": step.state, "timeout": self._patience(step.timeout)}
                await self._on_first(list(step.selectors), lambda on: on.wait_for(**options))
            case steps.WaitForChange():
                await self._wait_for_change(step)
            case steps.BlockRoutes():
                await self._block(step.patterns)
            case steps.ScrollDown():
                await self.read(lambda: page.evaluate("scrollTo(0, document.scrollingElement.scrollHeight)"))
            case _:
                assert_never(step)
