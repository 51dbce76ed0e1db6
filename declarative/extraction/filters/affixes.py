"""What stands right before and after a number: its sign, its currency and its multiplier.

The rows of a listing repeat the same few affixes, so each is read once.
"""

import re
from functools import lru_cache

from msgspec import Struct

from declarative.extraction.filters.currencies import SIGNS, is_certain, is_currency
from declarative.extraction.filters.locales import is_english_or_unstated, language_of
from declarative.extraction.filters.multipliers import UnclearMultiplier, leading_multiplier, read_multiplier

DASHES = "-−–—‐‑‒―﹣"
# With the vowel signs of South Asian scripts, and without the scripts that put no space around a word.
_LETTER = r"(?:[^\W\d_\u3040-\ud7ff]|[\u0900-\u094f\u0dca-\u0ddf])"
_WORD = rf"""(?:[SB]/|F CFA|Bs\.S|{_LETTER}[."]{_LETTER}(?!{_LETTER})|{_LETTER}+)"""
_LEADING_CURRENCY = re.compile(rf"(?:(?:(?<![A-Za-z])[A-Z]{{1,3}})?[{SIGNS}](?:US)?|US \$|{_WORD}\.?)\Z")
_TRAILING_CURRENCY = re.compile(rf" {{0,3}}(?:de |d')?((?:[A-Z]{{1,3}})?[{SIGNS}](?:US|CA)?|{_WORD}(?:\.(?!\d))?)")
# "300,-" and "500/-" say that there are no cents.
_NO_CENTS = re.compile(rf" ?[.,:] ?[{DASHES}]{{1,2}}(?!\d)|/-")
_MINUS_WORD = re.compile(r"\b[Mm]inus \Z")
_TRAILING_DASH = re.compile(rf"[{DASHES}](?= *(?:\Z|[{SIGNS}]|[A-Z]{{3}}\b))")
_CENTS = re.compile(r" ?(?:[¢￠]|(?i:cents?|pence|centimes?|centavos?|c[ée]ntimos?|centesimi)\b)")
# Capitals before a sign mostly name a country, as in "5 US$". These scale the number.
_SCALED_SIGN = re.compile(" ?[KMB][€£]| ?[KM]\\$")
# Accounts write thousands and millions so, and the letters differ by country.
_SCALED_CODE = re.compile(r" ?(?:T€|[kKTM](?:EUR|USD|GBP|CHF|SEK|NOK|DKK)\b|(?:[tTmM]|[mM]d)kr\b)")
_LOCAL_CENTS = {"de": re.compile(r" ?[cC]t\b"), "nl": re.compile(r" ?ct\b")}


class Prefix(Struct, frozen=True):
    """`is_money` is false for a currency that could be something else, as the L of "L 5 m"."""

    length: int = 0
    currency: str = ""
    is_money: bool = False
    is_negative: bool = False
    power: int = 0
    # As in "$..75", where the number may or may not be a fraction.
    has_stray_marks: bool = False


class Suffix(Struct, frozen=True):
    """`power` is that of ten. `unclear` is a word that may or may not scale the number."""

    length: int = 0
    currency: str = ""
    power: int = 0
    has_dash: bool = False
    says_no_cents: bool = False
    unclear: str = ""


def _without_minus(text: str) -> str | None:
    """Return the text without the minus that it ends in, or None if it ends in none."""
    word = _MINUS_WORD.search(text)
    if word:
        return text[: word.start()]
    bare = text.removesuffix(" ")
    if not bare.endswith(tuple(DASHES)):
        return None
    rest = bare[:-1]
    found = _LEADING_CURRENCY.search(rest)
    # India writes "Rs-500" for 500 rupees.
    if found and is_certain(found[0]) and found[0] != "Rs" and not rest[: found.start()].rstrip(" ")[-1:].isdigit():
        return rest
    # After a letter or digit it is a hyphen, as in A-12 and 10-20. Before a space only a real minus sign counts.
    if rest[-1:].isalnum() or (bare != text and not bare.endswith("−")):
        return None
    return rest


