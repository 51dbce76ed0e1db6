"""The filter that fits a field's values. One that could fail on a page not yet seen is made safe, or left out."""

import re
from collections.abc import Sequence
from typing import Any

from msgspec import structs

from declarative.authoring.init.draft import Field, Role, word_set, words_of
from declarative.base.errors import Failure
from declarative.base.links import Place
from declarative.extraction.filters.dates import read_date
from declarative.extraction.filters.numbers import locale_of, read_number

FOOTNOTE = r" ?\[\w{1,3}\]"
_CURRENCY = (
    r"(?:[A-Z]{0,3}[$€£¥₹₽₩₺₪฿₫₴]|USD|EUR|GBP|CHF|JPY|SEK|NOK|DKK|PLN|CZK|CAD|AUD|INR|kr\.?|zł|Kč|Ft|Rs\.?|元|円"
    r"|грн\.?|руб\.?)"
)
_DIGITS = r"(?:\d{1,3}(?:[ '’]\d{3})+|\d+)(?:[.,]\d+)*"
_PRICE = re.compile(
    r"(?:[^\W\d]{2,10}(?:\.? [Pp]rice)?:? )?[-−]?"
    rf"(?:{_CURRENCY} ?[-−]?{_DIGITS}(?:[.,]-| US| {_CURRENCY})?|{_DIGITS}(?:,-)? ?{_CURRENCY})"
    r"(?: ?\*| ?/ ?[^\W\d]{1,8}| each)?"
)
_QUANTITY = re.compile(
    rf"(?P<before>[^\W\d][^\W\d ]{{1,15}}: |[(#★] ?|)[-−+]?{_DIGITS}\.?(?P<unit> ?%|(?: [^\W\d]+){{0,3}})\)?"
    rf"(?:{FOOTNOTE})*"
)
_RATING = re.compile(r"(?:Rated )?\d[.,]?\d*(?: out of | ?/ ?)(?:5|10)(?: stars)?")
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_CODE_WORDS = word_set("code ean guid id isbn mobile phone postcode ref release section sku tel upc version zip")
_CLOCK = r"(?:(?:T|,? (?:at )?)\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?(?: ?(?:Z|[A-Z]{2,4}|[-+]\d\d:?\d\d))?)?"
_DATE = re.compile(
    r"(?:[^\W\d]+[,.:]? ){0,2}(?:\d{4}-\d\d-\d\d|\d\d?(?:st|nd|rd|th|\.)? [^\W\d]{3,}\.?,? \d{4}"
    rf"|[^\W\d]{{3,}}\.? \d\d?(?:st|nd|rd|th)?,? \d{{4}}|(?P<numeric>\d\d?[./]\d\d?[./]\d{{4}})){_CLOCK}",
    re.IGNORECASE,
)
_NUMERIC_DATES = ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y")


def is_price(text: str) -> bool:
    return _PRICE.fullmatch(text) is not None


def is_date(text: str) -> bool:
    return _DATE.fullmatch(text) is not None


def _are_quantities(name: str, texts: Sequence[str]) -> bool:
    if all(map(is_price, texts)) or (re.search("rating|stars|score", name) and all(map(_RATING.fullmatch, texts))):
        return True
    if not _CODE_WORDS.isdisjoint(words_of(name)) or name in ("title", "name"):
        return False
    found = [match for text in texts if (match := _QUANTITY.fullmatch(text))]
    # A leading zero or many digits make a code, and "3 days" beside "2 hours" is not one scale.
    if len(found) < len(texts) or any(re.search(r"(?<![\d.,'’ ])0\d|\d{12}|[1-9] \d{3} \d{4}", text) for text in texts):
        return False
    if any(match["unit"].endswith(" ago") for match in found):  # hours today, days on the next page
        return False
    return len({match["unit"].rstrip("s") for match in found}) == len({match["before"] for match in found}) == 1


def _decimal_mark(texts: Sequence[str], lang: str, more: bool) -> str | None:
    """The mark that the values show, if `@number` needs to be told. Raises Failure if it would be a guess."""
    numbers = [found[0] for text in texts if (found := re.search(r"\d+(?:[.,]\d+)+", text))]
    is_unclear = any(map(_AMBIGUOUS.fullmatch, numbers))
    shown = set()
    for number in numbers:
        if not _AMBIGUOUS.fullmatch(number):
            marks = re.findall("[.,]", number)
            shown.add(marks[-1] if marks.count(marks[-1]) == 1 else ".,".replace(marks[-1], ""))
    if len(shown) > 1 and is_unclear:
        raise Failure("the decimal mark varies")
    locale = locale_of(lang) if lang else None
    if locale and shown == {locale.number_symbols["latn"]["decimal"]}:
        return None
    longest = max(len(digits) for text in texts for digits in re.findall(r"\d+", text))
    if more and not (locale or shown) and longest == 3:
        raise Failure("hundreds here may be thousands on a later page, with a mark that nothing decides")
    return shown.pop() if len(shown) == 1 and (is_unclear or more) else None


def _as_number(field: Field, texts: Sequence[str], lang: str, more: bool) -> Field | None:
    numeric = [text for text in texts if re.search(r"\d", text)]
    if not numeric or not _are_quantities(field.name, numeric):
        return None
    # "Sold out" among prices is a missing price, but many different words make a column of text.
    words = set(texts) - set(numeric)
    if len(words) > 3 or len(numeric) < len(texts) / 2:
        return None
    mark = _decimal_mark(numeric, lang, more)
    for text in set(numeric):  # this fails where only a guess could decide, and the field stays text
        read_number(text, mark, lang)
    # Only on a `?` line may a later page say "Free".
    optional = field.optional or bool(words) or more
    return structs.replace(field, filter=f"@number {mark}" if mark else "@number", optional=optional)


def _fits(text: str, form: str) -> bool:
    try:
        read_date(text, form, "")
    except Failure:
        return False
    return True


def _as_date(field: Field, texts: Sequence[str], lang: str, more: bool) -> Field | None:
    found = [match for text in set(texts) if (match := _DATE.fullmatch(text))]
    if len(found) < len(set(texts)):
        return None
    if any(match["numeric"] for match in found):
        forms = [form for form in _NUMERIC_DATES if all(_fits(text, form) for text in set(texts))]
        if len(forms) == 1:
            return structs.replace(field, filter=f"@date {forms[0]}")
        if more:
            return None
    if field.role is not Role.DATE and all(re.fullmatch(r"\d{4}-\d\d-\d\d", text) for text in texts):
        return None  # nothing to gain
    for text in set(texts):
        read_date(text, None, lang)
    return structs.replace(field, filter="@date")


def typed(field: Field, values: Sequence[Any], place: Place, more: bool) -> Field:
    """The field with its `?` and filter. `more` says that there are pages whose values are not among these."""
    field = structs.replace(field, optional=any(value is None or value == [] for value in values))
    items = [item for value in values for item in (value if field.many and value else [value]) if item or item == 0]
    texts = [item.strip() for item in items if isinstance(item, str)]
    if "@number" in field.filter and more:
        return structs.replace(field, optional=True)
    if field.filter or not texts or len(texts) < len(items):
        return field
    try:
        if field.role is Role.LINK:
            for text in texts:
                place.address(text)
            return structs.replace(field, filter="@url")
        if field.role is Role.TYPED:
            is_amount = sum(map(is_price, texts)) > len(texts) / 2 or words_of(field.name)[-1:] == ["price"]
            return (_as_number(field, texts, place.lang, more) if is_amount else None) or field
        return _as_date(field, texts, place.lang, more) or _as_number(field, texts, place.lang, more) or field
    except (Failure, ValueError):
        return field
