"""A page's name ties it to its record: the words of its link or its row's title, or an id in its URL."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import lru_cache
from itertools import pairwise
from typing import TypeAlias
from urllib.parse import parse_qsl, unquote, urlsplit

from declarative.base.writing import SCRIPTS_WITHOUT_SPACES
from declarative.engine.acceptance import digest
from declarative.engine.verdicts.marks import PageMarks
from declarative.extraction.recognize import notices

# Digests of words, since names are stored.
Words: TypeAlias = frozenset[int]
# Where a name comes from. The texts of a link's row follow LINK, in their order.
LAST_TIME, URL, LINK = -2, -1, 0

_WORD = re.compile(r"[^\W_]+")
# To `re`, the vowel signs of Indic scripts, Hebrew and Arabic are no letters.
_ANY_WORD = r"(?:[^\W_]|[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0eff\u1000-\u103f])+"
# In these scripts, each pair of characters stands for a word.
_UNSPACED = f"([{SCRIPTS_WITHOUT_SPACES}]+)"
_CURRENCY = re.compile("[$€£¥₹]")
_PRICE = re.compile(r"[$€£¥₹]\s?\d[\d.,]*|(?<![\d.,])\d[\d.,]*\s?[$€£¥₹]")
_EXTENSION = re.compile(r"\.[a-z]{2,5}$")
_LETTER = re.compile(r"[^\W\d_]")
_LONGEST_LABEL = 300


@lru_cache(maxsize=4096)
def _word_digest(word: str) -> int:
    """It is odd for a word that is long enough not to turn up by chance, unlike "a" or "2"."""
    return digest(word) & ~1 | (len(word) > 2 or not word.isascii())


@lru_cache(maxsize=64)  # a page's heading is also its link's text, and one of its values
def words_of(text: str) -> Words:
    if _CURRENCY.search(text):
        text = _PRICE.sub(" ", text)
    return frozenset(map(_word_digest, _WORD.findall(text.lower()) if text.isascii() else _words_in_any_script(text)))


def _words_in_any_script(text: str) -> Iterator[str]:
    # These two patterns are slow to compile, so that waits until they are used.
    for word in re.findall(_ANY_WORD, unicodedata.normalize("NFKC", text).casefold()):
        for index, part in enumerate(re.split(_UNSPACED, word)):
            if index % 2 and len(part) > 1:
                yield from map("".join, pairwise(part))
            elif part:
                yield part


def may_be_name(value: object) -> bool:
    """A number is a price or a count, and an address is no title."""
    if not isinstance(value, str) or len(value) > _LONGEST_LABEL:
        return False
    return _LETTER.search(value) is not None and not value.startswith(("/", "http://", "https://"))


def ids_in(url: str) -> list[str]:
    """The last part of the path, the numbers before it, and the values of the query."""
    parts = urlsplit(url)
    *above, last = unquote(parts.path).rstrip("/").split("/")
    ids = [_EXTENSION.sub("", last), *(part for part in above if part.isdigit() and len(part) > 4)]
    return [each for each in (*ids, *(value for _, value in parse_qsl(parts.query))) if each]


def names_of(labels: Sequence[str], url: str | None, last_time: Iterable[int]) -> list[tuple[int, Words]]:
    """Each name that a page may show, with where it comes from."""
    names = [(LAST_TIME, frozenset(last_time))]
    names += [(LINK + number, words_of(label)) for number, label in enumerate(labels)]
    names += [(URL, words_of(each)) for each in (ids_in(url) if url else ())]
    return [(source, words) for source, words in names if words]


class Headline:
    """Where a page shows its name: its title and first heading, or the values of JSON."""

    def __init__(self, marks: PageMarks) -> None:
        self._values = marks.values
        self.heading = words_of(marks.heading)
        # A notice in the site's frame may keep the title of the page that it stands in for.
        self.words = self.heading if notices.is_notice(marks.heading) else self.heading | words_of(marks.title)
        self._whole = self.heading or self.words

    def shown(
        self, names: Iterable[tuple[int, Words]], shared: Set[int], *, is_redirected: bool = False
    ) -> Iterator[tuple[int, Words]]:
        """Those of the names that stand here. Words that other pages have `shared` are no part of any."""
        if self._values is not None:
            values = set(map(words_of, self._values))
            yield from (name for name in names if name[1] in values and name[1] - shared)
            return
        heading = self._whole - shared
        for source, words in names:
            own = words - shared
            if is_redirected:
                is_shown = own == heading
            elif not any(word & 1 for word in own):  # as the 2 of "Model 2"
                is_shown = own == heading or (any(word & 1 for word in words) and words <= self.words)
            else:
                # A link's text may be a whole card, of which the heading is a part.
                is_shown = 2 * len(own & self.words) > len(own) or (source >= LINK and bool(heading) and heading <= own)
            if own and is_shown:
                yield source, words

    def all_words(self) -> Words:
        if self._values is None:
            return self.words
        return frozenset().union(*map(words_of, self._values))
