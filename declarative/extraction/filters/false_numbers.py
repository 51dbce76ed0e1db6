"""Texts whose digits are not the number that they seem to be."""

import re

from declarative.extraction.filters.amounts import Amount
from declarative.extraction.filters.currencies import is_certain

# A division by zero in any language, a broken formula, LibreOffice's codes, and infinity as C on Windows prints it.
_SPREADSHEET_ERROR = re.compile(r"#¡?[^\W\d][^\s\d/]{0,20}/0|#REF!|\b(?:Err|Fehler):[57]\d\d\b|\d\.#(?:IN[FD]|[QS]NAN)")
_DECIMALS = re.compile(r"[.,](\d\d?)\Z")
_TWO_DECIMALS = re.compile(r"[.,]\d\d\Z")
_PER_UNIT_OR_TAXED = re.compile(r"[ *]*(?:/|(?:per|pro|par|je|[ie]n[ck]l?|ttc)\b)", re.IGNORECASE)
_MODEL_NUMBER = re.compile(r"\d\d? [1-9]\d\d")
_PRICE_NAME = re.compile(
    r"(?!(?:.*[^a-z])?(?:off[^a-z]|discount|sav|percent|pct)).*(?:price|preis|prix|precio|prezzo|prijs)s?", re.I
)
# "£25 off-peak" and "$20 discount price" are prices.
_AFTER_REDUCTION = re.compile(
    r"(?: ?%)? ?(?:off|discount|rabatt|de réduction|de descuento)\b(?!-[a-z]| (?:peak|season|price|fare)\b)", re.I
)
_BEFORE_REDUCTION = re.compile(r"\bsave(?: up to)?\W{0,3}\Z", re.IGNORECASE)
_PERCENT = re.compile(r" ?[%％]")


def names_a_price(field: str) -> bool:
    return _PRICE_NAME.fullmatch(field) is not None


def is_reduction(amount: Amount, text: str) -> bool:
    """Whether the amount is what is taken off a price, as in "40% OFF", "Save $10" and "-25%"."""
    if _AFTER_REDUCTION.match(text, amount.end) or (amount.is_negative and _PERCENT.match(text, amount.end)):
        return True
    return amount.start > 0 and _BEFORE_REDUCTION.search(text, max(0, amount.start - 20), amount.start) is not None


def is_spreadsheet_error(text: str) -> bool:
    return ("#" in text or ":" in text) and _SPREADSHEET_ERROR.search(text) is not None


def _hundredths(amount: Amount) -> tuple[int, int, str]:
    """A key that orders amounts. It is the same for $27, $27.00 and $27⁰⁰."""
    found = _DECIMALS.search(amount.digits)
    padding = "0" * (2 - len(found[1])) if found else amount.cents or "00"
    digits = re.sub(r"\D", "", amount.digits + padding).lstrip("0")
    return amount.power, len(digits), digits


def are_rival_prices(first: Amount, second: Amount, text: str) -> bool:
    """Whether two different prices in one currency stand side by side, as an old and a new one do."""
    gap = text[first.end : second.start].strip(" \t\n\xa0*")
    if (gap and not (len(gap) == 3 and is_certain(gap))) or _hundredths(first) == _hundredths(second):
        return False
    # A higher price by the kilo, or with tax, is not bare. A lower one may still be the new price.
    if _hundredths(first) < _hundredths(second) and _PER_UNIT_OR_TAXED.match(text, second.end):
        return False
    if first.is_money and second.is_money:
        return first.currency == second.currency and first.is_negative == second.is_negative
    return _has_cents(first) and _has_cents(second) and not _has_unit(second, text)


def _has_cents(amount: Amount) -> bool:
    return bool(amount.cents or _TWO_DECIMALS.search(amount.digits))


def _has_unit(amount: Amount, text: str) -> bool:
    return not amount.is_money and re.match(r" ?[%\w]", text[amount.end : amount.end + 2]) is not None


def may_start_with_model_number(amount: Amount, word: str, text: str) -> bool:
    """Whether the digits after this word may be its number and then a price. A no-break space only groups digits."""
    return word[0].isupper() and _MODEL_NUMBER.match(text, amount.start) is not None
