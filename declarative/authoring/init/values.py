"""Which slots of a record are values, and which of their attributes are."""

import re
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from declarative.authoring.init import naming, tables
from declarative.authoring.init.draft import Role, as_name
from declarative.authoring.init.examples import Hit
from declarative.authoring.init.filters import is_price
from declarative.authoring.init.hooks import FIELD_WORDS, IDENTIFYING, is_plain
from declarative.authoring.init.outline import CELLS, HEADINGS, INLINE, Box
from declarative.authoring.init.slots import Slot

_DEEPEST = 14
_PROSE = 60
_CONTROLS = frozenset({"button", "input", "label"})
_TEXT_BLOCKS = frozenset({"p", "pre", "ul", "ol", "dl", "blockquote", "div", "table"})
_IMAGE_SOURCES = ("data-src", "data-lazy-src", "data-original", "src", "data-srcset", "srcset")
OWN_TEXT = "::text"


class Value(NamedTuple):
    """`read` is an attribute's name, `OWN_TEXT`, or empty for the text."""

    slot: Slot
    read: str = ""
    name: str = ""
    role: Role = Role.TEXT
    spare: bool = False
    filter: str = ""


def _share(slot: Slot, attribute: str) -> float:
    return fmean(bool(box.attribute(attribute).strip()) for box in slot.boxes)


def _varies(slot: Slot, attribute: str) -> bool:
    return len(slot.boxes) == 1 or len({box.attribute(attribute) for box in slot.boxes}) > 1


def _is_running_text(slot: Slot) -> bool:
    """Whether its children are paragraphs, whose number and kind change from row to row."""
    if not slot.parent and slot.tag not in ("dd", "blockquote", "p"):
        return False
    children = slot.children
    if any(child.tag in HEADINGS for child in children) or not any(child.tag == "p" for child in children):
        return slot.tag == "dd" and not slot.parent
    if any(child.boxes[0].is_named and len(child.found) > len(slot.found) / 2 for child in children):
        return False
    return slot.tag in ("dd", "blockquote") or (
        all(child.tag in _TEXT_BLOCKS for child in children)
        and any(child.many and child.tag == "p" for child in children)
    )


def _is_split(slot: Slot) -> bool:
    """Whether no child has the whole of its text."""
    return not any(child.texts == slot.texts for child in slot.children) and not any(" " in t for t in slot.texts)


def _has_raised_cents(slot: Slot) -> bool:
    """As in $12<sup>99</sup>, whose text reads as 1299."""
    last = [box.children[-1] for box in slot.boxes if box.children and box.children[-1].size == 2]
    is_marked = len(last) == len(slot.boxes) and all(box.tag == "sup" for box in last)
    return is_marked and all(is_price(text) and re.search(r"^[^.]*\d{3}$", text) for text in slot.texts)


def _is_cut_short(box: Box) -> bool:
    """Whether its `title` is the whole of its text."""
    text = box.text
    return text.endswith(("...", "…")) and box.attribute("title").startswith(text.rstrip(".… ")[:10])


def _is_one_text(slot: Slot, parts: list[Slot]) -> bool:
    """Whether the slot's whole text is a better value than those of its parts."""
    covered = {row for part in parts for row in part.found}
    if len(parts) > 1:
        # Parts that never share a row are one text, wrapped in different ways. A term is one, however it is marked up.
        is_term = slot.tag == "dt" and not any(part.boxes[0].word for part in parts)
        return is_term or sum(len(part.found) for part in parts) == len(covered)
    if (parts or slot.own_texts) and any(box.size for row in slot.found.keys() - covered for box in slot.found[row]):
        return True
    is_telling = slot.tag in HEADINGS or slot.tag == "a" or bool(slot.parent and slot.boxes[0].word)
    return is_telling and bool(parts) and parts[0].texts == slot.texts and not parts[0].boxes[0].word


