"""What depends on a row's own fields: whether it is kept, and the requests that are built from it."""

from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from msgspec import structs

from declarative.base import links
from declarative.base.errors import Failure
from declarative.base.jsontext import as_text, encode_sorted, whole
from declarative.engine.client import Client, absolute_url
from declarative.engine.requests import Request
from declarative.engine.session import Session
from declarative.engine.starts import from_template
from declarative.extraction.values import Row, plain
from declarative.tree.requests import Header, RequestOptions, RequestTemplate
from declarative.tree.selections import Condition, Group, Leaf, Lines, Link, RowChoice, Selection, on_the_page

if TYPE_CHECKING:
    from declarative.extraction import conditions

# Every curl line states these, so they do not show what its author has chosen.
_ALWAYS_INHERITED = ("headers", "curl_defaults", "cookies", "render")


def _reads_own_fields(line: Selection) -> bool:
    if isinstance(line, Link):
        return bool(line.fields)
    if isinstance(line, Group):
        return line.choice is not None
    return line.download is not None and line.download.name is not None


@lru_cache(maxsize=1024)
def needs_own_fields(lines: Lines) -> bool:
    return any(map(_reads_own_fields, on_the_page(lines)))


def own_fields(lines: Lines, row: Row) -> dict[str, Any]:
    """The values that a row has without another request. Its commands must have run."""
    fields: dict[str, Any] = {}
    for line, value in zip(lines, row, strict=True):
        if isinstance(line, Leaf) and line.spreads:
            fields |= plain(value) or {}
        elif isinstance(line, Leaf) and line.download is None:
            fields[line.key] = plain(value)
    return fields


@lru_cache(maxsize=1024)
def _compiled(text: str) -> "conditions.Condition":
    from declarative.extraction.conditions import compile_where

    return compile_where(text, None)


def holds(condition: Condition, fields: Mapping[str, Any]) -> bool:
    """Raises Failure."""
    try:
        return _compiled(condition.text).holds(fields)
    except Failure as error:
        raise Failure(str(error), where=condition.where) from None


def unique_key(choice: RowChoice, fields: Mapping[str, Any]) -> bytes | None:
    """The same for rows that agree. A row that has none of the values agrees with no other. Raises Failure."""
    for name in choice.unique:
        if name not in fields:
            raise Failure(f"the row has no field {name}; it has {', '.join(fields)}", where=choice.where)
    values = [fields[name] for name in choice.unique]
    if all(value is None for value in values):
        return None
    return encode_sorted([choice.where.start, whole(values)])


def _options(own: RequestOptions, outer: Client, url: str) -> RequestOptions:
    """The block's options, with those that the line states itself."""
    stated = {header.name.lower() for header in own.headers}
    inherited = []
    for name, values in outer.headers_for(url).items():
        if name not in stated and name != "content-type":
            inherited += [Header(name, (value,)) for value in values] or [Header(name, None)]
    unset = RequestOptions()
    changes = {
        name: value
        for name, value in structs.asdict(own).items()
        if name not in _ALWAYS_INHERITED and value != getattr(unset, name)
    }
    return structs.replace(outer.options, **changes, headers=(*inherited, *own.headers))


def row_request(link: Link, template: RequestTemplate, fields: Mapping[str, Any], outer: Client) -> Request | None:
    """The request of a `>> curl` line, or None if a field that it needs is null. Raises Failure."""
    if any(fields.get(name) is None for name in link.fields):
        return None
    own = {**outer.session.own, **{name: as_text(fields[name]) for name in link.fields}}
    session = Session(outer.session.shared, own, outer.session.cookies, outer.session.cache_key)
    try:
        url = absolute_url(template.url, session.variables)
        home = links.origin(url)
    except ValueError as error:
        raise Failure(f"bad URL: {error}") from None
    if not links.is_web(url):
        raise Failure(f"the URL {url} does not start with http:// or https://")
    options = _options(template.manner, outer, url)
    options = structs.replace(options, render=options.render and template.method == "GET")
    # Secrets go to a host that the spec names. One that a page names must be the block's own.
    client = Client(options, session, url if link.has_fixed_host else outer.start, home)
    if session.holds_secret(template.url) and not client.trusts(url):
        raise Failure("its URL holds a secret, which is not sent to a host that a page has chosen")
    return from_template(template, url, client)
