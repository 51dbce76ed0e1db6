"""Running a spec's `login` blocks, and making sure that they worked."""

from msgspec import structs

from declarative.base.errors import Failure, FetchFailure, quoted
from declarative.engine.access import page_address
from declarative.engine.chain import new_loader
from declarative.engine.commands import Commands
from declarative.engine.lets import Lets
from declarative.engine.loaders import Loader, TabLoader
from declarative.engine.report import Report
from declarative.engine.requests import Caching, Fetcher
from declarative.engine.sheets import unmet_expectation
from declarative.engine.starts import Starts
from declarative.engine.verdicts import looks
from declarative.extraction import documents
from declarative.extraction.documents import Document
from declarative.extraction.evaluate import Evaluator
from declarative.tree.spec import Block

# With any other status, the site has not looked at the password.
_REFUSALS = frozenset({400, 401, 403, 422, 423})


class LoginFailure(Failure):
    """Ends the run. Its message names the line."""


class Logins:
    def __init__(
        self,
        blocks: list[Block],
        starts: Starts,
        fetcher: Fetcher,
        evaluator: Evaluator,
        commands: Commands,
        report: Report,
    ) -> None:
        self._blocks = blocks
        self._starts = starts
        self._fetcher = fetcher
        self._evaluator = evaluator
        self._commands = commands
        self._report = report
        starts.shared.from_login.update(line.key for block in blocks for line in block.lets)

    def skip(self) -> None:
        """For a run that has only the cache, whose keys hold the names of a login's values. Raises Failure."""
        for block in self._blocks:
            self._starts.request(block, {}, self._starts.jar_for(block))
            for line in block.lets:
                self._starts.shared.values[line.key] = f"offline-{line.key}"

    async def run(self) -> set[str]:
        """Gives the addresses of the pages that asked for a password. Raises LoginFailure."""
        login_pages: set[str] = set()
        self._starts.forget_session()
        for block in self._blocks:
            try:
                login_pages |= await self._run(block)
            except Failure as error:
                reason = looks.with_site_words(error) if isinstance(error, FetchFailure) else str(error)
                message = f"{error.where or block.where}: the login failed: {reason}"
                raise LoginFailure(self._report.secrets.mask(message)) from None
        return login_pages

    async def _run(self, block: Block) -> set[str]:
        assert block.source
        jar = self._starts.jar_for(block)
        request = structs.replace(self._starts.request(block, {}, jar), caching=Caching.NEVER)
        loader = new_loader(block, request, {}, self._fetcher, self._report)
        try:
            document = await self._last_page(block, loader)
        finally:
            await loader.close()
        try:
            await self._prove(block, document)
        except Failure as error:
            self._report.login_refused = True
            raise Failure(f"{error}; {looks.describe(document, prefers_text=True)}", where=error.where) from None
        if block.source.manner.save_cookies:
            request.client.session.cookies.save(block.source.manner.save_cookies)
        pages = loader.walk.pages if isinstance(loader, Loader) and loader.walk else []
        addresses = {page_address(page.place.url) for page in pages if looks.asks_for_password(page)}
        # Some sites show their members' pages at the address of the login form.
        return addresses - {page_address(document.place.url)}

    async def _last_page(self, block: Block, loader: Loader | TabLoader) -> Document:
        try:
            view = await loader.load(again=False)
        except Failure as error:
            if self._is_refusal(block, loader, error):
                self._report.login_refused = True
            raise
        if view is None:
            raise Failure("it gave no page")
        if self._report.observer and not block.steps:
            self._report.observer.loaded(block.where, "", view.response)
        return documents.parse(view.response, block.dialect)

    def _is_refusal(self, block: Block, loader: Loader | TabLoader, error: Failure) -> bool:
        """A step that fails after the form was sent counts too, since the page that it needs has not come."""
        if isinstance(loader, Loader) and loader.walk and not loader.walk.has_sent_form:
            return False
        if isinstance(error, FetchFailure):
            return error.status in _REFUSALS
        return bool(block.steps)

    async def _prove(self, block: Block, document: Document) -> None:
        """Set the block's variables. Raises Failure unless the page shows that the login has worked."""
        lines = (*block.expects, *block.lets)
        extraction = self._evaluator.page(lines, document)
        row = await self._commands.run_all(lines, extraction.row, extraction.findings)
        lets = Lets(block.lets)
        lets.add(row[len(block.expects) :])
        for line, values in lets.values.items():
            for value in values:
                self._report.secrets.add(line.key, value)
        if unmet := unmet_expectation(block.expects, row, extraction.findings):
            raise Failure(f"{quoted(unmet.queries[0].text)} matched nothing", where=unmet.where)
        if not block.expects and looks.asks_for_password(document):
            raise Failure("the page still asks for a password")
        if not block.expects and looks.json_error(document):
            raise Failure("the answer holds an error")
        for message, where in extraction.findings.failures:
            raise Failure(message, where=where)
        lets.assign(self._starts.shared)
        self._report.accept(extraction.findings)
