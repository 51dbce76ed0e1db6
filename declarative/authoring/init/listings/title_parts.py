"""Where a title may be that lining up the rows does not set apart: in a longer text, a list or an attribute."""

from collections.abc import Callable, Iterator
from itertools import islice

from declarative.authoring.init.listings.attributes import Value, description_of, line_breaks
from declarative.authoring.init.markup.boxes import HEADINGS, Box
from declarative.authoring.init.markup.slot_query import line_read
from declarative.authoring.init.markup.slots import FieldSlot, slot_among
from declarative.authoring.init.texts import is_fact

_BOXES_READ = 80
_MOST_LINES = 4
_MARKS: tuple[Callable[[Box], bool], ...] = (
    lambda box: box.tag in HEADINGS,
    lambda box: box.tag in ("b", "strong"),
    lambda box: box.is_link,
)


def _marked(top: FieldSlot, is_marked: Callable[[Box], bool]) -> Iterator[FieldSlot]:
    """Each row's first such element with words."""
    found = {}
    for row, (holder, *_) in top.found.items():
        boxes = (box for box in islice(holder.walk(), 1, _BOXES_READ) if box.size > 1 and is_marked(box))
        found[row] = list(islice((box for box in boxes if not is_fact(box.text, box.lang)), 1))
    if sum(map(bool, found.values())) > len(found) / 2:
        yield slot_among(found, top)


def _lines(slot: FieldSlot) -> Iterator[Value]:
    """The texts between an element's line breaks."""
    if not slot.many and len(slot.own_texts) > len(slot.boxes) / 2:
        breaks = list(map(line_breaks, slot.boxes[:20]))
        if sum(map(bool, breaks)) > 0.8 * len(breaks):
            yield from (Value(slot, line_read(line), spare=True) for line in range(min(max(breaks) + 1, _MOST_LINES)))


def title_parts(tops: list[FieldSlot], values: list[Value]) -> Iterator[Value]:
    """Spare values that are not among these."""
    known = {tuple(value.slot.boxes) for value in values if not value.read and not value.slot.many}
    for slot in (slot for top in tops for is_marked in _MARKS for slot in _marked(top, is_marked)):
        # One that lining up has in nearly the same rows is no news.
        if not any(len(set(boxes) & set(slot.boxes)) > 0.95 * len(slot.boxes) for boxes in known):
            known.add(tuple(slot.boxes))
            yield Value(slot, spare=True)
    for slot in dict.fromkeys(value.slot for value in values):
        yield from _lines(slot)
        if description := description_of(slot):
            yield description
