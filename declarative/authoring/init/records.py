"""Finding the elements that are a page's main records.

Elements that could be of one kind are grouped in several ways, and each group is scored: many rows, much text and
several parts that all rows share count for it; lying in a menu or being prose counts against it.
"""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from itertools import islice, pairwise
from statistics import fmean

from declarative.authoring.init import tables
from declarative.authoring.init.outline import CELLS, HEADINGS, INLINE, Box, Zone, span, spread

_GROUPS_SCORED = 120
_SAMPLE = 40
_BOXES_READ = 150
_LONG_TEXT = 400
_SENTENCE = 70
_PICTURE = 16  # the characters that a row without text is worth
_MENU_ITEM = 20
_LEAST_SCORE = 4.0
_MOST_FOLLOWERS = 6
_NEVER_ROWS = frozenset({"html", "body", "thead", "tfoot", "dd", "button", "label", "pre"})
_LIST_ITEMS = frozenset({"li", "tr", "dt", "article"})
_PRICE = re.compile(r"[$€£¥₹]\s?\d|\d\s?[€£₽]")

Part = tuple[Hashable, ...]


def _are_twins(boxes: list[Box]) -> bool:
    return all(box.hooks == boxes[0].hooks and box.last - box.number < 2 for box in boxes)


def _parts(row: Box) -> set[Part]:
    """The kinds of value in a row. A run of like items is one kind, so that a wrapper gains nothing from it."""
    found: set[Part] = set()
    todo: list[tuple[Box, Part]] = [(row, ())]
    for box, path in islice(todo, _BOXES_READ):
        if box.own or box.tag == "img":
            found.add((*path, box.kind[1] if box.is_named and box is not row else ""))
        for place, child in enumerate(box.grid[:_BOXES_READ]):
            if place and child is box.grid[place - 1]:
                continue
            is_small = child.tag in ("div", "span", "p") and child.last - child.number < 2
            is_slot = child.tag in CELLS or (is_small and not box.own and len(box.children) <= 12)
            is_slot = is_slot and (
                child.tag in CELLS or not child.is_named or (box is row and _are_twins(box.children))
            )
            if len(todo) < _BOXES_READ:
                todo.append((child, (*path, child.tag, place if is_slot else None)))
        if box.tag in CELLS and box.size and len(path) == 2:
            found.add((*path, ""))
    return found


def _is_in_prose(box: Box) -> bool:
    return (
        box.parent is not None and box.parent.tag != "pre" and box.parent.own > _SENTENCE * len(box.parent.children) / 3
    )


