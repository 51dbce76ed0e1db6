"""Queries on the response: its headers and cookies."""

import re

from declarative.base.responses import Response

_QUOTED = r'"(?:\\.|[^"\\])*+"?'
# A link's address, and its parameters up to the comma that ends it. RFC 8288, section 3.
_LINK = re.compile(rf'<([^<>]*+)>((?:{_QUOTED}|[^,"<])*+)', re.DOTALL)
_PARAMETER = re.compile(rf';\s*+([^\s=;"]++)\s*+(?:=\s*+({_QUOTED}|[^;]*+))?', re.DOTALL)


def header_values(response: Response, name: str) -> list[str]:
    """A header's one value, in which repeats are joined by commas. Set-Cookie cannot be joined, so it has several."""
    values = response.headers.all(name)
    if len(values) > 1 and name.lower() != "set-cookie":
        return [", ".join(values)]
    return values


def cookie_values(response: Response, name: str) -> list[str]:
    value = response.cookie(name)
    return [] if value is None else [value]


def next_link(link_header: str) -> str | None:
    """The address, as it is written, of the first link whose relations include `next`."""
    for address, text in _LINK.findall(link_header):
        parameters: dict[str, str] = {}
        for name, value in _PARAMETER.findall(text):
            parameters.setdefault(name.lower(), value.strip("\"' \t"))
        # A link with an anchor is one of another resource.
        if "next" in parameters.get("rel", "").lower().split() and not parameters.get("anchor"):
            return str(address).strip()
    return None
