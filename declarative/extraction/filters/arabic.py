"""The plan language's functions for Arabic text."""

import re
from collections.abc import Mapping
from datetime import datetime
from functools import cache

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
_DEFAULTS = {"year": r"\d{4}", "days": r"(?<![\d:])\d{1,2}(?![\d:])"}
_MOST_EDITS = 2


def remove_noise(text: str) -> str:
    return text.translate(_NOISE)


def normalize_letters(text: str) -> str:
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
    costs = list(range(len(other) + 1))
    for row, letter in enumerate(one, 1):
        diagonal, costs[0] = costs[0], row
        for column, wanted in enumerate(other, 1):
            best = min(costs[column] + 1, costs[column - 1] + 1, diagonal + (letter != wanted))
            diagonal, costs[column] = costs[column], best
    return costs[-1]


def _month(text: str) -> int:
    word = _fold(text).strip()
    if word.isdecimal():
        return int(word)
    edits, number = min((_edits(word[:40], name), number) for name, number in _MONTHS.items())
    if edits > _MOST_EDITS:
        raise Failure(f"{quoted(text)} names no month")
    return number


def read_datetime(text: str, patterns: Mapping[str, Timed]) -> str:
    """`patterns` may have year, months, days, hours and minutes. Raises Failure."""

    def part(name: str, default: str, within: str = text) -> str:
        found = patterns[name].search(text) if name in patterns else re.search(default, within)
        if not found:
            raise Failure(f"found no {name.removesuffix('s')}")
        return str(found[0])

    clock = None if patterns else re.search(r"(?<!\d)(\d{1,2}):(\d\d)", text)
    try:
        month = _month(part("months", rf"(?<!\w)({'|'.join(_MONTHS)})(?!\w)", _fold(text)))
        year, day = (int(part(name, default)) for name, default in _DEFAULTS.items())
        hour, minute = map(int, clock.groups() if clock else (part(name, "") or 0 for name in ("hours", "minutes")))
        return datetime(year, month, day, hour, minute).isoformat()
    except (ValueError, OverflowError) as error:
        raise Failure(f"no such date: {error}") from None
