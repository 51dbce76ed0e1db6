"""How many tabs are open: those that render one page after another, and those of visits."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

import psutil

from declarative.crawl.browser.cookies import TabCookies
from declarative.crawl.browser.pictures import PictureSkipper
from declarative.crawl.browser.profile import Profile
from declarative.crawl.browser.storage import StorageWiper
from declarative.crawl.browser.tab import Tab

# A tab costs more than a page. Past what keeps the processors busy, one is opened only if none comes free in time.
_EAGER_TABS = (os.cpu_count() or 1) + 1
_FREE_TAB_SECONDS = 0.2
# While the processors are busy, pages are not waiting for the site, and a free tab is worth a longer wait.
_BUSY_PERCENT = 70
_MOST_WAITS = 8
_LEAVE_SECONDS = 3
_STALL_SECONDS = 2
_TICK_SECONDS = 0.02


class PooledTab:
    """A tab, and what goes with it from page to page."""

    def __init__(self, tab: Tab, profile: Profile) -> None:
        self.tab = tab
        self.profile = profile
        self.cookies = TabCookies(tab)
        self.skipper: PictureSkipper | None = None
        # After a login, pages share its storage as they would in a person's browser.
        self.wiper = StorageWiper(tab, keeps_storage=profile.storage is not None)


class TabPool:
    """Lends at most `most` tabs at a time, and keeps them for later pages with the same profile."""

    def __init__(
        self, open_tab: Callable[[Profile], Awaitable[Tab]], close_tab: Callable[[Tab], Awaitable[None]], most: int
    ) -> None:
        self._open_tab = open_tab
        self._close_tab = close_tab
        self._most = most
        self._room = asyncio.Semaphore(most)
        self._choosing = asyncio.Lock()
        self._returned = asyncio.Event()
        self._idle: list[PooledTab] = []
        self._lent: list[PooledTab] = []

    def _take_idle(self, profile: Profile) -> PooledTab | None:
        self._idle = [pooled for pooled in self._idle if not pooled.tab.page.is_closed()]
        for pooled in self._idle:
            if pooled.profile == profile:
                self._idle.remove(pooled)
                return pooled
        return None

    async def _used_tab(self, profile: Profile) -> PooledTab | None:
        pooled = self._take_idle(profile)
        if pooled is not None or sum(each.profile == profile for each in self._lent) < _EAGER_TABS:
            return pooled
        self._returned.clear()
        psutil.cpu_percent()  # each call measures from the last
        for _ in range(_MOST_WAITS):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._returned.wait(), _FREE_TAB_SECONDS)
            if self._returned.is_set() or psutil.cpu_percent() < _BUSY_PERCENT:
                break
        return self._take_idle(profile)

    async def _choose(self, profile: Profile, *, is_fresh: bool) -> PooledTab:
        async with self._choosing:
            pooled = None
            if not is_fresh:
                pooled = await self._used_tab(profile)
            if pooled is None:
                if self._idle and len(self._idle) + len(self._lent) >= self._most:
                    await self._close_tab(self._idle.pop(0).tab)
                pooled = PooledTab(await self._open_tab(profile), profile)
            self._lent.append(pooled)
            return pooled

    async def _keep(self, pooled: PooledTab) -> bool:
        """Make a tab ready for another page, and say whether it is."""
        if len(pooled.tab.page.context.pages) > 1:  # its page has opened a window
            return False
        try:
            await asyncio.wait_for(pooled.wiper.leave_page(), _LEAVE_SECONDS)
        except Exception:  # the page hangs, or the browser has gone
            return False
        self._idle.append(pooled)
        return True

    @asynccontextmanager
    async def lend(self, profile: Profile, *, is_fresh: bool, is_reusable: bool) -> AsyncIterator[PooledTab]:
        """A tab for one page. One that `is_fresh` has nothing cached, and one whose page fails is never used again."""
        async with self._room:
            pooled = await self._choose(profile, is_fresh=is_fresh)
            is_kept = False
            try:
                yield pooled
                is_kept = is_reusable and pooled.tab.is_good and await self._keep(pooled)
            finally:
                self._lent.remove(pooled)
                self._returned.set()
                if not is_kept:
                    await self._close_tab(pooled.tab)


class VisitRoom:
    """Lets at most `most` visits of one line of the spec have a tab.

    A visit keeps its tab while the engine does other work, which may include the very visit that waits here. So when
    all of them have rested for a while, one more is let in.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self._inside = 0
        self._resting = 0
        self._last_work = 0.0
        self._queue = asyncio.Lock()

    def _is_stalled(self) -> bool:
        return self._resting == self._inside and time.monotonic() - self._last_work > _STALL_SECONDS

    @asynccontextmanager
    async def place(self) -> AsyncIterator[None]:
        async with self._queue:
            while self._inside >= self._most and not self._is_stalled():
                await asyncio.sleep(_TICK_SECONDS)
            self._inside += 1
        try:
            yield
        finally:
            self._inside -= 1

    @contextmanager
    def resting(self) -> Iterator[None]:
        """For the time in which a visit waits to be asked for its next page."""
        self._resting += 1
        self._last_work = time.monotonic()
        try:
            yield
        finally:
            self._resting -= 1
