"""A group of like elements, and how much it looks like a page's main records.

Many rows, much text and several parts that all rows share count for it; lying in a menu or being prose counts against.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Hashable
from functools import cached_property
from itertools import islice, pairwise
from statistics import fmean

from declarative.authoring.init.markup import tables
from declarative.authoring.init.markup.boxes import CELLS, HEADINGS, INLINE, Box, Zone
from declarative.authoring.init.sampling import spread
from declarative.authoring.init.texts import PRICE_SIGN, day_signs
from declarative.authoring.init.words import word_set
from declarative.extraction.recognize.links import leads_nowhere

SAMPLE = 40
LIST_ITEMS = word_set("li tr dt article")
_BOXES_READ = 150
_LONG_TEXT = 400
_SENTENCE = 70
_PICTURE = 16  # the characters that a row without text is worth
_MENU_ITEM = 20
_LEAST_SCORE = 4.0
_MOST_FOLLOWERS = 6
# Only a hint for ranking, and so much quicker than reading the amounts.

# The way from a row to one of its values.
Part = tuple[Hashable, ...]


def _are_twins(boxes: list[Box]) -> bool:
    return all(box.hooks == boxes[0].hooks and box.descendant_count < 2 for box in boxes)


def _is_told_by_place(child: Box, box: Box, row: Box) -> bool:
    """Whether only its place tells the child from its siblings, as with a table's cells."""
    if child.tag in CELLS:
        return True
    is_small = child.tag in ("div", "span", "p") and child.descendant_count < 2
    if not is_small or box.own or len(box.children) > 12:
        return False
    return not child.is_named or (box is row and _are_twins(box.children))


def _children_with_paths(box: Box, path: Part, row: Box) -> list[tuple[Box, Part]]:
    found: list[tuple[Box, Part]] = []
    for place, child in enumerate(box.grid[:_BOXES_READ]):
        if not (place and child is box.grid[place - 1]):
            found.append((child, (*path, child.tag, place if _is_told_by_place(child, box, row) else None)))
    return found


def _parts(row: Box) -> set[Part]:
    """The kinds of value in a row. A run of like items is one kind, so that a wrapper gains nothing from it."""
    found: set[Part] = set()
    todo: list[tuple[Box, Part]] = [(row, ())]
    for box, path in islice(todo, _BOXES_READ):
        if box.own or box.tag == "img":
            found.add((*path, box.kind[1] if box.is_named and box is not row else ""))
        if box.tag in CELLS and box.size and len(path) == 2:
            found.add((*path, ""))
        if len(todo) < _BOXES_READ:
            todo += _children_with_paths(box, path, row)
    return found


def _likeness(one: set[Part], other: set[Part]) -> float:
    return len(one & other) / max(len(one | other), 1)


def _are_alike(one: Box, other: Box) -> bool:
    cells = [cell.kind for cell in one.children if cell.tag in CELLS and cell.is_named]
    if len(cells) > 1 and cells == [cell.kind for cell in other.children if cell.is_named]:
        return True  # the stripes of one table, whatever their cells hold
    return _likeness(_parts(one), _parts(other)) > 0.6


def _starts_alike(run: list[Box], row: Box) -> bool:
    """Whether the first of the run that shows anything is like the row."""
    return any(_are_alike(box, row) for box in [box for box in run if box.size or box.children][:1])


def _are_table_rows(rows: list[Box]) -> bool:
    return len(rows) > 1 and all(len(row.children) > 1 and _parts(row) == _parts(rows[0]) for row in rows)


def _link_sorts(row: Box) -> set[Hashable]:
    """For each link with a text: how it is marked up, and the folder that it leads into."""
    links = (box for box in islice(row.walk(), _BOXES_READ) if box.size and box.is_link)
    folders = ((box, re.match(r"(?:[^/]*//[^/]*)?/?(?:[^/\d?]*/(?=[^?#]))?", box.attribute("href"))) for box in links)
    marked = ((box, folder[0]) for box, folder in folders if folder and not leads_nowhere(box.attribute("href")))
    return {(box.kind, (box.parent or box).kind, folder) for box, folder in marked}


def _is_question(row: Box) -> bool:
    first = next((box for box in islice(row.walk(), 20) if box.own > 3), None)
    return first is not None and first.size < _LONG_TEXT and first.text.endswith("?")


def has_one_headline(row: Box) -> bool:
    headings = [box for box in islice(row.walk(), _BOXES_READ) if box.tag in HEADINGS]
    if len(headings) != 1 or headings[0].size < _MENU_ITEM:
        return False
    near = (*headings[0].children, *islice(headings[0].ancestors(), 4))
    return any(box.is_link and row.holds(box) and not leads_nowhere(box.attribute("href")) for box in near)


def _is_in_prose(box: Box) -> bool:
    holder = box.parent
    return holder is not None and holder.tag != "pre" and holder.own > _SENTENCE * len(holder.children) / 3


