"""Reading the next page of a chain: loading it, judging it, and accepting or dropping what it gives."""

import asyncio
from collections import Counter
from itertools import count

from msgspec import structs

from declarative.base import links
from declarative.base.errors import Failure, FetchFailure, OriginDown, quoted
from declarative.base.responses import Response
from declarative.engine.access import Access, SessionOver
from declarative.engine.chain import Chain
from declarative.engine.commands import Commands
from declarative.engine.extent import Extent
from declarative.engine.hints import explain_misses
from declarative.engine.lets import as_required, check_page
from declarative.engine.loaders import Loader, TabLoader
from declarative.engine.login import LoginFailure
from declarative.engine.paging import KEEP, SKIP, Turn
from declarative.engine.pending import Page
from declarative.engine.readings import Recipe, read
from declarative.engine.report import Report
from declarative.engine.requests import View
from declarative.engine.row_fields import needs_own_fields
from declarative.engine.sheets import Sheet, unmet_expectation
from declarative.engine.turning import Turning
from declarative.engine.verdicts import Judge, WrongPage, kind_name, looks
from declarative.engine.verdicts.shortness import lacking_lines, missing_lines, name_of
from declarative.engine.verdicts.strangers import Strangers
from declarative.engine.workers import Workers
from declarative.extraction import documents
from declarative.extraction.documents import LazyDocument
from declarative.extraction.evaluate import Evaluator, Extraction
from declarative.extraction.findings import Findings
from declarative.extraction.values import FAILED, Failed
from declarative.tree.selections import Lines
from declarative.tree.spec import Block

GONE = frozenset({404, 410})
# A site that has turned this many pages away in a row will not be talked round, and is spared further tries.
_HOPELESS = 8


def _first_response(chain: Chain, view: View) -> Response:
    """What the chain's own line asked for, before any step."""
    if isinstance(chain.loader, Loader) and chain.loader.walk and chain.loader.walk.pages:
        return chain.loader.walk.pages[0].response
    return view.response


