"""The number that a reader would take from a text. Where it could be read in two ways, nothing is guessed."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise

from declarative.base.errors import Failure
from declarative.extraction.documents.invisible import without_invisible
from declarative.extraction.filters import currencies
from declarative.extraction.filters.affixes import DASHES
from declarative.extraction.filters.amounts import (
    ARABIC_MARK,
    GROUPERS,
    Amount,
    find_amounts,
    has_decimals,
    is_ambiguous,
)
from declarative.extraction.filters.false_numbers import (
    are_rival_prices,
    is_reduction,
    is_spreadsheet_error,
    may_start_with_model_number,
)
from declarative.extraction.filters.locales import locale_of

PICK_IT = "pick the number with @match first"
_MOST_DIGITS = 300
# How many characters before an amount can say what it is.
_REACH = 20
_OTHER_MARK = {".": ",", ",": "."}
_WITHOUT_SEPARATORS = str.maketrans("", "", f"{GROUPERS}.,")
# Groups of three, or the Indian way: pairs, and a last group of three.
_GROUPED = re.compile(rf"[1-9](?:\d{{0,2}}(?:[.,]\d{{3}})+|\d?(?:[.,]\d\d)+[.,]\d{{3}})|\d+(?:[{GROUPERS}]\d+)+")
_RANGE = re.compile(rf"\s*(?:[{DASHES}~〜～]|\.\.\.?|…|to|and|bis|und|à|a|et|tot|till?|do|до|至|到)\s*", re.IGNORECASE)
# What a shop calls an amount that is not the price.
_NOT_THE_PRICE = re.compile(
    r"\b(?:was|rrp|msrp|m\.?r\.?p|reg|before|compare at|(?:regular|list|old|original|previous) price"
    r"|uvp|statt|vorher|war|(?:normaler|alter) preis|avant|prix (?:habituel|normal)|antes|precio (?:habitual|normal))"
    r"\W{0,3}\Z",
    re.IGNORECASE,
)
# What may stand before a range of prices. After any other word, its start may be the end of a name.
_BEFORE_RANGE = re.compile(
    r"(?:\A|\b(?:from|between|about|around|approx|ca|circa|only|prices?|costs?|range|salary|ab|von|zwischen"
    r"|preis|de|entre|prix|desde|precio|preço|da|tra|prezzo|van|vanaf|prijs|od|cena|от|від|цена|fra|från|pris))[\s.:(~]*\Z",
    re.IGNORECASE,
)
_LAST_WORD = re.compile(r"([^\W\d_]+)\s\Z")
# Further words that are a price's label, and no name.
_LABEL = re.compile(
    r"(?:sub|sous)?total[et]?|sum|summ[ae]|amount|now|sale|rent|budget|fee|value|was|tarif|montant|loyer|salaire|dès"
    r"|seulement|promo|soit|ttc|ht|nur|jetzt|gesamt|betrag|miete|\w*(?:preis|pris|prijs|hinta)|nu|nå|kun|endast|hyra"
    r"|alkaen|yhteensä|hind|kaina|ár|ára|összesen|razem|suma|tylko|teraz|celkem|spolu|pouze|preț|valor|importe"
    r"|ціна|итого|всего|сумма|стоимость|вартість",
    re.IGNORECASE,
)
_BRAND_CASE = re.compile(r"[a-z][A-Z]")
_DECIMALS = re.compile(r"(?:[.,]\d\d?)?\Z")
# The rest of a number whose separator has white space beside it, as in "$1, 299".
_LOOSE_GROUP = re.compile(r"(?:, | , | ,)\d{3}(?!\d|,? ?\w)")
# Before a measure, 5/8 is a fraction. Elsewhere it is rather a rating or a count, as 4/5 is.
_MEASURE_FRACTION = re.compile(
    r"(?<![\d/.,])(?<!\d[ -])([1-9]\d?)/([2348]|16|32|64)"
    r"(?=[ -]?(?:[\"”″]|''|(?:in\.?\Z|inch|inches|zoll|cups?|tsp|tbsp|teaspoons?|tablespoons?|lbs?|oz|miles?|hp)\b))",
    re.IGNORECASE,
)
_DOWN_ARROW = re.compile(r"[▼▾▽🔻↓⬇]\ufe0f? ?\Z")
_FOOTNOTE = re.compile(r"\[\d{1,3}\]")
_LAST_TWO_DIGITS = re.compile(r" \d\d\Z")
_HALF = re.compile(r" and a (?:half|quarter)\b", re.IGNORECASE)
_LABEL_AND_BRACKET = re.compile(
    rf"(?:[^\d():]*+:)?\s*+(?P<currency>[A-Z]{{3}}|[A-Z]{{0,2}}[{currencies.SIGNS}])?\s*+\(\s*"
)
_CLOSING_BRACKET = re.compile(rf"\s*\)\s*+(?P<currency>[A-Z]{{3}}|[{currencies.SIGNS}])?\s*")


class NoNumber(Failure):
    """The text has no digits."""


@lru_cache(maxsize=64)
def decimal_mark_of(lang: str) -> str | None:
    """Return the decimal mark of a page's `lang`, or None if the language is unknown."""
    locale = locale_of(lang)
    if locale is None:
        return None
    return str(locale.number_symbols["latn"]["decimal"])


