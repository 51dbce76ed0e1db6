"""What a spec asks of a site: requests whose text may hold variables."""

import re
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import TypeAlias

from msgspec import Struct

from declarative.base.escapes import Escape, to_bytes
from declarative.base.secrets import SECRET_PREFIX


class Slot(Struct, frozen=True):
    """The place of a variable, or of a URL glob."""

    name: str
    escape: Escape = Escape.NONE


class Base64(Struct, frozen=True):
    text: "Text"


# Bytes that are not UTF-8 are held as surrogate escapes.
Text: TypeAlias = tuple[str | Slot | Base64, ...]


def fill(text: Text, values: Mapping[str, str]) -> str:
    pieces = []
    for part in text:
        if isinstance(part, str):
            pieces.append(part)
        elif isinstance(part, Slot):
            pieces.append(part.escape(values[part.name]))
        else:
            pieces.append(b64encode(to_bytes(fill(part.text, values))).decode())
    return "".join(pieces)


def slots(text: Text) -> Iterator[Slot]:
    for part in text:
        if isinstance(part, Slot):
            yield part
        elif isinstance(part, Base64):
            yield from slots(part.text)


def holds_secret(text: Text) -> bool:
    return any(slot.name.startswith(SECRET_PREFIX) for slot in slots(text))


class Axis(Struct, frozen=True):
    """A list variable or a glob: its block runs once for each value. Only a variable is `shown` in records."""

    name: str
    values: Sequence[str]
    shown: bool


# Headers that say what kind of client asks, and so may go to any origin.
_PUBLIC_HEADER = re.compile(
    r"accept|accept-language|user-agent|content-type|cache-control|pragma|dnt|priority|connection|te"
    r"|upgrade-insecure-requests|sec-(ch|fetch|gpc).*",
    re.IGNORECASE,
)


class Header(Struct, frozen=True):
    """A value of None takes a default header away."""

    name: str
    value: Text | None

    @property
    def is_private(self) -> bool:
        return self.value is not None and (holds_secret(self.value) or not _PUBLIC_HEADER.fullmatch(self.name))


class Cookies(Enum):
    NONE = auto()
    OWN = auto()  # a jar for each run of the block
    SHARED = auto()  # one jar for the whole spec


class RequestOptions(Struct, frozen=True):
    """How to ask. The pages that a request leads to inherit it. None leaves a value to the project's settings."""

    headers: tuple[Header, ...] = ()
    curl_defaults: bool = False
    cookies: Cookies = Cookies.NONE
    cookie_files: tuple[str, ...] = ()
    save_cookies: str | None = None
    proxy: Text | None = None
    timeout: float | None = None
    delay: float = 0
    robots: bool = False
    insecure: bool = False
    redirects: int | None = None
    max_size: int | None = None
    render: bool = False


class RequestTemplate(Struct, frozen=True):
    """`scripts` are run in the rendered page, and their values stand in for its document."""

    url: Text
    method: str = "GET"
    body: Text = ()
    manner: RequestOptions = RequestOptions()
    scripts: tuple[str, ...] | None = None
