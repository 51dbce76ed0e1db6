"""Compiling any query to a function from a node to its matches. Each engine is imported when a spec first needs it."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, assert_never

from declarative.base.errors import Failure, quoted
from declarative.base.jsontext import MISSING
from declarative.base.limits import Limits
from declarative.extraction.documents import Document, Kind
from declarative.extraction.regexes import re2
from declarative.tree.dialect import NAMED, Dialect
from declarative.tree.queries import (
    Column,
    Css,
    Itself,
    JmesPath,
    Labelled,
    Member,
    Path,
    Pattern,
    Query,
    Regex,
    ResponseCookie,
    ResponseHeader,
    Schema,
    Scraped,
    Script,
    Tag,
    XPath,
)

Find = Callable[[Any, Document], Sequence[Any]]

_CALLED = {
    Css: "CSS selector",
    XPath: "XPath",
    Path: "JSON path",
    JmesPath: "JMESPath",
    Regex: "regular expression",
}
_MARKUP = (Kind.HTML, Kind.XML)
_KINDS: dict[type, tuple[Kind, ...]] = {
    **dict.fromkeys((Css, Column, Labelled, Schema), (Kind.HTML,)),
    **dict.fromkeys((XPath, Tag, Pattern), _MARKUP),
    **dict.fromkeys((Path, JmesPath, Member), (Kind.JSON,)),
    **dict.fromkeys((Itself, ResponseHeader, ResponseCookie), tuple(Kind)),
    Regex: (Kind.TEXT,),
    **dict.fromkeys((Script, Scraped), (Kind.VALUES,)),
}
# Some parsers, ours and the libraries', take more than linear time.
_LONGEST = 20_000


def kinds(query: Query, dialect: Dialect = NAMED) -> tuple[Kind, ...]:
    """The documents that a query works on."""
    if isinstance(query, Css) and dialect.css_reads_xml:
        return _MARKUP
    if isinstance(query, XPath) and dialect.trusts_content_type:
        return (*_MARKUP, Kind.JSON_TREE)
    return _KINDS[type(query)]


def choose(queries: tuple[Query, ...], kind: Kind, dialect: Dialect = NAMED) -> Query:
    """The first of a line's readings that works on this kind of document. Raises ValueError."""
    for query in queries:
        if kind in kinds(query, dialect):
            return query
    called = _CALLED.get(type(queries[0]), "query")
    raise ValueError(f"the {called} {quoted(queries[0].text)} cannot run on {kind.value}")


def _regex_finder(query: Regex, *, first: bool) -> Find:
    compiled = re2(query.text)

    def find(text: str, _: Document) -> Sequence[Any]:
        matches, end = [], -1
        for found in compiled.finditer(text):
            if found.end() > end:  # as in Go, an empty match that touches the one before does not count
                matches.append(found[0])
                if first:
                    break
            end = found.end()
        if query.always and not matches:
            return [""]
        return matches

    return find


def _tag_finder(query: Tag) -> Find:
    from declarative.extraction.documents.html import HTML

    name = query.text.lower()
    wanted = [(key.lower(), value.lower()) for key, value in query.attributes]

    def has(element: Any, key: str, value: str) -> bool:
        actual = (HTML.attribute(element, key) or "").lower()
        if key == "class":
            return set(value.split()) <= set(actual.split())
        return actual == value

    def find(node: Any, document: Document) -> Sequence[Any]:
        if node is document.root:
            node = next(iter(HTML.children(node)))
        return [element for element in HTML.with_name(node, name) if all(has(element, *each) for each in wanted)]

    return find


def _path_finder(query: Path) -> Find:
    from declarative.extraction.queries.gjson import compile_path

    get = compile_path(query.text)
    get_in_thing = compile_path(query.text, takes_first=True)

    def find(node: Any, document: Document) -> Sequence[Any]:
        value = get_in_thing(node) if document.is_schema_thing else get(node)
        if value is MISSING:
            return ()
        return (value,)

    return find


def _jmespath_finder(query: JmesPath) -> Find:
    from declarative.extraction.queries import jmes

    search = jmes.searcher(jmes.parse(query.text))

    def find(node: Any, _: Document) -> Sequence[Any]:
        value = search(node)
        if value is None:
            return ()
        return (value,)

    return find


def _find_member(key: str, node: Any, _: Document) -> Sequence[Any]:
    if key in node:
        return (node[key],)
    return ()


def _find_script_value(index: int, values: list[Any], _: Document) -> Sequence[Any]:
    if isinstance(values[index], Failure):
        raise values[index]
    return [values[index]]


