"""Cookie jars, and the Netscape cookie files of curl."""

import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from declarative.base import links
from declarative.base.errors import Failure

if TYPE_CHECKING:
    from http.cookiejar import Cookie

    from scrapy.http.cookies import CookieJar as OriginJar

_HTTP_ONLY = "#HttpOnly_"


def make_cookie(domain: str, path: str, secure: bool, expires: float, name: str, value: str) -> "Cookie":
    """A domain that starts with a dot takes in its subdomains. An expiry of 0 or less is the session's end."""
    from http.cookiejar import Cookie

    wide = domain.startswith(".")
    # The standard library knows a host with no dot by another name.
    domain = domain if "." in domain else f"{domain}.local"
    end = int(expires) if expires > 0 else None
    return Cookie(0, name, value, None, False, domain, wide, wide, path, True, secure, end, end is None, None, None, {})


def domain_of(cookie: "Cookie") -> str:
    bare = cookie.domain.removesuffix(".local")
    return cookie.domain if "." in bare else bare


class CookieJar:
    """Cookies ignore ports and reach subdomains, so a jar for each origin keeps them at home.

    With `shared`, hosts share a jar as in a browser, but ports still do not.
    """

    def __init__(self, shared: bool = False) -> None:
        self._shared = shared
        self._jars: dict[object, OriginJar] = {}

    def __bool__(self) -> bool:
        return bool(self._jars)

    def __iter__(self) -> Iterator["Cookie"]:
        return (cookie for jar in self._jars.values() for cookie in jar)

    def load(self, path: str, url: str) -> None:
        """Take in a cookie file for a run that starts at this URL. Raises Failure."""
        for cookie in read_cookies(path):
            self.of(url).set_cookie(cookie)

    def save(self, path: str) -> None:
        """Raises Failure."""
        write_cookies(path, self)

    def fingerprint(self) -> str:
        """The same for jars whose cookies have the same values."""
        return ascii(sorted((cookie.domain, cookie.name, cookie.value or "") for cookie in self))

    def of(self, url: str) -> "OriginJar":
        return self.at(*links.origin(url)[1:])

    def at(self, host: str, port: int) -> "OriginJar":
        from http.cookiejar import DefaultCookiePolicy

        from scrapy.http.cookies import CookieJar as OriginJar

        key = (None if self._shared else host, None if port in (80, 443) else port)
        if key not in self._jars:
            # The standard library lets a host's own cookies reach its subdomains unless it is told not to.
            policy = DefaultCookiePolicy(strict_domain=True, strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain)
            self._jars[key] = OriginJar(policy)
        return self._jars[key]


def read_cookies(path: str) -> list["Cookie"]:
    """The file need not exist. Raises Failure."""
    try:
        text = Path(path).read_text("utf-8-sig", "replace")
    except FileNotFoundError:
        return []
    except OSError as error:
        raise Failure(f"cannot read the cookies in {path}: {error.strerror}") from None
    cookies = []
    for number, line in enumerate(text.split("\n"), 1):
        if not (line := line.removeprefix(_HTTP_ONLY)).strip() or line.startswith("#"):
            continue
        try:
            domain, wide, where, secure, expires, name, value = [*line.split("\t"), ""][:7]
            domain = f".{domain.lstrip('.')}" if wide.upper() == "TRUE" else domain
            cookies.append(make_cookie(domain, where, secure.upper() == "TRUE", int(float(expires or 0)), name, value))
        except (ValueError, OverflowError):
            raise Failure(f"{path}:{number}: a cookie is seven fields with tabs between them") from None
    return cookies


def write_cookies(path: str, cookies: Iterable["Cookie"]) -> None:
    """Raises Failure."""
    truth = {True: "TRUE", False: "FALSE"}
    lines = {
        (c.domain, c.path, c.name): f"{domain_of(c)}\t{truth[c.domain.startswith('.')]}\t{c.path}\t{truth[c.secure]}"
        f"\t{c.expires or 0}\t{c.name}\t{c.value or ''}\n"
        for c in cookies
        if not c.is_expired(int(time.time()))
    }
    try:
        with open(path, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.writelines(["# Netscape HTTP Cookie File\n", *lines.values()])
    except OSError as error:
        raise Failure(f"cannot write the cookies to {path}: {error.strerror}") from None
