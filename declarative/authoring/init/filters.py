"""The filter that fits a field's values. One that could fail on a page not yet seen is made safe, or left out."""

import re
from collections.abc import Sequence
from typing import Any

from msgspec import structs

from declarative.authoring.init.draft import Field, Role
from declarative.authoring.init.markup.tables import FOOTNOTE
from declarative.authoring.init.words import last_word, word_set, words_of
from declarative.base.errors import Failure
from declarative.base.links import Place
from declarative.extraction.filters.amounts import find_amounts, is_ambiguous
from declarative.extraction.filters.dates import date_span, read_date
from declarative.extraction.filters.numbers import decimal_mark_of, only_amount, read_number, shown_mark

_LONGEST_VALUE = 60
# What may stand around an amount or a date that is all that a text says.
_BEFORE_PRICE = re.compile(r"(?:[^\W\d]{2,10}(?:\.? [Pp]rice)?:? )?")
_AFTER_PRICE = re.compile(r"(?:[.,]-| [A-Z]{2,3})?(?: ?\*| ?/ ?[^\W\d]{1,8}| each)?")
_BEFORE_QUANTITY = re.compile(r"[^\W\d][^\W\d ]{1,15}: |[(#★] ?|")
_AFTER_QUANTITY = re.compile(r"\.?(?P<unit> ?%|(?: [^\W\d]+){0,3})\)?")
_BEFORE_DATE = re.compile(r"(?:[^\W\d]+[,.:]? ){0,2}")
_RATING = re.compile(r"(?:Rated )?\d[.,]?\d*(?: out of | ?/ ?)(?:5|10)(?: stars)?")
# A leading zero or many digits make a code.
_CODE = re.compile(r"(?<![\d.,'’ ])0\d|\d{12}|[1-9] \d{3} \d{4}")
_CODE_WORDS = word_set("code ean guid id isbn mobile phone postcode ref release section sku tel upc version zip")
_NUMERIC_DATES = ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y")


def is_price(text: str) -> bool:
    """Whether the text is one amount of money, and little else."""
    if len(text) > _LONGEST_VALUE:
        return False
    amount = only_amount(text)
    if amount is None or not amount.currency:
        return False
    return bool(_BEFORE_PRICE.fullmatch(text[: amount.start]) and _AFTER_PRICE.fullmatch(text[amount.end :]))


def is_date(text: str, lang: str) -> bool:
    """Whether the text is one date, and little else."""
    if len(text) > _LONGEST_VALUE or not re.search(r"\d{4}", text):
        return False
    span = date_span(text, lang)
    return span is not None and span[1] == len(text) and _BEFORE_DATE.fullmatch(text[: span[0]]) is not None


def _scale(text: str) -> tuple[str, str] | None:
    """The label and the unit of a text that is one quantity."""
    if len(text) > _LONGEST_VALUE or _CODE.search(text):
        return None
    text = re.sub(FOOTNOTE, "", text)
    amount = only_amount(text)
    if amount is None:
        return None
    before, after = text[: amount.start], _AFTER_QUANTITY.fullmatch(text[amount.end :])
    if not after or not _BEFORE_QUANTITY.fullmatch(before):
        return None
    if after["unit"].endswith(" ago"):  # hours today, days on the next page
        return None
    return before, after["unit"].rstrip("s")


def _are_quantities(name: str, texts: Sequence[str]) -> bool:
    if all(map(is_price, texts)):
        return True
    if re.search("rating|stars|score", name) and all(map(_RATING.fullmatch, texts)):
        return True
    if not _CODE_WORDS.isdisjoint(words_of(name)) or name in ("title", "name"):
        return False
    scales = set(map(_scale, texts))  # "3 days" beside "2 hours" is not one scale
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
    if not _are_quantities(field.name, distinct):
        return None
    mark = _decimal_mark(distinct, lang, more=more)
    for text in distinct:
        read_number(text, mark, lang)
    # Only on a `?` line may a later page say "Free".
    optional = field.optional or bool(words) or more
    return structs.replace(field, filter=f"@number {mark or ''}".strip(), optional=optional)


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
    if any(re.search(r"\d[./]\d\d?[./]\d{4}", text) for text in texts):
        forms = [form for form in _NUMERIC_DATES if _all_fit(texts, form)]
        if len(forms) == 1:
            return structs.replace(field, filter=f"@date {forms[0]}")
        if more:
            return None
    if field.role is not Role.DATE and all(re.fullmatch(r"\d{4}-\d\d-\d\d", text) for text in texts):
        return None  # nothing to gain
    for text in texts:
        read_date(text, None, lang)
    return structs.replace(field, filter="@date")


def _with_filter(field: Field, texts: list[str], place: Place, *, more: bool) -> Field | None:
    """Raises Failure or ValueError if the filter would fail on one of the texts."""
    if field.role is Role.LINK:
        for text in texts:
            place.address(text)
        return structs.replace(field, filter="@url")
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


def typed(field: Field, values: Sequence[Any], place: Place, *, more: bool) -> Field:
    """The field with its `?` and filter. `more` says that there are pages whose values are not among these."""
    may_lack_number = more and "@number" in field.filter
    field = structs.replace(field, optional=may_lack_number or any(value in (None, []) for value in values))
    items = _items(field, values)
    if field.filter or not items or not all(isinstance(item, str) for item in items):
        return field
    try:
        return _with_filter(field, [item.strip() for item in items], place, more=more) or field
    except (Failure, ValueError):
        return field
