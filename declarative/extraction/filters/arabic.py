"""The plan language's functions for Arabic text."""

import re
from collections.abc import Mapping
from datetime import datetime
from functools import cache
from typing import Any

from declarative.base.errors import Failure, quoted
from declarative.extraction.regexes import Timed

_NOISE = dict.fromkeys([*range(0x064B, 0x0653), 0x0640])
_ALEFS = dict.fromkeys([0x0622, 0x0623, 0x0625, 0x0671], 0x0627)
_MONTH_NAMES = (
    "يناير،جانفي،كانون الثاني",
    "فبراير،فيفري،شباط",
    "مارس،آذار",
    "أبريل،أفريل،نيسان",
    "ماي،مايو،أيار",
    "يونيو،جوان،حزيران",
    "يوليو،يوليوز،جويلية،تموز",
    "غشت،أغسطس،أوت،آب",
    "سبتمبر،شتنبر،أيلول",
    "أكتوبر،تشرين الأول",
    "نوفمبر،نونبر،تشرين الثاني",
    "ديسمبر،دجنبر،كانون الأول",
)
_YEAR = r"\d{4}"
_DAY = r"(?<![\d:])\d{1,2}(?![\d:])"
_CLOCK = r"(?<!\d)(\d{1,2}):(\d\d)"
_MOST_EDITS = 2


def remove_noise(text: str) -> str:
    """Remove the vowel marks, and the strokes that only stretch a word."""
    return text.translate(_NOISE)


def normalize_letters(text: str) -> str:
    """Write each form of alef as the bare letter."""
    return text.translate(_ALEFS)


def _fold(text: str) -> str:
    return normalize_letters(remove_noise(text))


_MONTHS = {_fold(name): number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split("،")}


@cache
def _stop_words() -> frozenset[str]:
    from stopwordsiso import stopwords

    return frozenset(map(_fold, stopwords("ar")))


def remove_stop_words(text: str) -> str:
    return " ".join(word for word in text.split(" ") if _fold(word) not in _stop_words())


def _edits(one: str, other: str) -> int:
    """Return the Levenshtein distance."""
    costs = list(range(len(other) + 1))
    for row, letter in enumerate(one, 1):
        diagonal, costs[0] = costs[0], row
        for column, wanted in enumerate(other, 1):
            best = min(costs[column] + 1, costs[column - 1] + 1, diagonal + (letter != wanted))
            diagonal, costs[column] = costs[column], best
    return costs[-1]


def _month(text: str) -> int:
    """Return the number of the month whose name is nearest, as sites spell them in many ways."""
    word = _fold(text).strip()
    if word.isdecimal():
        return int(word)
    edits, number = min((_edits(word[:40], name), number) for name, number in _MONTHS.items())
    if edits > _MOST_EDITS:
        raise Failure(f"{quoted(text)} names no month")
    return number


def _part(name: str, found: Any) -> str:
    if not found:
        raise Failure(f"found no {name}")
    return str(found[0])


def _time(text: str, patterns: Mapping[str, Timed]) -> tuple[int, int]:
    """Return the hour and minute. A plan that gives any pattern gets only the parts that it has patterns for."""
    clock = re.search(_CLOCK, text)
    if clock and not patterns:
        return int(clock[1]), int(clock[2])
    hour = minute = 0
    if "hours" in patterns:
        hour = int(_part("hour", patterns["hours"].search(text)) or 0)
    if "minutes" in patterns:
        minute = int(_part("minute", patterns["minutes"].search(text)) or 0)
    return hour, minute


def read_datetime(text: str, patterns: Mapping[str, Timed]) -> str:
    """Return the date and time in ISO 8601. `patterns` may have year, months, days, hours and minutes.

    Raises Failure.
    """
    month: Any = re.search(rf"(?<!\w)({'|'.join(_MONTHS)})(?!\w)", _fold(text))
    if "months" in patterns:
        month = patterns["months"].search(text)
    year = patterns.get("year", re.compile(_YEAR)).search(text)
    day = patterns.get("days", re.compile(_DAY)).search(text)
    try:
        month_number = _month(_part("month", month))
        moment = datetime(int(_part("year", year)), month_number, int(_part("day", day)), *_time(text, patterns))
    except (ValueError, OverflowError) as error:
        raise Failure(f"no such date: {error}") from None
    return moment.isoformat()
