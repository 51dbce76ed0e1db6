"""What each record shows, and which of it no field gives yet."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from declarative.authoring.init.listings.attributes import is_for_screen_readers, leads_to_a_page, states_its_text
from declarative.authoring.init.listings.records import Records
from declarative.authoring.init.markup.boxes import Box
from declarative.authoring.init.markup.slot_query import OWN_TEXT
from declarative.authoring.init.markup.slots import label_of
from declarative.authoring.init.texts import clocks_in, is_fact
from declarative.engine.discovery.urls import without_tracking
from declarative.extraction.documents.html import HTML

Matches = Mapping[Box, Sequence[Box]]
_BOXES_READ = 600
_LONGEST_HOUR = 12


class Shown(NamedTuple):
    """The words directly in an element, or with `is_link` its address."""

    row: Box
    box: Box
    text: str
    is_link: bool = False

    @property
    def is_vital(self) -> bool:
        """Whether a record is useless without it, as without a link, a date, a time or an amount."""
        return self.is_link or re.search(r"\d", self.text) is not None or is_fact(self.text, self.box.lang)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()


def _visible(row: Box, records: Records) -> Iterator[Box]:
    """A record's boxes, less hidden ones and those of a record inside it."""
    todo, members = records.tops(row)[::-1], records.group.members
    while todo:
        box = todo.pop()
        yield box
        todo += [child for child in reversed(box.children) if child is row or not (child in members or child.is_hidden)]


def _is_label(box: Box, text: str) -> bool:
    if re.search(r"\d", text):
        return False
    after = box.sibling(1)
    is_term = after is not None and bool(label_of(after) or (box.place == 0 and box.parent and label_of(box.parent)))
    return is_term or (text.endswith(":") and len(text.split()) < 3) or is_for_screen_readers(box)


def _whole_hour(shown: Shown) -> Shown:
    """An hour's "pm" may have an element of its own."""
    holder = shown.box.parent
    if holder and shown.box.size < holder.size < _LONGEST_HOUR and clocks_in(holder.text) == [holder.text]:
        return shown._replace(box=holder, text=holder.text)
    return shown


def _shown_in(row: Box, records: Records) -> Iterator[Shown]:
    for box in islice(_visible(row, records), _BOXES_READ):
        if box.own and _letters(text := HTML.tidy_own_text(box.node)) and not _is_label(box, text):
            yield _whole_hour(Shown(row, box, text))
        if box.is_link and leads_to_a_page(box):
            yield Shown(row, box, without_tracking(box.attribute("href").strip()), is_link=True)


class Coverage:
    """Captions and buttons, which most rows have alike, need no field. Nor does what repeats a field's value."""

    def __init__(self, records: Records) -> None:
        rows = records.rows
        self._read: set[Box] = set()
        self._texts: dict[Box, list[str]] = {row: [] for row in rows}
        self._addresses: dict[Box, set[str]] = {row: set() for row in rows}
        shown = [each for row in rows for each in _shown_in(row, records)]
        self._counts = Counter(text for _, text in {(each.row, each.text) for each in shown})
        self._paths = Counter(path for _, path in {(each.row, _path(each.text)) for each in shown if each.is_link})
        self._left = [each for each in shown if not self._is_furniture(each)]

    def _is_furniture(self, shown: Shown) -> bool:
        count, rows = self._counts[shown.text], len(self._texts)
        if shown.is_link:
            return count > max(1, 0.95 * rows)
        if is_fact(shown.text, shown.box.lang):
            return False
        return count >= max(2, rows if shown.is_vital else 0.6 * rows)

    def add(self, matches: Matches, read: str) -> None:
        """Takes note of what a field gives."""
        for row, boxes in matches.items():
            for box in boxes:
                if read == "href":
                    self._addresses[row].add(without_tracking(box.attribute("href").strip()))
                elif read == OWN_TEXT:
                    self._read.add(box)
                    self._texts[row].append(_letters(HTML.tidy_own_text(box.node)))
                elif read in ("", "title") or (read == "datetime" and states_its_text(box)):
                    self._read.update(islice(box.walk(), _BOXES_READ))
                    self._texts[row].append(_letters(box.text))

    def _has_link(self, link: Shown) -> bool:
        given = self._addresses[link.row]
        # A picture's link to the record's own page may differ in what it tells the site about the click.
        is_variant = not link.box.size and self._paths[_path(link.text)] == 1
        return link.text in given or (is_variant and _path(link.text) in map(_path, given))

    def _has_text(self, shown: Shown) -> bool:
        if shown.box in self._read:
            return True
        letters, given = _letters(shown.text), self._texts[shown.row]
        if len(letters) <= 5:
            return letters in given
        # "Add Red mug to cart" only repeats the title.
        rests = (letters.replace(text, "", 1) for text in given if len(text) > len(letters) / 3 and text in letters)
        return any(letters in text for text in given) or any(not re.search(r"\d", rest) for rest in rests)

    def left(self) -> list[Shown]:
        self._left = [each for each in self._left if not (self._has_link if each.is_link else self._has_text)(each)]
        return self._left


def _path(address: str) -> str:
    return address.partition("?")[0]
