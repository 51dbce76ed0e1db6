"""Keeping passwords and tokens out of everything that is logged or stored."""

import html
import re
from base64 import b64encode
from collections.abc import Iterator, Mapping
from typing import Any

from declarative.base.escapes import Escape, to_bytes

SECRET_PREFIX = "env."

# A shorter value, such as a page number, occurs everywhere by chance, so it counts only as a whole part of a URL.
_SHORT = 4
_KEY_SIZE = 8
_SHORTEST_PASSWORD = 6
_KEPT_FOR_A_NAME = 200
_URL = re.compile(r"(https?://)(?:[^/?#]*@)?(.*)", re.DOTALL | re.IGNORECASE)
_WRITTEN_PASSWORD = re.compile(
    r"""((?:://|(?<!\S)(?:-x|--proxy|--socks[\w-]+)\s*['"]?(?!\w+://))[^\s:/@]*:)([^\s'"/]+)(?=@)"""
    r"""|((?<!\S)(?:-U|--proxy-user)\s*['"]?[^\s:]*:)([^\s'"]+)"""
)


def without_passwords(text: str) -> str:
    """The text with a star for each sign of a password in a URL or in curl's options for a proxy. Variables stay."""

    def starred(found: re.Match[str]) -> str:
        lead, password = found[1] or found[3], found[2] or found[4]
        return found[0] if password.startswith("{{") else lead + "*" * len(password)

    return _WRITTEN_PASSWORD.sub(starred, text)


def url_without_password(url: str) -> str:
    """As `without_passwords`, for a URL that may lack its scheme."""
    return without_passwords(f"://{url}").removeprefix("://")


def however_encoded(text: str) -> str:
    """A site or a template may encode any of the signs in a value that it repeats, for a URL, JSON or HTML."""

    def spellings(sign: str) -> str:
        encoded = "".join(f"%{byte:02x}" for byte in to_bytes(sign))
        forms = dict.fromkeys((Escape.JSON(sign), html.escape(sign), f"&#{ord(sign)};", sign, sign.replace(" ", "+")))
        return f"(?:(?i:{encoded})|{'|'.join(map(re.escape, forms))})"

    return "".join(sign if sign.isascii() and sign.isalnum() else spellings(sign) for sign in text)


def _patterns(value: str, *, is_word: bool) -> Iterator[str]:
    if is_word:  # which another word, or a page's URL, may hold by chance
        yield rf"(?<![\w/.=%+-]){however_encoded(value)}(?![\w/=-]|\.\w)"
        return
    if len(value) < _SHORT:
        yield rf"(?<=[/=]){however_encoded(value)}(?![\w%.-])"
        return
    yield however_encoded(value)
    if url := _URL.fullmatch(value):  # it is asked for without its login, and paging changes its query
        yield however_encoded(url[1] + url[2])
        for name, _, key in (pair.partition("=") for pair in url[2].partition("?")[2].split("&")):
            if len(key) >= _KEY_SIZE:
                yield f"(?<=[?&]{re.escape(name)}=){however_encoded(key)}"
    elif len(value) > _KEY_SIZE:  # a message may have cut it short
        yield rf'{re.escape(value[:_KEY_SIZE])}[^"]{{0,100}}(?=…")'


class Secrets:
    """Masks the values of the environment, and those that a run comes to know, such as a login's token."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._names: dict[str, str] = {}
        self._words: set[str] = set()
        self._masking: tuple[re.Pattern[str], list[str]] | None = None
        for name, value in values.items():
            if name.startswith(SECRET_PREFIX):
                self.add(name, value)

    def add(self, name: str, value: str) -> None:
        """From now on, `{{name}}` stands for the value. Its recent values stay secret too."""
        if not value or value in self._names:
            return
        self._names[value] = name
        # A watch logs in for months, and a token of long ago is no longer met.
        for old in [each for each, its_name in self._names.items() if its_name == name][:-_KEPT_FOR_A_NAME]:
            del self._names[old]
        longest_first = sorted(self._names, key=len, reverse=True)
        groups = [f"({'|'.join(_patterns(each, is_word=each in self._words))})" for each in longest_first]
        stand_ins = [f"{{{{{self._names[each]}}}}}" for each in longest_first]
        # One assignment, since other threads log while this one adds.
        self._masking = re.compile("|".join(groups)), stand_ins

    def add_proxy_login(self, login: str) -> None:
        """Mask a proxy's `user:password`, also as the proxy is sent it."""
        password = login.partition(":")[2]
        if not password:
            return
        self.add("proxy login", login)
        self.add("proxy login", b64encode(to_bytes(login)).decode().rstrip("="))
        if (len(password) < _SHORTEST_PASSWORD or password.isalpha()) and password not in self._names:
            self._words.add(password)
        if len(password) >= _SHORT:
            self.add("proxy password", password)

    def __bool__(self) -> bool:
        return self._masking is not None

    def mask(self, text: str) -> str:
        if self._masking is None:
            return text
        pattern, stand_ins = self._masking
        return pattern.sub(lambda found: stand_ins[(found.lastindex or 0) - 1], text)

    def mask_value(self, value: Any) -> Any:
        """A JSON value with each of its texts masked."""
        if not self:
            return value
        if isinstance(value, dict):
            return {self.mask(key): self.mask_value(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [self.mask_value(inner) for inner in value]
        return self.mask(value) if isinstance(value, str) else value
