"""Which month the words of a date name."""

from functools import lru_cache

from declarative.base.errors import Failure, quoted
from declarative.extraction.filters.date_words import ENGLISH, Vocabulary, Words, vocabulary_of

_MOST_WORDS = 8
# Hebrew's "in" and Thai's "month" are joined to the name.
_JOINED = ("ב", "เดือน")


def _is_form_of(word: str, name: str) -> bool:
    """Whether the word is the name cut short, or the name with another ending."""
    if name.startswith(word):
        return len(word) >= 3 or (len(word) == 2 and word >= "\u0370")
    stem = name[: max(5, len(name) - 1)]
    return len(stem) >= 5 and word.startswith(stem) and len(word) - len(stem) <= 4


def _meanings(name: Words, vocabulary: Vocabulary, *, is_exact: bool) -> set[int]:
    if is_exact:
        return vocabulary.months.get(name, set())
    if len(name) > 1 or vocabulary is ENGLISH:
        return set()
    word = name[0]
    for joined in _JOINED:
        word = word.removeprefix(joined)
    known = vocabulary.months.items()
    return {number for full, numbers in known if len(full) == 1 and _is_form_of(word, full[0]) for number in numbers}


def _splits(words: Words, side: str) -> list[tuple[Words, Words]]:
    """Return each run of words that could be the name, longest first, with the words that must then be fillers."""
    splits = []
    for size in range(min(len(words), _MOST_WORDS), 0, -1):
        for start in range(len(words) - size + 1):
            before, name, after = words[:start], words[start : start + size], words[start + size :]
            others = {"before": after, "after": before, "between": before + after}[side]
            splits.append((name, others))
    return splits


def _month_in(splits: list[tuple[Words, Words]], lang: str, *, is_exact: bool) -> set[int]:
    vocabulary = vocabulary_of(lang)
    for name, others in splits:
        if vocabulary.fillers.issuperset(others):
            numbers = _meanings(name, vocabulary, is_exact=is_exact)
            if numbers:
                return numbers
    return set()


@lru_cache(maxsize=2048)
def find_month(words: Words, side: str, gap: Words, langs: tuple[str, ...]) -> tuple[int, tuple[str, ...]] | None:
    """Return the month that the words name and those of `langs` in which they do, or None.

    `side` says whether the words stand "before", "between" or "after" the day and the year. `gap` has any other words
    between those. Raises Failure if the words name several months.
    """
    splits = [(name, others + gap) for name, others in _splits(words, side)]
    for is_exact in (True, False):
        found = {lang: _month_in(splits, lang, is_exact=is_exact) for lang in langs}
        numbers = set().union(*found.values())
        if len(numbers) > 1:
            raise Failure(f"{quoted(' '.join(words))} can name different months; @replace it with the English name")
        if numbers:
            return numbers.pop(), tuple(lang for lang in langs if found[lang])
    return None
