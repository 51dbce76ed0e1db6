"""Values that were seen on a page, by the user or by an earlier run, and the places that hold them now."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from enum import IntEnum
from itertools import pairwise
from typing import Any, NamedTuple

from declarative.authoring.init.markup.boxes import Box, weight
from declarative.authoring.init.markup.hooks import is_plain
from declarative.authoring.init.markup.slot_query import OWN_TEXT
from declarative.authoring.init.sampling import spread
from declarative.authoring.init.texts import ISO_DAY
from declarative.base.errors import Failure
from declarative.base.jsontext import as_text
from declarative.base.links import Place
from declarative.extraction.documents.html import HTML
from declarative.extraction.documents.markup import squeeze
from declarative.extraction.filters.dates import read_date
from declarative.extraction.filters.numbers import read_number

_MOST_HITS = 20
_SLACK = 200
_LONGEST_DAY = 60
_NUMBER = re.compile(r"\W{0,2}\d[\d.,]*\W{0,2}")


class Match(IntEnum):
    NONE = 0
    PART = 1
    JOINED = 2  # the same letters and digits, as where the markup splits a text and a style sheet spaces it
    SAME = 3  # the same number or address, written another way
    EXACT = 4


class Hit(NamedTuple):
    """A place for a value. `read` is an attribute's name, `OWN_TEXT`, or empty for the element's text."""

    box: Box
    read: str = ""

    @property
    def attribute(self) -> str:
        return self.read.removeprefix(OWN_TEXT)

    @property
    def text(self) -> str:
        if self.read == OWN_TEXT:
            return HTML.tidy_own_text(self.box.node)
        if self.read:
            return self.box.attribute(self.read)
        return self.box.text


def places(boxes: Iterable[Box], longest: int) -> Iterator[Hit]:
    """Everywhere that a value of at most `longest` characters may be, with some words around it."""
    for box in boxes:
        # Reading the whole text of every large element would take quadratic time.
        is_short = box.size < longest + _SLACK
        if box.size and is_short and all(child.size < box.size for child in box.children):
            yield Hit(box)
        if box.own and (box.children or not is_short):
            yield Hit(box, OWN_TEXT)
        for name in box.node.attrs:
            if name != "style" and is_plain(name):
                yield Hit(box, name)


def innermost(hits: Sequence[Hit]) -> list[Hit]:
    """The hits, which are in document order, less those that hold the next one."""
    around = {one.box for one, other in pairwise(hits) if one.box is not other.box and one.box.holds(other.box)}
    return [hit for hit in hits if hit.box not in around]


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text)


class Example:
    """A value as the user copied it. Letter case and white space do not count, and it may be only a part."""

    def __init__(self, text: str, place: Place) -> None:
        self.text = squeeze(text).casefold()
        self._place = place
        self._letters = _letters(self.text)
        self._number = self._as_number(self.text) if _NUMBER.fullmatch(self.text) else None
        self._ranked: tuple[Sequence[Box], list[list[Hit]]] | None = None
        self._day = self.text if ISO_DAY.fullmatch(self.text) else ""
        words = re.findall(r"[^\W_]+", self.text)
        self._joined = (
            re.compile(r"(?!(?<=\d)\d)" + r"[\W_]{0,3}".join(words))
            if len(words) > 1 and self._number is None
            else None
        )
        # A quick test that most texts fail. A number, a day and an address may be written another way.
        has_forms = self._number is not None or self._day or "://" in self.text
        self._sign = "" if has_forms else max(words, key=len, default="")[:3]
        # "12" is no part of "2012".
        self._part = re.compile(rf"(?!(?<=\d)\d){re.escape(self.text)}(?!(?<=\d)\d)")

    def _as_number(self, text: str) -> float | None:
        with suppress(Failure):
            return read_number(text, None, self._place.lang or "en")
        return None

    def _is_same_address(self, written: str) -> bool:
        if "://" in self.text and written and " " not in written:
            with suppress(ValueError):
                return self._place.resolve(written).casefold() == self.text
        return False

    def _is_same_day(self, written: str) -> bool:
        """For an example such as 2026-06-12."""
        if not (self._day and len(written) < _LONGEST_DAY and self._day[2:4] in written):
            return False
        with suppress(Failure):
            return read_date(written, None, self._place.lang).startswith(self._day)
        return False

    def _is_joined_part(self, text: str) -> bool:
        return self._joined is not None and self._joined.search(text) is not None

    def match(self, value: Any) -> Match:
        if isinstance(value, list):
            return self.best(value)
        if isinstance(value, str) and self._sign not in value.casefold():
            return Match.NONE
        written = squeeze(as_text(value))
        text = written.casefold()
        if text == self.text:
            return Match.EXACT
        if self._number is not None:
            if re.search(r"/\S*\d", text.partition(" ")[0]):
                return Match.NONE  # the digits of an address or a date
            if len(text) < 20 and self._as_number(text) == self._number:
                return Match.SAME
        if self._is_same_address(written) or self._is_same_day(written):
            return Match.SAME
        if len(self._letters) > 2 and len(text) < 2 * len(self.text) + 9 and _letters(text) == self._letters:
            return Match.JOINED
        # Parts that a style sheet spaces have nothing between them in the markup.
        is_joined_part = len(self._letters) > 4 and len(text) < _SLACK and self._is_joined_part(text)
        if self._part.search(text) or is_joined_part:
            return Match.PART
        return Match.NONE

    def best(self, values: Iterable[Any]) -> Match:
        return max(map(self.match, values), default=Match.NONE)

    def _rank(self, hit: Hit) -> tuple[Match, bool]:
        """How well a place holds the example. Text counts before attributes."""
        if not hit.attribute:
            return self.match(hit.text), True
        if hit.attribute in ("class", "id") or (match := self.match(hit.text)) <= Match.PART:
            return Match.NONE, False
        if hit.box.size and hit.attribute != "datetime":
            return Match.PART, False
        return match, False

    def ranked_hits(self, boxes: Sequence[Box]) -> list[list[Hit]]:
        """All the innermost places that hold the example. Those in the first list hold it best."""
        if self._ranked is None or self._ranked[0] is not boxes:
            found: defaultdict[tuple[Match, bool], list[Hit]] = defaultdict(list)
            for hit in places(boxes, weight(self.text)):
                rank = self._rank(hit)
                if rank[0]:
                    found[rank].append(hit)
            self._ranked = boxes, [innermost(found[rank]) for rank in sorted(found, reverse=True)]
        return self._ranked[1]

    def hits(self, boxes: Sequence[Box]) -> list[Hit]:
        """Some of the places that hold the example best."""
        if ranked := self.ranked_hits(boxes):
            return spread(ranked[0], _MOST_HITS)
        # A rating may be written only as a class.
        classed = [Hit(box) for box in boxes if self.text in box.attribute("class").casefold().split()]
        return spread([hit for hit in classed if not hit.box.size], _MOST_HITS)

    def nearest(self, texts: Iterable[str]) -> str:
        """The text that is most like the example, if any is."""
        by_form = {squeeze(text).casefold(): text for text in texts if len(text) < 3 * len(self.text) + 20}
        return "".join(by_form[form] for form in get_close_matches(self.text, by_form, n=1, cutoff=0.5))


def _reach(hit: Hit, holders: Container[Box]) -> int:
    """How many elements the smallest of the holders around the hit has."""
    return next(box for box in (hit.box, *hit.box.ancestors()) if box in holders).descendant_count


def hits_of(examples: Sequence[Example], boxes: Sequence[Box]) -> list[list[Hit]]:
    """The places of each example. Those beside the rarest example come first, as they are of the same record."""
    best = [example.hits(boxes) for example in examples]
    if len(best) < 2 or not all(best):
        return best
    rarest = min(best, key=len)
    holders = {box for hit in rarest for box in (hit.box, *hit.box.ancestors())}
    found = []
    for example, hits in zip(examples, best, strict=True):
        every = [hit for some in example.ranked_hits(boxes) for hit in some if not hit.attribute or hit in hits]
        reaches = {
            hit: _reach(hit, holders)
            for hit in every
            if not any(hit.box.holds(each.box) and hit != each for each in hits)
        }
        # A place that holds it less well has to be much nearer.
        exact = set(next(iter(example.ranked_hits(boxes)), ()))
        near = sorted(reaches, key=lambda hit: (reaches[hit] + 5) * (1 if hit in exact else 4))
        found.append(hits if hits is rarest else list(dict.fromkeys([*near[: len(rarest)], *hits])))
    return found
