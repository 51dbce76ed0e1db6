"""The date in a text, as ISO 8601. What the text and the page's language leave open is a failure, not a guess."""

import re
import unicodedata
from datetime import UTC, date, datetime
from functools import cache

from declarative.base.errors import Failure
from declarative.extraction.filters.numbers import locale_of
from declarative.extraction.filters.times import CLOCK, read_time

_LANGUAGES = (
    "de fr es it pt nl sv da nb fi pl cs sk hu ro bg ru uk el tr id ms ca hr sr sr-Latn sl et lv lt he ar fa hi"
).split()
_ENGLISH = "january february march april may june july august september october november december".split()
_WORD = r"(?P<name>[^\W\d_](?:[^\W\d_]|[\u0900-\u094f]){1,14}(?: ال\w+)?)\.?"
_DAY = r"(?<![\d:])(?P<day>\d{1,2})(?:st|nd|rd|th|er|º|°|\.)?(?!\d)"
_YEAR = r"(?<!\d)(?P<year>\d{4})(?!\d)"
_GAP = r"[\s,/-]*(?:(?:of|del?)\s+|d['’])?"
_DATES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_YEAR}\s?[-/.年년]\s?(?P<month>\d\d?)\s?[-/.月월]\s?(?P<day>\d\d?)(?!\d)",
        rf"(?<!\d)(?P<first>\d\d?)(?P<mark>[-/.])\s?(?P<second>\d\d?)(?P=mark)\s?{_YEAR}",
        rf"(?<!\d[-–]){_DAY}{_GAP}{_WORD}{_GAP}{_YEAR}",
        rf"\b{_WORD}{_GAP}{_DAY}{_GAP}{_YEAR}",
        rf"{_YEAR}\.?{_GAP}{_WORD}{_GAP}{_DAY}",
        r"\A\s*(?P<year>[12]\d{3})(?P<month>[01]\d)(?P<day>[0-3]\d)\s*\Z",
    )
]
# Marks of direction and of abbreviation, and Hebrew's "in", which is joined to a month's name.
_MARKS = re.compile(r"[\u200e\u200f\u061c\u0970]|(?<=\d )\u05d1")
_ASK = 'give its format, as in "date %d/%m/%Y"'


def _fold(word: str) -> str:
    letters = unicodedata.normalize("NFD", re.sub("^d(e |['’])", "", _MARKS.sub("", word)).casefold().replace("ı", "i"))
    return "".join(letter for letter in letters if not unicodedata.combining(letter)).rstrip(".")


@cache
def _months(lang: str) -> dict[str, int]:
    if lang == "en":  # spared the start of Babel
        return {name[:size]: number for number, name in enumerate(_ENGLISH, 1) for size in (3, 9)} | {"sept": 9}
    if (locale := locale_of(lang)) is None:
        return {}
    forms = (
        locale.months[context][width] for context in ("format", "stand-alone") for width in ("wide", "abbreviated")
    )
    return {_fold(name): n for form in forms for n, name in form.items()}


def _month(word: str, lang: str) -> int | None:
    word = _fold(word)
    own = "en" if lang[:2].lower() in ("", "en") else lang
    if number := _months(own).get(word) or _months("en").get(word):
        return number
    meanings = {_months(other).get(word) for other in _LANGUAGES} - {None}
    if len(meanings) > 1:
        raise Failure(f'"{word}" names different months in different languages, and the page states none')
    return meanings.pop() if meanings else None


def _day_and_month(first: int, second: int, lang: str) -> tuple[int, int]:
    if first == second or first > 12:
        return first, second
    if second > 12:
        return second, first
    if re.search(r"[-_]([A-Za-z]{2}|\d{3})\b", lang) and (locale := locale_of(lang)) and locale.territory:
        order = locale.date_formats["short"].pattern
        if not order.startswith("y"):  # a place that writes the year first says nothing about this form
            return (first, second) if order.index("d") < order.index("M") else (second, first)
    raise Failure(f"day and month could be either way round; {_ASK}")


def _candidates(text: str) -> list[re.Match[str]]:
    return sorted((found for pattern in _DATES for found in pattern.finditer(text)), key=re.Match.start)


def _date(text: str, lang: str) -> date:
    for found in _candidates(text):
        parts = found.groupdict()
        if "first" in parts:
            day, month = _day_and_month(int(parts["first"]), int(parts["second"]), lang)
        else:
            day, month = (
                int(parts["day"]),
                int(parts["month"]) if "month" in parts else _month(parts["name"], lang) or -1,
            )
        if month >= 0:
            return date(int(parts["year"]), month, day)
    raise Failure(f"it holds no date with a day, a month and a four-digit year; {_ASK}")


def check_format(form: str) -> None:
    """Raises ValueError for a format that `strptime` rejects, or that would leave it to make up a year."""
    try:
        datetime.strptime(datetime(2001, 2, 3, tzinfo=UTC).strftime(form), form)
    except re.error as error:
        raise ValueError(str(error)) from None
    if not re.search("%[YyGcx]", form):
        raise ValueError("the format has no year")


def read_date(text: str, form: str | None, lang: str) -> str:
    """Raises Failure."""
    try:
        if form:
            moment = datetime.strptime(text.strip(), form)
            if "%Z" in form and moment.tzinfo is None and re.search(r"\b(UTC|GMT)\b", text, re.IGNORECASE):
                moment = moment.replace(tzinfo=UTC)
            # `strptime` makes up what the format lacks, so that is cut off again.
            if not re.search("%[djUWVcx]", form):
                return moment.date().isoformat()[: 7 if re.search("%[mbB]", form) else 4]
            return moment.isoformat(timespec="seconds") if re.search("%[HIMScX]", form) else moment.date().isoformat()
        text = text if text.isascii() else _MARKS.sub("", text)
        if not (clock := CLOCK.search(text)):
            return _date(text, lang).isoformat()
        before = text[: clock.start()]
        day = _date(f"{before} {text[clock.end() :]}", lang)
        if len(re.findall(_YEAR, before)) > 1 and len({found.start("year") for found in _candidates(before)}) > 1:
            return day.isoformat()  # the time is that of a later date
        return datetime.combine(day, read_time(clock, lang)).isoformat()
    except ValueError as error:
        raise Failure(f"it does not fit the format {form}" if form else f"no such date: {error}") from None
