"""The work of each tool. Every call blocks, gives a `Reply`, and raises DeclarativeError or Cancelled."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from math import inf
from pathlib import Path
from typing import Any

from declarative.api.running import RunFailed
from declarative.api.session import Session
from declarative.authoring.explain.explanation import Explanation, LineResult
from declarative.authoring.init import read_resource
from declarative.authoring.init.markup.outline import may_be_drawn
from declarative.base.addresses import ALLOWED_HOSTS, NamedHost
from declarative.base.errors import DeclarativeError, UsageError
from declarative.base.limits import Limits
from declarative.base.secrets import SECRET_PREFIX, Secrets
from declarative.engine.fetching.bound_secrets import BOUND_SECRETS, BoundSecret
from declarative.engine.log import RunLog
from declarative.extraction.documents import Document, Kind
from declarative.mcp import database, looking
from declarative.mcp.columns import column_lines
from declarative.mcp.replies import Reply, diagnostic_lines, fenced, shown
from declarative.mcp.root import RootFolder
from declarative.mcp.spec_rules import AgentSpec, checked_spec, web_url
from declarative.output.feeds import read_feed
from declarative.output.feeds.schema import FeedSchema
from declarative.output.feeds.storages.base import TARGET_GUARD
from declarative.output.feeds.targets import format_of
from declarative.output.records import RecordLayout

MOST_ROWS = 20
# Pages are kept while a spec is being written, but a server may live for days.
_FRESH_SECONDS = 300
_LONGEST_CELL = 200
_TO_RUN = "run(spec, output); a .sqlite output can then be queried"


def _samples(result: LineResult, records: Iterable[Mapping[str, Any]]) -> list[Any]:
    if result.sample is None:
        return []
    values = [record[result.name] for record in records if record.get(result.name) is not None]
    return values[:2] or [result.sample]


def _trial_lines(trial: Explanation, secrets: Secrets) -> Iterator[str]:
    """Misses come before matches, since the end of a reply may be cut."""
    yield from diagnostic_lines(trial.further_diagnostics(), secrets)
    names = Counter(result.name for result in trial.lines)
    for result in sorted(trial.lines, key=lambda result: not result.reasons):
        count = f"{result.count:,}" if result.tried is None else f"{result.count:,}/{result.tried:,}"
        # Records do not say which of two lines of one name a value is from.
        values = _samples(result, trial.records if names[result.name] == 1 else ())
        samples = dict.fromkeys(shown(value, secrets) for value in values)
        yield f"line {result.line} {result.name}: {count} {', '.join(samples)}".rstrip()
        yield from (f"  {reason}" for reason in result.reasons)
    yield from (f"line {event.line}: {event.text}" for event in trial.events)


def _is_good(trial: Explanation) -> bool:
    return trial.ok and all(result.count or result.optional for result in trial.lines)


def _trial_summary(trial: Explanation) -> str:
    verdict = "passed" if _is_good(trial) else "found faults"
    return f"The trial on the first pages {verdict} (records: {len(trial.records):,}, pages: {trial.pages:,})."


def _for_json(value: Any) -> Any:
    """A value of SQLite's, or words for one that JSON cannot hold."""
    if isinstance(value, bytes):
        return f"a blob of size {len(value):,}"
    return str(value) if value in (inf, -inf) else value


