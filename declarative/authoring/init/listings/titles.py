"""Which of a record's texts a reader would take for its title."""

import re
from collections.abc import Container, Iterator, Mapping
from itertools import islice
from statistics import fmean
from urllib.parse import unquote

from declarative.authoring.init.listings import naming
from declarative.authoring.init.listings.attributes import Value
from declarative.authoring.init.markup.boxes import HEADINGS, Box
from declarative.authoring.init.markup.hooks import FIELD_WORDS
from declarative.authoring.init.markup.slots import FieldSlot
from declarative.authoring.init.texts import is_fact
from declarative.authoring.init.words import word_set

TITLES = ("title", "headline", "name")
_NEVER = word_set("price old_price date time availability rank rating number month weekday")
_ROWS_COMPARED = 12


def sounds_like_title(name: str) -> bool:
    """As `forumtitle` does, and `company_name` does not."""
    return name in TITLES or (name.endswith(("title", "name", "headline")) and name.split("_")[0] not in FIELD_WORDS)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]{2,}", text.casefold()))


def _echoes(row: Box) -> Iterator[set[str]]:
    """The words of the row's addresses and of its pictures' descriptions, which mostly repeat its title."""
    for box in islice(row.walk(), 120):
        if box.is_link:
            yield _words(unquote(box.attribute("href").partition("?")[0]))
        elif box.tag == "img":
            yield _words(box.attribute("alt"))


def _echo(slot: FieldSlot) -> float:
    """From 0 to 1. A word or two may as well be a brand or a category."""
    shares = []
    for row, (box, *_) in islice(slot.found.items(), _ROWS_COMPARED):
        words = _words(box.text[:300])
        shares.append(max((len(words & echo) for echo in _echoes(row)), default=0) / max(len(words), 3))
    return fmean(shares)


def _with_parts(slot: FieldSlot) -> list[FieldSlot]:
    """The slots around it, and those inside it that have all of its text."""
    found = slot.lineage()
    while inner := next((each for each in found[-1].children if each.size == slot.size), None):
        found.append(inner)
    return found


def _score(value: Value, name: str, row_count: int) -> float:
    slot = value.slot
    texts = [text for text in slot.texts if text] or [""]
    length, chain = fmean(map(len, texts)), _with_parts(slot)
    # Of a heading's parts, the one that is most of it.
    headings = [each for each in chain if each.tag in HEADINGS or each.tag == "dt"]
    links = [each for each in chain if each.tag == "a" and each.size < 1.5 * slot.size]
    is_heading = any(each.tag in HEADINGS and each.size == slot.size for each in chain[len(slot.lineage()) :])
    is_named = is_heading or any(map(sounds_like_title, (name, *map(naming.name_by_hooks, links))))
    signs = (
        (3.0, max((slot.size / max(each.size, 1) / (1 + 2 * (each.tag == "dt")) for each in headings), default=0)),
        (2.5, is_named),
        (1.5, bool(links)),
        (3.0, _echo(slot)),
        (1.0, min(length, 30) / 30),
        (2.0, slot.leads_a_text and not headings),
        (0.5, any(each.tag in ("b", "strong") for each in chain)),
        (-2.5, naming.is_telling(name) and not sounds_like_title(name) and name != "description"),
        (-2.5, min(max(length - 100, 0) / 100, 1)),
        (-3.0, length < 3),
        (-6.0, 1 - len(slot.found) / row_count),
        (-4.0, any(each.tag == "button" for each in chain[1:]) and not headings),
        (-2.0, any(each.boxes[0].is_hidden for each in chain[1:])),
    )
    return sum(weight * sign for weight, sign in signs)


def _sameness(slot: FieldSlot) -> float:
    return 1 - len(set(slot.texts)) / len(slot.texts)


def _may_be_title(value: Value, name: str) -> bool:
    slot = value.slot
    if (
        value.spare
        or (value.name and all(each.tag not in HEADINGS for each in slot.lineage()))
        or slot.many
        or name in _NEVER - {"number"}
        or any(each.label for each in slot.lineage())
    ):
        return False
    if fmean(re.search(r"[^\W\d]", text) is not None for text in slot.texts) < 0.5 or slot.is_constant:
        return False
    return slot.tag != "dd" and _NEVER.isdisjoint((naming.plain_name(slot), naming.name_by_content(slot)))


def title_among(names: Mapping[Value, str], row_count: int, *, is_needed: bool = True) -> Value | None:
    """`names` has the record's texts in order, with the page's name for each. One that `is_needed` may be weak."""
    if named := [value for value in names if value.name in TITLES and not value.spare]:
        return named[0]
    likely = [value for value, name in names.items() if _may_be_title(value, name)]
    # The first of equals.
    scores = {value: _score(value, names[value], row_count) - 0.6 * min(index, 2) for index, value in enumerate(likely)}
    # Titles seldom repeat, but those of a council's meetings do, so that only chooses among several.
    has_columns = sum(bool(value.name and value.slot.column) for value in names) > 1
    good = [value for value in likely if scores[value] > (-1.5 if is_needed and not has_columns else 2)]
    return max(good, key=lambda value: scores[value] - 5 * _sameness(value.slot), default=None)


def likeliest_title(row: Box, taken: Container[Box]) -> Box | None:
    """For a row by itself: its heading, or else its longest link with words."""
    boxes = [box for box in islice(row.walk(), 200) if box.size and (box.tag in HEADINGS or box.is_link)]
    boxes = [box for box in boxes if box not in taken and not box.is_hidden and not is_fact(box.text, box.lang)]
    return max(boxes, key=lambda box: (box.tag in HEADINGS, box.size * box.is_link), default=None)