class Reader:
    def __init__(
        self,
        access: Access,
        evaluator: Evaluator,
        commands: Commands,
        judge: Judge,
        turning: Turning,
        extent: Extent,
        report: Report,
    ) -> None:
        self._access = access
        self._evaluator = evaluator
        self._unobserved = Evaluator(extent.limits)
        self._workers = Workers(evaluator, extent.limits)
        self._commands = commands
        self._judge = judge
        self._turning = turning
        self._extent = extent
        self._report = report
        self._wrong_in_a_row: Counter[str] = Counter()
        self._open: set[Chain] = set()
        self.strangers: dict[Block, Strangers] = {}
        self.failed_blocks: set[Block] = set()

    async def next_page(self, chain: Chain) -> Page | Failed | None:
        """The chain's next page that gives an entry, or None at its end. Raises LoginFailure."""
        self._open.add(chain)
        page: Page | Failed | None = None
        while page is None and chain.has_more:
            chain.has_more = False
            try:
                page = await self._read(chain)
            except LoginFailure:
                raise
            except Failure as error:
                page = self._failed(chain, error)
            except RecursionError:
                page = self._failed(chain, Failure("the page is nested too deeply"))
        if not chain.has_more:
            self._turning.check_total(chain)
            self._open.remove(chain)
            await chain.loader.close()
        return page

    async def close(self) -> None:
        await asyncio.gather(*(chain.loader.close() for chain in self._open), return_exceptions=True)
        await self._workers.close()

    def _failed(self, chain: Chain, error: Failure) -> Failed | None:
        """Report a page's failure, unless it is no more than the chain's end."""
        request, message = chain.loader.request, str(error)
        if isinstance(error, FetchFailure):
            message = looks.with_site_words(error)
            if request and error.status in request.tolerated:
                if not chain.paginator.may_be_past_the_end:
                    self._report.warn(f"{chain.loader.url}: {error}")
                return None
        if isinstance(error, OriginDown):
            self._report.fail_once(message)
        else:
            self._report.fail(f"{chain.loader.url}: {message}".removeprefix(": "), error.where)
        chain.is_cut = True
        self.failed_blocks.add(chain.block)
        return FAILED

    async def _read(self, chain: Chain) -> Page | None:
        sheet = await self._right_page(chain)
        if sheet is None:
            return None
        sheet = await self._with_commands_run(chain, sheet)
        sheet, turn = self._take(chain, sheet)
        if turn.gives_entry:
            self._accept(chain, sheet)
        if turn.gives_entry or not chain.new_rows:
            chain.number += 1
        chain.has_more = self._turning.go_on(chain, sheet, turn) and not (chain.is_mixed and not turn.gives_entry)
        if not turn.gives_entry:
            return None
        client = chain.loader.request.client if chain.loader.request else None
        lets = [sheet.controls[line] for line in chain.lets]
        url = sheet.url
        return Page(sheet.lines, sheet.data.row, url, client, chain.written, sheet.view.constants, lets, chain.key)

    def _take(self, chain: Chain, sheet: Sheet) -> tuple[Sheet, Turn]:
        """What becomes of a page that is the right one. Raises Failure."""
        if chain.is_mixed and not chain.expects and not self._is_wanted(chain, sheet):
            return sheet, SKIP
        if not isinstance(chain.loader, TabLoader):
            return sheet, chain.paginator.take(sheet, chain.loader.request)
        if chain.new_rows is None:
            return sheet, KEEP
        row = chain.new_rows.only_new(sheet)
        chain.loader.brought_news = row is not None
        if row is None:
            return sheet, SKIP if chain.number else KEEP
        self._report.has_paged |= chain.number > 0
        return structs.replace(sheet, data=Extraction(row, sheet.data.findings)), KEEP

    def _is_wanted(self, chain: Chain, sheet: Sheet) -> bool:
        """Among pages of many kinds, those are wanted that have every line without `?`."""
        strangers = self.strangers[chain.block]
        if missing_lines(sheet.data):
            strangers.pass_over(sheet.document, sheet.data.findings)
            return False
        strangers.note_record()
        return True

    def _accept(self, chain: Chain, sheet: Sheet) -> None:
        findings = sheet.data.findings
        if findings.misses:
            explain_misses(sheet, self._report)
        if findings.failures:
            self.failed_blocks.add(chain.block)
            if all(value is FAILED for value in sheet.data.row):
                sheet.view.response.forget()
        self._report.accept(findings)
        self._report.accept(sheet.control_findings)
        self._turning.count_rows(chain, sheet)
        if chain.block.source is not None:
            self._report.pages += 1

    async def _with_commands_run(self, chain: Chain, sheet: Sheet) -> Sheet:
        """Most commands wait until their values are taken. These are needed to decide what comes next."""
        if not (chain.paginator.compares_values or chain.new_rows or needs_own_fields(sheet.lines)):
            return sheet
        row = await self._commands.run_all(sheet.lines, sheet.data.row, sheet.data.findings)
        return structs.replace(sheet, data=Extraction(row, sheet.data.findings))

    async def _right_page(self, chain: Chain) -> Sheet | None:
        """A wrong page is asked for again, as one that answers 503 is. Raises Failure."""
        attempts = count()

        async def attempt() -> Sheet | None:
            view = await chain.loader.load(again=next(attempts) > 0)
            return await self._judged(chain, view) if view else None

        for retry in count(1):
            try:
                sheet = await self._access.with_session(attempt)
            except WrongPage:
                if not self._may_try_again(chain, retry):
                    raise
                await asyncio.sleep(self._access.retry_policy.pause(retry))
            else:
                break
        if self._wrong_in_a_row:
            self._wrong_in_a_row.pop(self._kind(chain, chain.lines), None)
        return sheet

    def _may_try_again(self, chain: Chain, retry: int) -> bool:
        if self._extent.is_trial or self._extent.offline or not chain.loader.may_ask_again:
            return False
        kind = self._kind(chain, chain.lines)
        if retry > self._access.retry_policy.retries or not links.is_web(chain.loader.url):
            self._wrong_in_a_row[kind] += 1
            return False
        return self._wrong_in_a_row[kind] < _HOPELESS

    def _kind(self, chain: Chain, lines: Lines) -> str:
        """A block's steps may bring several sets of lines, each for pages of another kind."""
        line = name_of(chain.link or lines[0]) if lines else ""
        return kind_name(f"{chain.block.number} {line}", links.origin(chain.loader.url or "file:"))

    async def _sheet(self, chain: Chain, view: View) -> Sheet:
        recipe = Recipe(view.lines or chain.lines, chain.controls, chain.block.dialect)
        document = view.document
        if document is None and not recipe.lines and not recipe.controls and chain.paging is None:
            document = documents.unparsed(view.response)
        page = LazyDocument(view.response, recipe.dialect, self._extent.max_size, document)
        # What comes next waits for such a page, and needs its document.
        if chain.paging or chain.lets or isinstance(chain.loader, TabLoader):
            reading = read(recipe, page.get(), self._evaluator)
        else:
            reading = await self._access.until_read(self._workers.read(recipe, page))
        controls, findings = {}, Findings()
        if reading.steering:
            findings = reading.steering.findings
            values = await self._commands.run_all(recipe.controls, reading.steering.row, findings)
            controls = dict(zip(recipe.controls, values, strict=True))
        return Sheet(view, page, recipe.lines, reading.data, controls, findings, reading.is_plainly_right)

    async def _judged(self, chain: Chain, view: View) -> Sheet:
        """Raises WrongPage, or another Failure. A page that fails leaves the cache."""
        if self._report.observer:
            self._report.observer.loaded(chain.where, "", _first_response(chain, view))
        try:
            sheet = await self._sheet(chain, view)
        except Failure:
            view.response.forget()
            raise
        try:
            await self._judge_sheet(chain, sheet)
        except WrongPage as error:
            view.response.forget()
            if self._access.has_login and looks.asks_for_password(sheet.document):
                raise SessionOver(str(error)) from None
            raise
        return sheet

    async def _judge_sheet(self, chain: Chain, sheet: Sheet) -> None:
        is_past = chain.paginator.may_be_past_the_end
        if chain.expects:
            values = [sheet.controls[line] for line in chain.expects]
            unmet = unmet_expectation(chain.expects, values, sheet.control_findings)
            if unmet and not (is_past and not sheet.view.response.text.strip()):
                what = looks.describe(looks.as_sent(sheet.document))
                raise WrongPage(f"{quoted(unmet.queries[0].text)} matched nothing; {what}", where=unmet.where)
            return
        lines, found = sheet.lines, sheet.data
        if chain.lets:
            check_page(chain.block, sheet)
            # A page that gives only variables is judged by those.
            if not lines:
                lines = as_required(chain.lets)
                found = self._unobserved.page(lines, sheet.document)
        if chain.is_mixed:
            return
        if sheet.is_plainly_right:
            self._judge.note_right_page(self._kind(chain, lines), sheet.lazy_document, found)
            return
        await self._judge.judge(
            self._kind(chain, lines),
            lines,
            sheet.lazy_document,
            found,
            may_end=is_past,
            is_logged_in=self._access.has_login,
            was_found=chain.link is None and chain.block.discovery is not None,
        )

    def is_ready(self, block: Block, lines: Lines, response: Response) -> bool:
        """Whether a page that is still loading has what the lines look for."""
        try:
            document = documents.parse(response, block.dialect)
        except Failure:
            return False
        return not lacking_lines(lines, self._unobserved.page(lines, document))
