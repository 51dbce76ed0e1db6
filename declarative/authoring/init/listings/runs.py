"""Records that are a run of siblings, with no element of their own: a heading and its paragraphs, or some rows."""

from collections import Counter
from itertools import pairwise
from statistics import fmean

from declarative.authoring.init.listings.days import days_in, starts_with_day
from declarative.authoring.init.listings.parts import are_alike, parts_of
from declarative.authoring.init.markup import tables
from declarative.authoring.init.markup.boxes import CELLS, HEADINGS, Box, Zone

MOST_FOLLOWERS = 6
_LONGEST_PERIOD = 4
_LONGEST_DAY = 50


def _shown(run: list[Box]) -> list[Box]:
    return [box for box in run if box.size or box.children]


def _starts_alike(run: list[Box], row: Box) -> bool:
    return any(box.tag == row.tag and are_alike(box, row) for box in _shown(run)[:1])


def _are_table_rows(rows: list[Box]) -> bool:
    return len(rows) > 1 and all(len(row.children) > 1 and parts_of(row) == parts_of(rows[0]) for row in rows)


def _day_before(row: Box) -> Box | None:
    before = row.sibling(-1)
    return before if before and before.size < _LONGEST_DAY and days_in(before) else None


class Runs:
    """Says which siblings after each row belong to its record."""

    def __init__(self, rows: list[Box], sample: list[Box]) -> None:
        self._rows = rows
        self._members = frozenset(rows)
        self._sample = sample
        self._reach = self._find_reach()
        self._has_days_above = self._reach > 0 and all(map(_day_before, rows[:3])) and not days_in(rows[0])

    def _between(self, row: Box) -> list[Box]:
        """The siblings from a row up to the next one."""
        found: list[Box] = []
        for box in row.siblings[row.place + 1 : row.place + 1 + MOST_FOLLOWERS]:
            ends_section = row.tag in HEADINGS and box.tag in HEADINGS and box.tag <= row.tag
            is_its_title = ends_section and not found and box.tag != row.tag and starts_with_day(row)
            if box in self._members or (ends_section and not is_its_title) or (row.tag == "dt" and box.tag != "dd"):
                break
            if box.zone is Zone.FRAME and row.zone is not Zone.FRAME:
                break
            found.append(box)
        return found

    def _starts_late(self) -> bool:
        """Whether the sibling before the first row is like the one before the second, so that records begin there."""
        before, later = self._rows[0].sibling(-1), self._rows[1].sibling(-1)
        if before is None or later is None:
            return False
        is_like = before.kind == later.kind or before.tag == "tr"
        return before.size > 0 and is_like and are_alike(before, later) and not tables.is_header(before)

    def _find_reach(self) -> int:
        """How many siblings a record may take in."""
        first = self._rows[0]
        if first.tag == "dt" or first.tag in HEADINGS:
            return MOST_FOLLOWERS
        if len(self._rows) < 3 or first.tag in CELLS:
            return 0
        if fmean(one.parent is other.parent for one, other in pairwise(self._sample)) < 0.6:
            return 0
        runs = [(row, self._between(row)) for row in self._sample[:-1]]
        if fmean(any(box.size for box in run) for _, run in runs) < 0.8:
            return 0
        if first.tag != "tr" and self._are_days_above_lines(runs):
            return 0 if self._starts_late() else MOST_FOLLOWERS
        return self._period(runs)

    def _are_days_above_lines(self, runs: list[tuple[Box, list[Box]]]) -> bool:
        return all(starts_with_day(row) and not any(map(starts_with_day, run[:1])) for row, run in runs)

    def _period(self, runs: list[tuple[Box, list[Box]]]) -> int:
        """The length of the runs, if nearly all have the same and their later siblings are unlike the first."""
        period, count = Counter(len(run) for _, run in runs).most_common(1)[0]
        if period > _LONGEST_PERIOD or count < 0.8 * len(runs) or self._starts_late():
            return 0
        if self._rows[0].tag != "tr":
            kinds = Counter(tuple(box.kind for box in run) for _, run in runs).most_common(1)[0]
            is_regular = kinds[1] >= 0.8 * len(runs) and len({self._rows[0].kind, *kinds[0]}) > period
            is_striped = any(row.descendant_count > 2 and _starts_alike(run, row) for row, run in runs)
            return period if is_regular and not is_striped else 0
        if fmean(_starts_alike(run, row) for row, run in runs) > 0.5:
            return 0
        # Like rows under a row of one cell are records under their heading.
        are_sections = (len(row.children) == 1 and _are_table_rows(run) for row, run in runs)
        return 0 if all(are_sections) else period

    def followers(self, row: Box) -> list[Box]:
        if not self._reach:
            return []
        run = self._between(row)[: self._reach]
        if self._has_days_above and run and run[-1].sibling(1) in self._members:
            return run[:-1]  # the last one is the next record's day
        return run
