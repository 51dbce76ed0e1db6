"""What sort of value a text is: a price, a date or a time."""

import re
from functools import lru_cache

from declarative.extraction.filters.amounts import find_amounts
from declarative.extraction.filters.date_words import Words, vocabulary_of, words_of
from declarative.extraction.filters.dates import date_span
from declarative.extraction.filters.locales import locale_of
from declarative.extraction.filters.numbers import only_amount

LONGEST_VALUE = 60
# Many a page states no language, or that of its theme.
_USUAL_LANGUAGES = ("en", "de", "fr", "nl")
# Only a hint for ranking, and so much quicker than reading amounts.
PRICE_SIGN = re.compile(
    r"(?:[$€£¥₹₩₺₪]|\b(?:Rs|kr|CHF|EUR|USD|KSh|AED|Rp)\.?)\s?\d"
    r"|[\d-]\s?(?:[€£₽₺₫円元원]|(?:zł|Kč|kr|Ft|lei|руб|грн|CHF|EUR|Euro|USD|TND|DT|TL)\b)"
)
# What may stand around an amount or a date that is all that a text says.
_BEFORE_PRICE = re.compile(r"(?:[^\W\d]{2,10}(?:\.? [Pp]rice)?:? ?)?")
_AFTER_PRICE = re.compile(r"(?:[.,]-| [A-Z]{2,3})?(?: ?\*| ?/ ?[^\W\d]{1,8}| each)?")
_BEFORE_DATE = re.compile(r"(?:[^\W\d]+[,.:]? ){0,2}")
# Letters joined to a small number, as in S10, R5 and 3D, are far more often a code than a currency.
_CODE = re.compile(r"[A-Za-z]{1,2}\d{1,3}|\d[A-Z]")
_CLOCK = r"(?<![\d.:])(?:[012]?\d(?:[.:][0-5]\d)? ?(?:[ap]\.?m\b\.?|Uhr\b)|[012]?\d[:h][0-5]\d(?::\d\d)?)(?!\d)"
# These are hours only if they are all that a text says.
_BARE_HOUR = re.compile(r"(?:1\d|2[0-3])(?:\.(?:00|15|30|45)(?: ?h)?| ?h)")
_DAY_AND_MONTH = re.compile(
    r"(?<![\d.])[0-3]?\d\. ?[01]?\d\.(?!\d\b|\d{3}\b)|\b\d\d?/\d\d?/\d\d|\d{4}-\d\d-\d\d"
    r"|^(?:[^\W\d]+\W+)?(?:[0-2]\d|3[01])(?: ?[./] ?| )(?:0[1-9]|1[0-2])(?:\W{1,3}20\d\d)?(?: ?\.| \(\w+\))?$"
    r"|^20\d\d[./][01]\d[./][0-3]\d\b|\d月\d+日"
)
_WEEKDAY = re.compile(r"(?i)(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?")
_SEASON = re.compile(r"(?:[^\W\d]+ )?20\d\d")
AGO = r"(?:\d+|an?) ?(?:second|sec|minute|min|hour|hr|day|week|month|mo|year|yr|[mhdwy])s? ago|vor \d+ [mstwj]\w+"
NEAR_DAYS = r"yesterday|today|tomorrow|gestern|heute"
_RELATIVE_DAY = re.compile(f"(?i){AGO}|{NEAR_DAYS}")
ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
# At the start of a text, perhaps after a weekday.
DAY_NUMBER = re.compile(r"\D{0,12}(\d\d?)(?!\d)")
_STOCK = re.compile(
    r"(?i)(?:in|out of|low) stock|sold out|(?:un|not )?available|auf lager|en stock|(?:есть |нет )?в наличии"
)


def is_code(text: str) -> bool:
    return _CODE.fullmatch(text) is not None


def is_price(text: str) -> bool:
    """Whether the text is one amount of money, and little else."""
    if len(text) > LONGEST_VALUE or is_code(text):
        return False
    amount = only_amount(text)
    if amount is None or not amount.currency:
        return False
    return bool(_BEFORE_PRICE.fullmatch(text[: amount.start]) and _AFTER_PRICE.fullmatch(text[amount.end :]))


def has_price(text: str) -> bool:
    return len(text) <= 2 * LONGEST_VALUE and any(amount.currency for amount in find_amounts(text))


def is_date(text: str, lang: str) -> bool:
    """Whether the text is one date with its year, and little else."""
    if len(text) > LONGEST_VALUE or not re.search(r"\d{4}", text):
        return False
    span = date_span(text, lang)
    return span is not None and span[1] == len(text) and _BEFORE_DATE.fullmatch(text[: span[0]]) is not None


@lru_cache(maxsize=32)
def _months(lang: str) -> frozenset[Words]:
    return frozenset(name for each in (*_USUAL_LANGUAGES, lang) for name in vocabulary_of(each).months)


@lru_cache(maxsize=32)
def _weekdays(lang: str) -> frozenset[Words]:
    tables = (locale.days["format"] for each in (*_USUAL_LANGUAGES, lang) if (locale := locale_of(each)))
    widths = ("wide", "abbreviated", "short")
    return frozenset(words_of(name) for table in tables for width in widths for name in table[width].values())


def is_month(word: str, lang: str) -> bool:
    return words_of(word) in _months(lang)


def is_weekday(word: str, lang: str = "") -> bool:
    return len(word) < 20 and (_WEEKDAY.fullmatch(word) is not None or words_of(word) in _weekdays(lang))


def clocks_in(text: str) -> list[str]:
    return re.findall(_CLOCK, text, re.IGNORECASE)


def has_clock(text: str) -> bool:
    return bool(clocks_in(text))


def _words_besides_clocks(text: str) -> list[str]:
    return re.findall(r"[^\W\d]{3,}", re.sub(_CLOCK, " ", text, flags=re.IGNORECASE))


def tells_a_day(text: str, lang: str) -> bool:
    """Whether the text says when and little else. Unlike a date, it may lack its year or be a range."""
    if len(text) > LONGEST_VALUE:
        return False
    if _RELATIVE_DAY.fullmatch(text):
        return True
    if not re.search(r"\d", text):
        return False
    words = _words_besides_clocks(text)
    months = [word for word in words if is_month(word, lang)]
    others = [word for word in words if word not in months and not is_weekday(word, lang)]
    # One other word may be a weekday in the page's language, or a caption.
    return (len(others) <= 1 and bool(months or _DAY_AND_MONTH.search(text))) or is_date(text, lang)


def may_be_an_hour(text: str) -> bool:
    return _BARE_HOUR.fullmatch(text) is not None


def tells_a_time(text: str) -> bool:
    return len(text) <= LONGEST_VALUE and has_clock(text) and len(_words_besides_clocks(text)) <= 1


def tells_stock(text: str) -> bool:
    return _STOCK.fullmatch(text) is not None


@lru_cache(maxsize=4096)
def is_fact(text: str, lang: str) -> bool:
    """Whether it is a value even if every row has the same one, as a caption or a button is not."""
    if len(text) > LONGEST_VALUE:
        return False
    # A day's number, its month and its year may each have an element.
    is_part_of_a_day = is_month(text, lang) or is_weekday(text, lang) or _SEASON.fullmatch(text) is not None
    is_hour = has_clock(text) or may_be_an_hour(text)
    return is_part_of_a_day or is_hour or is_price(text) or tells_stock(text) or tells_a_day(text, lang)
