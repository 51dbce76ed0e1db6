"""Values that the user saw on the page: where they are, and which field holds them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from enum import IntEnum
from itertools import pairwise
from typing import Any, NamedTuple

from declarative.authoring.init.outline import Box, spread, weight
from declarative.base.errors import Failure
from declarative.base.jsontext import as_text
from declarative.base.links import Place
from declarative.extraction.documents.html import HTML
from declarative.extraction.documents.markup import squeeze
from declarative.extraction.filters.numbers import read_number

_MOST_HITS = 20
_SLACK = 200


class Match(IntEnum):
    NONE = 0
    PART = 1
    SAME = 2  # the same number or address, written another way
    EXACT = 3


class Hit(NamedTuple):
    box: Box
    attribute: str = ""


class Example:
    def __init__(self, text: str, place: Place) -> None:
        self._text = squeeze(text).casefold()
        self._place = place
        self._number = self._as_number(self._text) if re.fullmatch(r"\W{0,2}\d[\d.,]*\W{0,2}", self._text) else None
        # "12" is no part of "2012".
        self._part = re.compile(
            r"(?<!\d)" * self._text[:1].isdigit() + re.escape(self._text) + r"(?!\d)" * self._text[-1:].isdigit()
        )

    def _as_number(self, text: str) -> float | None:
        with suppress(Failure):
            return read_number(text, None, self._place.lang or "en")
        return None

    def match(self, value: Any) -> Match:
        if isinstance(value, list):
            return self.best(value)
        written = squeeze(as_text(value))
        if (text := written.casefold()) == self._text:
            return Match.EXACT
        if self._number is not None and re.search(r"/\S*\d", text.partition(" ")[0]):
            return Match.NONE  # the digits of an address or a date
        if self._number is not None and len(text) < 20 and self._as_number(text) == self._number:
            return Match.SAME
        if "://" in self._text and text and " " not in text:
            with suppress(ValueError):
                if self._place.resolve(written).casefold() == self._text:
                    return Match.SAME
        return Match.PART if self._part.search(text) else Match.NONE

    def best(self, values: Iterable[Any]) -> Match:
        return max(map(self.match, values), default=Match.NONE)

    def hits(self, boxes: Sequence[Box]) -> list[Hit]:
        """The innermost elements that hold the text best. Text counts before attributes."""
        least = 1 if self._number is not None else weight(self._text)
        found: dict[tuple[Match, bool], list[Hit]] = {}
        for box in boxes:
            if box.size >= least and all(child.size < box.size for child in box.children):
                # Reading the whole text of every large element would take quadratic time.
                whole = self.match(box.text) if box.size < least + _SLACK else Match.NONE
                own = self.match(HTML.tidy_own_text(box.node)) if (box.own and box.children) or not whole else whole
                if match := max(whole, own):
                    found.setdefault((match, True), []).append(Hit(box))
            for name in box.node.attrs:
                if name not in ("class", "id", "style") and (match := self.match(box.attribute(name))) > Match.PART:
                    found.setdefault((Match.PART if box.size else match, False), []).append(Hit(box, name))
        # A rating may be written only as a class.
        classed = (Hit(box) for box in boxes if self._text in box.attribute("class").casefold().split())
        hits = found[max(found)] if found else [hit for hit in classed if not hit.box.size]
        around = {one.box for one, other in pairwise(hits) if one.box is not other.box and one.box.holds(other.box)}
        return spread([hit for hit in hits if hit.box not in around], _MOST_HITS)
