"""A way to the next page, and whether it leads to more of the same listing."""

import re
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from msgspec import Struct

from declarative.extraction.documents import Document, Kind

PAGE_PARAMETER = re.compile(
    r"(?i)p|pg|paged?|page[_-]?(n[or]|num|number|index)|page\[number\]|current_?page|seite|pagina"
)
OFFSET_PARAMETER = re.compile(r"(?i)\$?(offset|skip|start|from)|start_?(at|index)|page\[offset\]")
_PAGE_IN_PATH = re.compile(r"(?i)(?:(?<![a-z])(?:pages?|p|pg|seite|pagina|index|list)[/_=-]?|/)\d+(?:\.\w+|/)?$")
_NUMBERED_THING = re.compile(r"(?i)/(?!(?:pages?|p|pg|seite|pagina|index|list)/)[a-z]+/\d+/?$")
_PLAIN_PARAMETER = re.compile(r"[\w$.\[\]-]{1,40}")


class Pager(Struct, frozen=True):
    """A link or an action (`query`), a cursor (`query` and `parameter`) or a count (`parameter` and `step`).

    A `parameter` is `?NAME` or `body.PATH`. `first` is the value to give it in the first URL, if that lacks it, and
    `last` is the last page's. `condition` is a query that says whether there is a next page.
    """

    query: str = ""
    parameter: str = ""
    step: int = 0
    first: int | None = None
    last: int | None = None
    condition: str = ""

    def __str__(self) -> str:
        line = self.query
        if self.step:
            line = f"{self.parameter}+={self.step}"
        elif self.parameter:
            line = f"{self.parameter}={self.query}"
        if self.condition:
            line += f" while {self.condition}"
        return line

    @property
    def is_cursor(self) -> bool:
        return bool(self.parameter and self.query)

    @property
    def is_action(self) -> bool:
        """Whether it needs a browser's tab."""
        return self.query == "scroll" or self.query.startswith("click ")


LINK_HEADER = Pager("header=Link")


def parameters(url: str) -> dict[str, str]:
    """Those whose names can stand in a next-page line."""
    pairs = parse_qsl(urlsplit(url).query, keep_blank_values=True)
    return {name: value for name, value in pairs if _PLAIN_PARAMETER.fullmatch(name)}


def own_name(parameter: str) -> str:
    """A parameter's name, without what says where it stands."""
    return parameter.removeprefix("?").rpartition(".")[2]


def counting_pagers(sent: dict[str, Any], row_count: int) -> list[Pager]:
    """For the page numbers and offsets among the parameters that a request `sent`."""
    numbered = [name for name, value in sent.items() if re.fullmatch("[0-9]{1,9}", str(value))]
    pages = [Pager(parameter=name, step=1) for name in numbered if PAGE_PARAMETER.fullmatch(own_name(name))]
    offsets = [name for name in numbered if OFFSET_PARAMETER.fullmatch(own_name(name))]
    return pages + [Pager(parameter=name, step=row_count) for name in offsets]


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
    if element is None:
        return []
    words = re.findall(r"[^\W\d]+", element.text.casefold())
    return [word for word in words if word not in ("page", "of", "seite", "von", "pagina", "página")]


def is_same_listing(first: Document, second: Document) -> bool:
    """A manual's next chapter may have a table like this one's, but it has another address and another title."""
    if first.kind is not second.kind:
        return False
    if first.kind is not Kind.HTML:
        return True
    # A bare number at the end of a path may as well be that of the next ticket or post.
    if looks_like_paging(first.place.url, second.place.url) and not _NUMBERED_THING.search(second.place.url):
        return True
    return _title(first) == _title(second)
