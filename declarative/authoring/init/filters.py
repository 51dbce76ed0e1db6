"""The filter that fits a field's values. One that could fail on a page not yet seen is made safe, or left out."""

import re
from collections.abc import Sequence
from itertools import starmap
from typing import Any

from msgspec import structs

from declarative.authoring.init.draft import Field, Role
from declarative.authoring.init.markup.tables import FOOTNOTE
from declarative.authoring.init.texts import (
    ISO_DAY,
    LONGEST_VALUE,
    clocks_in,
    has_clock,
    is_date,
    is_month,
    is_price,
    is_weekday,
)
from declarative.authoring.init.words import last_word, word_set, words_of
from declarative.base.errors import Failure
from declarative.base.links import Place
from declarative.extraction.filters.amounts import find_amounts, is_ambiguous
from declarative.extraction.filters.dates import date_span, read_date
from declarative.extraction.filters.numbers import decimal_mark_of, only_amount, read_number, shown_mark

# What may stand around a quantity that is all that a text says.
_BEFORE_QUANTITY = re.compile(r"[^\W\d][^\W\d ]{1,15}: |[(#★] ?|")
_AFTER_QUANTITY = re.compile(r"\.?(?P<unit> ?%|(?: [^\W\d]+){0,3})\)?")
_RATING = re.compile(r"(?:Rated )?\d[.,]?\d*(?: out of | ?/ ?)(?:5|10)(?: stars)?")
# A leading zero or many digits make a code, and 2E3 is one more often than a power.
_CODE = re.compile(r"(?<![\d.,'’ ])0\d|\d{12}|[1-9] \d{3} \d{4}|^\d+[eE]\d+$")
_CODE_WORDS = word_set(
    "address asin code date ean gtin guid id isbn location mobile phone plz postcode ref release "
    "section sku street tel upc version zip"
)
_DAY_OR_HOUR = re.compile(r"[0-3]?\d\.(?:0\d|1[0-2])|[012]?\d\.(?:00|15|30|45)")
_MEASURES = re.compile("price|cost|amount|rating|stars|score")
_PRICE_LABELS = word_set("price sale regular current our now only each preis prix was list original")
_NUMERIC_DATES = ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y")


def _is_unit(unit: str, digits: str, lang: str) -> bool:
    """As "beds" and "Zimmer" are. A month, a town after its postcode and a street after its number are not."""
    words = unit.split()
    if "ago" in words or any(is_month(word, lang) or is_weekday(word, lang) for word in words):
        return False
    names = [word for word in words if word.istitle()]
    is_postcode_or_year = re.fullmatch(r"\d{4,}", digits) is not None
    return not names or (len(names) == 1 and (len(names[0]) <= 2 or not is_postcode_or_year))


def _scale(text: str, lang: str) -> tuple[str, str] | None:
    """The label and the unit of a text that is one quantity."""
    if len(text) > LONGEST_VALUE or _CODE.search(text) or has_clock(text):
        return None
    text = re.sub(FOOTNOTE, "", text)
    amount = only_amount(text)
    if amount is None or (amount.currency and not is_price(text[amount.start : amount.end])):
        return None
    before, after = text[: amount.start], _AFTER_QUANTITY.fullmatch(text[amount.end :])
    if not after or not _BEFORE_QUANTITY.fullmatch(before) or not _is_unit(after["unit"], amount.digits, lang):
        return None
    if after[0].startswith(".") and not amount.digits.isdigit():  # "3." is a rank, but "1.10." a day
        return None
    return before, after["unit"].rstrip("s")


def _qualifiers(price: str) -> tuple[tuple[str, ...], ...]:
    """The words before a price that change its meaning, such as "from", and its unit, such as "/month"."""
    amount = only_amount(price)
    assert amount
    around = price[: amount.start], re.sub("^ [A-Z]{2,3}", "", price[amount.end :])
    return tuple(tuple(word for word in words_of(text) if word not in _PRICE_LABELS) for text in around)


