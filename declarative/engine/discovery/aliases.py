"""One page under addresses that could also be two pages: with and without `index.html`, or a last slash."""

import re
from contextlib import suppress
from hashlib import blake2b

from declarative.base import links
from declarative.base.responses import Response
from declarative.engine.discovery.urls import page_digest
from declarative.engine.verdicts import looks
from declarative.extraction.documents import Document
from declarative.extraction.recognize.extensions import PAGE_EXTENSION

_FOLDER_PAGE = re.compile(rf"(/(index|default)\.{PAGE_EXTENSION}|/)$", re.IGNORECASE)
# Forums name their sessions so, and other sites their articles.
_MAYBE_SESSION = re.compile(r"(?<=[?&])(?:s|sid|sess|session|session_?id)=([\w-]{16,})(?=&|$)", re.IGNORECASE)


def _canonical(document: Document) -> str:
    for link in looks.canonical_links(document):
        with suppress(ValueError):
            url = document.place.address(link)
            links.origin(url)
            return url
    return document.place.url


def family_of(url: str) -> bytes:
    """What all addresses share that may be one page."""
    path, mark, query = _MAYBE_SESSION.sub("", links.without_fragment(url)).partition("?")
    return page_digest(_FOLDER_PAGE.sub("", path) + mark + query)


class Aliases:
    """Such addresses are one page if they give the same body, or agree on the canonical address."""

    def __init__(self) -> None:
        self._marks: set[bytes] = set()
        # In a watch: for each family that has come, its only address so far, if that has answered 304.
        self._unchanged: dict[bytes, str | None] = {}

    def must_be_read(self, response: Response) -> list[str]:
        """For each page of a watch: the addresses that have answered 304, and whose bodies are now needed after all."""
        family, own = family_of(response.url), response.first_url if response.is_unchanged else None
        if family not in self._unchanged:
            self._unchanged[family] = own
            return []
        first, self._unchanged[family] = self._unchanged[family], None
        return [url for url in (first, own) if url]

    def is_repeat(self, document: Document) -> bool:
        """Whether the page has come under another address. From now on it has."""
        url, text = links.without_fragment(document.place.url), document.response.text
        if session := _MAYBE_SESSION.search(url):
            text = re.sub(rf"[\w-]{{{len(session[1])}}}", "", text)  # its links may have the next session already
        family = family_of(url)
        signs = (text.encode(errors="replace"), page_digest(_canonical(document)))
        marks = {blake2b(sign, key=family, digest_size=12).digest() for sign in signs}
        is_repeat = not self._marks.isdisjoint(marks)
        self._marks |= marks
        return is_repeat
