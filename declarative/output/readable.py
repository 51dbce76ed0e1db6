"""Changes as a person reads them, in notifications, reports and Atom: a title, a percentage, the words that differ."""

import re
from collections.abc import Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from functools import lru_cache
from html import escape
from math import isfinite
from typing import Any, NamedTuple

from msgspec import Struct

from declarative.base import links
from declarative.base.errors import Failure
from declarative.base.jsontext import compact
from declarative.base.source import printable
from declarative.base.writing import SCRIPTS_WITHOUT_SPACES
from declarative.output.watch.changes import SIGNS, Change, Fields, key_text

_TITLES = ("name", "title", "headline", "heading", "label", "subject", "product", "product_name")
LINK_FIELDS = ("url", "link", "href", "permalink")
_WEB_ADDRESS = re.compile(r"https?://[^\s\x00-\x1f\x7f]+", re.IGNORECASE)
# Without the slash, the dot or the extension, it could as well be a host or a word such as N/A.
_RELATIVE_ADDRESS = re.compile(r"(\.{0,2}/|\?)\S+|[\w%/-]+\.(html?|php|aspx?)\b\S*")
# A number with no more than a currency or a unit beside it.
_AMOUNT = re.compile(r"([-−]?)([^\d-]{0,4})[-−]?\d+(?:[\s.,'’]\d+)*([^\d-]{0,5})")
# In scripts that have no spaces, each letter and punctuation mark is a word.
_UNSPACED = f"{SCRIPTS_WITHOUT_SPACES}\u3000-\u303f\uff00-\uffef"
_WORD = rf"(?:[{_UNSPACED}]|[^\s{_UNSPACED}]+) ?"  # slow to compile, and most rounds have no change
_LONG_TEXT = 80
_CONTEXT_WORDS = 4
_MOST_PASSAGES = 5
# Comparing can take time by the square of the words, so past the first of these it is rough, and past the second whole.
_MANY_WORDS, _MOST_WORDS = 300, 20_000
_MOST_FIELDS = 8


class Passage(NamedTuple):
    """Words that two texts share, and after them those that only the old one has, and only the new one."""

    same: str
    old: str = ""
    new: str = ""


@lru_cache(maxsize=256)  # a report shows each of a record's texts in several places
def _on_one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def as_words(value: Any) -> str:
    """Return a value as one line of text."""
    if isinstance(value, str):
        return _on_one_line(value)
    if isinstance(value, list) and not any(isinstance(item, list | dict) for item in value):
        return ", ".join(map(as_words, value))
    if isinstance(value, list):
        return "; ".join(map(as_words, value))
    if isinstance(value, dict):
        return ", ".join(f"{as_words(name)}: {as_words(inner)}" for name, inner in value.items())
    return "" if value is None else compact(value)


def shortened(text: str, most: int = 200) -> str:
    return text if len(text) <= most else f"{text[: most - 1].rstrip()}…"


@lru_cache(maxsize=4096)
def _amount_in(text: str) -> tuple[str, float] | None:
    from declarative.extraction.filters.numbers import read_number

    found = _AMOUNT.fullmatch(text)
    if not found:
        return None
    try:
        return (found[2] + found[3]).strip(), float(read_number(text, None, ""))
    except (Failure, OverflowError):
        return None


def amount_of(value: Any) -> tuple[str, float] | None:
    """Return the unit and the size of a number, or of a text that is clearly one, such as `$9.20`."""
    if type(value) in (int, float):
        return ("", value) if abs(value) < 1e300 else None
    return _amount_in(value.strip()) if isinstance(value, str) and len(value) < 40 else None


def percentage(old: Any, new: Any) -> str:
    """Return how far a number has moved, such as `-20%`, or nothing if that has no meaning."""
    before, after = amount_of(old), amount_of(new)
    if not before or not after or before[0] != after[0] or not before[1] or before[1] == after[1]:
        return ""
    share = (after[1] - before[1]) / abs(before[1]) * 100
    if not isfinite(share):
        return ""
    if abs(share) < 0.01:
        return "+<0.01%" if share > 0 else "-<0.01%"
    # A fall of 99.6% is not one of 100%.
    digits = 2 if abs(share) < 0.1 else 1 if abs(share) < 10 or 99 < abs(share) < 100 else 0
    return f"{share:+,.{digits}f}".removesuffix(".0") + "%"


def percentage_as_html(share: str) -> str:
    """With a minus as wide as the plus, so that a fall is as easy to see."""
    return escape(share).replace("-", "−")


def title_fields(fields: Sequence[str], key: Sequence[str], show: Sequence[str]) -> Sequence[str]:
    """Return the fields that name a record beside its key."""
    if show:
        return show
    by_case = {name.lower(): name for name in fields}
    first = next((by_case[name] for name in _TITLES if name in by_case), None)
    return [first] if first and first not in key else []


def title_of(record: Fields, key: Sequence[str], show: Sequence[str]) -> str:
    values = (as_words(record.get(name)) for name in title_fields(list(record), key, show))
    return shortened(", ".join(filter(None, values)), 120)


def web_address(value: Any) -> str:
    """Return a value if it may become a link. One with a masked secret in it leads nowhere."""
    return value if isinstance(value, str) and _WEB_ADDRESS.fullmatch(value) and "{{" not in value else ""


def _resolved(value: Any, page: Any) -> Any:
    if isinstance(value, str) and isinstance(page, str) and _RELATIVE_ADDRESS.fullmatch(value) and "{{" not in value:
        with suppress(ValueError):
            address = links.join(page, value)
            return "" if "%7B%7B" in address else address  # from a masked secret in the page's path
    return value


