"""A response's text, parsed in the way that its block asks for."""

from collections.abc import Mapping
from contextlib import suppress
from enum import Enum
from typing import Any

from msgspec import Struct, structs

from declarative.base import jsontext
from declarative.base.errors import Failure
from declarative.base.jsontext import MISSING
from declarative.base.limits import MIB
from declarative.base.links import Place, join
from declarative.base.responses import Response
from declarative.extraction.documents import data_files
from declarative.extraction.documents.markup import Markup
from declarative.tree.dialect import NAMED, Dialect

# The most bytes that a gzipped file may hold, for a caller that has no DOWNLOAD_MAXSIZE to give.
_MAX_SIZE = 64 * MIB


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


class Document(Struct, frozen=True):
    """`members` has the key and value of each element of a JSON tree.

    Queries keep what they reuse in `cache`. Nothing in it may point back here, or the tree would outlive its page.
    """

    kind: Kind
    root: Any
    place: Place
    response: Response
    dialect: Dialect = NAMED
    members: Mapping[Any, tuple[str, Any]] = {}
    cache: dict[Any, Any] = {}
    # Lines run on a schema.org thing, any of whose properties may be a list.
    is_schema_thing: bool = False


def _is_xml(media_type: str) -> bool:
    return media_type.endswith(("/xml", "+xml"))


def _is_json(media_type: str) -> bool:
    return media_type.endswith(("/json", "/x-json", "+json"))


def _plain(kind: Kind, root: Any, page: Response) -> Document:
    return Document(kind, root, Place(page.url, page.url), page)


def _html(page: Response) -> Document:
    from declarative.extraction.documents import html

    root = html.parse(page.text)
    link = html.base_link(root)
    base = page.url
    if link is not None:
        with suppress(ValueError):  # a browser passes over a malformed base too
            base = join(page.url, link)
    return Document(Kind.HTML, root, Place(page.url, base, page.encoding, html.language(root)), page)


def _xml(page: Response) -> Document:
    from declarative.extraction.documents import xml

    try:
        root = xml.parse(page.text)
    except ValueError as error:
        raise Failure(f"malformed XML: {error}") from None
    lang = xml.XML.attribute(root[0], "xml:lang") or ""
    return Document(Kind.XML, root, Place(page.url, page.url, lang=lang), page)


def _sniffed_json(page: Response) -> Any:
    """Return the body's value if it is JSON, else MISSING."""
    if not jsontext.may_be_json(page.text):
        return MISSING
    try:
        return jsontext.parse(data_files.data_text(page))
    except jsontext.TooDeep as error:
        raise Failure(str(error)) from None
    except ValueError:
        return MISSING


def _data(page: Response, dialect: Dialect) -> Any:
    """Return the data that the body holds, or MISSING if it is to be read as markup."""
    if not dialect.reads_data_files:
        return _sniffed_json(page)
    rows = data_files.rows(page, dialect.row_fields)
    if rows is not None:
        return rows
    value = _sniffed_json(page)
    if value is MISSING:
        value = data_files.wrapped_json(page)
    if value is MISSING:
        value = data_files.untyped_rows(page, dialect.row_fields)
    if value is MISSING and _is_json(page.media_type) and page.text.lstrip().startswith(("{", "[")):
        raise Failure("malformed JSON")
    return value


def _json_tree(page: Response) -> Document:
    from declarative.extraction.documents.json_tree import from_json

    try:
        root, members = from_json(jsontext.parse(data_files.data_text(page)))
    except ValueError as error:
        raise Failure(f"malformed JSON: {error}") from None
    return Document(Kind.JSON_TREE, root, Place(page.url, page.url), page, members=members)


def _by_type(page: Response) -> Document:
    if page.media_type == "text/html":
        return _html(page)
    if _is_xml(page.media_type):
        return _xml(page)
    if _is_json(page.media_type):
        return _json_tree(page)
    if page.media_type.startswith("text/"):
        return _plain(Kind.TEXT, page.text, page)
    if not page.media_type:
        raise Failure("it has no Content-Type")
    raise Failure(f"no parser for the type {page.media_type}")


def _markup(page: Response, dialect: Dialect) -> Document:
    if not dialect.reads_xml or not _is_xml(page.media_type):
        return _html(page)
    if dialect.forgives_xml:
        with suppress(Failure):
            return _xml(page)
        return _html(page)
    if page.media_type == "application/xhtml+xml":
        return _html(page)
    return _xml(page)


def _document(page: Response, dialect: Dialect) -> Document:
    if page.values is not None:
        return Document(Kind.VALUES, page.values, _html(page).place, page)
    if dialect.trusts_content_type:
        return _by_type(page)
    if dialect.sniffs_json:
        value = _data(page, dialect)
        if value is not MISSING:
            return _plain(Kind.JSON, value, page)
    return _markup(page, dialect)


def parse(page: Response, dialect: Dialect = NAMED, *, max_size: int = _MAX_SIZE) -> Document:
    """Return the response's document. A gzipped file may hold `max_size` bytes, or any number if it is 0.

    Raises Failure.
    """
    if dialect.reads_data_files:
        page = data_files.unpacked(page, max_size)
    return structs.replace(_document(page, dialect), dialect=dialect)


def unparsed(page: Response) -> Document:
    """Return an empty document, for a page that no query runs on."""
    return _plain(Kind.TEXT, "", page)


class LazyDocument:
    """A response that is parsed when its document is first needed, unless that is given."""

    __slots__ = ("_dialect", "_document", "_max_size", "response")

    def __init__(self, response: Response, dialect: Dialect, max_size: int, document: Document | None = None) -> None:
        self.response = response
        self._dialect = dialect
        self._max_size = max_size
        self._document = document

    def get(self) -> Document:
        """Raises Failure."""
        if self._document is None:
            self._document = parse(self.response, self._dialect, max_size=self._max_size)
        return self._document

    @property
    def is_parsed(self) -> bool:
        return self._document is not None

    @property
    def size(self) -> int:
        """That of a gzipped file grows when it is parsed."""
        return (self._document or self).response.size
