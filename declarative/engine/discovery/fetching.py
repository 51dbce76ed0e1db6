"""Fetching the page of one lead."""

import asyncio
import time
from collections.abc import Callable

from msgspec import structs

from declarative.base.errors import Failure, FetchFailure, OriginDown
from declarative.base.responses import Response
from declarative.engine.access import Access, SessionOver
from declarative.engine.discovery.frontier import Lead
from declarative.engine.discovery.urls import has_extension
from declarative.engine.login import LoginFailure
from declarative.engine.report import Report
from declarative.engine.requests import Caching, Request
from declarative.engine.verdicts import looks

_PAGE_TYPES = ("text/html", "application/xhtml+xml", "")
# What an API gives, and a gateway in place of a page.
_DATA_TYPES = ("json", "xml", "text/plain")


def report_failure(url: str, error: Failure, report: Report) -> None:
    """Raises the error again if it ends the run."""
    if isinstance(error, LoginFailure):
        raise error
    if isinstance(error, OriginDown):
        report.fail_once(str(error))
    elif isinstance(error, FetchFailure):
        report.fail(f"{url}: {looks.with_site_words(error)}")
    else:
        report.fail(f"{url}: {error}")


class _LoginForm(SessionOver):
    """A page that shows the session to be over, unless it stays after a new login."""


class Fetch:
    """A lead's page, which is on its way from the start.

    With `takes_data`, JSON or text at an address that looks like a page's is downloaded too.
    """

    def __init__(
        self,
        lead: Lead,
        request: Request,
        access: Access,
        is_login_form: Callable[[Response], bool],
        *,
        takes_data: bool,
    ) -> None:
        self.lead = lead
        self.request = request
        self._access = access
        self._is_login_form = is_login_form
        self._takes_data = takes_data
        # When the answer came, and then when each further try was due.
        self._tried_at = 0.0
        self.task = asyncio.create_task(self._first_outcome())

    async def response(self) -> Response:
        """Raises Failure."""
        outcome = await self.task
        if isinstance(outcome, Failure):
            raise outcome
        return outcome

    def is_page(self, response: Response) -> bool:
        """If not, the response has no body."""
        return not self.request.wants_only_pages or response.media_type in _PAGE_TYPES

    async def again(self, retry: int) -> Response:
        """Ask past the cache. Pages that were turned away together share their pauses. Raises Failure."""
        self._tried_at += self._access.retry_policy.pause(retry)
        await asyncio.sleep(self._tried_at - time.monotonic())
        return await self._with_session(structs.replace(self.request, caching=Caching.REFRESH))

    async def _first_outcome(self) -> Response | Failure:
        try:
            response = await self._with_session(self.request)
            if not self.is_page(response) and self._may_be_data(response):
                self.request = structs.replace(self.request, wants_only_pages=False)
                response = await self._with_session(self.request)
        except Failure as error:
            return error
        self._tried_at = time.monotonic()
        return response

    def _may_be_data(self, response: Response) -> bool:
        if not self._takes_data or not response.media_type.endswith(_DATA_TYPES):
            return False
        return not has_extension(self.lead.url) or self.lead.url.endswith((".html", ".htm", ".php", ".aspx"))

    async def _with_session(self, request: Request) -> Response:
        async def attempt() -> Response:
            response = await self._access.fetch(request)
            if self._access.has_login and self._is_login_form(response):
                response.forget()
                raise _LoginForm("it asks for a password", response=response)
            return response

        try:
            return await self._access.with_session(attempt)
        except _LoginForm as error:
            assert error.response
            return error.response
