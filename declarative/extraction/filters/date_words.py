"""The words of dates and times in each language: months, the parts of the day, and the small words between."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from msgspec import Struct

from declarative.extraction.documents.invisible import without_invisible
from declarative.extraction.filters.locales import is_english_or_unstated, locale_of

Words = tuple[str, ...]

# Where a page's own language does not know a word, these are asked, the second lot only if the first fails too.
_COMMON = "de fr es it pt nl sv da nb fi pl cs sk hu ro bg ru uk el tr id ms ca hr sr sr-Latn sl et lv lt he ar fa hi"
_FURTHER = "th bn be ka fil vi zh ja ko ur ta te mr hy az kk mk sq is sw de-AT ar-SY ar-DZ ar-MA"
OTHER_LANGUAGES = (tuple(_COMMON.split()), tuple(_FURTHER.split()))
_ENGLISH_MONTHS = "january february march april may june july august september october november december".split()
# Names that pages use and Babel lacks.
_MORE_MONTHS = {
    "de": {"mrz": 3},
    "vi": {
        f"tháng {name}": number
        for number, name in enumerate("một,hai,ba,tư,năm,sáu,bảy,tám,chín,mười,mười một,mười hai".split(","), 1)
    },
}
_FILLERS = frozenset("of the day de del di d u st nd rd th er".split())
_AM, _PM = range(12), range(12, 24)
_NIGHT = (*range(19, 24), *range(6))
_NOON = "noon, midday, midi, mittag, mediodía, mezzogiorno, meio-dia, 正午"
_MIDNIGHT = "midnight, minuit, mitternacht, medianoche, mezzanotte, meia-noite"
# Every page is read with these, so that English needs no Babel. The others are common words that Babel lacks.
_PERIODS = {
    "am, a m, pg, in the morning, 早, 早晨, 今早, पूर्वाह्न": _AM,
    "pm, p m, ptg, in the afternoon, this afternoon, afternoon, अपराह्न": _PM,
    "in the evening, this evening, evening, tonight, 晚, 今晚, 晚间, 晚間, 傍晚": range(17, 24),
    "at night, 夜, 夜里, 夜间, 深夜, 半夜": _NIGHT,
    _NOON: (12,),
    _MIDNIGHT: (0,),
}
# Splits at anything but letters, digits and the vowel signs and joiners that belong to a word.
_SEPARATORS = re.compile(r"[\s!-/:-@\[-`{-~«·»’‘“”\u2010-\u2015•،॰।。、，（）\u0f0b\u0f0d\u104a\u1361\u1363]+")


class Vocabulary(Struct, frozen=True):
    """Keys are folded words. A name that two months share has both numbers."""

    months: dict[Words, set[int]]
    # The hours that each word for a part of the day stands for.
    periods: dict[Words, set[int]]
    # The words that are a time on their own, noon and midnight, with their hour.
    moments: dict[Words, int]
    # What the language's date and time formats put between the numbers.
    fillers: frozenset[str]


@lru_cache(maxsize=2048)
def words_of(text: str) -> Words:
    """Return the words of a text in lower case, without accents or punctuation."""
    letters = unicodedata.normalize("NFD", without_invisible(text).casefold().replace("ı", "i"))
    folded = "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f")
    return tuple(filter(None, _SEPARATORS.split(unicodedata.normalize("NFC", folded))))


def has_phrase(words: Words, phrase: Words) -> bool:
    return f" {' '.join(phrase)} " in f" {' '.join(words)} "


def _names(table: Any, widths: Iterable[str]) -> Iterator[tuple[Any, str]]:
    for context in ("format", "stand-alone"):
        for width in widths:
            yield from table[context][width].items()


def _months(locale: Any) -> dict[Words, set[int]]:
    months = defaultdict(set)
    for number, name in _names(locale.months, ("wide", "abbreviated")):
        months[words_of(name)].add(number)
        months[_without_fillers(words_of(name))].add(number)
    for name, number in _MORE_MONTHS.get(locale.language, {}).items():
        months[words_of(name)].add(number)
    return dict(months)


def _without_fillers(words: Words) -> Words:
    """Catalan's names start with "de"."""
    if len(words) > 1 and words[0] in _FILLERS:
        return words[1:]
    return words


def _hours(period: str, locale: Any) -> Iterable[int]:
    fixed = {"am": _AM, "pm": _PM, "noon": (12,), "midnight": (0,)}
    if period in fixed:
        return fixed[period]
    hours: list[int] = []
    for rule in locale.day_period_rules.get(None, {}).get(period, ()):
        start, end = rule.get("from", 0) // 3600, rule.get("before", 0) // 3600
        hours += [(start + step) % 24 for step in range((end - start) % 24)]
    return hours


def _periods(locale: Any) -> tuple[dict[Words, set[int]], dict[Words, int]]:
    periods: dict[Words, set[int]] = defaultdict(set)
    moments = {}
    for period, name in _names(locale.day_periods, ("wide", "abbreviated", "narrow")):
        words = words_of(name)
        hours = _hours(period, locale)
        # A narrow form's one Latin letter is too often another word, as the "a" of "de 10:00 a 12:00".
        is_initial = (
            len(name) == 1 and name.isascii() and name != locale.day_periods["format"]["abbreviated"].get(period)
        )
        if words and hours and not is_initial:
            periods[words].update(hours)
            if period in ("noon", "midnight") and (len(name) > 3 or name[0] >= "\u3040"):
                moments[words] = min(hours)
    return dict(periods), moments


def _fillers(locale: Any) -> frozenset[str]:
    patterns = [str(each) for formats in (locale.date_formats, locale.time_formats) for each in formats.values()]
    patterns += [str(each) for each in locale.datetime_formats.values()]
    literals = [re.sub(r"'([^']*)'|[A-Za-z]+|\{\d\}", lambda found: f" {found[1] or ''} ", each) for each in patterns]
    return _FILLERS.union(*map(words_of, literals), words_of(locale.eras["abbreviated"][1]))


ENGLISH = Vocabulary(
    months={(name[:size],): {number} for number, name in enumerate(_ENGLISH_MONTHS, 1) for size in range(3, 10)},
    periods={words_of(name): set(hours) for names, hours in _PERIODS.items() for name in names.split(",")},
    moments={words_of(name): hour for names, hour in ((_NOON, 12), (_MIDNIGHT, 0)) for name in names.split(",")},
    fillers=_FILLERS,
)


@lru_cache(maxsize=128)
def vocabulary_of(lang: str) -> Vocabulary:
    """Return a language's words, or the English ones if Babel does not know it."""
    if is_english_or_unstated(lang):
        return ENGLISH
    locale = locale_of(lang)
    if locale is None:
        return ENGLISH
    periods, moments = _periods(locale)
    return Vocabulary(_months(locale), ENGLISH.periods | periods, ENGLISH.moments | moments, _fillers(locale))
