"""From a page to a spec that is known to run on it: draft, read the values, try the next pages, add filters, prove."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct, structs

import declarative
from declarative.authoring.init import from_html, from_json, from_xml, html_paging, json_paging
from declarative.authoring.init.draft import Draft, Field, Role, is_one_query, with_distinct_names
from declarative.authoring.init.examples import Example
from declarative.authoring.init.filters import typed
from declarative.authoring.init.paging import Pager, counting_pagers, is_same_listing, looks_like_paging
from declarative.authoring.init.resource import Resource
from declarative.base import links
from declarative.base.errors import DeclarativeError, Failure, FetchFailure, quoted
from declarative.base.responses import Response
from declarative.extraction.documents import Document, Kind, parse
from declarative.tree.spec import Spec

Fetch = Callable[[Spec], Response]
Rows = list[list[Any]]

_DRAFTERS = {Kind.HTML: from_html.drafts, Kind.JSON: from_json.drafts, Kind.XML: from_xml.drafts}
_MOST_DRAFTS = 6
_MOST_PAGES = 3
_MOST_REQUESTS = 8
# Proofs run on pages in hand, so the user's own request, with its files and variables, is not read again.
_STAND_IN = "curl http://page.invalid/"


class Proposal(Struct, frozen=True):
    """`notes` are for the user, and no part of the spec."""

    text: str
    notes: tuple[str, ...] = ()


class _Seen(Struct, frozen=True):
    page: Response
    document: Document
    rows: Rows


def _run(draft: Draft, page: Response) -> list[dict[str, Any]]:
    """Raises DeclarativeError."""
    entry = declarative.extract(draft.text(_STAND_IN), page.text, page.url, media_type=page.media_type)
    return [row for holder in (entry["data"] if draft.is_nested else [entry]) for row in holder[draft.name]]


def _read(draft: Draft, page: Response) -> Rows:
    """Each row's values, as the engine reads them. A page on which the draft fails has no rows."""
    fields = tuple(structs.replace(field, name=f"f{i}", optional=True) for i, field in enumerate(draft.fields))
    try:
        return [list(row.values()) for row in _run(structs.replace(draft, fields=fields, optional=True), page)]
    except DeclarativeError:
        return []


def _is_filled(value: Any) -> bool:
    return value is not None and value != "" and value != []


def _are_alike(first: Rows, second: Rows) -> bool:
    """Whether the second page has most of the values that every row of the first has."""
    columns = [index for index in range(len(first[0])) if all(_is_filled(row[index]) for row in first)]
    return bool(second) and sum(any(_is_filled(row[i]) for row in second) for i in columns) >= 0.6 * len(columns)


def _is_missing(error: Failure) -> bool:
    return isinstance(error, FetchFailure) and error.status == 404


class _Explorer:
    """Looks for a next-page line by fetching what each candidate leads to."""

    def __init__(self, resource: Resource, fetch: Fetch) -> None:
        self._resource, self._fetch = resource, fetch
        self._pages: dict[str, Response | None] = {}
        self._refused: set[str] = set()
        self.notes: list[str] = []

    def _page(self, url: str, first: Document, is_guess: bool) -> Response | None:
        if urlsplit(url).hostname != urlsplit(first.place.url).hostname:
            return None
        if url not in self._pages and len(self._pages) < _MOST_REQUESTS:
            try:
                self._pages[url] = self._fetch(self._resource.at(url, self._resource.url()))
            except Failure as error:
                self._pages[url] = None
                if not _is_missing(error):
                    self._refused.add(url)
                if not is_guess and looks_like_paging(first.place.url, url):
                    self.notes.append(f"the spec has no next-page line, since a next page failed: {error}")
        return self._pages.get(url)

    def _candidates(self, draft: Draft, first: _Seen) -> Iterator[Pager]:
        document = first.document
        if document.kind is Kind.JSON:
            yield from json_paging.pagers(document, draft.query, len(first.rows))
            return
        yield from html_paging.pagers(document) if document.kind is Kind.HTML else [Pager('[rel="next"]')]
        if document.kind is Kind.XML:
            yield from counting_pagers(document.place.url, len(first.rows))

    def _walk(self, pager: Pager, draft: Draft, first: _Seen) -> tuple[list[_Seen], bool]:
        """The pages that the pager leads through, and whether more follow. A false pager gives only the first."""
        seen = [first]
        while url := pager.next_url(seen[-1].document):
            visited = [links.without_fragment(each.page.url) for each in seen]
            if links.without_fragment(url) == visited[-1]:
                break
            if len(seen) == _MOST_PAGES:
                return seen, True
            if (page := self._page(url, first.document, is_guess=bool(pager.parameter))) is None:
                # A count ends at a 404, but a broken link would fail the run.
                return seen if pager.step and (url not in self._refused or pager.last) else [first], False
            rows = _read(draft, page)
            if not rows or any(rows == each.rows for each in seen):
                break
            document = parse(page)
            if not (_are_alike(first.rows, rows) and is_same_listing(first.document, document)):
                return [first], False
            seen.append(_Seen(page, document, rows))
        return seen, False

    def start(self, pager: Pager | None, first: Document) -> tuple[Resource, str]:
        """The spec's first line and its next-page line."""
        if pager is None:
            return self._resource, ""
        if pager.last:
            # A count runs until a page is empty or missing, so it fails on an API that calls that a bad request.
            beyond = links.with_parameter(first.place.url, pager.parameter, str(pager.last + 1))
            self._page(beyond, first, is_guess=True)
            number = int(links.parameter(first.place.url, pager.parameter) or pager.first or 0)
            if beyond in self._refused and (glob := self._resource.with_parameter(pager.parameter, number, pager.last)):
                self.notes.append("the API refuses pages past its last, so the URL names the pages that there are now")
                return glob, ""
        changed = None if pager.first is None else self._resource.with_parameter(pager.parameter, pager.first)
        return changed or self._resource, str(pager)

    def explore(self, draft: Draft, first: _Seen) -> tuple[Pager | None, list[_Seen], bool]:
        for pager in dict.fromkeys(self._candidates(draft, first)):
            is_usable = pager.first is None or self._resource.with_parameter(pager.parameter, pager.first)
            if is_usable and is_one_query(str(pager)):
                seen, more = self._walk(pager, draft, first)
                if len(seen) > 1:
                    self.notes.clear()
                    return pager, seen, more
        return None, [first], False


