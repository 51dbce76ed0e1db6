"""The days that an element seems to name. They are only a hint for ranking, and so are not read as dates."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice, pairwise

from declarative.authoring.init.markup.boxes import Box
from declarative.authoring.init.texts import AGO, NEAR_DAYS, is_month, is_weekday

LONGEST_CAPTION = 45
_PIECES_READ = 120
_LETTERS_READ = 1500
_WORDS_READ = 16
_LINE_START = 32
_DAY, _MONTH = r"(?:0?[1-9]|[12]\d|3[01])", r"(?:0?[1-9]|1[012])"
_IN_DIGITS = re.compile(
    rf"(?<![\d,/$£€-])(?<!\d\.)(?:20\d\d[-./] ?{_MONTH}[-./] ?{_DAY}|{_DAY}([-/]){_DAY}\1(?:20)?\d\d"
    rf"|{_DAY} ?\. ?{_MONTH} ?\.(?:20\d\d|\d\d)?|(?=\d\d\D\d\d){_DAY}[./]{_MONTH}(?! ?[€$£%]|[.,/]\d)"
    r"|\d\d?[月월] ?\d\d?)(?!\d)"
)
_NEAR = re.compile(rf"\b(?:{AGO}|(?:{NEAR_DAYS})\W+(?:at )?\d+)")
# After a weekday, any number is a day, unless it is an hour.
_AFTER_WEEKDAY = re.compile(
    rf"\b([^\W\d]{{2,10}})[.,]* ?({_DAY}(?:[./| ]+{_DAY})?)\b(?! ?(?:[:–-]|\.[03]0|[ap]\.?m|uhr|h\b|bis|to))"
)
_TOKEN = re.compile(r"\d+|[^\W\d_]+")
_FILLERS = frozenset(("st", "nd", "rd", "th", "of", "de", "er"))
_LONGEST_NAME = 13


def _is_month(word: str, lang: str) -> bool:
    return 2 < len(word) <= _LONGEST_NAME and is_month(word, lang)


def _is_day_number(word: str) -> bool:
    return len(word) < 3 and word.isdecimal() and 0 < int(word) < 32


def _text(box: Box) -> str:
    """A day's number and its month may have an element each, with no space between."""
    return " ".join(islice(box.node.stripped_strings, _PIECES_READ))[:_LETTERS_READ].casefold()


def days_in_text(text: str, lang: str) -> frozenset[str]:
    if not re.search(r"\d", text):
        return frozenset()
    text = text.casefold()
    found = {match[0] for pattern in (_IN_DIGITS, _NEAR) for match in pattern.finditer(text)}
    last_month = -2
    for index, (one, other) in enumerate(pairwise(word for word in _TOKEN.findall(text) if word not in _FILLERS)):
        if _is_day_number(one) and _is_month(other, lang):
            found.add(f"{int(one)} {other[:3]}")
            last_month = index + 1
        elif index != last_month and _is_day_number(other) and _is_month(one, lang):  # not the hour after "4 May"
            found.add(f"{int(other)} {one[:3]}")
    starts = () if found else _AFTER_WEEKDAY.finditer(text[:LONGEST_CAPTION])
    return frozenset(found or (match[2] for match in starts if is_weekday(match[1], lang)))


def days_in(box: Box) -> frozenset[str]:
    if days_in not in box.cache:
        days = days_in_text(_text(box), box.lang)
        if not days and box.descendant_count < _PIECES_READ and (time := box.node.select_one("time[datetime]")):
            days = days_in_text(time.attr("datetime"), box.lang)
        box.cache[days_in] = days
    found: frozenset[str] = box.cache[days_in]
    return found


def names_day_and_month(box: Box) -> bool:
    return not all(map(str.isdecimal, days_in(box)))


def is_day_caption(box: Box | None) -> bool:
    return box is not None and box.size <= LONGEST_CAPTION and bool(days_in(box))


def starts_with_day(box: Box) -> bool:
    start = " ".join(islice(box.node.stripped_strings, 4))[:_LINE_START]
    return bool(days_in_text(start, box.lang))


@lru_cache(maxsize=8192)
def _says_what(word: str, lang: str) -> bool:
    is_long = len(word) > 3 or not word.isascii()
    return is_long and not (word.isdecimal() or _is_month(word, lang) or is_weekday(word, lang))


def words_besides_days(boxes: Sequence[Box]) -> str:
    """The first of the longer words that are no month and no weekday."""
    words = (word for box in boxes for word in _TOKEN.findall(_text(box)[:300]) if _says_what(word, box.lang))
    return " ".join(islice(words, _WORDS_READ))


def is_only_a_day(boxes: Sequence[Box]) -> bool:
    """Whether together they say when, and no more. One word may be a weekday, and a calendar's cell names no month."""
    text = " ".join(map(_text, boxes))
    most_words = 1 if boxes and days_in_text(text, boxes[0].lang) else 0
    return re.search(r"\d", text) is not None and len(words_besides_days(boxes).split()) <= most_words