def _may_be_no_decimals(texts: Sequence[str], lang: str) -> bool:
    """Whether bare numbers may be lists, as "2,3" is, or days, hours or versions, of which 1.10 is not 1.1."""
    if not all(re.fullmatch(r"[\d.,]+", text) for text in texts):
        return False
    if all(map(_DAY_OR_HOUR.fullmatch, texts)) and any(text.endswith("0") for text in texts):
        return True
    endings = {found[0] for text in texts if (found := re.search(r"(?<=\d)[.,]\d\d?$", text))}
    widths = set(map(len, endings))
    if len(widths) > 1 and any(len(each) == 3 and each.endswith("0") for each in endings):
        return True
    if not any(each.startswith(",") for each in endings) or any("." in text for text in texts):
        return False
    # Decimals are written to one length. Without that, only a page's language makes a comma a decimal mark.
    is_even = len(widths) == 1 and all("," in text for text in texts)
    if decimal_mark_of(lang) == ",":
        return not is_even and widths == {2} and all(re.fullmatch(r"\d(,\d)?", text) for text in texts)
    return not (is_even and widths == {3})


def _are_quantities(name: str, texts: Sequence[str], lang: str) -> bool:
    if all(map(is_price, texts)):
        qualifiers = set(map(_qualifiers, texts))
        return len(qualifiers) == 1 and not qualifiers.pop()[0]
    if re.search("rating|stars|score", name) and all(map(_RATING.fullmatch, texts)):
        return True
    if any(word in _CODE_WORDS or word.removesuffix("s") in _CODE_WORDS for word in words_of(name)):
        return False
    if name in ("title", "name") or (_may_be_no_decimals(texts, lang) and not _MEASURES.search(name)):
        return False
    scales = {_scale(text, lang) for text in texts}  # "3 days" beside "2 hours" is not one scale
    return len(scales) == 1 and None not in scales


def _decimal_mark(texts: Sequence[str], lang: str, *, more: bool) -> str | None:
    """The mark that the values show, if `@number` needs to be told. Raises Failure if it would be a guess."""
    numbers = [amount.digits for text in texts for amount in find_amounts(text)[:1]]
    is_unclear = any(map(is_ambiguous, numbers))
    shown = set(filter(None, map(shown_mark, numbers)))
    usual = decimal_mark_of(lang)
    if len(shown) > 1 and is_unclear:
        raise Failure("the decimal mark varies")
    if more and not (usual or shown) and any(re.search(r"\d{3}", number) for number in numbers):
        raise Failure("hundreds here may be thousands on a later page, with a mark that nothing decides")
    if len(shown) == 1 and shown != {usual} and (is_unclear or more):
        return shown.pop()
    return None


def _as_number(field: Field, texts: Sequence[str], lang: str, *, more: bool) -> Field | None:
    """Raises Failure where only a guess could decide."""
    numeric = [text for text in texts if re.search(r"\d", text)]
    # "Sold out" among prices is a missing price, but many different words make a column of text.
    words = set(texts) - set(numeric)
    if len(words) > 3 or len(numeric) < len(texts) / 2:
        return None
    distinct = list(dict.fromkeys(numeric))
    are_prices = all(map(is_price, distinct))
    if (words and not are_prices and any(re.search(r"\w{4}", word) for word in words)) or (
        len(distinct) == 1 < len(numeric) and not are_prices and not distinct[0].isdigit()
    ):
        return None
    if not _are_quantities(field.name, distinct, lang):
        return None
    mark = _decimal_mark(distinct, lang, more=more)
    for text in distinct:
        read_number(text, mark, lang)
    name = "@number?" if words or more else "@number"  # a later page may say "Free"
    return structs.replace(field, filter=f"{name} {mark or ''}".strip())


