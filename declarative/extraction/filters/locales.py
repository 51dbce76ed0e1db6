"""Babel's locales, by a page's `lang`. Babel takes time to load, so it is imported only when one is asked for."""

from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from babel import Locale


def language_of(lang: str) -> str:
    """Return the lower-case language of a tag such as "pt-BR"."""
    return lang.strip().replace("_", "-").partition("-")[0].lower()


def is_english_or_unstated(lang: str) -> bool:
    return language_of(lang) in ("", "en")


@lru_cache(maxsize=256)
def locale_of(lang: str) -> "Locale | None":
    """Return the locale of a tag, or of its language alone, or None if Babel knows neither."""
    if language_of(lang) in ("", "und"):
        return None
    from babel import Locale, UnknownLocaleError

    for name in (lang.strip().replace("_", "-"), language_of(lang)):
        try:
            return Locale.parse(name, sep="-")
        except (ValueError, UnknownLocaleError):
            continue
    return None