class AgentTools:
    """It must be closed."""

    def __init__(
        self, root: RootFolder, hosts: Iterable[NamedHost], secrets: Sequence[BoundSecret], settings: Mapping[str, Any]
    ) -> None:
        self.secrets = Secrets({SECRET_PREFIX + secret.name: secret.value for secret in secrets})
        self._root = root
        self._bound = secrets
        self._limits = Limits.from_settings(settings)
        guards = {
            ALLOWED_HOSTS: list(map(str, hosts)),
            BOUND_SECRETS: list(secrets),
            # Scrapy copies its settings, and would copy a method's object too.
            TARGET_GUARD: lambda path: root.changing(path),
        }
        self._session = Session(
            settings={**settings, **guards},
            sandbox=True,
            allowed_environment=[secret.name for secret in secrets],
        )
        self._forgotten_at = time.monotonic()

    def close(self) -> None:
        self._session.close()

    def _forget_pages(self, older_than: float = 0) -> None:
        if time.monotonic() - self._forgotten_at >= older_than:
            self._session.forget()
            self._forgotten_at = time.monotonic()

    def _checked(self, spec: str) -> AgentSpec:
        return checked_spec(spec, self._bound, self._limits)

    def _trial(self, text: str) -> Explanation:
        spec = self._checked(text)
        return self._session.explain(spec.text, lang=spec.lang)

    def draft(self, url: str, examples: Mapping[str, str] | None, *, follow: bool) -> Reply:
        self._forget_pages(_FRESH_SECONDS)
        proposal = self._session.init(web_url(url), examples=examples, follow=follow)
        lines = [*fenced(proposal.spec), *diagnostic_lines(proposal.diagnostics, self.secrets)]
        # A page must not bring about a login with the user's password before the agent has read the spec.
        if "{{env." in proposal.spec:
            step = "put in the page that you want, then try_spec(spec); the user gives variables with --allow-env"
            return Reply("Here is a spec that logs in. It has not been tried.", lines, step)
        trial = self._trial(proposal.spec)
        step = f"{_TO_RUN}. For other fields: draft with examples or follow, or look(url, text)"
        summary = f"Here is a spec. {_trial_summary(trial)}"
        return Reply(summary, chain(lines, _trial_lines(trial, self.secrets)), step)

    def _page(self, url: str, *, browser: bool = False) -> Document:
        with self._session.site() as site:
            return site.pages(read_resource([url], browser=browser).spec()).first_document()

    def _seen_in(self, document: Document, text: str) -> tuple[str, list[str]]:
        if not text:
            lines = looking.group_lines(document)
            return "The likeliest groups of rows come first." if lines else "Nothing repeats on this page.", lines
        count, lines = looking.place_lines(document, text, self.secrets)
        return f"Places that hold the text: {count:,}.", lines

    def look(self, url: str, text: str) -> Reply:
        self._forget_pages(_FRESH_SECONDS)
        url, text = web_url(url), text.strip()
        document = self._page(url)
        if document.kind not in (Kind.HTML, Kind.JSON):
            return Reply("This is neither HTML nor JSON.", [], "draft(url), which also reads feeds and sitemaps")
        summary, lines = self._seen_in(document, text)
        if not lines and document.kind is Kind.HTML and may_be_drawn(document):
            summary, lines = self._seen_in(self._page(url, browser=True), text)
            summary += " Scripts draw the page, so start the spec with `browser URL`."
        if lines:
            return Reply(summary, lines, "put these lines into a spec and try_spec(spec), or draft(url, examples)")
        return Reply(summary, [], "look(url, text) with a short text as the page shows it, or draft(url)")

    def try_spec(self, spec: str) -> Reply:
        self._forget_pages(_FRESH_SECONDS)
        trial = self._trial(spec)
        step = _TO_RUN if _is_good(trial) else "fix those lines and try_spec again; look(url, text) finds a value"
        # A line that misses is what a trial is for. It has failed only if no line could be tried.
        is_error = not trial.ok and not trial.lines
        return Reply(_trial_summary(trial), _trial_lines(trial, self.secrets), step, is_error)

    def run(self, text: str, output: str, on_start: Callable[[RunLog], None]) -> Reply:
        spec = self._checked(text)
        self._forget_pages()
        with self._root.writing(output) as path:
            try:
                result = self._session.run(
                    spec.text, lang=spec.lang, overwrite_output=path, on_start=on_start, on_diagnostic=lambda _: None
                )
            except RunFailed as failed:
                step = "try_spec(spec), or repair(spec, records) after a redesign. If less is right, use a new output"
                return Reply("The run failed.", diagnostic_lines(failed.diagnostics, self.secrets), step, is_error=True)
            lines = [*diagnostic_lines(result.diagnostics, self.secrets), *self._contents(path, spec)]
        verdict = "succeeded, with warnings" if result.diagnostics else "succeeded"
        name = path.relative_to(self._root.path).as_posix()
        summary = f"The run {verdict}, and wrote {name} (records: {result.records:,}, pages: {result.pages:,})."
        step = "use the file; for query(), run into a .sqlite output"
        if format_of(path) == "sqlite":
            step = "query(file, sql)"
        return Reply(summary, lines, f"{step}. Keep the spec: it runs again as it is")

    def _contents(self, path: Path, spec: AgentSpec) -> Iterator[str]:
        schema = FeedSchema.of(RecordLayout(spec.tree))
        if format_of(path) == "sqlite":
            yield from (f"table {table}" for table in database.tables_of(path))
        try:
            records, is_typed = read_feed(str(path), schema, {}), format_of(path) not in ("csv", "xml")
            yield from column_lines(records, schema.columns, self.secrets, is_typed=is_typed)
        except DeclarativeError as error:  # the file is written all the same
            yield f"warning: {error}"

    def _row(self, values: list[Any]) -> str:
        return ",".join(shown(_for_json(value), self.secrets, _LONGEST_CELL) for value in values)

    def query(self, file: str, sql: str) -> Reply:
        names, *rows = database.select(self._root.existing(file), sql, MOST_ROWS + 1, self._row)
        if len(rows) > MOST_ROWS:
            step = "narrow or aggregate the query, or go on with OFFSET"
            return Reply(f"The result is cut after {MOST_ROWS} rows.", [names, *rows[:MOST_ROWS]], step)
        return Reply(f"Rows: {len(rows)}.", [names, *rows], "answer, or query again")

    def repair(self, text: str, records: str | Sequence[Mapping[str, Any]]) -> Reply:
        spec = self._checked(text)
        old = self._feed(records) if isinstance(records, str) else records
        self._forget_pages()
        found = self._session.repair(spec.text, old, lang=spec.lang)
        lines = [*diagnostic_lines(found.diagnostics, self.secrets), *found.suggestions]
        for change in found.changes:
            lines += [f"line {change.line}: {change.proof or 'not proved'}", f"-{change.before}", f"+{change.after}"]
        if not found.ok:
            step = "try_spec(spec) for the reasons, then look(url, text) or draft(url, examples)"
            return Reply("It is not certain how to repair the spec.", lines, step, is_error=True)
        if not lines:
            return Reply("No line needs repair.", [], _TO_RUN)
        return Reply("These queries give the old records again.", lines, f"put them into the spec, then {_TO_RUN}")

    def _feed(self, name: str) -> Path:
        path = self._root.existing(name)
        if not format_of(path):
            raise UsageError(f"{path.name} is not the output of a run")
        return path