def _meaning_finder(query: Column | Labelled | Schema, *, first: bool) -> Find:
    from declarative.extraction.queries import by_meaning

    if isinstance(query, Column):
        return by_meaning.column_finder(query, first=first)
    if isinstance(query, Labelled):
        return by_meaning.label_finder(query, first=first)
    from declarative.extraction.meaning.schema import things

    return partial(things, query.type)


def _response_finder(query: ResponseHeader | ResponseCookie) -> Find:
    from declarative.extraction.queries.headers import cookie_values, header_values

    if isinstance(query, ResponseHeader):
        return lambda _, document: header_values(document.response, query.name)
    return lambda _, document: cookie_values(document.response, query.name)


def _markup_finder(
    query: Css | XPath | Tag | Pattern, kind: Kind, dialect: Dialect, limits: Limits, *, first: bool, top: bool
) -> Find:
    markup = kind.markup
    assert markup
    match query:
        case Css():
            from declarative.extraction.queries import css

            return css.finder(query.text, markup, first=first, is_isolated=dialect.isolates_rows)
        case XPath():
            from declarative.extraction.queries import xpath

            return xpath.finder(query, markup, kind, dialect, top=top)
        case Pattern():
            from declarative.extraction.queries import pattern

            return pattern.finder(query, markup, limits.regex_timeout)
        case Tag():
            return _tag_finder(query)
        case _:
            assert_never(query)


def _finder(query: Query, kind: Kind, dialect: Dialect, limits: Limits, *, first: bool, top: bool) -> Find:
    match query:
        case Css() | XPath() | Tag() | Pattern():
            return _markup_finder(query, kind, dialect, limits, first=first, top=top)
        case Column() | Labelled() | Schema():
            return _meaning_finder(query, first=first)
        case ResponseHeader() | ResponseCookie():
            return _response_finder(query)
        case Path() | JmesPath() | Member():
            return _json_finder(query)
        case Regex():
            return _regex_finder(query, first=first)
        case Script():
            return partial(_find_script_value, query.index)
        case Scraped():
            return lambda row, _: row[query.index] or ()
        case Itself():
            return lambda node, _: (node,)
        case _:
            assert_never(query)


def _json_finder(query: Path | JmesPath | Member) -> Find:
    if isinstance(query, Path):
        return _path_finder(query)
    if isinstance(query, JmesPath):
        return _jmespath_finder(query)
    return partial(_find_member, query.text)


def finder(
    query: Query,
    kind: Kind,
    dialect: Dialect = NAMED,
    *,
    first: bool = False,
    top: bool = True,
    limits: Limits | None = None,
) -> Find:
    """With `first`, later matches may be left out. `top` says that the node will be the whole document.

    Raises ValueError. The function that it gives raises ValueError or Failure.
    """
    called = _CALLED.get(type(query))
    if called and len(query.text) > _LONGEST:
        raise ValueError(f"bad {called} {quoted(query.text)}: it has more than {_LONGEST:,} characters")
    try:
        return _finder(query, kind, dialect, limits or Limits(), first=first, top=top)
    except (ValueError, RecursionError) as error:
        if not called or isinstance(query, Regex):  # these name the part that is bad themselves
            raise ValueError(str(error)) from None
        message = f"bad {called} {quoted(query.text)}: {error}"
    advice = hint(query)
    if advice:
        message += f"; {advice}"
    raise ValueError(message)


def hint(query: Query) -> str | None:
    """What to write instead of a CSS selector that is really an XPath, or has a class that needs escaping."""
    from declarative.extraction.queries.hints import css_hint

    if isinstance(query, Css) and len(query.text) <= _LONGEST:
        return css_hint(query.text)
    return None


def problem(queries: tuple[Query, ...], dialect: Dialect = NAMED) -> str | None:
    """Why the first query is invalid, if all of them are."""
    reasons = []
    for query in queries:
        try:
            finder(query, kinds(query, dialect)[0], dialect)
        except ValueError as error:
            reasons.append(str(error))
        else:
            return None
    return reasons[0]


@lru_cache(maxsize=64)  # the next-page line is asked about on every page
def _first_finder(query: Query) -> Find:
    return finder(query, Kind.HTML, first=True)


def first_match(query: Query, document: Document) -> Any:
    """The first element that a query matches on a page of HTML, or None. Raises Failure."""
    markup = document.kind.markup
    if markup is None or document.kind is not Kind.HTML:
        return None
    try:
        matches = _first_finder(query)(document.root, document)
    except ValueError as error:
        raise Failure(str(error)) from None
    return next(filter(markup.is_node, matches), None)