def keeps_numbers(text: str, date: str) -> bool:
    """Whether a date has every number of its text, as that of "10:00 – 11:30" or of "7–9 June" has not."""
    kept = {int(number) for number in re.findall(r"\d+", date)}
    hours = re.findall(r"(?:^|[T ])(\d\d?):", date)
    kept |= {0, *(number % 100 for number in kept), *(int(hour) % 12 or 12 for hour in hours)}
    # Fractions of a second and a zone's offset are written otherwise.
    shown = re.sub(r"(?<=:\d\d)(?:[.,]\d+)?(?: ?[+-]\d{4}|(?<=:\d\d:\d\d)[+-]\d\d:\d\d|\+\d\d:\d\d)?(?=Z?$)", "", text)
    return all(int(number) in kept for number in re.findall(r"\d+", shown)) and len(clocks_in(shown)) < 2


def _all_fit(texts: set[str], form: str) -> bool:
    try:
        for text in texts:
            read_date(text, form, "")
    except Failure:
        return False
    return True


def _as_date(field: Field, texts: set[str], lang: str, *, more: bool) -> Field | None:
    """Raises Failure where only a guess could decide."""
    if not all(is_date(text, lang) for text in texts):
        return None
    # "Until" beside "From" is a part of the value.
    starts = (text[: span[0]] for text in texts if (span := date_span(text, lang)))
    captions = {start for start in starts if not is_weekday(start.strip(",. "), lang)}
    if len(captions) > 1 and (not lang or lang.startswith("en") or "" in captions):
        return None
    name = "@date?" if more and field.role is not Role.DATE else "@date"
    if any(re.search(r"\d[./]\d\d?[./]\d{4}", text) for text in texts):
        forms = [form for form in _NUMERIC_DATES if _all_fit(texts, form)]
        if len(forms) == 1:  # a format takes the whole text
            return structs.replace(field, filter=f"{name} {forms[0]}")
        if more:
            return None
    if field.role is not Role.DATE and all(map(ISO_DAY.fullmatch, texts)):
        return None  # nothing to gain
    dates = {text: read_date(text, None, lang) for text in texts}
    if field.role is not Role.DATE and not all(starmap(keeps_numbers, dates.items())):
        return None
    return structs.replace(field, filter=name)


def _is_address(text: str, place: Place) -> bool:
    try:
        place.address(text)
    except (Failure, ValueError):
        return False
    return True


def _with_filter(field: Field, texts: list[str], place: Place, *, more: bool) -> Field | None:
    """Raises Failure or ValueError if the filter would fail on one of the texts."""
    if field.role is Role.LINK:
        valid = sum(_is_address(text, place) for text in texts)
        # One mistyped link does not leave all the others relative.
        return structs.replace(field, filter="@url" if valid == len(texts) else "@url?") if valid else None
    if field.role is not Role.TYPED:
        return _as_date(field, set(texts), place.lang, more=more) or _as_number(field, texts, place.lang, more=more)
    if sum(map(is_price, texts)) > len(texts) / 2 or last_word(field.name) == "price":
        return _as_number(field, texts, place.lang, more=more)
    return None


def _items(field: Field, values: Sequence[Any]) -> list[Any]:
    """The values, or the items of a list's values, that are not empty."""
    if field.many:
        values = [item for value in values for item in value or ()]
    return [item for item in values if item or item == 0]


def loses_words(field: Field, values: Sequence[Any]) -> bool:
    """Whether a typed field turns one of these values, such as "Free", into null."""
    texts = (item for item in _items(field, values) if isinstance(item, str))
    return "@number?" in field.filter and any(re.fullmatch(r"\D*[^\W\d]{2}\D*", text) for text in texts)


def typed(field: Field, values: Sequence[Any], place: Place, *, more: bool) -> Field:
    """The field with its `?` and filter. `more` says that there are pages whose values are not among these."""
    field = structs.replace(field, optional=any(value in (None, []) for value in values))
    items = _items(field, values)
    if field.filter or not items or not all(isinstance(item, str) for item in items):
        return field
    try:
        return _with_filter(field, [item.strip() for item in items], place, more=more) or field
    except (Failure, ValueError):
        return field
