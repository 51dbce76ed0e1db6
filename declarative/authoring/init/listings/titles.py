"""Which of a record's texts a reader would take for its title."""

import re
from collections.abc import Container, Mapping
from itertools import islice, takewhile
from statistics import fmean

from declarative.authoring.init.draft import Role
from declarative.authoring.init.listings.attributes import Value
from declarative.authoring.init.listings.title_signs import (
    NO_HEADING,
    TITLES,
    heading_level,
    share_of,
    title_scores,
    with_parts,
)
from declarative.authoring.init.markup.boxes import HEADINGS, Box
from declarative.authoring.init.markup.slot_query import OWN_TEXT
from declarative.authoring.init.sampling import spread
from declarative.authoring.init.texts import is_fact
from declarative.authoring.init.words import word_set

_NEVER = word_set("price old_price date time availability rank rating day month year weekday")
_NO_TITLE = re.compile(r":$|^https?://")
_LEAST, _LEAST_IF_NEEDED = 2.0, -3.0
_ROWS_READ = 24
_LONGEST = 400


def _may_be_title(value: Value, name: str) -> bool:
    slot, lang = value.slot, value.slot.boxes[0].lang
    if slot.many or (name in _NEVER and not value.read):
        return False
    if any(each.label for each in slot.lineage()) and not any(each.tag == "a" for each in with_parts(slot)):
        return False
    texts = list(filter(None, map(value.text_of, spread(slot.boxes, _ROWS_READ))))
    if not texts or (value.name and not slot.column and all(each.tag not in HEADINGS for each in slot.lineage())):
        return False
    if value.spare and fmean(map(len, texts)) > _LONGEST:
        return False
    if fmean(bool(re.search(r"[^\W\d]", text)) and not _NO_TITLE.search(text) for text in texts) < 0.5:
        return False
    if value.read == OWN_TEXT and not all(value.text_of(box) in box.text for box in spread(slot.boxes, _ROWS_READ)):
        return False  # words would be missing from its middle
    # All of a council's meetings may have one title.
    if len(set(texts)) == 1 < len(texts) and (value.read or (heading_level(slot) == NO_HEADING and name not in TITLES)):
        return False
    return value.role is Role.TEXT and fmean(is_fact(text, lang) for text in texts) < 0.7


def _is_named_by_column(value: Value) -> bool:
    slot = value.slot
    is_cell = not value.read and any(each.column and share_of(slot, each) > 0.7 for each in slot.lineage())
    return is_cell and bool(value.spare or value.name) and heading_level(slot) == NO_HEADING


def likely_titles(names: Mapping[Value, str], row_count: int, *, is_needed: bool = True) -> list[Value]:
    """Best first. `names` has the record's texts, with the page's name for each. One that `is_needed` may be weak."""
    if named := [value for value in names if (value.is_title or value.name in TITLES) and not value.spare]:
        return named[:1]
    likely = [value for value, name in names.items() if _may_be_title(value, name)]
    has_columns = sum(bool(value.name and value.slot.column) for value in names) > 1
    least = _LEAST_IF_NEEDED if is_needed and not has_columns else _LEAST
    pairs = zip(likely, title_scores(likely, row_count), strict=True)
    good = {value: score for value, score in pairs if score > (min(least, 0) if value.slot.leads_a_text else least)}
    return list(takewhile(lambda value: not _is_named_by_column(value), sorted(good, key=lambda value: -good[value])))


def likeliest_title(row: Box, taken: Container[Box]) -> Box | None:
    """For a row by itself: its heading, or else its longest link with words."""
    boxes = [box for box in islice(row.walk(), 200) if box.size and (box.tag in HEADINGS or box.is_link)]
    boxes = [box for box in boxes if box not in taken and not box.is_hidden and not is_fact(box.text, box.lang)]
    return max(boxes, key=lambda box: (box.tag in HEADINGS, box.size * box.is_link), default=None)