@lru_cache(maxsize=1024)
def read_prefix(before: str, lang: str) -> Prefix:
    """Read the end of the text before a number."""
    if re.search(rf"[{SIGNS}][.,]{{2,}}\Z", before):
        return Prefix(has_stray_marks=True)
    rest = _without_minus(before)
    is_negative = rest is not None
    if rest is None:
        rest = before
    power, length = leading_multiplier(rest, lang)
    rest = rest[: len(rest) - length]

    found = _LEADING_CURRENCY.search(rest.rstrip(" "))
    if not found or not is_currency(found[0]):
        return Prefix(len(before) - len(rest), is_negative=is_negative, power=power)
    is_money = is_certain(found[0]) or found.end() == len(rest)
    rest = rest[: found.start()]
    unsigned = _without_minus(rest)
    if unsigned is not None:
        rest, is_negative = unsigned, True
    return Prefix(len(before) - len(rest), found[0], is_money, is_negative, power)


def _currency_at(after: str, position: int) -> re.Match[str] | None:
    """Find the number's currency, and pass over one that starts the next amount, as in "2 $5"."""
    found = _TRAILING_CURRENCY.match(after, position)
    if not found or not is_currency(found[1]):
        return None
    touches_next = after[found.end() :].lstrip(".")[:1].isdecimal()
    if touches_next and (found[0].startswith(" ") or found[1].endswith(("$", "£"))):
        return None
    return found


def _is_money_at(after: str, position: int) -> bool:
    found = _currency_at(after, position)
    return found is not None and is_certain(found[1])


def _cents(after: str, lang: str) -> Suffix | None:
    local = _LOCAL_CENTS.get(language_of(lang))
    found = _CENTS.match(after) or (local and local.match(after))
    if found:
        return Suffix(found.end(), found[0].strip(), -2)
    if is_english_or_unstated(lang) and re.match(r"p\b", after):
        return Suffix(1, "p", -2)
    if is_english_or_unstated(lang) and re.match(r"c\b", after):  # cents, or degrees Celsius
        return Suffix(unclear="c")
    return None


def _multiplier(after: str, lang: str, *, has_currency: bool) -> tuple[int, int]:
    """Return the power and length of the multiplier, which may be two words. Raises UnclearMultiplier."""
    next_word = re.match(r"[ -]?[^\W\d_]+\.?", after)
    if not next_word:
        return 0, 0
    is_money = has_currency or _is_money_at(after, next_word.end())
    power, length = read_multiplier(after, lang, is_money=is_money)
    if power and re.match(r" [^\W\d_]{3}", after[length:]):  # as in "2 hundred thousand"
        second_power, second_length = read_multiplier(after[length:], lang, is_money=is_money)
        power, length = power + second_power, length + second_length
    if power and after[length:].startswith(". "):
        length += 1
    return power, length


@lru_cache(maxsize=1024)
def read_suffix(after: str, lang: str, *, has_currency: bool) -> Suffix:
    """Read the start of the text after a number. `has_currency` says that one stands before the number."""
    if not has_currency:
        cents = _cents(after, lang)
        if cents:
            return cents

    scaled = _SCALED_CODE.match(after)
    if scaled:
        return Suffix(unclear=scaled[0].strip())

    no_cents = _NO_CENTS.match(after)
    power, position = 0, 0
    if no_cents:
        position = no_cents.end()
    elif has_currency or _SCALED_SIGN.match(after) or not _is_money_at(after, 0):
        try:
            power, position = _multiplier(after, lang, has_currency=has_currency)
        except UnclearMultiplier as error:
            return Suffix(unclear=str(error))

    dash = _TRAILING_DASH.match(after, position)
    if dash:
        position = dash.end()
    currency = ""
    found = _currency_at(after, position)
    if found and not has_currency:
        currency, position = found[1], found.end()
        dash = dash or _TRAILING_DASH.match(after, position)
    return Suffix(position, currency, power, dash is not None, no_cents is not None)
