"""What a site answered, whoever fetched it."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any
from zlib import crc32

from msgspec import Struct, structs

_NOT_MODIFIED = 304


class Headers(Struct, frozen=True):
    """A response's headers as they arrived. Few are ever read, so none is decoded until then."""

    raw: Mapping[bytes, Sequence[bytes]] = {}

    def all(self, name: str) -> list[str]:
        """Every value of a header, whose name may be in any letter case."""
        wanted = name.lower().encode()
        found: list[str] = []
        for key, values in self.raw.items():
            if key.lower() == wanted:
                found += [value.decode(errors="replace") for value in values]
        return found

    def get(self, name: str) -> str | None:
        """A header's values, joined by commas."""
        return ", ".join(self.all(name)) or None


def decoded(body: bytes, encoding: str) -> str:
    import w3lib.encoding

    return w3lib.encoding.html_to_unicode(f"charset={encoding}", body)[1]


def _keep() -> None:
    """For a response that is in no cache."""


def _no_cookie(name: str) -> str | None:
    return None


class OwnRequest(Struct, frozen=True):
    """A request that a rendered page made for its data. Unless it has a `failure`, it brought some."""

    method: str
    url: str
    status: int | None = None
    failure: str = ""
    # It was made after a step of the spec, such as a click.
    is_beside_step: bool = False
    # It went to another site, which may be the page's data service or only its advertiser.
    is_foreign: bool = False
    # It was still open at the time limit.
    is_open: bool = False


class LongPolls:
    """The endpoints that have stayed open on a good page, as digests: those `seen` in this run, and `earlier` ones."""

    def __init__(self, earlier: frozenset[int]) -> None:
        self.seen: set[int] = set()
        self._earlier = earlier

    @staticmethod
    def _digest(url: str) -> int:
        return crc32(re.sub(r"\w*\d\w*", "", url.partition("?")[0]).encode(errors="replace"))

    def add(self, url: str) -> None:
        self.seen.add(self._digest(url))

    def has(self, url: str) -> bool:
        return self._digest(url) in self.seen or self._digest(url) in self._earlier


class Response(Struct, frozen=True, dict=True):
    """`url` is the last one, and `redirects` are those that led to it."""

    url: str
    given_text: str | None = None
    media_type: str = "text/html"
    encoding: str = "utf-8"
    status: int = 200
    headers: Headers = Headers()
    body: bytes = b""
    redirects: tuple[str, ...] = ()
    # Gives the value of a cookie that the session has for this URL, by its name.
    cookie: Callable[[str], str | None] = _no_cookie
    # Takes the response out of the cache, so that the next run asks the site again.
    forget: Callable[[], None] = _keep
    is_from_cache: bool = False
    # What scripts found in a rendered page. These values then stand in for its document.
    values: list[Any] | None = None
    is_rendered: bool = False
    own_requests: tuple[OwnRequest, ...] = ()

    @cached_property
    def text(self) -> str:
        """Unless it is given, the `body` in its `encoding`. A page that a worker reads is never decoded here."""
        return decoded(self.body, self.encoding) if self.given_text is None else self.given_text

    @property
    def size(self) -> int:
        """Roughly its length, without decoding it."""
        return len(self.given_text or self.body)

    @property
    def first_url(self) -> str:
        """The one that was asked for."""
        return self.redirects[0] if self.redirects else self.url

    @property
    def is_unchanged(self) -> bool:
        """Whether it is the 304 to a conditional request, and so has no body."""
        return self.status == _NOT_MODIFIED

    def blank(self) -> "Response":
        """A copy that stands for it as an empty page."""
        return structs.replace(self, given_text="", body=b"", media_type="text/html", values=None)

    def detached(self) -> "Response":
        """A copy of plain data without the body, and with no tie to the session or the cache."""
        headers = Headers(dict(self.headers.raw.items()))
        return structs.replace(self, headers=headers, body=b"", cookie=_no_cookie, forget=_keep)