def _asked_for(draft: Draft, rows: Rows, examples: Mapping[str, Example]) -> dict[int, str] | None:
    """The name that the examples give to each of some columns, or None if one of them is in no column."""
    names: dict[int, str] = {}
    for name, example in examples.items():
        ranks = []
        for index, field in enumerate(draft.fields):
            if index not in names and (match := example.best(row[index] for row in rows)):
                shortest = min(len(str(row[index])) for row in rows if example.match(row[index]) == match)
                filled = sum(_is_filled(row[index]) for row in rows) > len(rows) / 2
                ranks.append((-match, not filled, shortest, field.spare, index))
        if not ranks:
            return None
        names[min(ranks)[-1]] = name
    return names


def _finished(draft: Draft, seen: Sequence[_Seen], names: Mapping[int, str], more: bool) -> Draft:
    """The draft without empty and repeated columns, and with names, `?` and filters."""
    kept: dict[int, Field] = {}
    columns: list[list[Any]] = []
    # Of two like columns, the one that was asked for stays, or else the one with the better name.
    order = sorted(
        range(len(draft.fields)), key=lambda i: (i not in names, draft.fields[i].name not in ("url", "title"))
    )
    for index in order:
        field = draft.fields[index]
        values = [row[index] for each in seen for row in each.rows]
        is_markup = seen[0].document.kind is Kind.HTML and not draft.source
        is_useless = field.spare or (is_markup and not any(map(_is_filled, values)))
        # Two columns that the page names differently may be equal by chance.
        is_nameless = field.name in ("text", "description", *(other.name for other in kept.values()))
        is_copy = is_markup and (field.role is Role.LINK or is_nameless) and values in columns
        if index in names or not (is_useless or is_copy):
            columns.append(values)
            # The page's name and the user's both say what the values are: an id is no number.
            hinted = structs.replace(field, name=f"{field.name}_{names[index]}") if index in names else field
            field = typed(hinted, values, seen[0].document.place, more)
            kept[index] = structs.replace(field, name=names.get(index, field.name))
    by_index = dict(zip(kept, with_distinct_names(kept.values()), strict=True))
    return structs.replace(draft, fields=tuple(by_index[index] for index in sorted(by_index)))


def _runs(draft: Draft, seen: Sequence[_Seen]) -> bool:
    try:
        for each in seen:
            _run(draft, each.page)
    except DeclarativeError:
        return False
    return bool(draft.fields)


def _nothing_found(document: Document, examples: Mapping[str, str], rendered: bool) -> Failure:
    what = (
        f"repeated records that hold {' and '.join(map(quoted, examples.values()))}" if examples else "repeated records"
    )
    if document.kind is Kind.HTML and not rendered and from_html.may_be_drawn(document):
        hint = "the page looks drawn by scripts, so try --browser"
    elif examples:
        hint = "copy each example from a record, as the page shows it"
    else:
        hint = "if it has some, point at one with --example NAME=TEXT"
    return Failure(f"found no {what} on the page; {hint}")


def propose(resource: Resource, fetch: Fetch, examples: Mapping[str, str] | None = None) -> Proposal:
    """A spec for the main records of the resource. `fetch` gives the first page of a spec. Raises DeclarativeError."""
    page = fetch(resource.spec())
    document = parse(page)
    wanted = {name: Example(text, document.place) for name, text in (examples or {}).items()}
    explorer = _Explorer(resource, fetch)
    for draft in islice(_DRAFTERS[document.kind](document, list(wanted.values())), _MOST_DRAFTS):
        draft = structs.replace(draft, fields=tuple(field for field in draft.fields if is_one_query(field.query)))
        rows = _read(draft, page) if draft.fields and is_one_query(draft.query or "@this") else []
        if not rows or (names := _asked_for(draft, rows, wanted)) is None:
            continue
        pager, seen, more = explorer.explore(draft, _Seen(page, document, rows))
        if _runs(draft := _finished(draft, seen, names, more), seen):
            start, next_page = explorer.start(pager, document)
            return Proposal(draft.text(str(start), next_page), tuple(filter(None, [draft.note, *explorer.notes[:1]])))
    raise _nothing_found(document, examples or {}, resource.opener == "browser")
