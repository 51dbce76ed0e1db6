"""The letters and words that scale a number, as in $62K, 2 million and 3.5万. Each stands for a power of ten."""

import re
from functools import lru_cache

from declarative.extraction.documents.invisible import without_invisible
from declarative.extraction.filters.locales import is_english_or_unstated, language_of, locale_of


class UnclearMultiplier(Exception):
    """The word could scale the number, or mean something else."""


_WORDS_BY_POWER = {
    2: "hundred",
    3: "thousand thousands thou tsd tausend mille тыс тис tys ribu rb nghìn ngàn ألف هزار",
    5: "lakh lakhs lac lacs",
    6: "million millions mn mln mio millionen millón millones milhão milhões milione milioni miljoen млн juta jt "
    "triệu مليون میلیون",
    7: "crore crores",
    9: "billion billions bn bln mrd mld milliard milliards milliarde milliarden bilhão bilhões miljard млрд tỷ مليار",
    12: "trillion trillions tn trn трлн",
}
_WORDS = {word: power for power, words in _WORDS_BY_POWER.items() for word in words.split()}
_LETTERS = {"k": 3, "K": 3, "M": 6, "B": 9}
# Without a currency these are metres, bits, gigabytes, terabytes, millimetres and chromium.
_BESIDE_CURRENCY = {"m": 6, "b": 9, "G": 9, "T": 12, "MM": 6, "mm": 6, "Md": 9, "Mds": 9, "Cr": 7, "cr": 7}
_HAN = {"百": 2, "千": 3, "万": 4, "萬": 4, "億": 8, "亿": 8, "兆": 12, "백": 2, "천": 3, "만": 4, "억": 8, "조": 12}
# 千 also starts the names of units: kilogram, kilometre, kilowatt and so on.
_HAN_RUN = re.compile(rf" ?((?:(?!千[克米瓦卡焦伏赫]|兆[瓦帕赫字]|조각)[{''.join(_HAN)}]){{1,2}})")
_WORD = re.compile(r" ?([^\W\d_]+)")
_AFTER_NUMBER = r"(?P<zeros>0+)(?P<word>[^0]+)"
_BEFORE_NUMBER = r"(?P<word>[^0]+)(?P<zeros>0+)"
# The letter starts a word or a unit, as in T-shirt, B&B and m².
_OTHER_WORD = re.compile(r" \w[-&/][^\W\d]| ?m[²³]")
_LETTER = re.compile(r"[^\W\d_]")


@lru_cache(maxsize=64)
def _local_words(lang: str, form: str = _AFTER_NUMBER) -> dict[str, int]:
    """Return the words that a language's short numbers have on one side, longest first."""
    # English has no words beyond the common ones, except in another script.
    if is_english_or_unstated(lang) and not re.search(r"[-_](?:Dsrt|Shaw)", lang):
        return {}
    locale = locale_of(lang)
    if locale is None:
        return {}
    words: dict[str, int] = {}
    for width in ("short", "long"):
        for patterns in locale.compact_decimal_formats.get(width, {}).values():
            for size, pattern in patterns.items():
                found = re.fullmatch(form, without_invisible(pattern.pattern).replace("'", "").partition(";")[0])
                if found:
                    words.setdefault(" ".join(found["word"].split()).rstrip("."), len(size) - len(found["zeros"]))
    return dict(sorted(words.items(), key=lambda item: -len(item[0])))


def leading_multiplier(text: str, lang: str) -> tuple[int, int]:
    """Return the power of ten and the length of a word such as Swahili's "elfu" at the text's end, or (0, 0)."""
    if any(character.isalpha() for character in text):
        for word, power in _local_words(lang, _BEFORE_NUMBER).items():
            found = re.search(rf"(?<![^\W\d]){re.escape(word)}\.? ?\Z", text)
            if found:
                return power, len(found[0])
    return 0, 0


def _local_word(text: str, lang: str) -> str:
    """Return the page's own word for a multiplier that the text starts with, or ""."""
    for word in _local_words(lang):
        is_same = text.startswith(word) or (len(word) > 2 and text.lower().startswith(word.lower()))
        if is_same and not _LETTER.match(text, len(word)):
            return word
    return ""


def _local_multiplier(text: str, lang: str, *, is_money: bool) -> tuple[int, int]:
    """Raises UnclearMultiplier for a small letter without a currency, as Danish "t" is both thousands and tonnes."""
    start = len(text) - len(text.removeprefix(" "))
    word = _local_word(text[start:], lang)
    is_small_letter = len(word) == 1 and word.islower() and not is_money
    if not word or (is_small_letter and word in "mb"):
        return 0, 0
    if is_small_letter and word != "k":
        raise UnclearMultiplier(word)
    return _local_words(lang)[word], start + len(word)


def _common_power(word: str, text: str, *, is_money: bool) -> int:
    """Return the power of a word that means the same on any page, or 0. Raises UnclearMultiplier."""
    if word.lower() in _WORDS:
        return _WORDS[word.lower()]
    if _OTHER_WORD.match(text):
        return 0
    # "mil" is a million in English and a thousand in Spanish, and L is a lakh or a size.
    if is_money and word in ("mil", "Mil", "mill", "Mill", "bil", "Bil", "L"):
        raise UnclearMultiplier(word)
    if is_money:
        return _LETTERS.get(word) or _BESIDE_CURRENCY.get(word, 0)
    # Alone after a space, these are kelvins and bytes.
    if re.match(r" [KB](?! \w)", text):
        return 0
    return _LETTERS.get(word, 0)


def read_multiplier(text: str, lang: str, *, is_money: bool) -> tuple[int, int]:
    """Return the power of ten that the text after a number starts with, and its length there, or (0, 0).

    Raises UnclearMultiplier.
    """
    han = _HAN_RUN.match(text)
    if han and not (han[1] == "兆" and language_of(lang) == "zh" and not is_money):  # there it is also a megabyte
        return sum(_HAN[sign] for sign in han[1]), han.end()
    if text.startswith("-") and text[1:].partition(" ")[0] in _WORDS:  # as in "a $2-billion deal"
        text = f" {text[1:]}"
    found = _WORD.match(text)
    if not found:
        return 0, 0
    power, length = _local_multiplier(text, lang, is_money=is_money)
    if power:
        return power, length
    power = _common_power(found[1], text, is_money=is_money)
    if power:
        return power, found.end()
    return 0, 0
