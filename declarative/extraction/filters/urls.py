"""`@url`: the absolute address of a link or a picture."""

import re

from declarative.base.links import Place

# An address runs to the next white space, so it may hold commas. HTML's "parse a srcset attribute" has the rule.
_CANDIDATE = re.compile(r"[\s,]*+(?P<address>\S*[^\s,])(?:,+|\s*(?P<descriptor>[^,]*))")
_SIZE = re.compile(r"(\d{1,9}(?:\.\d+)?|\.\d+)[wx]\b")
_ENDS_IN_SIZE = re.compile(r"\s(?:\d+w|[\d.]+x)\s*(?:,|\Z)")


def _size(candidate: re.Match[str]) -> float:
    found = _SIZE.search(candidate["descriptor"] or "")
    if not found:
        return 1
    return float(found[1])


def widest(srcset: str) -> str:
    """Return the address of the widest or densest picture in a `srcset`, or "" if it has none."""
    candidates = list(_CANDIDATE.finditer(srcset.rstrip(", \t\r\n")))
    if not candidates:
        return ""
    return max(candidates, key=_size)["address"]


def read_url(text: str, attribute: str, place: Place) -> str | None:
    """Return the address in a text, or None if it is empty. `attribute` names where it is from. Raises ValueError."""
    # An XPath or a JSON path gives a srcset without its name, so there its form has to tell.
    if attribute.endswith("srcset") or (attribute != "href" and _ENDS_IN_SIZE.search(text)):
        text = widest(text)
    if not text:
        return None
    return place.address(text)
