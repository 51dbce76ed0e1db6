"""One run of a plan in one tab: its loops, and the records that its scrapes make."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from typing import Any, assert_never

from msgspec import Struct

from declarative.base.errors import Failure, Span, quoted
from declarative.crawl.browser.actions import Actions, NotThere, number
from declarative.crawl.browser.chromium import Chromium
from declarative.crawl.browser.scrape import Scraper
from declarative.crawl.browser.tab import NavigationFailure, brief
from declarative.engine.report import Report
from declarative.extraction.values import Rows
from declarative.tree import steps
from declarative.tree.selections import Need
from declarative.tree.steps import filled

_PATIENCE_SECONDS = 1
_VALUES = "(elements, name) => elements.map(element => name ? element.getAttribute(name) : element.textContent)"


class _StepFailure(Exception):
    """Ends the run."""

    def __init__(self, message: str, where: Span) -> None:
        super().__init__(message)
        self.where = where


class _Scope(Struct, frozen=True):
    """`passes` has the value of each enclosing `do_many`. With `forgiving`, an element that has gone is no failure."""

    variables: Mapping[str, Any]
    passes: Mapping[str, Any] = {}
    forgiving: bool = False


class _Run:
    def __init__(self, actions: Actions, chromium: Chromium, report: Report, send: Callable[[Rows], None]) -> None:
        self._actions = actions
        self._limits = chromium.limits
        self._report = report
        self._send = send
        self._scraper = Scraper(report, chromium.limits)
        self._taken = 0

    async def perform(self, body: tuple[steps.Step, ...], scope: _Scope) -> None:
        """Raises NavigationFailure or _StepFailure."""
        for step in body:
            try:
                await self._step(step, scope)
            except (NavigationFailure, _StepFailure):
                raise
            except Exception as error:  # Playwright's, or plain ones from a killed driver
                if isinstance(error, NotThere) and scope.forgiving and isinstance(step, steps.Click | steps.Press):
                    self._report.warn(f"skipped: {error}", step.where)
                    continue
                reason = str(error) if isinstance(error, Failure) else brief(error)
                raise _StepFailure(f"{reason} (on {self._actions.tab.page.url})", step.where) from None

    async def _step(self, step: steps.Step, scope: _Scope) -> None:
        if isinstance(step, steps.Each):
            await self._each(step, scope)
        elif isinstance(step, steps.Until):
            await self._until(step, scope)
        elif isinstance(step, steps.Scrape):
            await self._scrape(filled(step, scope.variables), scope)
        else:
            if isinstance(step, steps.Visit):
                self._taken = 0
                self._report.pages += 1
            await self._actions.do(filled(step, scope.variables))

    async def _scrape(self, step: steps.Scrape, scope: _Scope) -> None:
        tab, skip = self._actions.tab, self._taken * step.skip_previous
        tab.check()
        records, matches = await self._actions.read(lambda: self._scraper.scrape(tab.page.main_frame, step, skip))
        tab.check()
        tally = self._report.tally(step.where, " or ".join(map(quoted, step.selectors)), Need.EXPECTED)
        tally.hits += matches
        tally.misses += not matches
        if self._report.observer:
            self._report.observer.scraped(step, tab.page.url, await tab.bounded(tab.page.content()), records)
        self._taken += len(records) * step.skip_previous
        self._send(Rows([[{**record, **scope.passes} for record in records]], tab.page.url))

    async def _each(self, step: steps.Each, scope: _Scope) -> None:
        items: Sequence[Any]
        if step.variable is not None:
            value = scope.variables[step.variable]
            items = value if isinstance(value, tuple | list) else [value]
        elif step.items is not None:
            items = filled(step.items, scope.variables)
        else:
            items = range(int(number(filled(step.times, scope.variables))))
        for item in items:
            bound = {step.name: item}
            try:
                await self.perform(
                    step.body, _Scope({**scope.variables, **bound}, {**scope.passes, **bound}, scope.forgiving)
                )
            except NavigationFailure as error:
                self._report.fail(f"{error.url}: {error}")

    async def _holds(self, test: steps.Test, counts: dict[steps.Test, int]) -> bool:
        match test:
            case steps.AtLeast():
                return await self._actions.count(test.selector) >= number(test.count)
            case steps.HasValue():
                locator = self._actions.locator(test.selector)
                values = await self._actions.read(lambda: locator.evaluate_all(_VALUES, test.attribute))
                return any(value is not None and value.strip() == test.value.strip() for value in values)
            case steps.NoMore():
                before = counts.get(test, -1)
                counts[test] = await self._actions.count_until_changed((test.selector,), before, _PATIENCE_SECONDS)
                return counts[test] == before
            case _:
                assert_never(test)

    async def _until(self, step: steps.Until, scope: _Scope) -> None:
        tests = dict.fromkeys(filled(step.tests, scope.variables))
        counts: dict[steps.Test, int] = {}
        inner = _Scope(
            scope.variables, scope.passes, scope.forgiving or any(isinstance(t, steps.NoMore) for t in tests)
        )
        for passes in range(self._limits.max_passes + 1):
            done = (all if step.need_all else any)([await self._holds(test, counts) for test in tests])
            if done or passes == self._limits.max_passes:
                break
            await self.perform(step.body, inner)
        if not done:
            raise Failure(f"the loop had not ended after {self._limits.max_passes:,} passes (DECLARATIVE_MAX_PASSES)")
        if step.once_more:
            await self.perform(step.body, inner)


async def run_plan(plan: steps.Plan, chosen: dict[str, str], chromium: Chromium, report: Report) -> AsyncIterator[Rows]:
    """The plan does not wait for its reader, since a pause between steps could change what the page does."""
    scrapes: asyncio.Queue[Rows | None] = asyncio.Queue()

    async def run() -> None:
        try:
            async with chromium.tab(chromium.crawler.settings.getint("DOWNLOAD_MAXSIZE")) as tab:
                actions = Actions(tab, chromium.crawler.settings, chromium.limits)
                await _Run(actions, chromium, report, scrapes.put_nowait).perform(
                    plan.steps, _Scope({**plan.variables, **chosen})
                )
        except NavigationFailure as error:
            report.fail(f"{error.url}: {error}")
        except (_StepFailure, Failure) as error:
            report.fail(str(error), getattr(error, "where", None))
        except Exception as error:  # the browser went while the tab was being opened
            report.fail(brief(error))
        finally:
            scrapes.put_nowait(None)

    chromium.keep(task := asyncio.create_task(run()))
    while (page := await scrapes.get()) is not None:
        yield page
    await task
