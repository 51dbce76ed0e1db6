"""The first number in a text. Where its separators could mean two things, nothing is guessed."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

from declarative.base.errors import Failure

_GROUPERS = "[ '’\u00a0\u202f\u2009\u066c]"
_ARABIC_MARK = "\u066b"
_NUMBER = re.compile(
    rf"(?P<spaced>\d{{1,3}}(?:{_GROUPERS}\d{{3}}(?!\d))+)?(?(spaced)|(?:\d+|(?<![\w.,])(?=[.,]\d)))"
    rf"(?:[.,{_ARABIC_MARK}]\d+)*"
)
_MINUS = re.compile(r"(?<![^\W_])[-−](?:(?:[A-Z]{0,3}(?P<sign>[^\w\s.])|(?P<letters>[^\W\d_]{1,3})\.?)\s?)?\Z")
_LETTER_SIGNS = frozenset("R RM Rp Rs kr Kr zł Kč Ft Fr lei Ksh руб грн лв".split())
_FULL_WIDTH = str.maketrans("，．－", ",.-")
_MOST_DIGITS = 300


class NoNumber(Failure):
    pass


@lru_cache(maxsize=64)
def locale_of(lang: str) -> Any:
    """Babel's locale for a page's `lang`, or for its language alone; None if it is unknown."""
    from babel import Locale, UnknownLocaleError

    tag = lang.strip().replace("_", "-")
    for name in (tag, tag.partition("-")[0]):
        try:
            return Locale.parse(name, sep="-")
        except (ValueError, UnknownLocaleError):
            continue
    return None


def _decide_mark(digits: str, spaced: bool, lang: str) -> str:
    """The decimal mark, which need not occur."""
    marks = re.findall("[.,]", digits)
    if len(marks) > 1 and len(set(marks)) == 1:
        return "," if marks[0] == "." else "."
    if spaced or not re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits):
        return str(marks[-1]) if marks else "."
    if lang and (locale := locale_of(lang)):
        return str(locale.number_symbols["latn"]["decimal"])
    raise Failure(f'"{marks[0]}" could be a decimal mark or group thousands; give the mark: "number ." or "number ,"')


def _is_negative(before: str) -> bool:
    if not (found := _MINUS.search(before[-8:])):
        return False
    if (letters := found["letters"]) and letters not in _LETTER_SIGNS:
        from babel.numbers import is_currency

        return is_currency(letters)
    return not found["sign"] or unicodedata.category(found["sign"]) == "Sc"


def read_number(text: str, mark: str | None, lang: str) -> int | float:
    """Raises Failure, or NoNumber if the text has no digits."""
    text = text if text.isascii() else text.translate(_FULL_WIDTH)
    if not (found := _NUMBER.search(text)):
        raise NoNumber("it holds no number")
    digits = re.sub(_GROUPERS, "", found[0])
    if len(digits) > _MOST_DIGITS:
        raise Failure("the number is too long")
    if not digits.isascii():
        digits = "".join(str(unicodedata.decimal(character, character)) for character in digits)
    if _ARABIC_MARK in digits:
        mark = _ARABIC_MARK
    mark = mark or _decide_mark(digits, bool(found["spaced"]), lang)
    integer, _, fraction = digits.partition(mark)
    # Groups of three, or the Indian way: pairs, and a last group of three.
    grouped = not found["spaced"] and re.fullmatch(r"[1-9](\d{0,2}([.,]\d{3})+|\d?([.,]\d\d)+[.,]\d{3})", integer)
    if not (grouped or integer.isdigit() or not integer) or (fraction and not fraction.isdigit()):
        raise Failure(f"the separators of {found[0]} do not fit a number")
    integer = integer.replace(".", "").replace(",", "") or "0"
    number = float(f"{integer}.{fraction}") if fraction.strip("0") else int(integer)
    return -number if _is_negative(text[: found.start()]) else number
