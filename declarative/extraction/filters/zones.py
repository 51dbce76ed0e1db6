"""The offset from UTC that a time states."""

import re
from datetime import timedelta, timezone

from declarative.extraction.filters.locales import language_of

_NAMES_BY_HOURS = {
    0: "Z z UT UTC GMT WET",
    1: "CET MEZ BST WEST",
    2: "CEST MESZ EET",
    3: "EEST MSK",
    8: "HKT SGT",
    9: "JST KST",
    10: "AEST",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
    -4: "EDT",
    -5: "EST CDT",
    -6: "CST MDT",
    -7: "MST PDT",
    -8: "PST",
}
_HOURS = {name: hours for hours, names in _NAMES_BY_HOURS.items() for name in names.split()}
# The same letters name another zone there.
_LOCAL_HOURS = {("CST", "zh"): 8}
_SIZE = r"(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?(?![\d:])"
_NAME = re.compile(rf"\.?\s*[(\[]?(?P<name>{'|'.join(_HOURS)})\b(?:\s?(?P<sign>[-+−]){_SIZE})?")
_UTC = re.compile(rf"(?<![A-Za-z])(?P<name>UTC|GMT)(?![A-Za-z])(?:\s?(?P<sign>[-+−]){_SIZE})?")
_ANY_OFFSET = re.compile(rf"\s?(?P<sign>[-+−]){_SIZE}")
# "10:00-11:00" is a span of hours, so a person's minus needs a space before it and none after.
_CLEAR_OFFSET = re.compile(rf"\s?(?P<sign>\+|(?<=\s)[-−](?=[01]\d:?[034][05]\b)){_SIZE}")


def find_zone(text: str, position: int, *, is_from_machine: bool) -> re.Match[str] | None:
    """Find the zone or offset at a position. After a machine's time, with seconds or a T, any minus starts one."""
    offset = _ANY_OFFSET if is_from_machine else _CLEAR_OFFSET
    return _NAME.match(text, position) or offset.match(text, position)


def find_utc(text: str) -> re.Match[str] | None:
    """Find UTC or an offset from it anywhere, as Chinese puts it before the time."""
    return _UTC.search(text)


def read_zone(found: re.Match[str], lang: str) -> timezone:
    """Return the zone that was found. Raises ValueError."""
    if not found["sign"]:
        name = found["name"]
        return timezone(timedelta(hours=_LOCAL_HOURS.get((name, language_of(lang)), _HOURS[name])))
    offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
    if found["sign"] == "+":
        return timezone(offset)
    return timezone(-offset)
