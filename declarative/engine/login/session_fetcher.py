"""The way to a site that has logins: they run first, and again when the session turns out to be over."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from msgspec import Struct, structs

from declarative.base.errors import FetchFailure
from declarative.base.escapes import Escape, to_bytes
from declarative.base.responses import Response
from declarative.engine.fetching.requests import Browsing, Fetcher, LoadedPage, Request, TabVisit
from declarative.engine.fetching.retries import RetryPolicy
from declarative.engine.fetching.session import SharedValues
from declarative.engine.fetching.shared_answers import SharedAnswers
from declarative.extraction.recognize.logins import asks_for_password

if TYPE_CHECKING:
    from declarative.engine.login.pages import LoginPages

_T = TypeVar("_T")
_ESCAPE_BY_FIRST_BYTE = {b"{": Escape.JSON, b"[": Escape.JSON, b"<": Escape.XML, b"-": Escape.NONE}


class SessionOver(FetchFailure):
    """The site wants a login instead of giving the page."""


class LoggedIn(Struct, frozen=True):
    """What the logins leave behind. `distrust` is called if no session that they give opens any page."""

    pages: "LoginPages"
    distrust: Callable[[], None]


class _PageAttempts:
    """The attempts to get one page."""

    __slots__ = ("has_renewed", "session")

    def __init__(self) -> None:
        # In which the last attempt began to ask. None if its answer had been fetched beforehand.
        self.session: int | None = None
        self.has_renewed = False


_current_page: ContextVar[_PageAttempts | None] = ContextVar("current_page", default=None)


def _shows_session_over(error: FetchFailure) -> bool:
    if isinstance(error, SessionOver) or error.status == HTTPStatus.UNAUTHORIZED:
        return True
    # Without a status, a step has failed on the page.
    may_be_login = error.status in (None, HTTPStatus.FORBIDDEN)
    return may_be_login and error.response is not None and asks_for_password(error.response)


class SessionFetcher:
    """A `Fetcher` whose requests wait while a login runs. `session` counts the logins so far.

    The page that has a session renewed is then asked for alone. So it is either had or known to be closed to us,
    however soon the site ends its sessions, and no page causes more than one login.
    """

    def __init__(
        self, fetcher: Fetcher, shared: SharedValues, log_in: Callable[[], Awaitable[LoggedIn]] | None = None
    ) -> None:
        self.in_flight = 0
        self._fetcher = fetcher
        self._answers = SharedAnswers(fetcher.fetch)
        self._shared = shared
        self._log_in = log_in
        self._logged_in: LoggedIn | None = None
        self._renewal: asyncio.Task[None] | None = None
        self._goes_first: _PageAttempts | None = None
        self._last_good_session = 0
        self._being_read = 0
        self._change = asyncio.Event()

    @property
    def retry_policy(self) -> RetryPolicy:
        return self._fetcher.retry_policy

    @property
    def session(self) -> int:
        return self._shared.logins

    @property
    def has_login(self) -> bool:
        return self._log_in is not None

    def is_login_page(self, url: str) -> bool:
        return self._logged_in is not None and self._logged_in.pages.has_address(url)

    async def log_in(self) -> None:
        """Raises LoginFailure."""
        if self._log_in:
            self._logged_in = await self._log_in()

    async def fetch(self, request: Request) -> Response:
        return await self._send(request, self._answers.fetch if request.is_shared else self._fetcher.fetch)

    async def download(self, request: Request, path: Path) -> Response:
        from declarative.engine.downloads import checks

        async def attempt() -> Response:
            response = await self._send(request, lambda sent: self._fetcher.download(sent, path))
            if self.has_login and checks.is_login_page(path, response):
                raise SessionOver("a login page came instead of the file")
            return response

        return await self.with_session(attempt)

    def visit(self, request: Request | None, browsing: Browsing) -> TabVisit:
        if request is None or not self.has_login:
            return self._fetcher.visit(request, browsing)
        return _VisitInSession(self, request, lambda: self._fetcher.visit(self._renewed(request), browsing))

    async def _send(self, request: Request, send: Callable[[Request], Awaitable[Response]]) -> Response:
        async with self.turn(request):
            response = await send(self._renewed(request))
            self.refuse_login(request, response)
        return response

    @asynccontextmanager
    async def turn(self, request: Request) -> AsyncIterator[None]:
        """For the time in which a request is on its way. It begins when no login stands before it."""
        page = _current_page.get()
        while self._renewal or self._goes_first not in (None, page):
            await self._next_change()
        if page and page.session is None:
            page.session = self.session
        self.in_flight += 1
        try:
            yield
        except FetchFailure as error:
            if error.response is not None and error.status and not isinstance(error, SessionOver):
                self.refuse_login(request, error.response, only_redirects=True)
            raise
        finally:
            self.in_flight -= 1
            self._announce_change()
            if page and page is self._goes_first:
                # Its steps may ask for more at once.
                asyncio.get_running_loop().call_soon(self._end_first_turn, page)

    async def until_read(self, reading: Awaitable[_T]) -> _T:
        """Wait for a page that is read elsewhere. As one in flight does, it may yet show that the session is good."""
        self._being_read += 1
        try:
            return await reading
        finally:
            self._being_read -= 1
            self._announce_change()

    def refuse_login(self, request: Request, response: Response, *, only_redirects: bool = False) -> None:
        """Raises SessionOver if the login has come in place of what was asked for."""
        if self._logged_in is None or (only_redirects and not response.redirects):
            return
        sign = self._logged_in.pages.sign_in(request, response)
        if sign:
            response.forget()
            raise SessionOver(sign)

    def _renewed(self, request: Request) -> Request:
        """A request may be older than the session, or come from a page that is. Other sites get no new secret."""
        values = self._shared.login_values
        if not values.names or not request.client.trusts(request.url):
            return request
        escape = _ESCAPE_BY_FIRST_BYTE.get(request.body.lstrip()[:1], Escape.PERCENT)
        body = values.renewed(request.body.decode(errors="surrogateescape"), escape)
        return structs.replace(request, url=values.renewed(request.url, Escape.PERCENT), body=to_bytes(body))

    def _announce_change(self) -> None:
        if self._log_in:
            self._change.set()
            self._change.clear()

    async def _next_change(self) -> None:
        """Raises the LoginFailure of a renewal."""
        if self._renewal:
            await asyncio.shield(self._renewal)
        else:
            await self._change.wait()

    def _end_first_turn(self, page: _PageAttempts) -> None:
        if page is self._goes_first and not self._renewal and not self.in_flight:
            self._goes_first = None
            self._announce_change()

    async def with_session(self, attempt: Callable[[], Awaitable[_T]]) -> _T:
        """Make the attempt, and make it again in a new session if it shows that the old one is over."""
        if not self.has_login:
            return await attempt()
        page = _PageAttempts()
        outer = _current_page.set(page)
        try:
            return await self._attempts(page, attempt)
        finally:
            _current_page.reset(outer)
            if page is self._goes_first:
                self._goes_first = None
                self._announce_change()

    async def _attempts(self, page: _PageAttempts, attempt: Callable[[], Awaitable[_T]]) -> _T:
        is_first = True
        while True:
            # An attempt may read the session's values before it asks for anything.
            while self._renewal:
                await self._next_change()
            page.session = None
            try:
                result = await attempt()
            except FetchFailure as error:
                # An answer that was fetched beforehand says nothing of the present session.
                is_outdated = is_first and page.session is None
                if not _shows_session_over(error) or not (is_outdated or await self._gets_new_session(page)):
                    raise
                is_first = False
            else:
                if page.session and page.session > self._last_good_session:
                    self._last_good_session = page.session
                    self._announce_change()
                return result

    async def _gets_new_session(self, page: _PageAttempts) -> bool:
        """Whether there is, or will be, a later session than the one that turned the page away."""
        while page.session in (None, self.session) and not self._renewal:
            may_renew = self.session in (1, self._last_good_session)
            if may_renew and not page.has_renewed:
                page.has_renewed = True
                self._goes_first = page
                self._renewal = asyncio.create_task(self._renew())
            elif (self.in_flight or self._being_read) and not page.has_renewed:
                # One of these may yet succeed.
                await self._next_change()
            else:
                return False
        return True

    async def _renew(self) -> None:
        """If this fails it stays in place, so that every later request fails with it and no login is tried again."""
        self._announce_change()
        # A late answer from the old session could overwrite the cookies of the new one.
        while self.in_flight:
            await self._change.wait()
        await self.log_in()
        self._renewal = None

    async def close(self) -> None:
        if self._logged_in and self.session > 1 and not self._last_good_session:
            self._logged_in.distrust()
        if self._renewal:
            self._renewal.cancel()
            await asyncio.gather(self._renewal, return_exceptions=True)


class _VisitInSession:
    """A tab whose pages take their turns as requests do. It opens in its first turn, with that session's storage."""

    def __init__(self, session_fetcher: SessionFetcher, request: Request, open_visit: Callable[[], TabVisit]) -> None:
        self._session_fetcher = session_fetcher
        self._request = request
        self._open_visit = open_visit
        self._visit: TabVisit | None = None

    async def next(self, *, brought_news: bool) -> LoadedPage | None:
        async with self._session_fetcher.turn(self._request):
            if self._visit is None:
                self._visit = self._open_visit()
            loaded = await self._visit.next(brought_news=brought_news)
            if loaded:
                self._session_fetcher.refuse_login(self._request, loaded.response)
        return loaded

    async def close(self) -> None:
        if self._visit:
            await self._visit.close()
