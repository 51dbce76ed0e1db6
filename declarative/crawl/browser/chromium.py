"""One Chromium for a run, through scrapy-playwright, started when the first tab is needed."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from itertools import count
from typing import Any

from playwright.async_api import Browser
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy_playwright.handler import ScrapyPlaywrightDownloadHandler
from scrapy_playwright.provider import PlaywrightBrowserProvider

from declarative.base.errors import Failure
from declarative.base.limits import Limits
from declarative.crawl.browser.cut_short import is_cut_short
from declarative.crawl.browser.tab import Tab, brief

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
# Chromium refuses this port, so it opens no connection at all.
_NOWHERE = "https://localhost:1"
_DISABLED = (
    # Each window would draw its address bar's menus in a process of their own, which costs more than most pages do.
    "WebUIOmniboxPopup WebUIOmniboxAimPopup "
    # Each navigation would build a new frame, which slows the first script after it.
    "RenderDocument "
    # The flag replaces Playwright's, so the rest are those that it turns off.
    "AimEnabled AvoidCorsURLLoaderRestartOnRedirect AvoidUnnecessaryBeforeUnloadCheckSync DestroyProfileOnBrowserClose "
    "HttpsFirstBalancedModeAutoEnable HttpsUpgrades LensOverlay MediaRouter NetworkTimeServiceQuerying "
    "OptimizationHints PaintHolding PreconnectToSearch ThirdPartyStoragePartitioning"
).split()
_FLAGS = (
    f"--disable-features={','.join(_DISABLED)}",
    # So that the browser contacts no host on its own account.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
    "--disable-gpu",
    # These services pass over the flags above; autofill would even describe each page's forms to Google.
    f"--autofill-server-url={_NOWHERE}",
    f"--component-updater=url-source={_NOWHERE}",
    f"--gaia-url={_NOWHERE}",
    f"--gcm-checkin-url={_NOWHERE}",
    # Otherwise a cookie goes to every port of its host. The flag replaces Playwright's, so the second feature is its.
    "--enable-features=EnablePortBoundCookies,SkipListAccountsWithoutGaiaCookies",
)
_START_SECONDS = 60
_CLOSE_SECONDS = 5


class Provider(PlaywrightBrowserProvider):  # type: ignore[misc]
    """Takes Chromium from the settings, else Playwright's own, else one on PATH."""

    async def launch_browser(self) -> Browser:
        options = self.config.launch_options
        if self.config.browser_type_name == "chromium" and not (self.config.cdp_url or self.config.connect_url):
            options["args"] = list(dict.fromkeys([*_FLAGS, *options.get("args", ())]))
            options.setdefault("handle_sigint", False)
            if not options.get("executable_path") and not options.get("channel"):
                own = self.browser_type.executable_path
                options["executable_path"] = (
                    own if os.path.exists(own) else next(filter(None, map(shutil.which, _NAMES)), None)
                )
                if not options["executable_path"]:
                    raise Failure(
                        "this spec needs Chromium, and none was found; install it with your system's packages"
                        " or with `playwright install chromium`, or name it in the setting DECLARATIVE_CHROMIUM"
                    )
        browser: Browser = await super().launch_browser()
        return browser


class Chromium:
    def __init__(self, crawler: Crawler, limits: Limits) -> None:
        self.crawler = crawler
        self.limits = limits
        self._handler: Any = None
        self._starting = asyncio.Lock()
        self._room = asyncio.Semaphore(crawler.settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN") or 8)
        self._numbers = count()
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def _is_direct(self) -> bool:
        settings = self.crawler.settings
        is_remote = settings.get("PLAYWRIGHT_CDP_URL") or settings.get("PLAYWRIGHT_CONNECT_URL")
        return not is_remote and "proxy" not in str(settings.get("PLAYWRIGHT_LAUNCH_OPTIONS"))

    def keep(self, task: asyncio.Task[None]) -> None:
        """See that a task that uses the browser ends before it does."""
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _page(self, options: dict[str, Any]) -> Any:
        if self._handler is None:
            self._handler = ScrapyPlaywrightDownloadHandler(self.crawler)
            if path := self.crawler.settings.get("DECLARATIVE_CHROMIUM") or os.environ.get("DECLARATIVE_CHROMIUM"):
                self._handler.config.launch_options["executable_path"] = path
            # The signal that it waits for was sent long ago.
            await self._handler._maybe_launch_in_thread()
        meta = {"playwright_context": f"declarative-{next(self._numbers)}", "playwright_context_kwargs": options}
        return await self._handler._create_page(Request("about:blank", meta=meta), self.crawler.spider)

    async def _open(self, options: dict[str, Any]) -> Any:
        async with self._starting:
            while True:
                is_new = self._handler is None
                try:
                    async with asyncio.timeout(_START_SECONDS):
                        return await self._page(options)
                except Exception as error:
                    # After its driver has been killed, a handler never works again.
                    await self._close_handler()
                    if is_new:
                        raise Failure(
                            str(error) if isinstance(error, Failure) else f"cannot start Chromium: {brief(error)}"
                        ) from None

    @asynccontextmanager
    async def tab(self, max_size: int, **options: Any) -> AsyncIterator[Tab]:
        """A page with cookies of its own. Raises Failure, or Playwright's errors."""
        async with self._room:
            page = await self._open({"accept_downloads": False, **options})
            try:
                # A request of our own must not go round the browser's proxy, or come from another machine than it.
                is_direct = not options.get("proxy") and self._is_direct
                check = partial(is_cut_short, self.crawler) if is_direct else None
                tab = Tab(page, await page.context.new_cdp_session(page), self.limits.command_timeout, max_size, check)
                await tab.watch_size()
                yield tab
            finally:
                with suppress(Exception):
                    await asyncio.wait_for(page.context.close(), _CLOSE_SECONDS)

    async def _close_handler(self) -> None:
        handler, self._handler = self._handler, None
        if handler:
            with suppress(Exception):
                await asyncio.wait_for(handler.close(), _CLOSE_SECONDS)
            with suppress(Exception):  # the driver takes the browser with it, even one that hangs
                await asyncio.wait_for(handler.browser_provider.close(), _CLOSE_SECONDS)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._close_handler()
