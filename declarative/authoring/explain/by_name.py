"""Why a query for a named thing matched nothing: a column, a label, a schema.org type, a header or a cookie."""

from collections.abc import Iterable, Iterator

from msgspec import structs

from declarative.authoring.explain.miss import Miss, listed
from declarative.base.errors import nearest, quoted
from declarative.base.jsontext import as_list
from declarative.extraction.meaning.columns import column_hint
from declarative.extraction.meaning.labels import pairs_in
from declarative.extraction.meaning.microdata import short_name
from declarative.extraction.meaning.schema import things
from declarative.tree.queries import Column, Labelled, ResponseCookie, ResponseHeader, Schema


def _absent(what: str, name: str, known: Iterable[str], place: str) -> str:
    """Say that a name is not among the known ones, and offer the nearest or else list them."""
    known = list(known)
    if not known:
        return f"there is no {what} {place}"
    close = nearest(name, known)
    if close:
        return f"there is no {what} {quoted(name)} {place}; did you mean {quoted(close)}?"
    return f"there is no {what} {quoted(name)} {place}, only {listed(known)}"


def _only_inner_misses(miss: Miss, query: Column | Labelled) -> str | None:
    found = miss.matches(structs.replace(query, inner=""))
    if not found:
        return None
    advice = "quote a name that has spaces"
    return f"the name matches {len(found):,}, but {quoted(query.inner)} matches nothing inside; {advice}"


def of_column(miss: Miss, query: Column) -> Iterator[str]:
    """Raises Failure."""
    reason = _only_inner_misses(miss, query) or column_hint(query, miss.scopes[0], miss.document)
    yield reason or "the table has this column, but these rows have no cell in it"


def of_label(miss: Miss, query: Labelled) -> Iterator[str]:
    """Raises Failure."""
    nodes = filter(miss.markup.is_node, miss.scopes)
    labels = (pair.label for node in nodes for pair in pairs_in(node, miss.document))
    yield _only_inner_misses(miss, query) or _absent("label", query.label, labels, "here")


def of_schema(miss: Miss, query: Schema) -> Iterator[str]:
    """Raises Failure."""
    found = (thing for node in miss.scopes for thing in things("Thing", node, miss.document))
    types = (short_name(str(name)) for thing in found for name in as_list(thing.get("@type")))
    yield _absent("schema.org type", query.type, types, "here")


def of_header(miss: Miss, query: ResponseHeader) -> Iterator[str]:
    names = (name.decode(errors="replace") for name in miss.document.response.headers.raw)
    yield _absent("header", query.name, names, "in the response")


def of_cookie(miss: Miss, query: ResponseCookie) -> Iterator[str]:
    names = (line.partition("=")[0].strip() for line in miss.document.response.headers.all("set-cookie"))
    yield _absent("cookie", query.name, names, "in the response")