def shown_mark(digits: str) -> str | None:
    """Return the decimal mark that a number's own separators prove, or None."""
    last = max(digits.rfind("."), digits.rfind(","))
    if last < 0 or is_ambiguous(digits):
        return None
    mark = digits[last]
    if digits.count(mark) > 1:
        return _OTHER_MARK[mark]
    return mark


def only_amount(text: str) -> Amount | None:
    """Return the text's amount if it has exactly one."""
    amounts = find_amounts(text)
    if len(amounts) != 1:
        return None
    return amounts[0]


def _decimal_mark(amount: Amount, digits: str, lang: str) -> str:
    """Return the decimal mark, which need not occur in the digits. Raises Failure."""
    shown = shown_mark(digits)
    if shown or not is_ambiguous(digits):
        return shown or "."
    separator = digits[-4]
    usual = None
    if not amount.power:
        if currencies.has_no_fractions(amount.currency):
            return _OTHER_MARK[separator]
        usual = currencies.usual_mark(amount.currency, digits, currency_is_first=amount.currency_is_first)
    mark = decimal_mark_of(lang) or usual
    if not mark:
        raise Failure(
            f'"{separator}" could be a decimal mark or group thousands; give the mark: "number ." or "number ,"'
        )
    return mark


def _parts(amount: Amount, mark: str | None, lang: str) -> tuple[str, str]:
    """Return the digits before the decimal mark and those after it. Raises Failure."""
    digits = amount.digits
    if not digits.isascii():
        digits = "".join(str(unicodedata.decimal(character, character)) for character in digits)
        # Persian shops also group thousands with the decimal mark.
        if is_ambiguous(digits) and currencies.has_no_fractions(amount.currency):
            digits = digits.replace(ARABIC_MARK, ",")
    if amount.cents or amount.fraction:
        whole, decimals = digits, amount.cents
    elif ARABIC_MARK in digits:
        whole, _, decimals = digits.partition(ARABIC_MARK)
    else:
        whole, _, decimals = digits.partition(mark or _decimal_mark(amount, digits, lang))

    if not whole.isdecimal() and _GROUPED.fullmatch(whole):
        whole = whole.translate(_WITHOUT_SEPARATORS)
    if not f"0{whole}{decimals}".isdecimal():
        raise Failure(f"the separators of {amount.digits} do not fit a number")
    return whole, decimals


def _size(amount: Amount, mark: str | None, lang: str) -> Decimal:
    """Return the amount's value without its sign. Raises Failure."""
    if len(amount.digits) + abs(amount.power) > _MOST_DIGITS:
        raise Failure("the number is too long")
    if amount.doubt:
        raise Failure(f"{amount.doubt}; {PICK_IT}")
    if amount.spaced_mark == "," and not amount.currency and (mark or decimal_mark_of(lang)) != ",":
        raise Failure(f'it could be one number or a list of two; write "number ," or {PICK_IT}')
    whole, decimals = _parts(amount, mark, lang)
    size = Decimal(f"{whole or 0}.{decimals}e{amount.power}")
    if amount.fraction:
        size += Decimal(amount.fraction).scaleb(amount.power)
    return size


def _leading_digits(amount: Amount) -> tuple[int, str]:
    """Return a key that orders two amounts that are written in the same way, by their whole parts."""
    whole = _DECIMALS.sub("", amount.digits).translate(_WITHOUT_SEPARATORS)
    return len(whole), whole


def _are_alike(low: Amount, high: Amount) -> bool:
    """Whether two amounts have as many decimals, and the second is less than ten times the first."""
    length, whole = _leading_digits(low)
    decimals = [len(_DECIMALS.findall(amount.digits)[0]) for amount in (low, high)]
    return decimals[0] == decimals[1] and _leading_digits(high) < (length + 1, whole)


