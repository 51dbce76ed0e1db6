"""A new query for a `>>` line: the link whose page has the row's other old values."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from declarative.authoring.init.data.json_lists import path_query
from declarative.authoring.init.examples import Hit
from declarative.authoring.init.listings.attributes import leads_to_a_page
from declarative.authoring.init.sampling import spread
from declarative.authoring.repair.fields.candidates import RowHit, clusters_of, queries_of
from declarative.authoring.repair.old_fields import OldField, json_leaves, path_down
from declarative.authoring.repair.outcomes import Unsure
from declarative.authoring.repair.scopes import LineValue, Scope, with_query
from declarative.base import links
from declarative.extraction.documents import Document, Kind
from declarative.extraction.recognize.logouts import Logouts
from declarative.tree.selections import Leaf

Follow = Callable[[Iterable[str]], dict[str, Document]]

_PAGES_FOR_A_LINK = 4
_LINKS_TRIED = 5
_ADDRESS = re.compile(r"(?:\.{0,2}/|https?://)\S+")
# A guess must never do anything.
_ACTS = re.compile(r"(?i)delete|remove|destroy|cancel|unsubscribe|vote|toggle|cart|basket")
_LOGOUTS = Logouts(has_session=True)


def _address(reading: LineValue, row: Scope) -> str | None:
    if not isinstance(reading.value, str) or not reading.value.strip():
        return None
    with suppress(ValueError):
        return links.without_fragment(row.document.place.resolve(reading.value.strip()))
    return None


def addresses(target: Leaf, rows: list[Scope]) -> list[str | None]:
    """Where the link of each row leads."""
    return [_address(row.read((target,))[0], row) for row in rows]


def pages_of(target: Leaf, rows: list[Scope], follow: Follow) -> list[Scope]:
    """The page of each row whose link leads to one, with the row's old record."""
    urls = addresses(target, rows)
    documents = follow(filter(None, urls))
    pages = []
    for row, url in zip(rows, urls, strict=True):
        if url in documents:
            pages.append(Scope(row.runner, documents[url], documents[url].root))
            pages[-1].old = row.old
    return pages


def _link_places(row: Scope) -> Iterator[RowHit]:
    for top in row.tops:
        for box in top.walk():
            if box.is_link and leads_to_a_page(box):
                yield RowHit(Hit(box, "href"), row.tops[0], top, path_down(top, box))


def _queries(rows: list[Scope]) -> Iterator[str]:
    if rows[0].document.kind is Kind.JSON:
        members = (member for row in rows for member in json_leaves(row.node))
        yield from (path_query(path) for path, value in members if isinstance(value, str) and _ADDRESS.fullmatch(value))
        return
    for cluster in clusters_of([place for row in rows for place in _link_places(row)], "href"):
        yield from queries_of(cluster, many=False)


def _is_safe(urls: tuple[str | None, ...], rows: list[Scope]) -> bool:
    hosts = {links.origin(row.document.place.url)[1] for row in rows}
    return all(
        links.origin(url)[1] in hosts and not (_ACTS.search(url) or _LOGOUTS.in_url(url)) for url in filter(None, urls)
    )


def _options(target: Leaf, rows: list[Scope]) -> list[tuple[str, Leaf]]:
    """A query for each different set of addresses: first those that most rows have, and that old records name."""
    found: dict[tuple[str | None, ...], tuple[str, Leaf]] = {}
    for query in dict.fromkeys(_queries(rows)):
        if leaf := with_query(target, query):
            found.setdefault(tuple(addresses(leaf, rows)), (query, leaf))

    def rank(urls: tuple[str | None, ...]) -> tuple[int, int]:
        named = sum(url in (row.old or {}).values() for url, row in zip(urls, rows, strict=True) if url)
        return -len(set(filter(None, urls))), -named

    return [found[urls] for urls in sorted(found, key=rank) if any(urls) and _is_safe(urls, rows)][:_LINKS_TRIED]


def _share_held(target: Leaf, rows: list[Scope], fields: list[OldField], follow: Follow) -> float:
    """The share of some rows' old values that the pages of their links hold. It is 1 if there are none to look for."""
    sample = spread(rows, _PAGES_FOR_A_LINK)
    sought = [field for field in fields if field.is_searchable]
    possible = sum(bool(field.items(row.old or {})) for row in sample for field in sought)
    if not possible:
        return 1.0
    return sum(field.share_held_by(page) for page in pages_of(target, sample, follow) for field in sought) / possible


def _rows_with_pages(rows: list[Scope], fields: list[OldField]) -> list[Scope]:
    """Those whose link gave values before."""
    return [row for row in rows if any(field.old_key(row.old) for field in fields)]


def mend_link(target: Leaf, rows: list[Scope], fields: list[OldField], follow: Follow) -> tuple[str, Leaf]:
    """The query for a link, which is empty if it stays, and the line with it. `fields` are those under it.

    Raises Unsure.
    """
    rows = _rows_with_pages(rows, fields)
    has_links = sum(map(bool, addresses(target, rows))) >= 0.9 * len(rows)
    if has_links and _share_held(target, rows, fields, follow) >= 0.5:
        return "", target
    if any(field.is_searchable for field in fields):
        for query, leaf in _options(target, rows):
            if _share_held(leaf, rows, fields, follow) >= 0.5:
                return query.removesuffix("::attr(href)") or query, leaf
    if has_links:  # the values on those pages may all have changed
        return "", target
    raise Unsure("no link in its rows leads to a page with the old values")
