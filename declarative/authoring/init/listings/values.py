"""Which slots of a record are values."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from statistics import fmean

from declarative.authoring.init.draft import Role
from declarative.authoring.init.examples import Hit
from declarative.authoring.init.listings import attributes, naming
from declarative.authoring.init.listings.attributes import Value, states_its_text
from declarative.authoring.init.markup.boxes import CELLS, HEADINGS, INLINE, Box
from declarative.authoring.init.markup.hooks import FIELD_WORDS
from declarative.authoring.init.markup.slot_query import OWN_TEXT
from declarative.authoring.init.markup.slots import FieldSlot
from declarative.authoring.init.texts import (
    LONGEST_VALUE,
    clocks_in,
    has_clock,
    is_fact,
    is_price,
    tells_a_day,
    tells_a_time,
)
from declarative.authoring.init.words import word_set

_DEEPEST = 14
_PROSE = 60
_TEXT_BLOCKS = word_set("p pre ul ol dl blockquote div table")
_TELLING_WHEN_CONSTANT = re.compile("stock|avail|status|price|badge|categ|type|locat|brand|author|compan")


def _spare(values: Sequence[Value]) -> list[Value]:
    return [value._replace(spare=True) for value in values]


def _is_running_text(slot: FieldSlot) -> bool:
    """Whether its children are paragraphs, whose number and kind change from row to row."""
    if not slot.parent and slot.tag not in ("dd", "blockquote", "p"):
        return False
    tags = {child.tag for child in slot.children}
    if tags & HEADINGS or "p" not in tags:
        return slot.tag == "dd" and not slot.parent
    if any(child.boxes[0].is_named and len(child.found) > len(slot.found) / 2 for child in slot.children):
        return False
    if slot.tag in ("dd", "blockquote"):
        return True
    return tags <= _TEXT_BLOCKS and any(child.many and child.tag == "p" for child in slot.children)


def _is_price_in_pieces(slot: FieldSlot) -> bool:
    """As where the sign, the whole part and the cents each have an element."""
    if not slot.parent or not slot.children or len(slot.boxes) < 2:
        return False
    if any(child.texts == slot.texts for child in slot.children):
        return False
    return all(" " not in text and is_price(text) for text in slot.texts)


def _is_time_in_pieces(slot: FieldSlot) -> bool:
    """As where the hour, the minutes and "pm" each have an element."""
    if not slot.parent or len(slot.children) < 2 or not all(map(tells_a_time, slot.texts)):
        return False
    is_one_clock = all(clocks_in(text) == [text] for text in slot.texts)
    if is_one_clock and sum(bool(child.size) for child in slot.children) > 1:
        return True
    return not any(has_clock(text) for child in slot.children for text in child.texts)


def _is_day_in_pieces(slot: FieldSlot) -> bool:
    """As where the day and the month each have an element. Pieces with no space between them stay apart."""
    if not slot.parent or slot.many or not slot.children or slot.size > LONGEST_VALUE * len(slot.boxes):
        return False
    boxes, lang = slot.boxes[:20], slot.boxes[0].lang
    if not all(tells_a_day(box.text, lang) and not has_clock(box.text) for box in boxes):
        return False
    if any(tells_a_day(inner.text, lang) for inner in islice(boxes[0].walk(), 1, None)) or slot.tag == "a":
        return False
    return all(re.findall(r"\w+", box.text) == re.findall(r"\w+", naming.spaced_text(box)) for box in boxes)


def _when_beside_parts(slot: FieldSlot) -> str:
    """A name for its own words, if they only say when and stand beside a link or a bold text, such as a title."""
    lang = slot.boxes[0].lang
    parts = (child for child in slot.children if child.tag in ("a", "b", "strong") and child.size and not child.many)
    if all(is_fact(child.texts[0], lang) or child.texts[0].endswith(":") for child in parts):
        return ""
    own = slot.own_texts[:50]
    if fmean(tells_a_day(text, lang) for text in own) > 0.8:
        return "date"
    return "time" if fmean(map(tells_a_time, own)) > 0.8 else ""


def _is_cut_short(box: Box) -> bool:
    """Whether its `title` is the whole of its text."""
    text = box.text
    return text.endswith(("...", "…")) and box.attribute("title").startswith(text.rstrip(".… ")[:10])


def _only_wraps(slot: FieldSlot, part: FieldSlot) -> bool:
    """Whether the slot says more about its text than the one part that holds all of it."""
    is_telling = slot.tag in HEADINGS or slot.tag == "a" or bool(slot.parent and slot.boxes[0].word)
    return is_telling and part.texts == slot.texts and not part.boxes[0].word


def _is_one_text(slot: FieldSlot, parts: list[FieldSlot]) -> bool:
    """Whether the slot's whole text is a better value than those of its parts."""
    covered = {row for part in parts for row in part.found}
    if len(parts) > 1:
        # Parts that never share a row are one text, wrapped in different ways. A term is one, however it is marked up.
        is_term = slot.tag == "dt" and not any(part.boxes[0].word for part in parts)
        return is_term or sum(len(part.found) for part in parts) == len(covered)
    has_text_elsewhere = any(box.size for row in slot.found.keys() - covered for box in slot.found[row])
    if not parts:
        return has_text_elsewhere and bool(slot.own_texts)
    return has_text_elsewhere or _only_wraps(slot, parts[0])


