"""The words for the parts of the day, such as pm, "de la tarde" and 晚上, and the hour that they make of a clock's."""

import re
from functools import lru_cache

from msgspec import Struct

from declarative.base.errors import Failure, quoted
from declarative.base.writing import SCRIPTS_WITHOUT_SPACES
from declarative.extraction.filters.date_words import OTHER_LANGUAGES, Words, has_phrase, vocabulary_of, words_of
from declarative.extraction.filters.locales import is_english_or_unstated

_WORD = re.compile(r"[^\s!-/:-@\[-`{-~–—−]+\.?")
# Past one of these a word says nothing of the clock, as in "10:00 | PM visits".
_CLAUSE_END = re.compile(r"[,;|·•]|\s[-–—]\s")
# Chinese, Japanese and Thai put no space between words.
_UNSPACED = re.compile(f"[{SCRIPTS_WITHOUT_SPACES}]")
# As in "Evening Standard".
_TITLE_WORD = re.compile(r"\b[A-Z]\w*(?= \w)")
_MOST_WORDS = 4
# How far from a period's own hours a time may be, as people do not agree on when the evening starts.
_MOST_HOURS_OFF = 3


class Period(Struct, frozen=True):
    """`length` counts the characters from the clock to the far end of the name."""

    name: str
    hours: frozenset[int]
    length: int


@lru_cache(maxsize=64)
def _periods_of(langs: tuple[str, ...]) -> dict[Words, frozenset[int]]:
    periods: dict[Words, frozenset[int]] = {}
    for lang in langs:
        for words, hours in vocabulary_of(lang).periods.items():
            periods[words] = periods.get(words, frozenset()) | hours
    return periods


def _beginnings(text: str) -> list[str]:
    """Return the starts of the text that end with a word, longest first."""
    ends = {found.end() for found in list(_WORD.finditer(text))[:_MOST_WORDS]}
    ends.update(found.end() for found in _UNSPACED.finditer(text))
    return [text[:end] for end in sorted(ends, reverse=True)]


def _endings(text: str) -> list[str]:
    """Return the ends of the text that start with a word, longest first."""
    starts = {found.start() for found in list(_WORD.finditer(text))[-_MOST_WORDS:]}
    starts.update(found.start() for found in _UNSPACED.finditer(text))
    return [text[start:] for start in sorted(starts)]


def _first_period(names: list[str], langs: tuple[str, ...]) -> Period | None:
    periods = _periods_of(langs)
    for name in names:
        hours = periods.get(words_of(name))
        if hours:
            return Period(name.strip(), hours, len(name))
    return None


def _find(names: list[str], langs: tuple[str, ...]) -> Period | None:
    period = _first_period(names, langs)
    if period or not is_english_or_unstated(langs[0]):
        return period
    # Many pages state no language, or English by mistake. Short words such as "em" mean too many things to try.
    foreign = [name for name in names if not name.isascii() or (not langs[0] and len(name.strip(" .,")) > 4)]
    if not any(character.isalpha() for name in foreign for character in name):
        return None
    return _first_period(foreign, OTHER_LANGUAGES[0] + OTHER_LANGUAGES[1])


@lru_cache(maxsize=1024)
def period_after(text: str, langs: tuple[str, ...]) -> Period | None:
    """Return the period that the text after a clock starts with."""
    if re.match(r"[ap]\b(?!\.? ?m)", text):  # as in 7:30p
        return Period(text[0], _periods_of(("en",))[(f"{text[0]}m",)], 1)
    return _find(_beginnings(_CLAUSE_END.split(text)[0]), langs)


@lru_cache(maxsize=1024)
def period_before(text: str, langs: tuple[str, ...]) -> Period | None:
    """Return the period that the text before a clock ends with."""
    return _find(_endings(_CLAUSE_END.split(text)[-1]), langs)


def _distance(hour: int, hours: frozenset[int]) -> int:
    return min(min((hour - other) % 24, (other - hour) % 24) for other in hours)


def hour_in(period: Period, hour: int) -> int:
    """Return the hour of the day that a clock's hour is in a period. Raises Failure."""
    if hour > 12:
        return hour
    early, late = _distance(hour % 12, period.hours), _distance(hour % 12 + 12, period.hours)
    # Twelve in the evening is a midnight, but it may belong to this day or the next.
    is_late_midnight = hour % 12 == 0 and 0 < early < late and 23 in period.hours
    if early == late or min(early, late) > _MOST_HOURS_OFF or is_late_midnight:
        raise Failure(f"{quoted(period.name)} does not say which hour {hour} is; pick the date with @match first")
    if early < late:
        return hour % 12
    return hour % 12 + 12


@lru_cache(maxsize=1024)
def names_late_period(text: str, langs: tuple[str, ...]) -> bool:
    """Whether a word for the second half of the day stands anywhere in the text."""
    if is_english_or_unstated(langs[-1]):
        text = _TITLE_WORD.sub("", text)
    words = words_of(text)
    return bool(words) and any(
        min(hours) >= 12 and has_phrase(words, name) for name, hours in _periods_of(langs).items()
    )
