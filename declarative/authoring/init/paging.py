"""A way to the next page, and whether it leads to more of the same records."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from msgspec import Struct

from declarative.base import links
from declarative.base.errors import Failure
from declarative.base.jsontext import as_text
from declarative.extraction.documents import Document, Kind
from declarative.extraction.evaluate import to_link
from declarative.extraction.queries import finder
from declarative.tree.queries import Css, JmesPath, Path

PAGE_PARAMETER = re.compile(
    r"(?i)p|pg|paged?|page[_-]?(n[or]|num|number|index)|page\[number\]|current_?page|seite|pagina"
)
OFFSET_PARAMETER = re.compile(r"(?i)\$?(offset|skip|start|from)|start_?(at|index)|page\[offset\]")
_PAGE_IN_PATH = re.compile(r"(?i)(?:(?<![a-z])(?:pages?|p|pg|seite|pagina|index|list)[/_=-]?|/)\d+(?:\.\w+|/)?$")


class Pager(Struct, frozen=True):
    """A link (`query`), a cursor (`query` and `parameter`) or a count (`parameter` and `step`).

    `first` is the value to give the parameter in the first URL, if that lacks it, and `last` is the last page's.
    """

    query: str = ""
    parameter: str = ""
    step: int = 0
    first: int | None = None
    last: int | None = None

    def __str__(self) -> str:
        if self.step:
            return f"?{self.parameter}+={self.step}"
        return f"?{self.parameter}={self.query}" if self.parameter else self.query

    def _value(self, document: Document) -> Any:
        if markup := document.kind.markup:
            found = finder(Css(self.query), document.kind, first=True)(document.root, document)
            return markup.attribute(found[0], "href") if found else None
        is_quoted = self.query.startswith("jmespath=")
        query = JmesPath(self.query.removeprefix("jmespath=")) if is_quoted else Path(self.query)
        return next(iter(finder(query, Kind.JSON)(document.root, document)), None)

    def next_url(self, document: Document) -> str | None:
        url = document.place.url
        with suppress(Failure, ValueError):
            if self.step:
                number = int(links.parameter(url, self.parameter) or self.first or 0)
                return links.with_parameter(url, self.parameter, str(number + self.step))
            value = self._value(document)
            if self.parameter:
                return links.with_parameter(url, self.parameter, as_text(value)) if as_text(value) else None
            link = to_link(value, document.place)
            return link.url if link else None
        return None


def parameters(url: str) -> dict[str, str]:
    """Those whose names can stand in a next-page line."""
    pairs = parse_qsl(urlsplit(url).query)
    return {name: value for name, value in pairs if re.fullmatch(r"[\w$.\[\]-]{1,40}", name)}


def counting_pagers(url: str, row_count: int) -> list[Pager]:
    """For the page numbers and offsets that a URL already has."""
    numbered = [name for name, value in parameters(url).items() if re.fullmatch("[0-9]{1,9}", value)]
    pages = [Pager(parameter=name, step=1) for name in numbered if PAGE_PARAMETER.fullmatch(name)]
    return pages + [Pager(parameter=name, step=row_count) for name in numbered if OFFSET_PARAMETER.fullmatch(name)]


def looks_like_paging(url: str, following: str) -> bool:
    """Whether two addresses are plainly pages of one listing."""
    one, other = urlsplit(url), urlsplit(following)
    if one.path.rstrip("/") == other.path.rstrip("/"):
        return True
    if any(PAGE_PARAMETER.fullmatch(name) or OFFSET_PARAMETER.fullmatch(name) for name in parameters(following)):
        return True
    return _PAGE_IN_PATH.search(other.path) is not None


def _title(document: Document) -> list[str]:
    """Its words, less those that count pages."""
    element = document.root.select_one("title") or document.root.select_one("h1")
    words = re.findall(r"[^\W\d]+", element.text.casefold()) if element is not None else []
    return [word for word in words if word not in ("page", "of", "seite", "von", "pagina", "página")]


def is_same_listing(first: Document, second: Document) -> bool:
    """A manual's next chapter may have a table like this one's, but it has another address and another title."""
    if first.kind is not Kind.HTML or looks_like_paging(first.place.url, second.place.url):
        return True
    return _title(first) == _title(second)
