"""The way to a site that has logins: they run first, and again when the session turns out to be over."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

from msgspec import structs

from declarative.base.errors import FetchFailure
from declarative.base.escapes import Escape, to_bytes
from declarative.base.responses import Response
from declarative.engine.requests import Browsing, Fetcher, Request, Visit
from declarative.engine.retries import RetryPolicy
from declarative.engine.session import SharedValues

_T = TypeVar("_T")
# Gives the addresses of the pages that asked for a password. It raises LoginFailure.
LogIn = Callable[[], Awaitable[set[str]]]

_UNAUTHORIZED = 401
# A short value would be found by chance in other parts of a request.
_SHORTEST_REPLACED = 4
# A page may be turned away under any session, while others go on succeeding.
_RENEWALS_FOR_A_PAGE = 2


def page_address(url: str) -> str:
    """A login page's query says where to go afterwards, so it does not count."""
    return url.partition("#")[0].partition("?")[0]


class SessionOver(FetchFailure):
    """The site wants a login instead of giving the page."""


class Access:
    """A `Fetcher` whose requests wait while a login runs. `session` counts the logins so far."""

    def __init__(self, fetcher: Fetcher, shared: SharedValues, log_in: LogIn | None = None) -> None:
        self.in_flight = 0
        self.session = 0
        self._fetcher = fetcher
        self._shared = shared
        self._log_in = log_in
        self._login_pages: set[str] = set()
        self._renewal: asyncio.Task[None] | None = None
        self._quiet = asyncio.Event()
        self._may_renew = True
        self._stale_values: dict[str, str] = {}

    @property
    def retry_policy(self) -> RetryPolicy:
        return self._fetcher.retry_policy

    @property
    def has_login(self) -> bool:
        return self._log_in is not None

    async def log_in(self) -> None:
        """Raises LoginFailure."""
        if self._log_in:
            self._login_pages |= await self._log_in()
            self.session += 1

    async def _counted(self, request: Request, send: Callable[[Request], Awaitable[Response]]) -> Response:
        while self._renewal:
            await asyncio.shield(self._renewal)
        self.in_flight += 1
        try:
            response = await send(self._with_fresh_values(request) if self._stale_values else request)
        finally:
            self.in_flight -= 1
            if not self.in_flight:
                self._quiet.set()
        if response.redirects and self.is_login_page(response.url) and not self.is_login_page(request.url):
            response.forget()
            raise SessionOver(f"it was redirected to the login, {response.url}")
        return response

    def is_login_page(self, url: str) -> bool:
        return page_address(url) in self._login_pages

    async def fetch(self, request: Request) -> Response:
        return await self._counted(request, self._fetcher.fetch)

    async def download(self, request: Request, path: Path) -> Response:
        from declarative.engine.downloads import checks

        async def attempt() -> Response:
            response = await self._counted(request, lambda sent: self._fetcher.download(sent, path))
            if self.has_login and checks.is_login_page(path, response):
                raise SessionOver("a login page came instead of the file")
            return response

        return await self.with_session(attempt)

    def visit(self, request: Request | None, browsing: Browsing) -> Visit:
        return self._fetcher.visit(request, browsing)

    def _with_fresh_values(self, request: Request) -> Request:
        """A request that was made from another still holds the values of an earlier login."""
        url, body = request.url, request.body
        for stale, name in self._stale_values.items():
            for escape in Escape:
                old, new = escape(stale), escape(self._shared.values[name])
                body = body.replace(to_bytes(old), to_bytes(new))
                if escape is Escape.PERCENT:
                    url = url.replace(old, new)
        return structs.replace(request, url=url, body=body)

    def note_success(self, session: int) -> None:
        if session == self.session:
            self._may_renew = True

    async def with_session(self, attempt: Callable[[], Awaitable[_T]]) -> _T:
        """Make the attempt again after a new login, for as long as it ends in a 401 or SessionOver and that may help."""
        renewals = 0
        while True:
            while self._renewal:
                await asyncio.shield(self._renewal)
            session = self.session
            try:
                result = await attempt()
            except FetchFailure as error:
                if not self.has_login or not (isinstance(error, SessionOver) or error.status == _UNAUTHORIZED):
                    raise
                if session == self.session and not self._renewal:
                    if not self._may_renew or renewals == _RENEWALS_FOR_A_PAGE:
                        raise
                    renewals += 1
                    self._renewal = asyncio.create_task(self._renew())
            else:
                self.note_success(session)
                return result

    async def _renew(self) -> None:
        """If this fails it stays in place, so that every later request fails with it and no login is tried again."""
        self._may_renew = False
        # A late answer from the old session could overwrite the cookies of the new one.
        while self.in_flight:
            self._quiet.clear()
            await self._quiet.wait()
        before = {self._shared.values[name]: name for name in self._shared.from_login if name in self._shared.values}
        await self.log_in()
        for value, name in before.items():
            if len(value) >= _SHORTEST_REPLACED and value not in self._shared.values[name]:
                self._stale_values[value] = name
        self._renewal = None

    async def close(self) -> None:
        if self._renewal:
            self._renewal.cancel()
            await asyncio.gather(self._renewal, return_exceptions=True)
