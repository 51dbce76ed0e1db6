"""Compiling any query to a function from a node to its matches."""

import re
from collections.abc import Callable, Sequence
from typing import Any, assert_never

from declarative.base.errors import Failure, quoted
from declarative.base.jsontext import MISSING
from declarative.base.limits import Limits
from declarative.extraction.documents import Document, Kind
from declarative.extraction.regexes import re2
from declarative.tree.dialect import NAMED, Dialect
from declarative.tree.queries import Css, Itself, JmesPath, Member, Path, Pattern, Query, Regex, Script, Tag, XPath

Find = Callable[[Any, Document], Sequence[Any]]

_CALLED = {
    Css: "CSS selector",
    XPath: "XPath",
    Path: "JSON path",
    JmesPath: "JMESPath",
    Regex: "regular expression",
}
# Some parsers, ours and the libraries', take more than linear time.
_LONGEST = 20_000
_MOST_JMESPATH_DEPTH = 100


def kinds(query: Query, dialect: Dialect = NAMED) -> tuple[Kind, ...]:
    """The documents that a query works on."""
    match query:
        case Css():
            return (Kind.HTML, Kind.XML) if dialect.css_reads_xml else (Kind.HTML,)
        case XPath():
            return (Kind.HTML, Kind.XML, Kind.JSON_TREE) if dialect.trusts_content_type else (Kind.HTML, Kind.XML)
        case Tag() | Pattern():
            return (Kind.HTML, Kind.XML)
        case Path() | JmesPath() | Member():
            return (Kind.JSON,)
        case Regex():
            return (Kind.TEXT,)
        case Script():
            return (Kind.VALUES,)
        case Itself():
            return tuple(Kind)
        case _:
            assert_never(query)


def choose(queries: tuple[Query, ...], kind: Kind, dialect: Dialect = NAMED) -> Query:
    """Raises ValueError."""
    for query in queries:
        if kind in kinds(query, dialect):
            return query
    raise ValueError(
        f"the {_CALLED.get(type(queries[0]), 'query')} {quoted(queries[0].text)} cannot run on {kind.value}"
    )


def jmespath_search(text: str, interpreter: Any = None) -> Callable[[Any], Any]:
    """Raises ValueError, and so does the function that it gives."""
    import json

    import jmespath
    from jmespath.functions import Functions
    from jmespath.visitor import TreeInterpreter

    try:
        compiled = jmespath.compile(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(str(error).partition("\n")[0].removesuffix(", for expression:").rstrip(":")) from None
    todo: list[tuple[Any, str, int]] = [(compiled.parsed, "", 0)]
    while todo:  # the library finds an unknown function only when it reaches one
        node, parent, depth = todo.pop()
        if depth > _MOST_JMESPATH_DEPTH:
            raise ValueError("it is nested too deeply")
        if node["type"] == "expref" and parent != "function_expression":
            raise ValueError("& stands only before an argument of a function")
        if re.search("[\ud800-\udfff]", json.dumps(node.get("value"), ensure_ascii=False)):
            raise ValueError("it holds half a surrogate pair")
        if node["type"] == "function_expression" and node["value"] not in Functions.FUNCTION_TABLE:
            raise ValueError(f"unknown function {node['value']}()")
        todo.extend((child, node["type"], depth + 1) for child in node["children"] if isinstance(child, dict))

    visit = (interpreter or TreeInterpreter)().visit

    def search(value: Any) -> Any:
        try:
            return visit(compiled.parsed, value)
        except (TypeError, ArithmeticError) as error:  # as from comparing a string with a number
            raise ValueError(str(error)) from None

    return search


def _regex(query: Regex, first: bool) -> Find:
    compiled = re2(query.text)

    def find(text: str, _: Document) -> Sequence[Any]:
        matches, end = [], -1
        for found in compiled.finditer(text):
            if found.end() > end:  # as in Go, an empty match that touches the one before does not count
                matches.append(found[0])
                if first:
                    break
            end = found.end()
        return matches or [""] * query.always

    return find


def _tag(query: Tag) -> Find:
    from declarative.extraction.documents.html import HTML

    name = query.text.lower()
    wanted = [(key.lower(), value.lower()) for key, value in query.attributes]

    def fits(element: Any) -> bool:
        for key, value in wanted:
            actual = (HTML.attribute(element, key) or "").lower()
            if not (set(value.split()) <= set(actual.split()) if key == "class" else actual == value):
                return False
        return True

    def find(node: Any, document: Document) -> Sequence[Any]:
        scope = next(iter(HTML.children(node))) if node is document.root else node
        return [element for element in HTML.with_name(scope, name) if fits(element)]

    return find


def _script(query: Script) -> Find:
    def find(values: list[Any], _: Document) -> Sequence[Any]:
        if isinstance(values[query.index], Failure):
            raise values[query.index]
        return [values[query.index]]

    return find


def _finder(query: Query, kind: Kind, dialect: Dialect, limits: Limits, *, first: bool, top: bool) -> Find:
    # Each engine is imported when a spec first needs it.
    markup = kind.markup
    match query:
        case Css():
            from declarative.extraction.queries import css

            assert markup
            return css.finder(query, markup, dialect, first=first)
        case XPath():
            from declarative.extraction.queries import xpath

            assert markup
            return xpath.finder(query, markup, kind, dialect, top=top)
        case Pattern():
            from declarative.extraction.queries import pattern

            assert markup
            return pattern.finder(query, markup, limits.regex_timeout)
        case Path():
            from declarative.extraction.queries.gjson import compile_path

            get = compile_path(query.text)
            return lambda node, _: () if (value := get(node)) is MISSING else (value,)
        case JmesPath():
            search = jmespath_search(query.text)
            return lambda node, _: () if (value := search(node)) is None else (value,)
        case Member():
            key = query.text
            return lambda node, _: (node[key],) if key in node else ()
        case Regex():
            return _regex(query, first)
        case Tag():
            return _tag(query)
        case Script():
            return _script(query)
        case Itself():
            return lambda node, _: (node,)
        case _:
            assert_never(query)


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
    if len(query.text) > _LONGEST and type(query) in _CALLED:
        raise ValueError(f"bad {_CALLED[type(query)]} {quoted(query.text)}: it has more than {_LONGEST:,} characters")
    try:
        return _finder(query, kind, dialect, limits or Limits(), first=first, top=top)
    except (ValueError, RecursionError) as error:
        if isinstance(query, Regex | Pattern):
            raise ValueError(str(error)) from None
        raise ValueError(f"bad {_CALLED[type(query)]} {quoted(query.text)}: {error}") from None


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
