"""Running selections on a document. Each is compiled once for each kind of document that it meets."""

import logging
import math
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from msgspec import Struct

from declarative.base import links
from declarative.base.errors import Failure, quoted
from declarative.base.jsontext import as_list, as_text, parse_or
from declarative.base.limits import Limits
from declarative.base.links import Place
from declarative.base.responses import Response
from declarative.engine.report import Report, Tally
from declarative.extraction.documents import Document, Kind
from declarative.extraction.queries import choose, finder
from declarative.extraction.reading import reading
from declarative.extraction.stages import Passing, RunCommand, Stages
from declarative.extraction.values import FAILED, Failed, Row, Rows
from declarative.tree.dialect import NAMED
from declarative.tree.queries import Css, Itself, Pattern, Query, XPath
from declarative.tree.selections import Layout, Read, Selection, every

_DIALECT = [NAMED]
logger = logging.getLogger(__name__)

# A scope is a match, with the document of its own that isolated CSS sees, and its copy there.
Scope = tuple[Any, Any, Any]
Search = Callable[[Scope, Document], Sequence[Any]]
Reader = Callable[[Scope, Document], Any]
RowReader = Callable[[Any, Document], Row]


class Link(Struct, frozen=True):
    """A link to follow: its absolute form as written, and as it is sent."""

    key: str
    url: str


class Piped:
    """A value that waits for its commands. `run` gives the line's value."""

    __slots__ = ("input", "run")

    def __init__(self, value: Any, run: Callable[[], Awaitable[Any]]) -> None:
        self.input, self.run = value, run

    def __repr__(self) -> str:
        return f"Piped({self.input!r})"


def to_link(value: Any, place: Place, literal: bool = False) -> Link | None:
    """None where the value leads to no page that we may fetch. Raises Failure."""
    if value is None or (value is False and not literal):
        return None
    if type(value) is int and not literal:
        value = str(value)
    if not isinstance(value, str):
        raise Failure(f"the link {quoted(as_text(value))} is not text")
    if not literal and value.strip()[:1] in ("", "#"):
        return None
    try:
        key = place.resolve(value.strip())
        if links.is_web(key) or (links.is_file(key) and links.is_file(place.url)):
            url = links.without_user(links.encoded(key, place.encoding))
            links.origin(url)
            return Link(key, url)
    except ValueError as error:
        raise Failure(f"bad link {quoted(value)}: {error}") from None
    logger.info("Skipped the link %s on %s", quoted(value), place.url)
    return None


def _is_isolated(query: Query) -> bool:
    return isinstance(query, Css) and _DIALECT[0].isolates_rows


def _is_computed_nothing(match: Any) -> bool:
    """XPath's functions give "" or NaN for no node, which must not hide a broken selector."""
    return (isinstance(match, float) and math.isnan(match)) or (match == "" and not getattr(match, "attrname", None))


def _items(value: Any, selection: Selection) -> list[Any]:
    """What a parent runs over on JSON."""
    if not selection.many or (value is None and selection.reparse):
        return [value]
    items = list(value.values()) if isinstance(value, dict) else as_list(value)
    return [parse_or(item, item) if isinstance(item, str) and item.lstrip()[:1] in "[{" else item for item in items]


