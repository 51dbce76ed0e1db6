"""How the requests of one run of a block are made, and which origin may see its credentials."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from msgspec import Struct, structs

from declarative.base import links
from declarative.tree.requests import Request, RequestOptions, Text, fill, holds_secret
from declarative.tree.selections import Follow

if TYPE_CHECKING:
    from declarative.engine.cookies import Jars

Origin = tuple[str, str, int]


def start_url(request: Request, values: Mapping[str, str]) -> str:
    """Raises ValueError."""
    url = fill(request.url, values).strip()
    url = url if links.has_scheme(url) else f"http://{url}"
    # As with curl, only dot segments are tidied.
    return links.encoded(links.join(url, url) if re.match(r"[^?#]*/\.\.?([/?#]|$)", url) else url)


def is_within(origin: Origin, home: Origin) -> bool:
    """The same origin, or its upgrade to https."""
    return origin == home or (home[::2] == ("http", 80) and origin == ("https", home[1], 443))


class Trip(Struct):
    """`start` is the run's first URL. Headers go to `home`, and those that hold a secret only to the start's origin.

    `session` is all that the run began with, and so all that the cookies which it is given can depend on.
    """

    manner: RequestOptions
    values: Mapping[str, str]
    start: str
    home: Origin
    jars: "Jars"
    method: str = "GET"
    body: Text = ()
    scripts: tuple[str, ...] | None = None
    session: str = ""
    cache: dict[Any, Any] = {}

    def following(self, follow: Follow, url: str) -> "Trip":
        home = links.origin(url) if "headers" in follow.changes else self.home
        if (key := (id(follow), home)) not in self.cache:
            headers = self.manner.headers
            if self.method != "GET":
                headers = tuple(header for header in headers if header.name.lower() != "content-type")
            changes: dict[str, Any] = {"headers": headers, **follow.changes}
            changes["render"] = self.manner.render and follow.method == "GET"
            manner = structs.replace(self.manner, **changes)
            self.cache[key] = Trip(
                manner, self.values, self.start, home, self.jars, follow.method, session=self.session
            )
        trip: Trip = self.cache[key]
        return trip

    def page_name(self, url: str) -> str:
        """What tells pages apart. In a browser the fragment does too, since scripts draw by it."""
        return url if self.manner.render else links.without_fragment(url)

    def trusts(self, url: str) -> bool:
        """Whether secrets from the environment may go there."""
        return is_within(links.origin(url), links.origin(self.start))

    def headers_for(self, url: str) -> dict[str, list[str]]:
        """The spec's headers that may go to this URL, by lower-case name. An empty list takes a default away."""
        if (origin := links.origin(url)) not in self.cache:
            at_home, trusted = is_within(origin, self.home), self.trusts(url)
            headers: dict[str, list[str]] = {}
            if trusted and (login := links.login(self.start)):
                headers["authorization"] = [login]
            stated: dict[str, list[str]] = {}
            for header in self.manner.headers:
                if header.value is None:
                    stated.setdefault(header.name.lower(), [])
                elif trusted if holds_secret(header.value) else at_home or not header.is_private:
                    stated.setdefault(header.name.lower(), []).append(fill(header.value, self.values))
            self.cache[origin] = headers | stated
        found: dict[str, list[str]] = self.cache[origin]
        return found

    @property
    def proxy(self) -> str | None:
        if self.manner.proxy is None:
            return None
        url = fill(self.manner.proxy, self.values)
        return url if links.has_scheme(url) else f"http://{url}"