class Group:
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
        return spread(self.rows, _SAMPLE)

    def _between(self, row: Box) -> list[Box]:
        found: list[Box] = []
        while len(found) < _MOST_FOLLOWERS and (box := row.sibling(len(found) + 1)) and box not in self.members:
            ends_section = row.tag in HEADINGS and box.tag in HEADINGS and box.tag <= row.tag
            if ends_section or (row.tag == "dt" and box.tag != "dd"):
                break
            found.append(box)
        return found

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
        if fmean(bool(run) and _likeness(_parts(run[0]), _parts(row)) > 0.6 for row, run in runs) > 0.5:
            return 0
        before, later = self.rows[0].sibling(-1), self.rows[1].sibling(-1)
        starts_late = before and later and before.size and _likeness(_parts(before), _parts(later)) > 0.6
        return 0 if starts_late and before and not tables.is_header(before) else period

    def followers(self, row: Box) -> list[Box]:
        return self._between(row)[: self._reach] if self._reach else []

    def parts(self, row: Box) -> set[Part]:
        later = ((index, part) for index, box in enumerate(self.followers(row)[:2]) for part in _parts(box))
        return _parts(row) | set(later)

    @cached_property
    def shared(self) -> set[Part]:
        counts = Counter(part for row in self.sample for part in self.parts(row))
        return {part for part, count in counts.items() if count > len(self.sample) / 2}

    def fit(self, row: Box) -> float:
        """How much of what most rows have this row has too."""
        return len(self.parts(row) & self.shared) / len(self.shared) if self.shared else 0.0

    @cached_property
    def evenness(self) -> float:
        return fmean(map(self.fit, self.sample))

    @cached_property
    def is_linked(self) -> bool:
        return fmean(any(box.is_link for box in islice(row.walk(), _BOXES_READ)) for row in self.sample) > 0.6

    @cached_property
    def is_priced(self) -> bool:
        return fmean(row.size < 3 * _LONG_TEXT and _PRICE.search(row.text) is not None for row in self.sample) > 0.5

    @cached_property
    def variety(self) -> float:
        """The share of rows that differ. Small tables that repeat their labels are the details of other records."""
        has_labels = len(self.shared) == 2 and len({row.parent for row in self.sample}) > 2
        boxes = (row.children[0] if has_labels and row.children else row for row in self.sample)
        texts = [box.text for box in boxes if 0 < box.size < _LONG_TEXT]
        return len(set(texts)) / len(texts) if texts else 1.0

    @cached_property
    def size(self) -> int:
        return sum(row.size for row in self.rows)

    @property
    def is_terse(self) -> bool:
        """Whether the rows are short links and no more, as a menu's are."""
        return len(self.shared) < 2 and self.is_linked and self.size < _MENU_ITEM * len(self.rows)

    @cached_property
    def _starts(self) -> list[int]:
        return [row.number for row in self.rows]

    def row_of(self, box: Box) -> Box | None:
        """The row whose record holds the box."""
        if not (index := bisect_right(self._starts, box.number)):
            return None
        row = self.rows[index - 1]
        return row if any(part.holds(box) for part in (row, *self.followers(row))) else None

    @cached_property
    def _is_prose(self) -> bool:
        return self.tag == "p" and fmean(row.own for row in self.sample) > _SENTENCE

    def _plausibility(self) -> float:
        """How much this kind of element tends to be a record."""
        richness = len(self.shared)
        factor = 1.05 if all(row.is_named for row in self.sample) else 1.0
        if self.tag in INLINE or self.tag in CELLS:
            factor *= 0.85 if self.tag == "a" or richness > 1 else 0.3
        elif self.tag == "p":
            factor *= 0.1 if self._is_prose else 0.8
        elif self.tag in HEADINGS or self.tag == "section":
            factor *= 0.6
        elif self.tag == "tr" and tables.header_rows(tables.table_of(self.rows[0])):
            factor *= 1.6
        if richness < 2:
            factor *= 0.5 if self.is_linked or self.tag in _LIST_ITEMS else 0.2
        if self.is_priced:
            factor *= 1.5
        factor *= min(1.0, 1.5 * self.variety)
        if len(self.rows) < 4:  # any two things share something, so what they do not share counts too
            factor *= fmean(_likeness(self.parts(row), self.shared) for row in self.rows) ** 2
        nested = sum(one.holds(other) for one, other in pairwise(self.rows))
        return factor * (1 - nested / len(self.rows)) ** 2

    @cached_property
    def score(self) -> float:
        sizes = (row.size + sum(box.size for box in self.followers(row)) or _PICTURE for row in self.sample)
        text = fmean(min(size, _LONG_TEXT) ** 0.5 for size in sizes)
        richness = min(len(self.shared), 7)
        # A restaurant's menu is named like a site's, but its rows have more to them.
        zone = 0.4 if self.zone is Zone.DOUBTFUL and richness > 2 else self.zone.value
        return float(
            (len(self.rows) - 1) ** 0.7 * text * richness**0.7 * self.evenness**2 * zone * self._plausibility()
        )

    @property
    def is_credible(self) -> bool:
        if self.zone is Zone.FRAME or self.score < _LEAST_SCORE:
            return False
        if self.tag in INLINE and fmean(_is_in_prose(row) for row in self.sample) > 0.5:
            return False
        if len(self.shared) > 1:
            return self.tag != "p" or (not self._is_prose and (self.is_linked or len(self.shared) > 2))
        return self.zone is Zone.CONTENT and len(self.rows) > 2 and (self.is_linked or self.tag in _LIST_ITEMS)


def _likeness(one: set[Part], other: set[Part]) -> float:
    return len(one & other) / max(len(one | other), 1)


def _keys(box: Box, parent: Box, table: Hashable) -> Iterator[Hashable]:
    """The groups that a box may be in: with its siblings, with its cousins, and with all that share a hook."""
    above = parent.parent or parent
    setting = (parent.kind, above.kind, (above.parent or above).kind)
    yield parent.number
    yield setting, table
    if box.tag == "tr":
        yield parent.number, len(box.children)
    if box.hooks:
        yield parent.number, box.hooks
        yield setting, box.hooks, table
    if box.is_named:
        for hook in box.hooks[:3]:
            yield hook.css, table
            yield parent.number, hook.css


def _groups(boxes: list[Box]) -> list[Group]:
    found: defaultdict[Hashable, list[Box]] = defaultdict(list)
    headers: set[Box] = set()
    titles: dict[Box, Hashable] = {}
    for box in boxes:
        if box.tag == "table":
            headers.update(tables.header_rows(box))
            # The first title may say what a table's records are, as in "Class" and "Enum" beside "Description".
            titles.update(
                dict.fromkeys(box.children, (len(heads := tables.column_titles(box)), *heads[len(heads) > 1 :]))
            )
        if not box.parent or box.tag in _NEVER_ROWS or not (box.size or box.children):
            continue
        if (box.tag in CELLS and len(box.children) < 2) or box in headers:
            continue
        if box.tag == "tr" and (box.parent.tag != "tbody" or tables.is_header(box)):
            continue
        for key in _keys(box, box.parent, titles.get(box.parent)):
            found[box.tag, box.zone.name, key].append(box)
    distinct = {(rows[0], len(rows), sum(row.number for row in rows)): rows for rows in found.values() if len(rows) > 1}
    return [Group(rows) for rows in distinct.values()]