class RowGroup:
    """Rows in document order. A row's `followers` are the siblings after it that belong to its record."""

    def __init__(self, rows: list[Box]) -> None:
        self.rows = rows
        self.tag = rows[0].tag
        self.zone = rows[0].zone

    @cached_property
    def members(self) -> frozenset[Box]:
        return frozenset(self.rows)

    @cached_property
    def sample(self) -> list[Box]:
        return spread(self.rows, SAMPLE)

    def _between(self, row: Box) -> list[Box]:
        """The siblings from a row up to the next one."""
        found: list[Box] = []
        for box in row.siblings[row.place + 1 : row.place + 1 + _MOST_FOLLOWERS]:
            ends_section = row.tag in HEADINGS and box.tag in HEADINGS and box.tag <= row.tag
            if box in self.members or ends_section or (row.tag == "dt" and box.tag != "dd"):
                break
            found.append(box)
        return found

    def _starts_late(self) -> bool:
        """Whether the row before the first is like the one before the second, so that records begin there."""
        before, later = self.rows[0].sibling(-1), self.rows[1].sibling(-1)
        if before is None or later is None:
            return False
        return before.size > 0 and _are_alike(before, later) and not tables.is_header(before)

    @cached_property
    def _reach(self) -> int:
        """How many siblings a record may take in."""
        if self.tag == "dt" or self.tag in HEADINGS:
            return _MOST_FOLLOWERS
        if self.tag != "tr" or len(self.rows) < 3:
            return 0
        # Records of several table rows repeat with a fixed period, and their later rows are unlike the first.
        runs = [(row, self._between(row)) for row in self.sample[:-1]]
        period, count = Counter(len(run) for _, run in runs).most_common(1)[0]
        if not 0 < period <= 3 or count < 0.8 * len(runs):
            return 0
        if fmean(_starts_alike(run, row) for row, run in runs) > 0.5 or self._starts_late():
            return 0
        # Like rows under a row of one cell are records under their heading.
        are_sections = (len(row.children) == 1 and _are_table_rows(run) for row, run in runs)
        return 0 if all(are_sections) else period

    def followers(self, row: Box) -> list[Box]:
        if not self._reach:
            return []
        return self._between(row)[: self._reach]

    def record_size(self, row: Box) -> int:
        return row.size + sum(box.size for box in self.followers(row))

    def parts(self, row: Box) -> set[Part]:
        later = ((index, part) for index, box in enumerate(self.followers(row)[:2]) for part in _parts(box))
        return _parts(row) | set(later)

    @cached_property
    def shared(self) -> set[Part]:
        """The parts that most rows have."""
        counts = Counter(part for row in self.sample for part in self.parts(row))
        return {part for part, count in counts.items() if count > len(self.sample) / 2}

    def fit(self, row: Box) -> float:
        """How much of what most rows have this row has too."""
        return len(self.parts(row) & self.shared) / max(len(self.shared), 1)

    @cached_property
    def evenness(self) -> float:
        return fmean(map(self.fit, self.sample))

    @cached_property
    def is_linked(self) -> bool:
        return fmean(any(box.is_link for box in islice(row.walk(), _BOXES_READ)) for row in self.sample) > 0.6

    @cached_property
    def is_teasers(self) -> bool:
        """Whether the rows have several parts, and each leads to a page of its own."""
        if len(self.shared) < 2 or not self.is_linked:
            return False
        links = (
            tuple(box.attribute("href") for box in islice(row.walk(), _BOXES_READ) if box.is_link)
            for row in self.sample
        )
        return len({each for each in links if not all(map(leads_nowhere, each))}) > 0.7 * len(self.sample)

    @cached_property
    def _usual_links(self) -> set[Hashable]:
        counts = Counter(sort for row in self.sample for sort in _link_sorts(row))
        return {sort for sort, count in counts.items() if count > 0.7 * len(self.sample)} if self.is_teasers else set()

    def leads_alike(self, row: Box) -> bool:
        """Whether it links to a page like those of most rows, and in the same way."""
        return not self._usual_links.isdisjoint(_link_sorts(row))

    @cached_property
    def is_priced(self) -> bool:
        return fmean(row.size < 3 * _LONG_TEXT and bool(PRICE_SIGN.search(row.text)) for row in self.sample) > 0.5

    @cached_property
    def is_titled(self) -> bool:
        """Whether the rows have a heading with a link, as a film above its showings has."""
        links = (box for row in self.sample for box in islice(row.walk(), 40) if box.is_link and box.size)
        titled = [box for box in links if any(each.tag in HEADINGS for each in (box.parent or box, *box.children))]
        return sum(not leads_nowhere(box.attribute("href")) for box in titled) > len(self.sample) / 2

    @cached_property
    def is_headlines(self) -> bool:
        """Whether nearly each row has one heading, which is as long as a headline and leads to a page."""
        return self.tag not in HEADINGS and fmean(map(has_one_headline, self.sample)) > 0.8

    @cached_property
    def is_dated(self) -> bool:
        """Whether the rows are short, and nearly each names one day of its own."""
        days = [set(day_signs(row.text)) if row.size < _LONG_TEXT else set() for row in self.sample]
        single = [frozenset(each) for each in days if 0 < len(each) < 3]
        return len(single) > 0.7 * len(days) and len(set(single)) > max(2, len(single) / 4)

    @cached_property
    def variety(self) -> float:
        """The share of rows that differ. Small tables that repeat their labels are the details of other records."""
        boxes = self.sample
        if len(self.shared) == 2 and len({row.parent for row in boxes}) > 2 and not self.is_dated:
            boxes = [(row.children or [row])[0] for row in boxes]
        texts = [box.text for box in boxes if 0 < box.size < _LONG_TEXT]
        if not texts:
            return 1.0
        return len(set(texts)) / len(texts)

    @cached_property
    def size(self) -> int:
        return sum(row.size for row in self.rows)

    @property
    def is_terse(self) -> bool:
        """Whether the rows are short links and no more, as a menu's are."""
        return len(self.shared) < 2 and self.is_linked and self.size < _MENU_ITEM * len(self.rows)

    @property
    def nested_count(self) -> int:
        """How many rows hold the next one."""
        return sum(one.holds(other) for one, other in pairwise(self.rows))

    @cached_property
    def _starts(self) -> list[int]:
        return [row.number for row in self.rows]

    def row_of(self, box: Box) -> Box | None:
        """The row whose record holds the box."""
        index = bisect_right(self._starts, box.number)
        if not index:
            return None
        row = self.rows[index - 1]
        if any(part.holds(box) for part in (row, *self.followers(row))):
            return row
        return None

    @cached_property
    def _is_prose(self) -> bool:
        return self.tag == "p" and fmean(row.own for row in self.sample) > _SENTENCE

    def _weight_of_tag(self) -> float:
        """How much this kind of element tends to be a record."""
        if self.tag in INLINE or self.tag in CELLS:
            return 0.85 if self.tag == "a" or len(self.shared) > 1 else 0.3
        if self._is_prose:
            return 0.1
        if self.tag == "p":
            return 0.8
        if self.tag in HEADINGS or self.tag == "section":
            return 0.6
        if self.tag == "tr" and tables.is_in_calendar(self.rows[0]):
            return 0.1
        if self.tag == "tr" and tables.column_titles(self.rows[0]):
            return 1.6 if self.is_teasers else 2.0
        return 1.0

    def _plausibility(self) -> float:
        factor = self._weight_of_tag() * min(1.0, 1.5 * self.variety)
        if all(row.is_named for row in self.sample):
            factor *= 1.05
        if len(self.shared) < 2:
            factor *= 0.5 if self.is_linked or self.tag in LIST_ITEMS else 0.2
        if self.is_priced or (self.is_dated and self.tag not in INLINE):
            factor *= 1.5
        if self.is_teasers:
            factor *= 1.5
        elif fmean(map(_is_question, self.sample)) > 0.6:  # what is asked often, below the records
            factor *= 0.4
        if len(self.rows) < 4:  # any two things share something, so what they do not share counts too
            factor *= fmean(_likeness(self.parts(row), self.shared) for row in self.rows) ** 2
        return factor * (1 - self.nested_count / len(self.rows)) ** 2

    @cached_property
    def score(self) -> float:
        text = fmean(min(self.record_size(row) or _PICTURE, _LONG_TEXT) ** 0.5 for row in self.sample)
        richness = min(len(self.shared), 7)
        zone = self.zone.value
        if self.zone is Zone.DOUBTFUL and richness > 2:
            zone = 0.4  # a restaurant's menu is named like a site's, but its rows have more to them
        return float(
            (len(self.rows) - 1) ** 0.7 * text * richness**0.7 * self.evenness**2 * zone * self._plausibility()
        )

    @property
    def promise(self) -> float:
        """A quick stand-in for the score."""
        text = min(self.size / len(self.rows) or _PICTURE, _LONG_TEXT)
        return float(len(self.rows) ** 0.7 * text**0.5 * self.zone.value)

    @property
    def is_credible(self) -> bool:
        if self.zone is Zone.FRAME or self.score < _LEAST_SCORE or self._is_prose:
            return False
        if self.tag in INLINE and fmean(map(_is_in_prose, self.sample)) > 0.5:
            return False
        if self.tag not in INLINE and self.is_dated:
            return True
        if len(self.shared) > 1:
            return self.tag != "p" or self.is_linked or len(self.shared) > 2
        return self.zone is Zone.CONTENT and len(self.rows) > 2 and (self.is_linked or self.tag in LIST_ITEMS)
