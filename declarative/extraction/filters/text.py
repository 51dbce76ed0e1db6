"""The filters that work on plain text and need no grammar of their own."""

import re
from collections.abc import Callable
from urllib.parse import unquote

from declarative.base.errors import Failure
from declarative.extraction.regexes import Timed

PUNCTUATION = "'()[]{}\\,*+=-_?.;:!$&£“”\u060c\u061b\u061f"


def first_group(regex: Timed, text: str) -> str | None:
    """Return the first match's first group, or all of it if the regex has none, or None."""
    found = regex.search(text)
    if not found:
        return None
    if found.re.groups:
        return found[1]  # type: ignore[no-any-return]
    return str(found[0])


def first_match(regexes: list[Timed], text: str) -> str:
    """Return the whole match of the first regex that has one, or else the text as it is."""
    for regex in regexes:
        found = regex.search(text)
        if found:
            return str(found[0])
    return text


def replacing(characters: str, replacement: str) -> Callable[[str], str]:
    """Return a function that replaces each of the characters."""
    table = dict.fromkeys(map(ord, characters), replacement)
    return lambda text: text.translate(table)


def to_number(text: str) -> int | float:
    """Return the number that the whole text is, in a programmer's notation. Raises Failure."""
    try:
        return int(text)
    except ValueError:
        if re.fullmatch(r"[-+]?(\d{1,300}\.\d*|\.\d+)", text.strip()):
            return float(text)
        raise Failure("it is not a plain number") from None


def strip_whitespaces(text: str) -> str:
    """Make each run of white space one space. A single tab or line break stays."""
    return re.sub(r"\s{2,}", " ", text).strip()


def remove_repeated_letters(text: str) -> str:
    """Cut each run of one letter down to two."""
    return re.sub(r"([^\W\d_])\1{2,}", r"\1\1", text)


def decode_url(text: str) -> str:
    return unquote(text)