def _may_end_a_name(low: Amount, high: Amount, text: str) -> bool:
    """Whether what looks like a range may be a name and its price, as in "iPhone 15 - 999 €"."""
    before = text[max(0, low.start - _REACH) : low.start]
    if _BEFORE_RANGE.search(before):
        return False
    is_tight = high.start - low.end == 1
    stands_apart = is_tight or has_decimals(low.digits) or before.rstrip().endswith((":", "(", ",", "|", "·"))
    return not (stands_apart and _are_alike(low, high))


def _share_units(amounts: list[Amount], text: str) -> None:
    """Give the start of a range what only its end states, as in "10-20 €" and "$1-2 million"."""
    for low, high in pairwise(amounts):
        if not _RANGE.fullmatch(text, low.end, high.start) or _leading_digits(low) > _leading_digits(high):
            continue
        if high.currency_is_first and not low.currency:  # a count and its price: "50 - $2.00"
            continue
        if high.is_money and not low.currency and _may_end_a_name(low, high, text):
            low.doubt = f"{low.digits} could start a range of prices or belong to the words before it"
        low.currency = low.currency or high.currency
        low.power = low.power or high.power


def _check_grouping(amounts: list[Amount], text: str, lang: str) -> None:
    """Fail if numbers side by side may be one, in a language that does not group digits in threes."""
    if any(text[left.end : right.start].isspace() and not right.currency_is_first for left, right in pairwise(amounts)):
        locale = locale_of(lang)
        if locale and locale.decimal_formats[None].grouping[0] < 3:
            raise Failure(f"its groups of digits could be one number or several; {PICK_IT}")


def _may_be_the_price(amount: Amount, text: str) -> bool:
    is_named = _NOT_THE_PRICE.search(text, max(0, amount.start - _REACH), amount.start)
    return not is_named and not is_reduction(amount, text) and not text.startswith(("→", " →"), amount.end)


def _has_rival(amounts: list[Amount], index: int, text: str) -> bool:
    """Whether another bare price stands beside this one."""
    pairs = pairwise(amounts[max(index - 1, 0) : index + 2])
    return any(are_rival_prices(*pair, text) and all(_may_be_the_price(each, text) for each in pair) for pair in pairs)


def _choose(amounts: list[Amount], text: str) -> int:
    """Return the index of the amount that is meant: the first with a currency, or else the first. Raises Failure."""
    prices = [index for index, amount in enumerate(amounts) if amount.is_money]
    chosen = next((index for index in prices if _may_be_the_price(amounts[index], text)), prices[0] if prices else 0)
    if _has_rival(amounts, chosen, text):
        raise Failure(f"it has two prices, and nothing says which one holds; select that one, or {PICK_IT}")
    return chosen


def _is_change(whole: Amount, gap: str, cents: Amount) -> bool:
    """Whether the second amount is the cents of the first, as in "5 dollars and 99 cents"."""
    is_whole_money = whole.is_money and not whole.power and not has_decimals(whole.digits)
    return is_whole_money and gap in (" ", " and ") and cents.power == -2 and len(cents.digits) <= 2


def _doubt_last_digit(amount: Amount) -> None:
    """In speech, 3万5 is 35,000."""
    if not amount.power and not amount.currency and len(amount.digits) == 1:
        amount.doubt = "its last digit could be ones or thousands"


def _join_parts(amounts: list[Amount], text: str) -> list[list[Amount]]:
    """Group the amounts that add up to one, as in 1億2000万円 and "1 млн 200 тыс."."""
    groups = [[amounts[0]]]
    for larger, smaller in pairwise(amounts):
        gap = text[larger.end : smaller.start]
        is_han = text[larger.end - 1] >= "\u4e00"
        is_next = gap in ("", " ") and not smaller.currency_is_first and larger.power > smaller.power >= 0
        if _is_change(larger, gap, smaller):
            groups[-1].append(smaller)
        elif is_next and (smaller.power or (is_han and (not gap or smaller.currency))):
            groups[-1][0].currency = groups[-1][0].currency or smaller.currency
            groups[-1].append(smaller)
            _doubt_last_digit(smaller)
        else:
            groups.append([smaller])
    return groups


