"""One request for all the rows that follow the same GET."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from copy import copy
from functools import partial

from msgspec import structs

from declarative.base.errors import FetchFailure
from declarative.base.limits import MIB
from declarative.base.responses import Response
from declarative.engine.fetching.cookies import CookieJar
from declarative.engine.fetching.requests import Caching, Request
from declarative.engine.fetching.retries import GONE

_BUDGET = 8 * MIB
# What an answer costs besides its body: its headers, its key and its client.
_ANSWER_BYTES = 4096


class _SharedAnswer:
    """`outcome` stays None if the request that was to give it is cancelled."""

    __slots__ = ("has_come", "jar", "outcome", "size")

    def __init__(self, jar: CookieJar) -> None:
        self.jar = jar
        self.has_come = asyncio.Event()
        self.outcome: Response | FetchFailure | None = None
        self.size = 0

    def serves(self, jar: CookieJar) -> bool:
        """Another session must get the cookies that came with the answer, or on its way."""
        if jar is self.jar or not isinstance(self.outcome, Response):
            return self.outcome is not None
        return not self.outcome.redirects and not self.outcome.headers.all("Set-Cookie")


def _key(request: Request) -> Hashable:
    """All that the answer may depend on."""
    client, url = request.client, request.url
    session = client.session
    headers = tuple((name, *values) for name, values in client.headers_for(url).items())
    visitor = (session.cookies.header(url), session.shared.logins, client.digest_login_for(url), client.proxy)
    # A rendered page is read as soon as it has what its own lines look for.
    readiness = request.is_ready.args if isinstance(request.is_ready, partial) else request.is_ready
    own = (request.headers, request.is_conditional and request.etag)
    return client.page_name(url), own, headers, visitor, client.manner, readiness


class SharedAnswers:
    """Keeps the answers that were used last, up to a `budget` of bytes. One that proves wrong is dropped.

    Callers get copies, so that the text which they decode is not kept.
    """

    def __init__(self, fetch: Callable[[Request], Awaitable[Response]], budget: int = _BUDGET) -> None:
        self._fetch = fetch
        self._budget = budget
        self._answers: dict[Hashable, _SharedAnswer] = {}
        # Those that have come, with their keys. The one that was used last is at the end.
        self._kept: OrderedDict[_SharedAnswer, Hashable] = OrderedDict()
        self._size = 0

    async def fetch(self, request: Request) -> Response:
        """Raises FetchFailure."""
        if request.method != "GET" or request.body:
            return await self._fetch(request)
        key = _key(request)
        answer = self._answers.get(key) if request.caching is Caching.USE else None
        if answer is None:
            return await self._ask(key, request)
        if answer.size:
            self._kept.move_to_end(answer)
        await answer.has_come.wait()
        if not answer.serves(request.client.session.cookies):
            return await self._ask(key, request)
        if isinstance(answer.outcome, FetchFailure):
            raise copy(answer.outcome)
        assert answer.outcome
        return structs.replace(answer.outcome)

    async def _ask(self, key: Hashable, request: Request) -> Response:
        self._drop(key, self._answers.get(key))
        answer = self._answers[key] = _SharedAnswer(request.client.session.cookies)
        try:
            response = await self._fetch(request)
        except FetchFailure as error:
            answer.outcome = copy(error)
            if error.status in GONE:  # another failure may have passed by the time that a later row asks
                self._keep(key, answer, error.response)
            raise
        else:
            # It names no answer, since a circle of references would outlive its place here.
            answer.outcome = structs.replace(response, forget=partial(self._forget, key, response.forget))
            self._keep(key, answer, response)
            return structs.replace(answer.outcome)
        finally:
            answer.has_come.set()
            if not answer.size:
                self._drop(key, answer)

    def _keep(self, key: Hashable, answer: _SharedAnswer, response: Response | None) -> None:
        size = _ANSWER_BYTES + (response.size if response else 0)
        if self._answers.get(key) is not answer or size > self._budget:
            return
        answer.size = size
        self._size += size
        self._kept[answer] = key
        while self._size > self._budget:
            oldest, its_key = next(iter(self._kept.items()))
            self._drop(its_key, oldest)

    def _drop(self, key: Hashable, answer: _SharedAnswer | None) -> None:
        if answer is not None and self._answers.get(key) is answer:
            del self._answers[key]
            self._kept.pop(answer, None)
            self._size -= answer.size

    def _forget(self, key: Hashable, forget_in_cache: Callable[[], None]) -> None:
        self._drop(key, self._answers.get(key))
        forget_in_cache()