def _has_caption(slot: FieldSlot) -> bool:
    """Whether its own words only introduce its children, as "by" before an author does."""
    own = slot.own_texts
    if len(set(own)) == 1 and is_fact(own[0], slot.boxes[0].lang):
        return False
    return len(own) > 1 and len(set(own)) == 1 and any(any(child.texts) for child in slot.children)


class Chooser:
    """Tells values from captions and decoration, in a sample of `count` rows."""

    def __init__(self, count: int, every_row: frozenset[Box]) -> None:
        self._count = count
        self._every_row = every_row

    def values(self, slot: FieldSlot, depth: int = 0) -> list[Value]:
        """The values in a slot and below it. Those that are not worth a line are `spare`."""
        if naming.column_name(slot) and not self._is_laid_out(slot):
            return self._of_cell(slot)
        if _is_price_in_pieces(slot) or _is_time_in_pieces(slot) or _is_day_in_pieces(slot):
            return self._text(slot) + _spare(self._inside(slot, depth))
        has_words = len(slot.own_texts) >= len(slot.boxes) / 4
        if has_words and len(slot.children) == 1 and (label := naming.label_in(slot.children[0].texts)):
            return [Value(slot, OWN_TEXT, label)]
        if _is_running_text(slot) or (has_words and not _has_caption(slot)):
            return self._of_text(slot, depth, has_words=has_words)
        return self._of_holder(slot, depth) + attributes.values(slot)

    def _is_common(self, slot: FieldSlot) -> bool:
        return len(slot.found) >= self._count / 2

    def _text(self, slot: FieldSlot, name: str = "") -> list[Value]:
        if not any(slot.texts):
            return []
        if slot.tag == "time" and attributes.share(slot, "datetime") == 1 and all(map(states_its_text, slot.boxes)):
            return [Value(slot, "datetime", name, Role.DATE)]
        if attributes.share(slot, "title") == 1 and any(map(_is_cut_short, slot.boxes)):
            return [Value(slot, "title", name)]
        return [Value(slot, "", name, spare=not name and self._is_noise(slot))]

    def _is_noise(self, slot: FieldSlot) -> bool:
        """Whether it is a caption, a button or a mark, which tells nothing about a record."""
        if not any(re.search(r"[\w★]", text) for text in slot.texts):
            return True
        if naming.part_of_a_day(slot):
            return False
        if (slot.tag == "dt" and slot.parent) or all(text.endswith(":") for text in slot.texts):
            return True
        is_caption = len(set(slot.texts)) <= 3 and not re.search(r"\d", "".join(slot.texts))
        if is_caption and attributes.is_for_screen_readers(slot.boxes[0]) and len(slot.boxes) > 3:
            return True
        holder = slot.parent
        if holder and holder.is_told_by_content and len(set(slot.texts)) == 1 and len(holder.children) == 2:
            other = holder.children[1]
            if other is not slot and all(re.search(r"\d", text) for text in other.texts):
                return not re.search(r"\d", slot.texts[0])
        if not slot.is_constant or not self._is_common(slot):
            return False
        is_telling = _TELLING_WHEN_CONSTANT.search(slot.boxes[0].word) is not None
        return not is_telling and not is_fact(slot.texts[0], slot.boxes[0].lang)

    def _is_laid_out(self, cell: FieldSlot) -> bool:
        """Whether a cell has several parts, as a card does."""
        parts = [child for child in cell.children if self._is_common(child) and any(child.texts)]
        return len(parts) > 1 and any(part.tag not in INLINE for part in parts) and not _is_running_text(cell)

    def _of_cell(self, cell: FieldSlot) -> list[Value]:
        """A cell is one value, named by its column, and perhaps a link and a picture."""
        name = naming.column_name(cell)
        found = self._text(cell, name)
        filled = sum(
            bool(box.size) or any(each.is_link or each.tag == "img" for each in box.walk()) for box in cell.boxes
        )
        # A column may be empty in most rows, so what is common in it is judged by the others.
        for value in Chooser(filled, self._every_row)._inside(cell, 1):
            if value.role is Role.LINK and len(value.slot.found) >= filled / 2:
                found.append(value._replace(name=f"{name}_{value.name or 'url'}"))
            else:
                found.append(value._replace(spare=True))
        return found

    def _of_text(self, slot: FieldSlot, depth: int, *, has_words: bool) -> list[Value]:
        """A text is one value, along with the elements that stand out in it."""
        found = self._text(slot) + attributes.values(slot)
        if has_words and (name := _when_beside_parts(slot)):
            found = [Value(slot, OWN_TEXT, name), *_spare(self._text(slot)), *attributes.values(slot)]
        elif has_words and slot.children:
            found.append(Value(slot, OWN_TEXT, spare=True))
        in_prose = not has_words or fmean(map(len, slot.own_texts)) > _PROSE
        for value in self._inside(slot, depth):
            found.append(value._replace(spare=value.spare or not self._stands_out(value, in_prose=in_prose)))
        return found

    def _stands_out(self, value: Value, *, in_prose: bool) -> bool:
        slot = value.slot
        if not value.read and naming.part_of_a_day(slot):
            return False
        is_field = not value.read and naming.given_name(slot, frozenset()) in FIELD_WORDS
        if slot.leads_a_text and len(slot.found) >= 0.6 * self._count and not slot.many:
            return True
        if len(slot.found) < 0.8 * self._count or slot.many:
            return is_field and not in_prose
        is_first = slot.tag in ("a", "img") and len(slot.found) == self._count and not slot.boxes[0].place
        return is_field or is_first or not in_prose

    def _of_holder(self, slot: FieldSlot, depth: int) -> list[Value]:
        """Either the whole text or the texts of its parts are values."""
        inside = self._inside(slot, depth)
        texts = [value for value in inside if not value.spare and not value.read]
        if _has_caption(slot) or not _is_one_text(slot, [value.slot for value in texts]):
            return inside + _spare(self._text(slot))
        return self._text(slot) + [value._replace(spare=value.spare or value in texts) for value in inside]

    def _is_field(self, slot: FieldSlot) -> bool:
        """What few rows have is a field only if the page's author made it one."""
        if slot.tag in CELLS or self._is_common(slot):
            return True
        if slot.label and len(slot.found) == 1 and self._count > 4:  # such a label is itself a value
            return False
        first = slot.boxes[0]
        is_marked = first.hooks or first.attribute("class")
        is_rare = len(slot.found) < self._count / 10 and not first.is_named
        return not is_rare and bool(is_marked or slot.label or slot.tag not in INLINE or slot.tag in ("a", "s"))

    def _inside(self, slot: FieldSlot, depth: int) -> list[Value]:
        found: list[Value] = []
        if depth >= _DEEPEST:
            return found
        for child in slot.children:
            if child.boxes[0] in self._every_row:  # a reply inside a comment is a record of its own
                continue
            values = self.values(child, depth + 1)
            found += values if self._is_field(child) else _spare(values)
        return found


def asked_attributes(slot: FieldSlot, hits: Sequence[Hit]) -> Iterator[Value]:
    """The attributes in a slot and below it in which an example was found."""
    inside = [hit for hit in hits if hit.attribute and any(box.holds(hit.box) for box in slot.boxes)]
    if not inside:
        return
    for name in dict.fromkeys(hit.attribute for hit in inside if hit.box in slot.boxes):
        yield Value(slot, name, role=Role.LINK if name in attributes.ADDRESSES else Role.TEXT, spare=True)
    for child in slot.children:
        yield from asked_attributes(child, inside)
