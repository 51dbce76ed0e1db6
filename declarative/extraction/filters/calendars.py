"""What a page's language says about a date's numbers: the order of day and month, and the calendar of the year."""

import re
from functools import lru_cache
from typing import Any

from declarative.base.errors import Failure
from declarative.extraction.filters.locales import language_of, locale_of

ASK_FOR_FORMAT = 'give its format, as in "date %d/%m/%Y"'
_BUDDHIST_YEARS = range(2400, 2700)
_BUDDHIST_OFFSET = 543
_HIJRI_YEARS = range(1300, 1500)
_NEPALI_YEARS = range(2050, 2150)
_HIJRI_LANGUAGES = frozenset("ar ckb fa ps ur".split())
# Databases write this year for "never".
_LAST_YEAR = 9999


def _orders(locale: Any) -> set[str]:
    """Return the orders, "dM" or "Md", of the locale's numeric dates that end in the year."""
    orders = set()
    for width in ("short", "medium"):
        fields = re.sub(r"'[^']*'|[^dMy]", "", locale.date_formats[width].pattern)
        if "MMM" not in fields and not fields.startswith("y"):
            orders.add("dM" if fields.startswith("d") else "Md")
    return orders


@lru_cache(maxsize=64)
def _order_of(lang: str) -> str | None:
    """Return the order in the page's region, or the one that all regions of a bare language share."""
    locale = locale_of(lang)
    if locale is None:
        return None
    orders = _orders(locale)
    if len(orders) == 1 and not (locale.territory and re.search(r"[-_]([A-Za-z]{2}|\d{3})\b", lang)):
        from babel import Locale, localedata

        for name in sorted(localedata.locale_identifiers()):
            if name.startswith(f"{locale.language}_") and len(orders) == 1:
                orders |= _orders(Locale.parse(name))
    if len(orders) != 1:
        return None
    return orders.pop()


def day_and_month(first: int, second: int, lang: str) -> tuple[int, int]:
    """Return the day and the month of a date that ends in its year. Raises Failure if nothing says which is which."""
    if first == second or first > 12:
        return first, second
    if second > 12 or _order_of(lang) == "Md":
        return second, first
    if _order_of(lang) == "dM":
        return first, second
    raise Failure(f"day and month could be either way round; {ASK_FOR_FORMAT}")


def gregorian_year(year: int, text: str, lang: str, *, is_stated: bool) -> int:
    """Return the year, converted if it is Thailand's. Raises Failure for one that seems of another calendar.

    `is_stated` says that a month's name or the spec's format speaks for the Gregorian calendar.
    """
    if 1500 <= year < 2050:
        return year
    language = language_of(lang)
    if year in _BUDDHIST_YEARS and (language in ("th", "lo") or re.search("[\u0e01-\u0e5b]", text)):
        return year - _BUDDHIST_OFFSET
    is_hijri = year in _HIJRI_YEARS and (language in _HIJRI_LANGUAGES or not is_stated)
    is_nepali = year in _NEPALI_YEARS and language == "ne"
    if is_hijri or is_nepali or _BUDDHIST_YEARS.start <= year < _LAST_YEAR:
        raise Failure(
            f"the year {year} seems to be of another calendar; look for a Gregorian date, as in <time datetime>"
        )
    return year
