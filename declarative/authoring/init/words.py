"""Turning a page's classes, keys and headings into names."""

import re
import unicodedata
from functools import lru_cache

_LONGEST_NAME = 40


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _is_letter_or_digit(character: str) -> bool:
    return unicodedata.category(character)[0] in "LMN"


def is_name(text: str) -> bool:
    """Whether the text can name a line."""
    return text[:1] not in ("", "_") and all(c in "_-" or _is_letter_or_digit(c) for c in text)


def as_name(text: str) -> str:
    """The text as a line's name, in its own letter case. It may be empty."""
    kept = "".join(c if _is_letter_or_digit(c) else " " for c in text[: 4 * _LONGEST_NAME])
    name = "_".join(kept.split())
    if len(name) <= _LONGEST_NAME:
        return name
    return name[: _LONGEST_NAME + 1].rsplit("_", 1)[0]


@lru_cache(maxsize=4096)
def words_of(text: str) -> tuple[str, ...]:
    """The lower-case words of a class or key, however it joins them."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return tuple(as_name(spaced).lower().replace("_", " ").split())


def last_word(text: str) -> str:
    return "".join(words_of(text)[-1:])


def plural(word: str) -> str:
    if word.endswith("s") or not word.isascii():
        return word
    if word.endswith(("x", "ch", "sh")):
        return f"{word}es"
    return re.sub("(?<=[^aeiou])y$", "ie", word) + "s"
