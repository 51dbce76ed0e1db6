"""A short run of a spec that notes what each line does."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

from msgspec import Struct, structs

from declarative.authoring.explain.reasons import Miss
from declarative.base.errors import Span
from declarative.base.limits import Limits
from declarative.base.responses import Response
from declarative.crawl.runner import crawl
from declarative.engine.report import Report
from declarative.extraction import documents
from declarative.extraction.documents import Document
from declarative.extraction.evaluate import Link
from declarative.extraction.queries import finder, problem
from declarative.extraction.values import Failed, Rows
from declarative.languages import dialects
from declarative.runs.job import Job, load_spec
from declarative.runs.options import Options
from declarative.runs.round import Round
from declarative.tree import steps
from declarative.tree.queries import Css, Query, XPath
from declarative.tree.selections import Need, Selection
from declarative.tree.spec import Block, Spec

_SCOPES_KEPT = 50


class Note(Struct):
    """What one line did. `of` is how often it was tried, where that says more than the count."""

    key: str
    optional: bool = False
    hidden: bool = False
    count: int = 0
    of: int | None = None
    sample: Any = None
    miss: Miss | None = None


class Trial(Struct, frozen=True):
    spec: Spec
    notes: dict[Span, Note]
    records: list[dict[str, Any]]
    report: Report


def _one_pass(body: tuple[steps.Step, ...]) -> tuple[steps.Step, ...]:
    shortened: list[steps.Step] = []
    for step in body:
        if isinstance(step, steps.Until):
            shortened += _one_pass(step.body)
        elif isinstance(step, steps.Each):
            items = None if step.items is None else step.items[:1]
            shortened.append(structs.replace(step, body=_one_pass(step.body), items=items, times=1))
        else:
            shortened.append(step)
    return tuple(shortened)


def _first_run(block: Block) -> Block:
    source = block.source
    if isinstance(source, steps.Plan):
        firsts = {name: value[:1] if isinstance(value, tuple) else value for name, value in source.variables.items()}
        source = structs.replace(source, steps=_one_pass(source.steps), variables=firsts)
    axes = tuple(structs.replace(axis, values=axis.values[:1]) for axis in block.axes)
    return structs.replace(block, source=source, axes=axes)


def _as_query(selector: str, inside: bool) -> Query | None:
    """A plan's selector, if it is one that we can run on the page's HTML."""
    text = selector.removeprefix("css=").removeprefix("xpath=")
    is_xpath = selector.startswith(("xpath=", "/", "./", "..", "("))
    query = XPath(f".{text}" if inside and text.startswith("/") else text) if is_xpath else Css(text)
    return None if problem((query,)) else query


class _Notes:
    def __init__(self) -> None:
        self.by_place: dict[Span, Note] = {}

    def _of(self, line: Selection) -> Note:
        # The link of a colibri Follow is a line in the tree, but not in the spec.
        hidden = line.follow is not None and line.follow.literal
        return self.by_place.setdefault(line.where, Note(line.key, line.need is Need.OPTIONAL, hidden))

    def searched(self, line: Selection, query: Query, node: Any, document: Any, matches: Sequence[Any]) -> None:
        note = self._of(line)
        note.miss = note.miss or Miss(line.key, query, [], document, line.attribute)
        if len(note.miss.scopes) < _SCOPES_KEPT and document is note.miss.document:
            note.miss.scopes.append(node)
        note.miss.found |= bool(matches)

    def gave(self, line: Selection, value: Any) -> None:
        note = self._of(line)
        value = value.rest if isinstance(value, Failed) else value.url if isinstance(value, Link) else value
        if line.many and isinstance(value, list):
            note.count += len(value)
        else:
            note.of = (note.of or 0) + 1
        if note.sample in (None, "", []) and not isinstance(value, Rows):
            note.sample = value

    def _plan_line(self, where: Span, key: str, selectors: steps.Selectors, scopes: list[Any], page: Document) -> Note:
        note = self.by_place.setdefault(where, Note(key))
        if selectors and (query := _as_query(selectors[0], scopes != [page.root])):
            note.miss = note.miss or Miss(key, query, scopes[:_SCOPES_KEPT], page, rendered=True)
        return note

    def _fields(self, fields: tuple[steps.Field, ...], records: list[Any], scopes: list[Any], page: Document) -> None:
        for field in fields if records else ():
            values = [record[field.key] for record in records if record[field.key] is not None]
            note = self._plan_line(field.where, field.key, () if field.iframe else field.relocate, scopes, page)
            note.count, note.of = note.count + len(values), (note.of or 0) + len(records)
            note.sample = values[0] if values and not field.fields else None
            inner = [each for value in values for each in (value if isinstance(value, list) else [value])]
            self._fields(field.fields, [each for each in inner if isinstance(each, dict)], scopes, page)

    def scraped(self, step: steps.Scrape, url: str, html: str, records: list[dict[str, Any]]) -> None:
        page = documents.parse(Response(url, html), dialects.PLAN)
        note = self._plan_line(step.where, "", step.selectors, [page.root], page)
        note.count += len(records)
        scopes = list(finder(note.miss.query, page.kind)(page.root, page)) if note.miss else []
        self._fields(step.fields, records, scopes, page)


def try_spec(options: Options, settings: Mapping[str, Any]) -> Trial:
    """Run the first page of each block, and one link of each line that follows them. Raises UsageError."""
    whole = load_spec(options, Limits.from_settings(settings))
    spec = structs.replace(whole, blocks=tuple(map(_first_run, whole.blocks)))
    notes = _Notes()

    def started(round: Round) -> None:
        round.report.observer = notes

    with closing(Job(structs.replace(options, jsonl=True, max_pages=0), settings, returns=True, spec=spec)) as job:
        round = crawl(job, settings, started, is_trial=True)
    for where, note in notes.by_place.items():
        if note.of is not None and (tally := round.report.tallies.get(where)):
            note.count = tally.hits
    return Trial(spec, notes.by_place, round.value or [], round.report)