class Evaluator:
    def __init__(self, report: Report, limits: Limits, run: RunCommand) -> None:
        self._report = report
        self._limits = limits
        self._run = run
        self._page_readers: dict[tuple[tuple[Selection, ...], Kind], RowReader] = {}

    def page(self, selections: tuple[Selection, ...], document: Document) -> Row:
        """A value for each selection. It may hold `Link`s and `Piped` values, which the caller must resolve."""
        _DIALECT[0] = document.dialect
        key = (selections, document.kind)
        if key not in self._page_readers:
            self._page_readers[key] = self._row_reader(selections, document.kind, top=True)
        return self._page_readers[key](document.root, document)

    def _fail(self, selection: Selection, error: object, place: Place) -> Failed:
        name = "" if selection.key in ("", selection.queries[0].text) else f"{selection.key}: "
        self._report.fail(f"{name}{error} (on {place.url})", selection.where)
        return FAILED

    def _tally(self, selection: Selection) -> Tally:
        query = selection.queries[0]
        text = "the pattern" if isinstance(query, Pattern) else quoted(query.text or selection.key)
        return self._report.tally(selection.where, text, selection.need)

    def _row_reader(self, selections: tuple[Selection, ...], kind: Kind, top: bool) -> RowReader:
        readers = [self._reader(selection, kind, top) for selection in selections]
        markup = kind.markup
        isolate = markup.isolate if markup and not top and any(_is_isolated(s.queries[0]) for s in selections) else None

        def read_row(node: Any, document: Document) -> Row:
            scope = (node, *isolate(node)) if isolate else (node, node, node)
            return [read(scope, document) for read in readers]

        return read_row

    def _reader(self, selection: Selection, kind: Kind, top: bool) -> Reader:
        try:
            search = self._search(selection, kind, top)
        except ValueError as error:
            reason = str(error)
            return lambda _, document: self._fail(selection, reason, document.place)
        is_parent = selection.is_parent and not selection.on_json
        read = self._parent(selection, kind, search) if is_parent else self._leaf(selection, kind, search)

        observer = self._report.observer

        def guarded(scope: Scope, document: Document) -> Any:
            try:
                value = read(scope, document)
            except (ValueError, Failure) as error:
                return self._fail(selection, error, document.place)
            if observer and not isinstance(value, Piped):
                observer.gave(selection, value)
            return value

        return guarded

    def _search(self, selection: Selection, kind: Kind, top: bool) -> Search:
        query, markup = choose(selection.queries, kind, _DIALECT[0]), kind.markup
        by_attribute = selection.read is Read.ATTRIBUTE and markup is not None
        find = finder(
            query, kind, _DIALECT[0], first=not selection.many and not by_attribute, top=top, limits=self._limits
        )
        side = 1 if _is_isolated(query) else 0
        # Only XPath can look below text, an attribute or a computed value.
        needs_node = markup is not None and not isinstance(query, XPath | Itself)
        # XPath sees the whole page, so matches in a copy are traded for the elements that they copy.
        trade = side and not top and any(isinstance(s.queries[0], XPath) for s in every(selection.children))
        observer = self._report.observer

        def search(scope: Scope, document: Document) -> Sequence[Any]:
            node = scope[side]
            matches = () if needs_node and isinstance(node, (str, float, bool)) else find(node, document)
            if markup:
                if trade and matches:
                    originals = dict(zip(markup.elements(scope[2]), markup.elements(scope[0]), strict=False))
                    matches = [originals.get(match, scope[0]) for match in matches]
                if by_attribute:
                    matches = [match for match in matches if markup.attribute(match, selection.attribute) is not None]
            if observer:
                observer.searched(selection, query, node, document, matches)
            return matches

        return search

    def _leaf(self, selection: Selection, kind: Kind, search: Search) -> Reader:
        tally, read = self._tally(selection), reading(selection, kind)
        finish = self._finisher(selection, kind, tally)
        many, limit, missing = selection.many, selection.limit, selection.missing
        spreads = kind is Kind.JSON and not selection.on_json
        computes = isinstance(choose(selection.queries, kind, _DIALECT[0]), XPath)

        def leaf(scope: Scope, document: Document) -> Any:
            matches = search(scope, document)
            hit = bool(matches) and not (computes and _is_computed_nothing(matches[0]))
            tally.hits += hit
            tally.misses += not hit
            if not matches:
                value = [] if isinstance(missing, list) else missing
            elif many:
                value = [read(m, document) for m in (as_list(matches[0]) if spreads else matches)[:limit]]
            else:
                value = read(matches[0], document)
            return finish(value, hit, document.place) if finish else value

        return leaf

    def _finisher(self, selection: Selection, kind: Kind, tally: Tally) -> Callable[[Any, bool, Place], Any] | None:
        """What becomes of a leaf's value: its stages run, and it may then be a link, or JSON with rows of its own."""
        if not selection.stages and not selection.follow:
            return None
        reparse = selection.reparse and kind is Kind.JSON
        stages = Stages(selection, reparse, self._limits, self._report, self._run) if selection.stages else None
        read_row = self._row_reader(selection.children or (), Kind.JSON, top=False) if selection.on_json else None
        has_commands = selection.has_commands

        def conclude(passing: Passing, hit: bool) -> Any:
            value, place = passing.outcome(), passing.place
            if read_row:
                document = Document(Kind.JSON, None, place, Response("", ""))
                parsed = as_list(value.rest if passing.flawed else value)
                value = Rows([read_row(item, document) for each in parsed for item in as_list(each)], place.url)
            elif selection.follow and not passing.flawed:
                try:
                    value = to_link(value, place, selection.follow.literal)
                except Failure as error:
                    return self._fail(selection, error, place)
                passing.lost |= value is None
            if hit and passing.lost:
                tally.hits -= 1
                tally.misses += 1
            return value

        def finish(value: Any, hit: bool, place: Place) -> Any:
            passing = Passing(value, place)
            if stages and has_commands:

                async def run() -> Any:
                    await stages.run(passing)
                    outcome = conclude(passing, hit)
                    if self._report.observer:
                        self._report.observer.gave(selection, outcome)
                    return outcome

                return Piped(value, run)
            if stages:
                stages.run_filters(passing)
            return conclude(passing, hit)

        return finish

    def _parent(self, selection: Selection, kind: Kind, search: Search) -> Reader:
        children = selection.children or ()
        inner_kind = Kind.JSON if isinstance(selection.queries[0], Pattern) else kind
        tally, read_row, markup = self._tally(selection), self._row_reader(children, inner_kind, False), kind.markup
        tallies = [self._tally(child) for child in children]
        limit = selection.limit if selection.many else 1

        def may_be_header(match: Any) -> bool:
            assert markup
            return markup.name(match) == "tr" and all(markup.name(cell) != "td" for cell in markup.children(match))

        def unless_header(match: Any, document: Document) -> list[Row]:
            before = [(each.hits, each.misses) for each in tallies]
            row = read_row(match, document)
            if any(each.hits > hits for each, (hits, _) in zip(tallies, before, strict=True)):
                return [row]
            for each, (_, misses) in zip(tallies, before, strict=True):
                each.misses = misses
            return []

        def parent(scope: Scope, document: Document) -> Any:
            found = search(scope, document)
            rows = Rows((), document.place.url, markup is not None)
            for match in (_items(found[0], selection) if kind is Kind.JSON and found else found)[:limit]:
                if selection.tidy and markup and may_be_header(match):
                    rows += unless_header(match, document)
                elif selection.layout is not Layout.BY_URL or document.members.get(match, (0, 0))[1] is not None:
                    rows.append(read_row(match, document))
            if selection.layout is Layout.BY_URL:
                rows[:] = {row[0]: row for row in rows}.values()
            hit = bool(found if kind is Kind.JSON else rows)
            tally.hits += hit
            tally.misses += not hit
            return rows

        return parent