def _is_debit(amount: Amount, text: str) -> bool:
    """Whether the amount is money that stands alone in parentheses, as in accounts. Raises Failure."""
    opening = _LABEL_AND_BRACKET.fullmatch(text, 0, amount.start)
    closing = _CLOSING_BRACKET.fullmatch(text, amount.end)
    if not opening or not closing:
        return False
    outside = opening["currency"] or closing["currency"]
    if outside and currencies.is_currency(outside):
        amount.currency, amount.currency_is_first = outside, bool(opening["currency"])
    if amount.is_money or re.fullmatch(r".+\D\d{3}[.,]\d\d", amount.digits):
        return True
    # With a single digit before the mark, and nothing else, it is rather a rating.
    is_rating = amount.end - amount.start == len("4.75")
    if re.fullmatch(r"\d+[.,]\d\d", amount.digits) and not is_rating and not amount.is_negative:
        raise Failure(f"the parentheses could mean a minus; @replace the first with one, or {PICK_IT}")
    return False


def _check_rest(amount: Amount, text: str) -> None:
    """Raise Failure if the text around the amount may be more of it, as in "2 and a half" and "5 Euro 99"."""
    if not amount.is_negative and _DOWN_ARROW.search(text, max(0, amount.start - 3), amount.start):
        raise Failure(f"the arrow could mean a minus; @replace it with one, or {PICK_IT}")
    if _HALF.match(text, amount.end):
        raise Failure(f"a part of the number is in words; @replace them with digits, or {PICK_IT}")
    if amount.currency_is_first and amount.digits.isdecimal() and _LOOSE_GROUP.match(text, amount.end):
        raise Failure(f"the digits after the comma could be its thousands or another number; {PICK_IT}")
    ends_in_word = amount.currency.isalpha() and not amount.currency_is_first
    if ends_in_word and amount.digits.isdecimal() and _LAST_TWO_DIGITS.match(text, amount.end):
        raise Failure(f"the last two digits could be its cents or another number; {PICK_IT}")


def _check_first_group(amount: Amount, text: str, lang: str) -> None:
    """Raise Failure if the amount's first digits may be the end of a name, as in "iPhone 15 999 €"."""
    if " " not in amount.digits or not (amount.currency or amount.cents) or amount.currency_is_first:
        return
    before = text[max(0, amount.start - _REACH) : amount.start]
    word = _LAST_WORD.search(before)
    if not word or _BEFORE_RANGE.search(before) or _LABEL.fullmatch(word[1]):
        return
    locale = locale_of(lang)
    may_group_by_spaces = locale is None or locale.number_symbols["latn"]["group"].isspace()
    if _BRAND_CASE.search(word[1]) or not may_group_by_spaces or may_start_with_model_number(amount, word[1], text):
        raise Failure(f"the first digits of {amount.digits} could belong to the words before them; {PICK_IT}")


def _without_footnotes(text: str) -> str:
    """Leave out marks such as [3], unless one is the only number."""
    if "[" not in text:
        return text
    rest = _FOOTNOTE.sub("\n", text)
    if re.search(r"\d", rest):
        return rest
    return text


def read_number(text: str, mark: str | None, lang: str, *, is_price: bool = False) -> int | float:
    """Return the number that the text means. `mark` is the decimal mark, if the spec gives it.

    "40% OFF" is 40 in a field for the discount, and no number in one that `is_price`.
    Raises Failure, or NoNumber if the text has no digits.
    """
    text = _without_footnotes(without_invisible(text))
    if is_spreadsheet_error(text):
        raise NoNumber("it is a spreadsheet's error, and no number")
    if "/" in text:
        text = _MEASURE_FRACTION.sub(r"0 \1⁄\2", text)
    parts = find_amounts(text, lang)
    if not parts:
        raise NoNumber("it holds no number")
    is_alone = len(parts) == 1
    if not is_alone:
        groups = _join_parts(parts, text)
        firsts = [group[0] for group in groups]
        _share_units(firsts, text)
        _check_grouping(firsts, text, lang)
        parts = groups[_choose(firsts, text)]

    amount = parts[0]
    if is_price and is_reduction(amount, text):
        if is_alone:
            raise NoNumber("it is a discount, and no price")
        raise Failure(f"it starts with a discount; {PICK_IT}")
    _check_rest(amount, text)
    _check_first_group(amount, text, lang)
    is_negative = amount.is_negative or ("(" in text and _is_debit(amount, text))
    size = _size(amount, mark, lang)
    for part in parts[1:]:
        size += _size(part, mark, lang)
    if is_negative:
        size = size.copy_negate()
    whole = int(size)
    if whole == size:
        return whole
    return float(size)
