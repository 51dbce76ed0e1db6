"""When the next request may go to an origin: after a delay, a rate limit or an outage."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from time import monotonic

from msgspec import Struct

from declarative.base.errors import OriginDown
from declarative.engine.fetching.retries import TOO_MANY_REQUESTS, UNAVAILABLE, RetryPolicy, Setback, Tries

# So many different URLs that fail in a row are an outage.
_OUTAGE_URLS = 4
_ANNOUNCED_SECONDS = 5

# The gap between requests starts at the first limit, widens at each further one, and narrows with each success.
_FIRST_GAP = 0.1
_WIDEST_GAP = 10.0
_NARROWEST_GAP = 0.005
_WIDENING = 1.5
_NARROWING = 0.99
# A wide gap narrows by one more step for each so many seconds of it, or a few stray 503s would keep it wide.
_SECONDS_OF_A_STEP = 0.25
_STEPS_AFTER_FALSE_ALARM = 5


class RequestSlot(Struct, frozen=True):
    """One request on its way. If it `is_alone`, none that waits starts before it has ended."""

    started: float
    delay: float = 0
    is_alone: bool = False
    # It is a further try after what may have been a rate limit, and whether the origin had a rest before it.
    was_limited: bool = False
    is_after_rest: bool = False


class _Outage:
    def __init__(self, began: float) -> None:
        self.began = began
        self.probes = 0
        self.is_announced = False


class Pace:
    """The state of one origin. Each request does `begin`, then perhaps `succeeded` or `failed`, and always `end`.

    A 429, or a 503 from an origin that answers other requests, is a rate limit. The last try of such a request goes
    alone and after a rest, so no limit can cost its page. If that gets a 503 too, the page itself is broken.
    """

    def __init__(self, name: str, policy: RetryPolicy, warn: Callable[[str], None]) -> None:
        self._name = name
        self._warn = warn
        self._policy = policy
        self._queue = asyncio.Lock()
        self._changed = asyncio.Event()
        self._waiting = 0
        self._in_flight = 0
        self._last_end = float("-inf")
        self._is_taken = False
        # Until a page that has answered 503 comes after all, that status is taken to mean no limit here.
        self._has_broken_pages = False
        self._not_before = 0.0
        self._last_delayed_end = float("-inf")
        self._gap = 0.0
        self._widened_at = float("-inf")
        self._answered_at = float("-inf")
        # Since the last answer: when the origin first asked to wait, and when each URL that failed was asked for.
        self._limited_since: float | None = None
        self._failed_urls: dict[str, float] = {}
        self._outage: _Outage | None = None
        self._why_stopped: str | None = None

    @property
    def is_outage(self) -> bool:
        return self._outage is not None

    @property
    def is_given_up(self) -> bool:
        return self._why_stopped is not None

    @property
    def is_slowed(self) -> bool:
        """Whether a request would now be held back or refused."""
        if self._waiting or self._gap or self._outage or self._why_stopped:
            return True
        return self._not_before > monotonic()

    def check(self) -> None:
        """Raises OriginDown if the origin has been given up on."""
        if self._why_stopped:
            raise OriginDown(self._why_stopped)

    async def begin(self, delay: float = 0, tries: Tries | None = None) -> RequestSlot:
        """Wait for a request's turn. With a `delay`, requests go one by one and so far apart. Raises OriginDown."""
        was_limited = tries is not None and tries.was_limited
        if not delay and not self.is_slowed:
            self._in_flight += 1
            return RequestSlot(monotonic(), was_limited=was_limited)
        self._waiting += 1
        try:
            async with self._queue:
                await self._wait_until_free(delay)
                rest = tries.quiet if tries and self._gap and not (self._has_broken_pages or self._outage) else 0
                if rest:
                    await self._rest(rest)
                    await self._wait_until_free(delay)
        finally:
            self._waiting -= 1
        self._not_before = monotonic() + self._gap
        self._is_taken = delay > 0 or self.is_outage or rest > 0
        self._in_flight += 1
        return RequestSlot(monotonic(), delay, self._is_taken, was_limited, rest > 0)

    async def _rest(self, seconds: float) -> None:
        """Wait until the origin has had no request for so long. A long download is not waited for to its end."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self._policy.patience):
                while self._in_flight:
                    self._changed.clear()
                    await self._changed.wait()
        await asyncio.sleep(self._last_end + seconds - monotonic())

    async def _wait_until_free(self, delay: float) -> None:
        while True:
            self.check()
            self._changed.clear()
            seconds = max(self._not_before, self._last_delayed_end + delay) - monotonic()
            if self._is_taken:
                await self._changed.wait()
            elif seconds > 0:
                with suppress(TimeoutError):
                    async with asyncio.timeout(seconds):
                        await self._changed.wait()
            else:
                return

    def end(self, turn: RequestSlot) -> None:
        self._in_flight -= 1
        self._last_end = monotonic()
        if turn.delay:
            self._last_delayed_end = self._last_end
        if turn.is_alone:
            self._is_taken = False
        if self._waiting:
            self._changed.set()

    def succeeded(self, turn: RequestSlot) -> None:
        """The origin has answered, if only with a 404."""
        self._answered_at = monotonic()
        self._limited_since = None
        self._failed_urls.clear()
        self._outage = None
        if turn.was_limited:
            self._has_broken_pages = False
        steps = _STEPS_AFTER_FALSE_ALARM if self._has_broken_pages else 1
        self._gap *= _NARROWING ** (steps + self._gap / _SECONDS_OF_A_STEP)
        if self._gap < _NARROWEST_GAP:
            self._gap = 0

    def failed(self, turn: RequestSlot, setback: Setback, *, new_url: str | None) -> None:
        """`new_url` is given for a first try. Pages that fail again and again say nothing about their origin."""
        if setback.retry_after is not None:
            self._obey(turn, setback, setback.retry_after)
            return
        if setback.status == UNAVAILABLE and turn.is_after_rest:
            self._has_broken_pages = True
        if self._is_limit(setback):
            self._slow_down(turn, self._policy.first_pause)
        if not setback.blames_origin or not self._policy.retries:
            return
        if self._outage is None:
            # A page that hangs fails last, but others were answered in the meantime.
            if new_url is not None and turn.started > self._answered_at:
                self._count_failure(turn, new_url)
        elif turn.is_alone:
            self._probe_failed(self._outage, setback)

    def _is_limit(self, setback: Setback) -> bool:
        if setback.status != UNAVAILABLE:
            return setback.status == TOO_MANY_REQUESTS
        has_answered = self._answered_at > float("-inf")
        return has_answered and not self._outage and not self._has_broken_pages

    def _hold(self, seconds: float) -> None:
        self._not_before = max(self._not_before, monotonic() + seconds)

    def _stop(self, reason: str) -> None:
        self._why_stopped = self._why_stopped or f"gave up on {self._name}: {reason}"

    def _obey(self, turn: RequestSlot, setback: Setback, seconds: float) -> None:
        now = monotonic()
        if self._limited_since is None:
            self._limited_since = now
        if now + seconds - self._limited_since > self._policy.max_wait:
            self._stop(f"{setback.reason}; {too_long_a_wait(seconds, self._policy)}")
            return
        # Requests that were in flight together bring the same news.
        if now + seconds - max(now, self._not_before) > _ANNOUNCED_SECONDS:
            self._warn(f"{self._name} answers {setback.reason}; waiting {seconds:.0f} s, as its Retry-After asks")
        self._slow_down(turn, seconds)

    def _slow_down(self, turn: RequestSlot, seconds: float) -> None:
        self._hold(seconds)
        if turn.started > self._widened_at:
            self._widened_at = monotonic()
            self._gap = min(max(self._gap * _WIDENING, _FIRST_GAP), seconds, _WIDEST_GAP)

    def _count_failure(self, turn: RequestSlot, url: str) -> None:
        self._failed_urls.setdefault(url, turn.started)
        if len(self._failed_urls) >= _OUTAGE_URLS:
            self._outage = _Outage(min(self._failed_urls.values()))
            self._hold(self._policy.probe_pause(0))

    def _probe_failed(self, outage: _Outage, setback: Setback) -> None:
        outage.probes += 1
        lasted, patience = monotonic() - outage.began, self._policy.patience
        if lasted >= patience:
            self._stop(f"every request has failed for {lasted:.0f} s, the last with: {setback.reason}")
            return
        self._hold(self._policy.probe_pause(outage.probes))
        if lasted > _ANNOUNCED_SECONDS and not outage.is_announced:
            outage.is_announced = True
            self._warn(f"{self._name} is down; waiting up to {patience - lasted:.0f} s more for it")


def too_long_a_wait(seconds: float, policy: RetryPolicy) -> str:
    limit = f"the {policy.max_wait:g} s of DECLARATIVE_MAX_RETRY_AFTER"
    if seconds > policy.max_wait:
        return f"its Retry-After of {seconds:,.0f} s passes {limit}"
    return f"its Retry-After waits add up to more than {limit}"
