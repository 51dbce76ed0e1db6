"""How the requests of one run of a block are made, and which origin may see its credentials."""

import re
from collections.abc import Mapping
from typing import Any

from msgspec import structs

from declarative.base import links
from declarative.engine.session import Session
from declarative.tree.requests import Header, RequestOptions, Text, fill

Origin = tuple[str, str, int]


def absolute_url(template: Text, values: Mapping[str, str]) -> str:
    """The URL of a curl line. Raises ValueError."""
    url = fill(template, values).strip()
    if not links.has_scheme(url):
        url = f"http://{url}"
    # As with curl, only dot segments are tidied.
    if re.match(r"[^?#]*/\.\.?([/?#]|$)", url):
        url = links.join(url, url)
    return links.encoded(url)


def is_within(origin: Origin, home: Origin) -> bool:
    """Whether it is the same origin, or its upgrade to https."""
    return origin == home or (home[::2] == ("http", 80) and origin == ("https", home[1], 443))


class Client:
    """`start` is the run's first URL. Headers go to `home`, and those that hold a secret only to the start's origin."""

    def __init__(self, options: RequestOptions, session: Session, start: str, home: Origin | None = None) -> None:
        self.options = options
        self.session = session
        self.start = start
        self.home = home or links.origin(start)
        self._headers: dict[tuple[Origin, int], dict[str, list[str]]] = {}
        self._followers: dict[tuple[int, str, Origin], Client] = {}

    def for_link(self, url: str, method: str, changes: Mapping[str, Any]) -> "Client":
        """The client for a followed link. `changes` replace fields of the options, and must be the spec's own."""
        home = self.home
        if "headers" in changes:
            home = links.origin(url)
        key = (id(changes), method, home)
        if key not in self._followers:
            options = structs.replace(self.options, **changes, render=self.options.render and method == "GET")
            self._followers[key] = Client(options, self.session, self.start, home)
        return self._followers[key]

    def page_name(self, url: str) -> str:
        """What tells pages apart. In a browser the fragment does too, since scripts draw by it."""
        if self.options.render:
            return url
        return links.without_fragment(url)

    def trusts(self, url: str) -> bool:
        """Whether secrets may go there."""
        return is_within(links.origin(url), links.origin(self.start))

    def _may_send(self, header: Header, url: str) -> bool:
        if self.session.holds_secret(header.value or ()):
            return self.trusts(url)
        return not header.is_private or is_within(links.origin(url), self.home)

    def headers_for(self, url: str) -> dict[str, list[str]]:
        """The spec's headers that may go to this URL, by lower-case name. An empty list takes a default away."""
        key = (links.origin(url), self.session.shared.version)
        if key not in self._headers:
            headers: dict[str, list[str]] = {}
            for header in self.options.headers:
                if header.value is None:
                    headers.setdefault(header.name.lower(), [])
                elif self._may_send(header, url):
                    headers.setdefault(header.name.lower(), []).append(fill(header.value, self.session.variables))
            if self.trusts(url) and (login := links.login(self.start)):
                headers.setdefault("authorization", [login])
            self._headers[key] = headers
        return self._headers[key]

    @property
    def proxy(self) -> str | None:
        if self.options.proxy is None:
            return None
        url = fill(self.options.proxy, self.session.variables)
        if links.has_scheme(url):
            return url
        return f"http://{url}"