class Chooser:
    """Tells values from captions and decoration, in a sample of rows. `hits` are where the examples were found."""

    def __init__(self, rows: list[Box], every_row: frozenset[Box], hits: Sequence[Hit]) -> None:
        self._every_row = every_row
        self._count = len(rows)
        self._hits = hits
        self._titles = tables.column_titles(tables.table_of(rows[0])) if rows[0].tag == "tr" else []
        holder = rows[0].parent or rows[0]
        for head in (rows[0].sibling(-1), holder.sibling(-1)):
            if head and not self._titles and tables.is_head_of(head, rows[0]):
                self._titles = [cell.text for cell in head.children]

    def title(self, column: int) -> str:
        return self._titles[column] if column < len(self._titles) else ""

    def _is_common(self, slot: Slot) -> bool:
        return len(slot.found) >= self._count / 2

    def _attributes(self, slot: Slot) -> Iterator[Value]:
        hrefs = [box.attribute("href").strip() for box in slot.boxes]
        if slot.tag == "a" and not slot.many and _varies(slot, "href"):
            if fmean(bool(href) and not href.lower().startswith(("#", "javascript:")) for href in hrefs) > 0.5:
                yield Value(slot, "href", role=Role.LINK)
        elif slot.tag == "img":
            for source in _IMAGE_SOURCES:
                is_inline = slot.boxes[0].attribute(source).startswith("data:")
                if _share(slot, source) > 0.5 and _varies(slot, source) and not is_inline:
                    first = r"@match '\S*[^\s,]' | @url" if source.endswith("srcset") else ""
                    yield Value(slot, source, "images" if slot.many else "image", Role.LINK, filter=first)
                    break
            if _share(slot, "alt") > 0.5 and _varies(slot, "alt") and not any(row.size for row in slot.found):
                yield Value(slot, "alt", "title")
        elif not any(slot.texts):
            yield from self._unwritten(slot)
        if not slot.parent:
            for name in filter(IDENTIFYING.fullmatch, slot.boxes[0].node.attrs):
                yield Value(slot, name, as_name(name.removeprefix("data-")))

    def _unwritten(self, slot: Slot) -> Iterator[Value]:
        """The value of an element without text, such as a row of stars."""
        if slot.many or not slot.boxes[0].word:
            return
        names = ("content", "data-rating", "data-value", "data-score", "aria-label", "title")
        if name := next((name for name in names if _share(slot, name) > 0.5 and _varies(slot, name)), None):
            yield Value(slot, name)
        elif re.search("rating|stars", slot.boxes[0].attribute("class")):
            classes = list(zip(*(box.attribute("class").split() for box in slot.boxes), strict=False))
            if (at := next((i for i, words in enumerate(classes) if len(set(words)) > 1), None)) is not None:
                regex = r"\S+$" if at == len(classes) - 1 else rf"(?:\S+\s+){{{at}}}(\S+)"
                yield Value(slot, "class", "rating", filter=f"@match '{regex}'")

    def _text(self, slot: Slot, name: str = "") -> Iterator[Value]:
        if not any(slot.texts):
            return
        if slot.tag == "time" and _share(slot, "datetime") == 1:
            yield Value(slot, "datetime", name, Role.DATE)
        elif _has_raised_cents(slot):
            yield Value(slot, "", name, filter=r"@replace '(?=\d\d$)' . | @number .")
        elif _share(slot, "title") == 1 and any(map(_is_cut_short, slot.boxes)):
            yield Value(slot, "title", name)
        else:
            yield Value(slot, "", name, spare=not name and self._is_noise(slot))

    def _is_noise(self, slot: Slot) -> bool:
        """Captions, buttons and marks, which tell nothing about a record."""
        if not any(re.search(r"[\w★]", text) for text in slot.texts):
            return True
        if (slot.tag == "dt" and slot.parent) or all(text.endswith(":") for text in slot.texts):
            return True
        if not slot.is_constant or not self._is_common(slot):
            return False
        telling = re.search("stock|avail|status|price|badge|categ|type|locat|brand|author|compan", slot.boxes[0].word)
        return telling is None and not naming.name_by_content(slot.texts)

    def _cell(self, slot: Slot, column: int) -> Iterator[Value] | None:
        """A cell is one value, named by its column, unless it is laid out like a card."""
        title = self.title(column)
        name = as_name(title.replace("#", " number ").replace("%", " percent ")).lower()
        parts = [child for child in slot.children if self._is_common(child) and any(child.texts)]
        if len(parts) > 1 and any(part.tag not in INLINE for part in parts) and not _is_running_text(slot):
            return None
        if not name:
            return None

        def values() -> Iterator[Value]:
            yield from self._text(slot, name)
            for value in self._inside(slot, 1):
                is_link = value.role is Role.LINK and self._is_common(value.slot)
                suffix = "image" if value.name == "image" else "url"
                yield value._replace(name=f"{name}_{suffix}") if is_link else value._replace(spare=True)

        return values()

    def _inside(self, slot: Slot, depth: int) -> Iterator[Value]:
        for child in slot.children if depth < _DEEPEST else ():
            if child.boxes[0] in self._every_row:  # a reply inside a comment is a record of its own
                continue
            # What few rows have is a field only if the page's author made it one.
            is_field = child.boxes[0].hooks or child.label or child.tag not in INLINE or child.tag in ("a", "s")
            is_rare = len(child.found) < self._count / 10 and not child.boxes[0].is_named
            is_kept = child.tag not in _CONTROLS and (self._is_common(child) or (is_field and not is_rare))
            for value in self.values(child, depth + 1):
                yield value if is_kept or child.tag in CELLS else value._replace(spare=True)

    def values(self, slot: Slot, depth: int = 0) -> Iterator[Value]:
        row, (box, *_) = next(iter(slot.found.items()))
        if self._titles and box in row.grid and (cell := self._cell(slot, row.grid.index(box))):
            yield from cell
            return
        inside = self._inside(slot, depth)
        own = slot.own_texts
        has_words = len(own) >= len(slot.boxes) / 4
        # "by" before an author is a caption, not a value.
        is_caption = len(own) > 1 and len(set(own)) == 1 and any(any(child.texts) for child in slot.children)
        if slot.parent and slot.children and len(slot.boxes) > 1 and all(map(is_price, slot.texts)) and _is_split(slot):
            yield from self._text(slot)
            yield from (value._replace(spare=True) for value in inside)
            return
        if has_words and len(slot.children) == 1 and (label := naming.caption(slot.children[0].texts, whole=True)):
            yield Value(slot, OWN_TEXT, label)
            return
        if _is_running_text(slot) or (has_words and not is_caption):
            yield from self._text(slot)
            yield from self._attributes(slot)
            if has_words and slot.children:
                yield Value(slot, OWN_TEXT, spare=True)
            is_prose = not has_words or fmean(map(len, own)) > _PROSE
            for value in inside:
                yield value if self._stands_out(value, is_prose) else value._replace(spare=True)
            return
        found = list(inside)
        texts = [value for value in found if not value.spare and not value.read]
        if not is_caption and _is_one_text(slot, [value.slot for value in texts]):
            yield from self._text(slot)
            found = [value._replace(spare=True) if value in texts else value for value in found]
        else:
            found += [value._replace(spare=True) for value in self._text(slot)]
        yield from found
        yield from self._attributes(slot)

    def _stands_out(self, value: Value, in_prose: bool) -> bool:
        """Whether an element in a text is a value of its own."""
        slot = value.slot
        is_field = not value.read and naming.given_name(slot, set()) in FIELD_WORDS
        if len(slot.found) < 0.8 * self._count or slot.many:
            return is_field and not in_prose
        is_first = slot.tag in ("a", "img") and len(slot.found) == self._count and not slot.boxes[0].place
        return is_field or is_first or not in_prose

    def is_asked_for(self, value: Value) -> bool:
        return any(hit.box in value.slot.boxes and value.read in ("", OWN_TEXT) for hit in self._hits)

    def asked_attributes(self, slot: Slot) -> Iterator[Value]:
        for hit in self._hits:
            if is_plain(hit.attribute) and any(box.holds(hit.box) for box in slot.boxes):
                if hit.box in slot.boxes:
                    role = Role.LINK if hit.attribute in ("href", *_IMAGE_SOURCES) else Role.TEXT
                    yield Value(slot, hit.attribute, role=role, spare=True)
                for child in slot.children:
                    yield from self.asked_attributes(child)
                return