def _promise(group: Group) -> float:
    """A quick stand-in for the score."""
    return float(
        len(group.rows) ** 0.7 * min(group.size / len(group.rows) or _PICTURE, _LONG_TEXT) ** 0.5 * group.zone.value
    )


def _rank(group: Group, title: Box | None) -> float:
    """The score, less what hints at a menu that nothing marks as one: short links, or a place above the title."""
    is_above = title is not None and group.rows[-1].last < title.number
    return group.score * (0.5 if group.is_terse else 1) * (0.4 if is_above else 1)


def _wraps(outer: Group, inner: Group, share: float) -> bool:
    """Whether the rows of `outer` are only holders, such as a grid's lines or a list's chapters."""
    if len(inner.rows) <= len(outer.rows) or inner.evenness < 0.75 or inner.tag == "p":
        return False
    is_item = inner.tag in _LIST_ITEMS and inner.is_linked
    if len(inner.rows) < 1.5 * len(outer.rows) and not (is_item and outer.tag not in _LIST_ITEMS):
        return False
    if len(inner.shared) == 2 and inner.variety < 0.4:
        return False
    is_tile = inner.tag in CELLS and len(inner.shared) > 2
    if not (is_item or is_tile or len(inner.shared) >= max(2, len(outer.shared) - 2)):
        return False
    if (inner.zone is not outer.zone and len(inner.shared) < 3) or (outer.is_priced and not inner.is_priced):
        return False
    if not is_item and inner.evenness < 0.9:
        return False
    held = [row for row in inner.sample if (holder := outer.row_of(row)) and holder is not row]
    whole = outer.size + sum(box.size for row in outer.rows for box in outer.followers(row))
    return inner.size * len(held) / len(inner.sample) > share * whole


def _widens(group: Group, wider: Group) -> bool:
    """Whether `wider` adds rows of the same kind, such as the cards that are not on sale."""
    if wider.tag != group.tag or len(wider.rows) <= len(group.rows) or not group.members < wider.members:
        return False
    added = spread([row for row in wider.rows if row not in group.members], _SAMPLE)
    if any(group.row_of(row) for row in added) or any(one.holds(other) for one, other in pairwise(wider.rows)):
        return False
    # Under the same header, a table row that only leaves cells empty is of the same kind.
    return fmean(group.fit(r) >= 0.6 or (r.tag == "tr" and group.parts(r) <= group.shared) for r in added) > 0.7


def _without_strays(group: Group, kept: set[Box | None]) -> Group:
    """The group less spacers, subheadings and advertisements. A record that only lacks values stays."""
    usual = [row for row in group.sample if group.fit(row) >= 0.5]
    if not usual:
        return group
    hooks = {hook for row in usual for hook in row.hooks}
    constant = {hook for hook in hooks if all(hook in row.hooks for row in usual)}
    width = Counter(len(row.children) for row in usual).most_common(1)[0][0]

    def is_stray(row: Box) -> bool:
        if not row.size:
            return not any(box.tag == "img" or box.is_link for box in row.walk())
        if row.tag == "tr" and len(row.children) < width and all(cell.parent is row for cell in row.grid):
            return len(row.children) == 1 or (group.fit(row) < 0.5 and any(span(c) > 1 for c in row.children))
        looks_usual = constant <= set(row.hooks) <= hooks
        is_other = len(group.parts(row) - group.shared) > max(2, len(group.shared) / 2)
        return (is_other or not (looks_usual and (row.tag in _LIST_ITEMS or row.is_named))) and group.fit(row) < 0.4

    start = tables.is_head_of(group.rows[0], group.rows[1])
    rows = [row for row in group.rows[start:] if row in kept or not is_stray(row)]
    return Group(rows) if 1 < len(rows) < len(group.rows) else group


def record_groups(boxes: list[Box], wanted: Sequence[list[Box]] = ()) -> Iterator[Group]:
    """The likely groups of records, best first. Each holds a box from every list in `wanted`."""
    groups = _groups(boxes)
    if wanted:
        groups = [group for group in groups if all(any(map(group.row_of, hits)) for hits in wanted)]
    groups = sorted(groups, key=_promise, reverse=True)[:_GROUPS_SCORED]
    title = next((box for box in boxes if box.tag == "h1" and box.zone is not Zone.DOUBTFUL), None)
    groups.sort(key=lambda group: _rank(group, title), reverse=True)
    # An example inside an inner list is a sign that the list is what the user wants.
    share = 0.4 if wanted else 0.75
    for group in groups:
        if not (wanted or group.is_credible):
            continue
        wrapper = group
        while inner := next((other for other in groups if _wraps(group, other, share)), None):
            group = inner
        if group is not wrapper and group.is_terse and not wanted:
            continue  # the columns of a footer, perhaps: it waits for its own turn
        while wider := next((other for other in groups if _widens(group, other)), None):
            group = wider
        yield _without_strays(group, {group.row_of(hit) for hits in wanted for hit in hits})