def link_of(record: Fields) -> str:
    """Return the address of a record's own page if it has one, and otherwise that of the page that lists it."""
    by_case, page = {name.lower(): value for name, value in record.items()}, record.get("_url")
    own = (web_address(_resolved(by_case.get(name), page)) for name in LINK_FIELDS)
    return next(filter(None, own), "") or web_address(page)


def _differing_words(old: list[str], new: list[str]) -> list[tuple[int, int, int, int]]:
    """Return the start and the end, in the old words and in the new, of each stretch that differs."""
    most = min(len(old), len(new))
    head = next((at for at in range(most) if old[at] != new[at]), most)
    tail = next((at for at in range(most - head) if old[~at] != new[~at]), most - head)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(len(old), len(new)) > _MOST_WORDS:
        return [(head, head + len(old), head, head + len(new))]
    matcher = SequenceMatcher(None, old, new, autojunk=len(new) > _MANY_WORDS)
    return [(head + a, head + b, head + c, head + d) for tag, a, b, c, d in matcher.get_opcodes() if tag != "equal"]


def _context(words: list[str], *, after_change: bool, before_change: bool) -> str:
    lead, trail = _CONTEXT_WORDS * after_change, _CONTEXT_WORDS * before_change
    if len(words) <= lead + trail + 1:
        return "".join(shortened(word, 60) for word in words)
    return "".join(shortened(word, 60) for word in [*words[:lead], "… ", *words[len(words) - trail :]])


def passages(before: str, after: str) -> list[Passage]:
    """Return the words in which two long texts differ, in their context. Short ones are better shown whole."""
    if max(len(before), len(after)) <= _LONG_TEXT or not before or not after or before == after:
        return []
    old, new = re.findall(_WORD, f"{before} "), re.findall(_WORD, f"{after} ")
    stretches = _differing_words(old, new)
    found: list[Passage] = []
    done = 0
    for start, end, new_start, new_end in stretches[:_MOST_PASSAGES]:
        sides = (shortened("".join(words).strip(), 120) for words in (old[start:end], new[new_start:new_end]))
        found.append(Passage(_context(old[done:start], after_change=bool(found), before_change=True), *sides))
        done = end
    if len(stretches) > _MOST_PASSAGES:
        return [*found, Passage(f"… and {len(stretches) - _MOST_PASSAGES:,} more")]
    return [*found, Passage(_context(old[done:], after_change=True, before_change=False))]


def _whole(text: str) -> str:
    return shortened(text) or "(none)"


def difference_as_text(old: Any, new: Any) -> str:
    before, after = as_words(old), as_words(new)
    text = ""
    for same, lost, gained in passages(before, after):
        text += same
        if lost and gained:
            text += f"[{lost} → {gained}] "
        elif lost or gained:
            text += f"[- {lost}] " if lost else f"[+ {gained}] "
    share = percentage(old, new)
    return text.strip() or f"{_whole(before)} → {_whole(after)}{f' ({share})' if share else ''}"


def difference_as_html(old: Any, new: Any) -> str:
    """Old words are struck out and new ones underlined, so that no meaning is in a colour alone."""
    before, after = as_words(old), as_words(new)
    html = ""
    for same, lost, gained in passages(before, after):
        html += escape(same)
        html += f"<del>{escape(lost)}</del> " if lost else ""
        html += f"<ins>{escape(gained)}</ins> " if gained else ""
    share = percentage(old, new)
    moved = f" <small>{percentage_as_html(share)}</small>" if share else ""
    return html.strip() or f"{escape(_whole(before))} → <b>{escape(_whole(after))}</b>{moved}"


class ReadableChange(Struct, frozen=True):
    """`moved` has the name, the old and the new value of each changed field, and `values` those of an addition."""

    kind: str
    key: str
    title: str
    link: str
    moved: list[tuple[str, Any, Any]]
    values: list[tuple[str, Any]]

    @classmethod
    def of(cls, change: Change, key: Sequence[str], show: Sequence[str]) -> "ReadableChange":
        record = change["new"] or change["old"] or {}
        name = shortened(as_words(key_text(record, key)))
        moved = [(field, change["old"].get(field), record.get(field)) for field in change.get("fields", ())]
        named = {*(key if name else ()), *title_fields(list(record), key, show), "_url", "_time"}
        values = [] if moved else [item for item in record.items() if item[0] not in named and as_words(item[1])]
        return cls(change["change"], name, title_of(record, key, show), link_of(record), moved, values)

    @property
    def name(self) -> str:
        return f"{self.key} ({self.title})" if self.key and self.title else self.key or self.title

    def _shown_values(self) -> list[tuple[str, str]]:
        return [(as_words(name), shortened(as_words(value), _LONG_TEXT)) for name, value in self.values[:_MOST_FIELDS]]

    def _rest(self) -> list[str]:
        more = len(self.values) - _MOST_FIELDS
        return [f"and {more:,} more"] if more > 0 else []

    def details_as_text(self) -> str:
        moved = [f"{as_words(name)}: {difference_as_text(old, new)}" for name, old, new in self.moved]
        return ", ".join([*moved, *(f"{name}: {value}" for name, value in self._shown_values()), *self._rest()])

    def details_as_html(self) -> str:
        if self.moved:
            return "<br>".join(f"{escape(as_words(name))}: {difference_as_html(*sides)}" for name, *sides in self.moved)
        return escape(self.details_as_text())

    def as_line(self) -> str:
        return f"{SIGNS[self.kind]} {'  '.join(filter(None, (self.name, self.details_as_text())))}".rstrip()
