"""A response's text, parsed in the way that its block asks for."""

from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from typing import Any, assert_never

from msgspec import Struct

from declarative.base import jsontext
from declarative.base.errors import Failure
from declarative.base.links import Place, join
from declarative.extraction.documents.markup import Markup
from declarative.tree.spec import Parser


class Kind(Enum):
    HTML = "HTML"
    XML = "XML"
    JSON = "JSON"
    JSON_TREE = "a JSON document"
    TEXT = "plain text"
    VALUES = "the values of scripts"

    @property
    def markup(self) -> Markup | None:
        # Imported here, so that a run pays only for the parsers that it meets.
        if self is Kind.HTML:
            from declarative.extraction.documents.html import HTML

            return HTML
        if self in (Kind.XML, Kind.JSON_TREE):
            from declarative.extraction.documents.xml import XML

            return XML
        return None


class Page(Struct, frozen=True):
    """A response, whoever fetched it. `values` are those of its request's scripts, or their failures.

    `forget` takes a page that turns out to be unreadable out of the cache, so that the next run asks again.
    """

    url: str
    text: str
    media_type: str = "text/html"
    encoding: str = "utf-8"
    values: list[Any] | None = None
    forget: Callable[[], None] = lambda: None


class Document(Struct, frozen=True):
    """`members` has the key and value of each element of a JSON tree. Queries keep what they reuse in `cache`."""

    kind: Kind
    root: Any
    place: Place
    members: dict[Any, tuple[str, Any]] = {}
    cache: dict[Any, Any] = {}


def _is_xml(media_type: str) -> bool:
    return media_type.endswith(("/xml", "+xml"))


def _is_json(media_type: str) -> bool:
    return media_type.endswith(("/json", "/x-json", "+json"))


def _plain(kind: Kind, root: Any, page: Page) -> Document:
    return Document(kind, root, Place(page.url, page.url))


def _html(page: Page) -> Document:
    from declarative.extraction.documents import html

    root = html.parse(page.text)
    link, lang = html.base_and_lang(root)
    base = page.url
    if link is not None:
        with suppress(ValueError):  # a browser passes over a malformed base too
            base = join(page.url, link)
    return Document(Kind.HTML, root, Place(page.url, base, page.encoding, lang))


def _xml(page: Page) -> Document:
    from declarative.extraction.documents import xml

    try:
        root = xml.parse(page.text)
    except ValueError as error:
        raise Failure(f"malformed XML: {error}") from None
    lang = xml.XML.attribute(root[0], "xml:lang") or ""
    return Document(Kind.XML, root, Place(page.url, page.url, lang=lang))


def _json(page: Page) -> Document | None:
    try:
        return _plain(Kind.JSON, jsontext.parse(page.text), page) if jsontext.may_be_json(page.text) else None
    except jsontext.TooDeep as error:
        raise Failure(str(error)) from None
    except ValueError:
        return None


def _json_tree(page: Page) -> Document:
    from declarative.extraction.documents import xml

    try:
        root, members = xml.from_json(jsontext.parse(page.text))
    except ValueError as error:
        raise Failure(f"malformed JSON: {error}") from None
    return Document(Kind.JSON_TREE, root, Place(page.url, page.url), members)


def _by_type(page: Page) -> Document:
    if page.media_type == "text/html":
        return _html(page)
    if _is_xml(page.media_type):
        return _xml(page)
    if _is_json(page.media_type):
        return _json_tree(page)
    if page.media_type.startswith("text/"):
        return _plain(Kind.TEXT, page.text, page)
    raise Failure(f"no parser for the type {page.media_type}" if page.media_type else "it has no Content-Type")


def parse(page: Page, parser: Parser) -> Document:
    """Raises Failure."""
    if page.values is not None:
        return Document(Kind.VALUES, page.values, _html(page).place)
    match parser:
        case Parser.NONE:
            return _plain(Kind.TEXT, "", page)
        case Parser.HTML:
            return _html(page)
        case Parser.MARKUP:
            if _is_xml(page.media_type):
                with suppress(Failure):
                    return _xml(page)
            return _html(page)
        case Parser.JSON_OR_HTML | Parser.JSON_OR_MARKUP:
            if document := _json(page):
                return document
            if (
                parser is Parser.JSON_OR_MARKUP
                and _is_json(page.media_type)
                and page.text.lstrip().startswith(("{", "["))
            ):
                raise Failure("malformed JSON")
            is_xml = _is_xml(page.media_type) and page.media_type != "application/xhtml+xml"
            return _xml(page) if is_xml and parser is Parser.JSON_OR_MARKUP else _html(page)
        case Parser.BY_TYPE:
            return _by_type(page)
        case _:
            assert_never(parser)
