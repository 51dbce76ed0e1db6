"""Why a query matched nothing, as far as can be told from the page."""

import re
from collections.abc import Iterable, Iterator

from msgspec import structs

from declarative.authoring.explain import by_name, in_json, in_markup, in_pattern
from declarative.authoring.explain.embedded import drawn_by_scripts, in_page_json
from declarative.authoring.explain.miss import Miss, Split
from declarative.base.errors import Failure
from declarative.extraction.documents import Kind
from declarative.tree import queries
from declarative.tree.queries import Css, Query, Regex

_LONGEST_REGEX = 200
_NAME = re.compile(r"""(?<=[.#'"])[^\W\d][\w-]+""")


def _tag_as_css(tag: queries.Tag) -> Css:
    selector = tag.text
    for key, value in tag.attributes:
        if key.lower() == "class":
            selector += "".join(f".{word}" for word in value.split())
        else:
            selector += f'[{key}="{value}" i]'
    return Css(selector)


def _in_text(miss: Miss) -> Iterator[str]:
    text = miss.query.text
    for cut in reversed(range(1, min(len(text), _LONGEST_REGEX))):
        found = list(filter(None, miss.matches(Regex(text[:cut]))))
        if found:
            yield from Split(text[:cut], found, text[cut:]).reasons()
            return


def _of_query(miss: Miss) -> Iterable[str]:
    """Raises Failure."""
    query, kind = miss.query, miss.document.kind
    if isinstance(query, queries.ResponseHeader):
        return by_name.of_header(miss, query)
    if isinstance(query, queries.ResponseCookie):
        return by_name.of_cookie(miss, query)
    if isinstance(query, Regex):
        return _in_text(miss)
    if isinstance(query, queries.Path | queries.JmesPath) or kind is Kind.JSON_TREE:
        return in_json.reasons(miss)
    if kind.markup is None:
        return ()
    return list(in_markup.without_attribute(miss)) or _of_markup_query(miss)


def _of_markup_query(miss: Miss) -> Iterable[str]:
    match miss.query:
        case queries.Column() as column:
            return by_name.of_column(miss, column)
        case queries.Labelled() as label:
            return [*in_markup.elsewhere(miss), *by_name.of_label(miss, label)]
        case queries.Schema() as schema:
            return [*in_markup.elsewhere(miss), *by_name.of_schema(miss, schema)]
        case queries.Pattern() as pattern:
            return in_pattern.reasons(miss, pattern)
        case Css() | queries.XPath() | queries.Itself():
            return in_markup.reasons(miss)
    return ()


def _names_in(query: Query) -> list[str]:
    """Return the classes, ids and attribute values that a query looks for."""
    if isinstance(query, queries.Pattern):
        return [value for _, value in query.attributes if isinstance(value, str)]
    return _NAME.findall(query.text)


def _in_scripts(miss: Miss) -> Iterator[str]:
    if miss.document.kind is not Kind.HTML or isinstance(miss.query, queries.ResponseHeader | queries.ResponseCookie):
        return
    names = _names_in(miss.query)
    yield from in_page_json(miss.document, [*names, miss.key])
    if not miss.rendered:
        yield from drawn_by_scripts(miss.document, names)


def reasons(miss: Miss) -> list[str]:
    """Return a sentence for each thing that may explain the miss, the likeliest first."""
    if miss.found:
        return ["its query matches, but no value is left: there is no link in it, or a filter finds nothing"]
    if isinstance(miss.query, queries.Tag):
        miss = structs.replace(miss, query=_tag_as_css(miss.query))
    try:
        return [*_of_query(miss), *_in_scripts(miss)]
    except Failure as error:
        return [str(error)]
