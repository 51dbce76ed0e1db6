"""The time of day in a text, with its offset."""

import re
from datetime import time, timedelta, timezone

_ZONES = {
    name: hours
    for hours, names in {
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
    }.items()
    for name in names.split()
}
# The same letters name another zone there.
_LOCAL_ZONES = {("CST", "zh"): 8}
_AFTERNOON = frozenset("p P 午後 中午 下午 傍晚 晚上 오후 μ م".split())
# "am 25.03." is German for "on". Malay's morning, "PG", starts as an afternoon does.
_HALF = r"(?:[pP]|[aA](?!m\s\d\d?\.))(?:\.\s?)?[mM]\b\.?|[μπ]\.\s?μ\.?|[صم](?!\w)|PT?G\b"
CLOCK = re.compile(
    rf"""
    (?:(?P<lead>午[前後]|[上中下]午|[凌清]晨|傍晚|晚上|오[전후])\s?|(?P<iso>(?<=\d)[Tt])|(?P<word>\b(?:kl\.?|klo|à)\s?))?
    (?<![\d:+])(?<!-\d\d-\d\d-)(?P<hour>\d\d?)  # after a sign, it is the offset of a date
    (?:
        (?:[:h]|\sh\s|[時时点시]\s?|\.(?(word)|(?=\d\d\s?(?:Uhr|uur|{_HALF})|\d\d\.\d\d(?![\d.]))))
        (?P<minute>\d\d|\d(?=[分분]))(?!\d)[分분]?
        (?:(?:[:.]|\smin\s|\s?(?=\d\d?[秒초]))(?P<second>\d\d|\d(?=[秒초]))(?:[秒초]|\ss\b)?(?:[.,]\d+)?)?
        | (?=\s?(?:{_HALF}|Uhr\b)|[-–]\d\d?(?::\d\d)?\s?(?:{_HALF}|Uhr\b))
        | (?(word)\s?h\b|(?!))
    )
    (?:\s?(?P<half>{_HALF}))?
    (?:\s?(?:[-–—]|to)\s?(?P<end>\d\d?)(?::\d\d)?\s?(?P<end_half>{_HALF}))?
    (?:\s*\(?(?P<zone>{"|".join(_ZONES)})\b)?
    (?:
        # "10:00-11:00" is a span of hours, so a bare minus is an offset only in the forms that machines write.
        (?P<sign>(?(zone)\s?[-+−]|(?(second)\s?[-+−]|(?(iso)[-+−]|(?:\s?\+|\s[-−](?=[01]\d:?[034][05]\b))))))
        (?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?(?![\d:])
    )?
    """,
    re.VERBOSE,
)


def _hour(found: re.Match[str]) -> int:
    hour, half = int(found["hour"]), found["lead"] or (found["half"] or found["end_half"] or "").replace("PG", "a")[:1]
    if not half or hour > 12:
        return hour
    # "11-1 pm" starts in the other half of the day than it ends in.
    is_other = not found["half"] and found["end"] is not None and hour % 12 > int(found["end"]) % 12
    return hour % 12 + 12 * ((half in _AFTERNOON) != is_other)


def read_time(found: re.Match[str], lang: str) -> time:
    """The time of a match of CLOCK, or the start of its span. Raises ValueError."""
    offset = None
    if found["sign"]:
        offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
        offset = offset if "+" in found["sign"] else -offset
    elif name := found["zone"]:
        offset = timedelta(hours=_LOCAL_ZONES.get((name, lang[:2].lower()), _ZONES[name]))
    zone = None if offset is None else timezone(offset)
    return time(_hour(found), int(found["minute"] or 0), int(found["second"] or 0), tzinfo=zone)
