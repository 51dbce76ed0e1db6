"""Does this page do nothing but refresh to another?"""

import re
from functools import cache
from typing import Any

from msgspec import Struct

from declarative.base import links
from declarative.base.errors import Failure
from declarative.base.responses import Response
from declarative.extraction import documents
from declarative.extraction.documents import Document, Kind

# The most seconds of a refresh that counts as a redirect.
AT_ONCE = 1
# "If you are not redirected, follow this link" and its like, in characters.
_MOST_TEXT = 200
_LARGEST_STUB = 1 << 18
# https://html.spec.whatwg.org/#shared-declarative-refresh-steps
_CONTENT = re.compile(r"\s*+([0-9]++|(?=\.))[0-9.]*+(?=[\s;,]|$)\s*[;,]?\s*(?:url\s*=\s*)?(.*)", re.I | re.S)
_URL_IN_TEXT = re.compile(r"https?://\S+")
_MOST_DIGITS = 9


class Refresh(Struct, frozen=True):
    seconds: int
    url: str


def parse_refresh(content: str) -> Refresh | None:
    """The value of the header or the `meta`, with its URL as it is written. None if a browser would pass over it."""
    found = _CONTENT.fullmatch(content)
    if found is None:
        return None
    url = found[2]
    if url[:1] in ("'", '"'):
        url = url[1:].partition(url[0])[0]
    return Refresh(int(found[1].lstrip("0")[:_MOST_DIGITS] or 0), url.strip())


@cache
def _signs() -> list[Any]:
    """The end of `http-equiv=refresh`. RE2 skips ahead to a rare first letter, many times as fast as `re`."""
    import re2

    return [re2.compile(letter + rb"""(?i:uiv\s*=\s*["']?\s*refresh)""") for letter in (b"q", b"Q")]


def may_have_refresh(body: bytes) -> bool:
    """Quick enough to be asked of every page."""
    return len(body) <= _LARGEST_STUB and any(sign.search(body) for sign in _signs())


def brief_text(document: Document) -> str | None:
    """What a page shows, if that is next to nothing. Data is no such page, however short."""
    text = document.response.text.strip()
    if document.kind is Kind.HTML:
        from declarative.extraction.documents.visible import visible_opening

        text = " ".join(map(visible_opening, document.root.select("body")))
    elif text and document.kind is not Kind.TEXT:
        return None
    return text if len(_URL_IN_TEXT.sub("", text)) <= _MOST_TEXT else None


def is_logout_address(url: str) -> bool:
    from declarative.extraction.recognize.logouts import Logouts

    return Logouts(has_session=True).in_url(url)


def refresh_of(page: Document | Response, most_seconds: int) -> Refresh | None:
    """The refresh of a page with next to no text, if it comes so soon and leads to another page, but not to log out."""
    try:
        document = documents.parse(page) if isinstance(page, Response) else page
    except Failure:
        return None
    contents = document.response.headers.all("Refresh")
    if document.kind is Kind.HTML:
        # The parser takes scripts to be on, so what stands in `noscript` is no element.
        metas = document.root.select("meta[http-equiv=refresh i]:not(template *)")
        contents += [meta.attr("content") or "" for meta in metas]
    refresh = next(filter(None, map(parse_refresh, contents)), None)
    if refresh is None or refresh.seconds > most_seconds or not refresh.url:
        return None
    if brief_text(document) is None:
        return None
    try:
        url = document.place.address(refresh.url)
        links.origin(url)
    except ValueError:
        return None
    is_reload = links.without_fragment(url) == links.without_fragment(document.response.url)
    if is_reload or not links.is_web(url) or is_logout_address(url):
        return None
    return Refresh(refresh.seconds, url)
